"""Score trained models on a test split, beside the composites and the best constant correction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from ccbuild.dataset.drops import Drop
from ccbuild.dataset.iharmony.pairs import Pair
from ccbuild.defaults import SIDE
from ccbuild.errors import InputError
from ccbuild.models.colour_map import recolour_foreground
from ccbuild.models.scoring.metrics import measure
from ccbuild.models.scoring.presets import STANDARD
from ccbuild.models.scoring.scoreboard import Scoreboard, Scored, tabulate
from ccbuild.models.scoring.triples import stream_triples
from ccbuild.models.scoring.verdict import HIDDEN, Finding, findings
from ccbuild.models.seen import find_seen, thumbnail
from ccbuild.models.trained import Trained
from ccbuild.models.training.team import Team

Contender = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from composite and mask to result
NAMED = 10


@dataclass(frozen=True)
class Examination:
    dataset: Path
    rows: list[Scored]
    dropped: list[Drop]
    seen: dict[str, str]  # test photos that the model has trained on, with their names then
    board: Scoreboard
    findings: list[Finding]


def methods(trained: Trained, hidden: Trained | None, device: torch.device) -> dict[str, Contender]:
    constant = torch.tensor(trained.record.constant)
    found: dict[str, Contender] = {
        "composite": lambda composite, mask: composite,
        "constant": lambda composite, mask: recolour_foreground(composite, mask, constant),
        "model": trained.model(device).harmonize,
    }
    if hidden:
        found[HIDDEN] = _without_background(hidden.model(device).harmonize)
    return found


def examine(
    dataset: Path,
    pairs: Sequence[Pair],
    contenders: dict[str, Contender],
    trained: Trained,
    team: Team,
    workers: int | None,
) -> Examination:
    rows: list[Scored] = []
    dropped: list[Drop] = []
    photos = {}
    for triples in stream_triples(
        team.share_of(pairs), SIDE, dropped, exact=True, label="Scoring", workers=workers
    ):
        real, mask, share = triples.truth.real, triples.truth.mask, triples.truth.share
        for pair, composite in triples.composites.items():
            scores = {
                name: measure(method(composite, mask), real, mask) for name, method in contenders.items()
            }
            rows.append(Scored(pair, share, scores))
        photos[pair.photo] = thumbnail(real)

    parts = team.gather((rows, dropped, find_seen(photos, trained.record.photos)))
    rows, dropped = [r for part in parts for r in part[0]], [d for part in parts for d in part[1]]
    seen = {name: there for part in parts for name, there in part[2].items()}
    if not rows:
        raise InputError(f"{dataset}: no test pair is usable; the model is kept. {dropped[0].detail}")
    board = tabulate(rows, STANDARD.describe(SIDE))
    return Examination(dataset, rows, dropped, seen, board, findings(rows) + _leaks(seen))


def _without_background(method: Contender) -> Contender:
    def blindly(composite: np.ndarray, mask: np.ndarray) -> np.ndarray:
        inside = mask[..., None] > 0
        return np.where(inside, method(composite * inside, mask), composite)

    return blindly


def _leaks(seen: dict[str, str]) -> list[Finding]:
    if not seen:
        return []
    more = f" and {len(seen) - NAMED} more, all named in the report" if len(seen) > NAMED else ""
    names = ", ".join(list(seen)[:NAMED])
    return [
        Finding("bad", f"The model has trained on test photos, so these scores flatter it: {names}{more}.")
    ]
