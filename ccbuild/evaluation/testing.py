"""Score trained models on a test split, beside the composites and the best constant correction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from ccbuild.datasets.layout import ListedPair
from ccbuild.datasets.triples import stream_triples
from ccbuild.drops import Drop
from ccbuild.duplicates.fingerprints import thumbnail
from ccbuild.duplicates.matches import find_copies
from ccbuild.errors import InputError
from ccbuild.evaluation.metrics import STANDARD, measure
from ccbuild.evaluation.scoreboard import Scoreboard, Scored, tabulate
from ccbuild.evaluation.verdict import HIDDEN, SEAM_HIDDEN, Finding, findings
from ccbuild.jobs.devices import using_free_cores
from ccbuild.models.colour_map import recolour_foreground
from ccbuild.models.harmonizer import Harmonizer
from ccbuild.models.points import seam_sources, take
from ccbuild.options import SIDE
from ccbuild.training.distributed import DistributedContext
from ccbuild.training.run import RunRecord

Predictor = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from composite and mask to result
NAMED = 10


@dataclass(frozen=True)
class Evaluation:
    dataset: Path
    rows: list[Scored]
    dropped: list[Drop]
    trained_on: dict[str, str]  # test photos that the model has trained on, with their names then
    board: Scoreboard
    harm: float  # the mean fMSE that the model adds to the real photos, which need no change
    findings: list[Finding]


def evaluate(
    dataset: Path,
    pairs: Sequence[ListedPair],
    model: Harmonizer,
    blind: Harmonizer | None,
    record: RunRecord,
    context: DistributedContext,
    workers: int | None,
) -> Evaluation:
    """`blind` is the shortcut check's model, which never saw a background."""
    rows: list[Scored] = []
    dropped: list[Drop] = []
    photos, harm, constant = {}, 0.0, torch.tensor(record.constant)
    stream = stream_triples(
        context.share_of(pairs), SIDE, dropped, exact=True, label="Scoring", workers=workers
    )
    with using_free_cores(min(context.threads, model.most_threads)) as adapt_threads:
        for triples in stream:
            real, mask, share = triples.truth.real, triples.truth.mask, triples.truth.share
            inside, sources = mask[..., None] > 0, seam_sources(mask)
            for pair, composite in triples.composites.items():
                adapt_threads()
                seamless = take(composite, sources).reshape(composite.shape)
                results = {
                    "composite": composite,
                    "constant": recolour_foreground(composite, mask, constant),
                    "model": model.harmonize(composite, mask),
                    SEAM_HIDDEN: np.where(inside, model.harmonize(seamless, mask), composite),
                }
                if blind:
                    results[HIDDEN] = np.where(inside, blind.harmonize(composite * inside, mask), composite)
                rows.append(
                    Scored(pair, share, {name: measure(each, real, mask) for name, each in results.items()})
                )
            harm += len(triples.composites) * measure(model.harmonize(real, mask), real, mask).fmse
            photos[pair.photo] = thumbnail(real)

    parts = context.gather((rows, dropped, find_copies(photos, record.photos), harm))
    rows, dropped = [r for part in parts for r in part[0]], [d for part in parts for d in part[1]]
    trained_on = {name: there for part in parts for name, there in part[2].items()}
    if not rows:
        raise InputError(f"{dataset}: no test pair is usable; the model is kept. {dropped[0].detail}")
    board, harm = tabulate(rows, STANDARD.describe(SIDE)), sum(part[3] for part in parts) / len(rows)
    return Evaluation(
        dataset, rows, dropped, trained_on, board, harm, findings(rows, harm) + _leaks(trained_on)
    )


def _leaks(trained_on: dict[str, str]) -> list[Finding]:
    if not trained_on:
        return []
    more = f" and {len(trained_on) - NAMED} more, all named in the report" if len(trained_on) > NAMED else ""
    names = ", ".join(list(trained_on)[:NAMED])
    return [
        Finding("bad", f"The model has trained on test photos, so these scores flatter it: {names}{more}.")
    ]
