"""Rank methods by pairwise votes, as the user studies of harmonization papers do."""

from dataclasses import dataclass

import numpy as np

from ccbuild.errors import InputError
from ccbuild.evaluation import ranking
from ccbuild.evaluation.ranking import Votes, read_votes
from ccbuild.options import takes
from ccbuild.options.evaluation import RankOptions

STANDARD_ERRORS = 1.959964  # on each side of a 95% interval
HALF_A_VOTE = 0.5


@dataclass(frozen=True)
class Rank:
    method: str
    score: float  # the geometric mean of all methods' scores is 1
    interval: tuple[float, float]  # 95%
    wins: float
    losses: float


@dataclass(frozen=True)
class Ranking:
    ranks: list[Rank]  # best first
    notes: list[str]


@takes(RankOptions)
def rank(options: RankOptions) -> Ranking:
    """Return Bradley-Terry scores for a CSV file with the columns `winner`, `loser` and perhaps `count`."""
    study = read_votes(options.votes)
    wins, compared = study.wins, study.wins + study.wins.T > 0
    if len(islands := ranking.linked_groups(compared)) > 1:
        raise InputError(
            f"{options.votes}: the comparisons do not connect all methods, so they have no common scale: "
            f"{_spell(study, islands)}. Add votes between these groups, or rank each on its own."
        )
    notes = []
    if len(tiers := ranking.linked_groups(wins)) > 1:
        wins = wins + HALF_A_VOTE * compared
        notes.append(
            f"Every vote between these groups went one way, which makes their scores infinitely far apart: "
            f"{_spell(study, tiers)}. Half a vote each way was added to every compared pair."
        )
    logs, errors = ranking.fit(wins)
    scores, lows, highs = np.exp(logs + STANDARD_ERRORS * errors * np.array([[0], [-1], [1]])).tolist()
    columns = scores, zip(lows, highs, strict=True), study.wins.sum(1).tolist(), study.wins.sum(0).tolist()
    ranks = map(Rank, study.methods, *columns)
    return Ranking(sorted(ranks, key=lambda rank: (-float(f"{rank.score:.9g}"), rank.method)), notes)


def _spell(study: Votes, groups: list[list[int]]) -> str:
    return " | ".join(", ".join(study.methods[member] for member in group) for group in groups)
