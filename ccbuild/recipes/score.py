"""Score any model's output, or the composites themselves, as the field's papers do."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ccbuild.datasets.layout import ListedPair, Split
from ccbuild.datasets.lists import read_lists
from ccbuild.datasets.triples import by_foreground, read_composite, read_truth
from ccbuild.errors import InputError
from ccbuild.evaluation.metrics import Preset, find_preset, measure
from ccbuild.evaluation.scoreboard import Scoreboard, Scored, tabulate
from ccbuild.images.folders import find_pictures
from ccbuild.images.jpeg import through_jpeg
from ccbuild.images.pixels import Size, size_of, to_uint8
from ccbuild.images.reading import read_photo
from ccbuild.images.squares import square_picture
from ccbuild.jobs.parallel import run_tasks
from ccbuild.masks.pictures import require_same_size
from ccbuild.options import takes
from ccbuild.options.evaluation import ScoreOptions

SUFFIX = "_harmonized"  # as the test scripts of IIH and iSSAM name their results

SIDES = range(16, 8193)
IIH_QUALITY = 100


def find_predictions(folder: Path, pairs: Sequence[ListedPair]) -> dict[ListedPair, Path]:
    """Return each pair's prediction: a picture of any type below `folder`, named as its composite.

    Where subsets share a name, or one name occurs twice, the file lies in a folder named after its subset.
    """
    files: dict[str, list[Path]] = {}
    for path in find_pictures(folder):
        files.setdefault(path.stem, []).append(path)
    uses = Counter(Path(pair.file).stem for pair in pairs)
    found = {}
    for pair in pairs:
        stem = Path(pair.file).stem
        candidates = files.get(stem + SUFFIX, []) + files.get(stem, [])
        own = [path for path in candidates if pair.subset in path.relative_to(folder).parts]
        candidates = own if own or uses[stem] > 1 else candidates
        candidates = [path for path in candidates if path.stem != stem] or candidates
        if len(candidates) > 1:
            raise InputError(f"{candidates[0]} and {candidates[1]}: both predict {pair.name}. Remove one.")
        if candidates:
            found[pair] = candidates[0]
    if missing := [pair for pair in pairs if pair not in found]:
        names = ", ".join(pair.name for pair in missing[:5]) + (" and more" if len(missing) > 5 else "")
        raise InputError(
            f"{folder}: {len(missing)} of {len(pairs)} predictions are missing: {names}. Save each under its "
            f"composite's name, as in {missing[0].subset}/{Path(missing[0].file).stem}.png."
        )
    return found


@dataclass(frozen=True)
class Scoring:
    scores: dict[str, Any]  # the five means, the conventions behind them, their intervals and the groups
    board: Scoreboard
    rows: list[Scored]  # one for each pair


@takes(ScoreOptions)
def score(options: ScoreOptions) -> Scoring:
    """Score every pair of a split at `size` x `size`, or at "full" size.

    A file that is missing or unreadable is an error: a mean over fewer pairs would compare with nothing.
    """
    predictions, split, workers = options.predictions, Split(options.split), options.workers
    side, conventions = _side(options.size), find_preset(options.preset, for_composites=predictions is None)
    pairs = read_lists(options.dataset).some_pairs(split, options.subsets)
    files = {} if predictions is None else find_predictions(predictions, pairs)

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


def _score_foreground(
    predictions: dict[ListedPair, Path | None], side: int | None, preset: Preset
) -> list[Scored]:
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
