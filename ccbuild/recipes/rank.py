"""Rank methods by pairwise votes, as the user studies of harmonization papers do."""

from dataclasses import dataclass, field

import numpy as np

from ccbuild.errors import InputError
from ccbuild.evaluation import ranking
from ccbuild.evaluation.predictions import tidy_name
from ccbuild.evaluation.votes import Votes, name_files, read_votes
from ccbuild.options import takes
from ccbuild.options.evaluation import RankOptions
from ccbuild.reports.tables import Table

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
    conventions: str  # what the intervals allow for, in a sentence
    votes: Votes = field(compare=False, repr=False)

    @property
    def table(self) -> Table:
        rows, records = [["method", "B-T score", "95% interval", "wins", "losses"]], []
        for method, score, (low, high), wins, losses in (vars(rank).values() for rank in self.ranks):
            rows.append(
                [method, f"{score:.3f}", f"{low:.3f} to {high:.3f}", f"{wins:.12g}", f"{losses:.12g}"]
            )
            records.append(
                {"method": method, "score": score, "low": low, "high": high, "wins": wins, "losses": losses}
            )
        return Table(rows, 1, self.conventions, records)


@takes(RankOptions)
def rank(options: RankOptions) -> Ranking:
    """Return Bradley-Terry scores for CSV files with the columns `winner`, `loser` and perhaps `count`.

    The intervals come from resampling the columns `rater` and `picture`, where the files have them.
    """
    if not options.votes:
        raise InputError("There are no votes to rank. Give one or more CSV files.")
    votes = read_votes(options.votes, options.count)
    wins, notes = votes.wins, list(votes.notes)
    compared, won, lost = wins + wins.T > 0, wins.sum(1).tolist(), wins.sum(0).tolist()
    if len(islands := ranking.linked_groups(compared)) > 1:
        raise InputError(
            f"{name_files(options.votes)}: the comparisons do not connect all methods, so they have no "
            f"common scale: {_spell(votes, islands)}. Add votes between these groups, or rank each apart."
        )
    if len(tiers := ranking.linked_groups(wins)) > 1:
        wins = wins + HALF_A_VOTE * compared
        notes.append(
            f"Every vote between these groups went one way, which makes their scores infinitely far apart: "
            f"{_spell(votes, tiers)}. Half a vote each way was added to every compared pair."
        )
    logs, covariance = ranking.fit(wins)
    units = _units(votes, notes)
    margins = ranking.margins(votes, logs, covariance, units.values())
    scores, lows, highs = np.exp(logs + margins * np.array([[0], [-1], [1]])).tolist()
    ranks = map(Rank, votes.methods, scores, zip(lows, highs, strict=True), won, lost)

    resampled = " and ".join(f"{unit_of.max() + 1} {noun}s" for noun, unit_of in units.items())
    how = f"come from resampling {resampled}" if units else "take the votes as independent"
    conventions = f"Bradley-Terry scores from {sum(won):.12g} votes. The intervals {how}."
    best_first = sorted(ranks, key=lambda rank: (-float(f"{rank.score:.9g}"), rank.method))
    return Ranking(best_first, notes, conventions, votes)


def _units(votes: Votes, notes: list[str]) -> dict[str, np.ndarray]:
    """Return the number of each vote's rater and picture, for the kinds that can be resampled."""
    units = {}
    for noun, labels in {"rater": votes.raters, "picture": votes.pictures}.items():
        if not any(labels):
            continue
        names, unit_of = np.unique([tidy_name(label).casefold() for label in labels], return_inverse=True)
        if not names[0]:
            notes.append(f"Some votes name no {noun}, so {noun}s are not resampled.")
        elif len(names) == 1:
            notes.append(f"All votes have one {noun}, so the intervals say nothing of other {noun}s.")
        else:
            units[noun] = unit_of
    return units


def _spell(votes: Votes, groups: list[list[int]]) -> str:
    return " | ".join(", ".join(votes.methods[member] for member in group) for group in groups)
