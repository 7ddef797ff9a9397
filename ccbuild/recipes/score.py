"""Score and compare methods, or the composites themselves, as the field's papers do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ccbuild.datasets.layout import ListedPair, Split
from ccbuild.datasets.lists import read_lists
from ccbuild.datasets.triples import Triples, Truth, by_foreground, read_composite, read_truth
from ccbuild.errors import InputError
from ccbuild.evaluation.metrics import Preset, Scores, find_preset, measure
from ccbuild.evaluation.predictions import COMPOSITE, find_results, name_methods
from ccbuild.evaluation.scoreboard import Scoreboard, Scored, tabulate
from ccbuild.images.arrays import as_picture
from ccbuild.images.jpeg import through_jpeg
from ccbuild.images.pixels import size_of, to_uint8
from ccbuild.images.reading import read_photo
from ccbuild.images.squares import square_picture
from ccbuild.jobs.parallel import run_tasks
from ccbuild.masks.pictures import require_same_size
from ccbuild.options import takes
from ccbuild.options.evaluation import Function, ScoreOptions, side_of
from ccbuild.reports.tables import Table, score_table

MODEL = "model"  # a lone method that has been given no name
# Methods' names are keys of `Scoring.scores`, beside these.
RESERVED = (
    *(COMPOSITE, *Scores._fields, "preset", "size", "split", "methods", "baseline", "notes", "pairs"),
    *("scenes", "intervals", "differences", "conventions", "subsets", "foreground_shares"),
)
IIH_QUALITY = 100


@dataclass(frozen=True)
class Scoring:
    scores: dict[str, Any]  # the means, the conventions behind them, their intervals and the groups
    board: Scoreboard
    rows: list[Scored]  # one for each pair
    notes: list[str]

    @property
    def table(self) -> Table:
        return score_table(self.board)


@takes(ScoreOptions)
def score(options: ScoreOptions) -> Scoring:
    """Score every pair of a split at `size` x `size`, or at "full" size.

    `predictions` is a folder, a function `(composite, mask) -> image`, or a list or dictionary of them.
    A file that is missing or unreadable is an error: a mean over fewer pairs would compare with nothing.
    """
    side, split = side_of(options.size), Split(options.split)
    sources, baseline = _methods(options)
    lists = read_lists(options.dataset)
    pairs, notes = lists.some_pairs(split, options.subsets), lists.left_out(options.subsets)
    methods = [COMPOSITE] * bool(baseline or not sources) + list(sources)
    files = {
        name: _predictions(source, pairs) for name, source in sources.items() if isinstance(source, Path)
    }
    functions = {name: source for name, source in sources.items() if not isinstance(source, Path)}

    scorer = _Scorer(side, find_preset(options.preset, for_composites=not sources))
    work = partial(scorer.score_files, composites=COMPOSITE in methods, keep=bool(functions))
    tasks = [
        {pair: {name: found[pair.name] for name, found in files.items()} for pair in group}
        for group in by_foreground(pairs)
    ]
    # Functions run here, where their models are. At full size, workers' pictures would pile up meanwhile.
    workers = 1 if functions and side is None else options.workers
    rows = []
    for scored, triples in run_tasks(work, tasks, label="Scoring", workers=workers):
        for row in scored:
            if triples:
                row.scores.update(scorer.score_functions(functions, row.pair, triples))
            rows.append(replace(row, scores={method: row.scores[method] for method in methods}))

    conventions = scorer.preset.describe(side)
    if baseline and scorer.for_composites != scorer.preset:
        conventions += f" The composites: {scorer.for_composites.summary}."
    board = tabulate(rows, conventions, baseline)
    means = board.overall.means[methods[-1]]._asdict() if len(sources) < 2 else {}
    settings = {"preset": options.preset, "size": side or "full", "split": split}
    compared = {"methods": methods, "baseline": baseline, "notes": notes}
    return Scoring(means | settings | compared | board.to_json(), board, rows, notes)


def _methods(options: ScoreOptions) -> tuple[dict[str, Path | Function], str | None]:
    """Return each folder or function by name, and the baseline if there is a comparison."""
    sources = options.predictions or ()
    if strays := [source for source in sources if not (isinstance(source, Path) or callable(source))]:
        raise InputError(f"Predictions must be folders or functions, not {type(strays[0]).__name__}.")
    names = name_methods(sources, options.names or [MODEL] * (len(sources) == 1), RESERVED)
    if options.baseline not in (None, COMPOSITE, *names):
        raise InputError(
            f"There is no method {options.baseline!r} to be the --baseline. "
            f"Choose from: {', '.join([COMPOSITE, *names])}."
        )
    baseline = options.baseline or (names[0] if len(names) > 1 else None)
    return dict(zip(names, sources, strict=True)), baseline if names else None


def _predictions(folder: Path, pairs: Sequence[ListedPair]) -> dict[str, Path]:
    found = find_results(folder, [pair.name for pair in pairs])
    if missing := [pair for pair in pairs if pair.name not in found]:
        names = ", ".join(pair.name for pair in missing[:5]) + (" and more" if len(missing) > 5 else "")
        raise InputError(
            f"{folder}: {len(missing)} of {len(pairs)} predictions are missing: {names}. Save each under its "
            f"composite's name, as in {missing[0].subset}/{Path(missing[0].file).stem}.png."
        )
    return found


@dataclass(frozen=True)
class _Scorer:
    side: int | None
    preset: Preset

    @property
    def for_composites(self) -> Preset:
        return find_preset(self.preset.name, for_composites=True)

    def score_files(
        self, predictions: dict[ListedPair, dict[str, Path]], composites: bool, keep: bool
    ) -> tuple[list[Scored], Triples | None]:
        """Score the files of the pairs of one mask, and `keep` their pixels for functions."""

        @cache
        def truth_under(preset: Preset) -> Truth:
            truth = read_truth(next(iter(predictions)), self.side, preset.filter)
            return (
                replace(truth, real=through_jpeg(truth.real, IIH_QUALITY)) if preset.saved_as_jpeg else truth
            )

        truth, rows, kept = truth_under(self.preset), [], {}
        for pair, files in predictions.items():
            scores = {name: self._score_file(path, truth) for name, path in files.items()}
            if keep:
                kept[pair] = read_composite(pair, truth, self.side, self.preset.filter)
            if composites:
                preset, plain = self.for_composites, truth_under(self.for_composites)
                is_read = keep and plain is truth
                composite = kept[pair] if is_read else read_composite(pair, plain, self.side, preset.filter)
                scores[COMPOSITE] = measure(composite, plain.real, plain.mask, preset)
            rows.append(Scored(pair, truth.share, scores))
        return rows, Triples(truth, kept) if keep else None

    def score_functions(
        self, functions: dict[str, Function], pair: ListedPair, triples: Triples
    ) -> dict[str, Scores]:
        composite, scores = triples.composites[pair], {}
        for name, function in functions.items():
            # Each gets arrays of its own, since it may work in place.
            returned = function(composite.copy(), to_uint8(triples.truth.mask))
            try:
                scores[name] = self._measure(_as_result(returned, composite), triples.truth)
            except InputError as error:
                raise InputError(f"The result of {name} for {pair.name} cannot be scored. {error}") from error
        return scores

    def _score_file(self, path: Path, truth: Truth) -> Scores:
        picture = to_uint8(read_photo(path))
        if self.side is None:
            require_same_size(path, size_of(picture), truth.size)
        result = square_picture(picture, self.side, self.preset.filter)
        # What IIH's own test script has saved went through its JPEG already.
        return self._measure(result, truth, result is picture and path.suffix.lower() in (".jpg", ".jpeg"))

    def _measure(self, result: np.ndarray, truth: Truth, is_jpeg: bool = False) -> Scores:
        if self.preset.saved_as_jpeg and not is_jpeg:
            result = through_jpeg(result, IIH_QUALITY)
        return measure(result, truth.real, truth.mask, self.preset)


def _as_result(returned: Any, composite: np.ndarray) -> np.ndarray:
    result = as_picture(returned)
    if result.shape != composite.shape:
        raise InputError(f"Its shape is {result.shape}, but the composite's is {composite.shape}.")
    if result.dtype.kind == "f" and not np.isfinite(result).all():
        raise InputError("It holds NaN or infinity.")
    return np.ascontiguousarray(to_uint8(result))
