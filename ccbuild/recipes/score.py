"""Score any model's output, or the composites themselves, as the field's papers do."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ccbuild import defaults
from ccbuild.dataset.iharmony.layout import Split
from ccbuild.dataset.iharmony.pairs import Pair, read_pairs
from ccbuild.dataset.iharmony.predictions import find_predictions
from ccbuild.dataset.masks.fitting import require_same_size
from ccbuild.errors import InputError
from ccbuild.images.jpeg import through_jpeg
from ccbuild.images.pixels import Size, size_of, to_uint8
from ccbuild.images.reading import read_photo
from ccbuild.images.squares import square_picture
from ccbuild.jobs.parallel import run_tasks
from ccbuild.models.scoring.metrics import measure
from ccbuild.models.scoring.presets import Preset, find_preset
from ccbuild.models.scoring.scoreboard import Scoreboard, Scored, tabulate
from ccbuild.models.scoring.triples import by_foreground, read_composite, read_truth

SIDES = range(16, 8193)
IIH_QUALITY = 100


@dataclass(frozen=True)
class Scoring:
    scores: dict[str, Any]  # the five means, the conventions behind them, their intervals and the groups
    board: Scoreboard
    rows: list[Scored]  # one for each pair


def score(
    dataset: str | Path,
    predictions: str | Path | None = None,
    *,
    preset: str = defaults.PRESET,
    size: int | str = defaults.SIDE,
    split: str = "test",
    subsets: Sequence[str] = (),
    workers: int | None = None,
) -> Scoring:
    """Score every pair of a split at `size` x `size`, or at "full" size.

    A file that is missing or unreadable is an error: a mean over fewer pairs would compare with nothing.
    """
    side, conventions = _side(size), find_preset(preset, for_composites=predictions is None)
    if split not in list(Split):
        raise InputError(f"--split must be train or test, not {split!r}.")
    pairs = read_pairs(Path(dataset), Split(split), subsets)
    files = {} if predictions is None else find_predictions(Path(predictions), pairs)

    tasks = [{pair: files.get(pair) for pair in group} for group in by_foreground(pairs)]
    work = partial(_score_foreground, side=side, preset=conventions)
    rows = [row for some in run_tasks(work, tasks, label="Scoring", workers=workers) for row in some]

    board = tabulate(rows, conventions.describe(side))
    method = "composite" if predictions is None else "model"
    settings = {"preset": conventions.name, "size": side or "full", "split": split}
    return Scoring(board.overall.means[method]._asdict() | settings | board.to_json(), board, rows)


def _side(size: int | str) -> int | None:
    if str(size).lower() == "full":
        return None
    if not str(size).isdecimal() or int(size) not in SIDES:
        raise InputError(f"--size must be 'full' or a number from {SIDES[0]} to {SIDES[-1]}, not {size!r}.")
    return int(size)


def _score_foreground(predictions: dict[Pair, Path | None], side: int | None, preset: Preset) -> list[Scored]:
    truth = read_truth(next(iter(predictions)), side, preset.filter)
    real = through_jpeg(truth.real, IIH_QUALITY) if preset.saved_as_jpeg else truth.real
    rows = []
    for pair, path in predictions.items():
        if path is None:
            method, result = "composite", read_composite(pair, truth, side, preset.filter)
        else:
            method, result = "model", _read_prediction(path, truth.size, side, preset)
        rows.append(Scored(pair, truth.share, {method: measure(result, real, truth.mask, preset)}))
    return rows


def _read_prediction(path: Path, size: Size, side: int | None, preset: Preset) -> np.ndarray:
    picture = to_uint8(read_photo(path))
    if side is None:
        require_same_size(path, size_of(picture), size)
    result = square_picture(picture, side, preset.filter)
    # What IIH's own test script has saved went through its JPEG already.
    saved_so = result is picture and path.suffix.lower() in (".jpg", ".jpeg")
    return through_jpeg(result, IIH_QUALITY) if preset.saved_as_jpeg and not saved_so else result
