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
from ccbuild.evaluation.verdict import HIDDEN, Finding, findings
from ccbuild.models.colour_map import recolour_foreground
from ccbuild.options import SIDE
from ccbuild.training.distributed import DistributedContext
from ccbuild.training.run import Trained

Predictor = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from composite and mask to result
NAMED = 10


@dataclass(frozen=True)
class Evaluation:
    dataset: Path
    rows: list[Scored]
    dropped: list[Drop]
    trained_on: dict[str, str]  # test photos that the model has trained on, with their names then
    board: Scoreboard
    findings: list[Finding]


def methods(trained: Trained, hidden: Trained | None, device: torch.device) -> dict[str, Predictor]:
    constant = torch.tensor(trained.record.constant)
    found: dict[str, Predictor] = {
        "composite": lambda composite, mask: composite,
        "constant": lambda composite, mask: recolour_foreground(composite, mask, constant),
        "model": trained.model(device).harmonize,
    }
    if hidden:
        found[HIDDEN] = _without_background(hidden.model(device).harmonize)
    return found


def evaluate(
    dataset: Path,
    pairs: Sequence[ListedPair],
    predictors: dict[str, Predictor],
    trained: Trained,
    context: DistributedContext,
    workers: int | None,
) -> Evaluation:
    rows: list[Scored] = []
    dropped: list[Drop] = []
    photos = {}
    for triples in stream_triples(
        context.share_of(pairs), SIDE, dropped, exact=True, label="Scoring", workers=workers
    ):
        real, mask, share = triples.truth.real, triples.truth.mask, triples.truth.share
        for pair, composite in triples.composites.items():
            scores = {
                name: measure(method(composite, mask), real, mask) for name, method in predictors.items()
            }
            rows.append(Scored(pair, share, scores))
        photos[pair.photo] = thumbnail(real)

    parts = context.gather((rows, dropped, find_copies(photos, trained.record.photos)))
    rows, dropped = [r for part in parts for r in part[0]], [d for part in parts for d in part[1]]
    trained_on = {name: there for part in parts for name, there in part[2].items()}
    if not rows:
        raise InputError(f"{dataset}: no test pair is usable; the model is kept. {dropped[0].detail}")
    board = tabulate(rows, STANDARD.describe(SIDE))
    return Evaluation(dataset, rows, dropped, trained_on, board, findings(rows) + _leaks(trained_on))


def _without_background(method: Predictor) -> Predictor:
    def blindly(composite: np.ndarray, mask: np.ndarray) -> np.ndarray:
        inside = mask[..., None] > 0
        return np.where(inside, method(composite * inside, mask), composite)

    return blindly


def _leaks(trained_on: dict[str, str]) -> list[Finding]:
    if not trained_on:
        return []
    more = f" and {len(trained_on) - NAMED} more, all named in the report" if len(trained_on) > NAMED else ""
    names = ", ".join(list(trained_on)[:NAMED])
    return [
        Finding("bad", f"The model has trained on test photos, so these scores flatter it: {names}{more}.")
    ]
