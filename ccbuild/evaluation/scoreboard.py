"""Means of many pairs' scores, by subset and by foreground share, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ccbuild.datasets.layout import ListedPair
from ccbuild.evaluation.metrics import Scores

ALL = "all"
# Each holds its lower end only, so that no pair is counted twice.
SHARES = {"0-5%": (0, 0.05), "5-15%": (0.05, 0.15), "15-100%": (0.15, np.inf)}
RESAMPLES = 1000
PERCENTILES = (2.5, 97.5)

Interval = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Scored:
    pair: ListedPair
    share: float  # of the picture that is foreground
    scores: dict[str, Scores]  # by method


@dataclass(frozen=True)
class Group:
    name: str
    pairs: int
    scenes: int
    means: dict[str, Scores]  # by method
    intervals: dict[str, dict[str, Interval]]  # by method and metric; a single scene has none

    def to_json(self) -> dict[str, Any]:
        counts = {"pairs": self.pairs, "scenes": self.scenes}
        return (
            {method: m._asdict() for method, m in self.means.items()} | counts | {"intervals": self.intervals}
        )


@dataclass(frozen=True)
class Scoreboard:
    conventions: str  # the preset, in a sentence
    overall: Group
    subsets: list[Group]
    shares: list[Group]

    @property
    def groups(self) -> list[Group]:
        """The rows worth showing: one subset says no more than the whole."""
        return [self.overall, *(self.subsets if len(self.subsets) > 1 else []), *self.shares]

    def to_json(self) -> dict[str, Any]:
        return self.overall.to_json() | {
            "conventions": self.conventions,
            "subsets": {group.name: group.to_json() for group in self.subsets},
            "foreground_shares": {group.name: group.to_json() for group in self.shares},
        }


def tabulate(rows: Sequence[Scored], conventions: str) -> Scoreboard:
    subsets = {
        name: [r for r in rows if r.pair.subset == name] for name in sorted({r.pair.subset for r in rows})
    }
    shares = {name: [r for r in rows if low <= r.share < high] for name, (low, high) in SHARES.items()}
    return Scoreboard(
        conventions,
        _summarise(ALL, rows),
        [_summarise(name, members) for name, members in subsets.items()],
        [_summarise(name, members) for name, members in shares.items() if members],
    )


def resampled_means(values: np.ndarray, scenes: Sequence[str]) -> np.ndarray:
    """Return (resamples, K) means of (pairs, K) values, drawing whole scenes with replacement.

    The pairs of a scene rise and fall together, so drawing pairs would give far too narrow an interval.
    """
    _, scene_of, sizes = np.unique(scenes, return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes), values.shape[1]))
    np.add.at(sums, scene_of, values)
    random = np.random.default_rng(0)
    draws = (random.integers(len(sizes), size=len(sizes)) for _ in range(RESAMPLES))
    return np.array([sums[drawn].sum(0) / sizes[drawn].sum() for drawn in draws])


def interval(resampled: np.ndarray) -> Interval:
    """Return the range that holds 95% of the resampled values."""
    low, high = np.percentile(resampled, PERCENTILES).tolist()
    return low, high


def _summarise(name: str, rows: Sequence[Scored]) -> Group:
    scenes = [row.pair.scene for row in rows]
    means, intervals = {}, {}
    for method in rows[0].scores:
        values = np.array([row.scores[method] for row in rows])
        means[method] = Scores(*values.mean(0).tolist())
        if len(set(scenes)) > 1:
            resampled = resampled_means(values, scenes).T
            intervals[method] = dict(zip(Scores._fields, map(interval, resampled), strict=True))
    return Group(name, len(rows), len(set(scenes)), means, intervals)
