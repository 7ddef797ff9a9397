"""Means of many pairs' scores, by subset and by foreground share, with intervals and differences."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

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


class Difference(NamedTuple):
    """A method's mean less the baseline's, on the same pairs."""

    mean: float
    interval: Interval | None  # a single scene has none


@dataclass(frozen=True)
class Group:
    name: str
    pairs: int
    scenes: int
    means: dict[str, Scores]  # by method
    intervals: dict[str, dict[str, Interval]]  # by method and metric; a single scene has none
    differences: dict[str, dict[str, Difference]] = field(default_factory=dict)  # by method and metric

    def to_json(self) -> dict[str, Any]:
        content: dict[str, Any] = {method: means._asdict() for method, means in self.means.items()}
        content |= {"pairs": self.pairs, "scenes": self.scenes, "intervals": self.intervals}
        if self.differences:
            content["differences"] = {
                method: {metric: difference._asdict() for metric, difference in by_metric.items()}
                for method, by_metric in self.differences.items()
            }
        return content


@dataclass(frozen=True)
class Scoreboard:
    conventions: str  # the preset, in a sentence
    overall: Group
    subsets: list[Group]
    shares: list[Group]
    baseline: str | None = None  # the method from which the others' differences are taken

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


def tabulate(rows: Sequence[Scored], conventions: str, baseline: str | None = None) -> Scoreboard:
    subsets = {
        name: [r for r in rows if r.pair.subset == name] for name in sorted({r.pair.subset for r in rows})
    }
    shares = {name: [r for r in rows if low <= r.share < high] for name, (low, high) in SHARES.items()}
    return Scoreboard(
        conventions,
        _summarise(ALL, rows, baseline),
        [_summarise(name, members, baseline) for name, members in subsets.items()],
        [_summarise(name, members, baseline) for name, members in shares.items() if members],
        baseline,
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


def _summarise(name: str, rows: Sequence[Scored], baseline: str | None) -> Group:
    scenes, methods = [row.pair.scene for row in rows], list(rows[0].scores)
    values = np.array([[row.scores[method] for method in methods] for row in rows])
    means = dict(zip(methods, values.mean(0), strict=True))
    # Every method meets the same draws, which is what pairs their differences.
    drawn = resampled_means(values.reshape(len(rows), -1), scenes).T
    resampled = dict(zip(methods, np.split(drawn, len(methods)), strict=True))
    count = len(set(scenes))

    def intervals(by_metric: np.ndarray) -> dict[str, Interval]:
        return dict(zip(Scores._fields, map(interval, by_metric), strict=True)) if count > 1 else {}

    def differences(method: str, other: str) -> dict[str, Difference]:
        spans = intervals(resampled[method] - resampled[other])
        gaps = zip(Scores._fields, (means[method] - means[other]).tolist(), strict=True)
        return {metric: Difference(gap, spans.get(metric)) for metric, gap in gaps}

    return Group(
        name,
        len(rows),
        count,
        {method: Scores(*means[method].tolist()) for method in methods},
        {method: intervals(resampled[method]) for method in methods if count > 1},
        {method: differences(method, baseline) for method in methods if baseline and method != baseline},
    )
