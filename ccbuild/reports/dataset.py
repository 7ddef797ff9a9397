"""The cards of a subset and of an export, and a subset's report."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from markupsafe import Markup

from ccbuild.datasets import exports, layout
from ccbuild.datasets.credits import Attribution
from ccbuild.datasets.layout import Split
from ccbuild.datasets.naming import Named
from ccbuild.datasets.pairs import Pair
from ccbuild.drops import Drops, Summary
from ccbuild.reports import plots
from ccbuild.reports.pages import render
from ccbuild.reports.spread import FIGURES, Comparison, spreads

DISTINCT = ("scene", "real", "mask", "mask_source", "reference")

COUNTED = {"scenes": "scene", "real images": "real", "masks": "mask", "references": "reference"}


@dataclass(slots=True)
class MaskFacts:
    share: float
    flag: str | None
    maker: tuple[str, str] | None  # labelling and tool, if ccbuild made it
    accepted: bool
    pairs: int = 0


class Statistics:
    def __init__(self, pairs: Iterable[Pair]) -> None:
        self.attribution = Attribution()
        self.edits: Counter[str] = Counter()
        self.pairs: Counter[str] = Counter()  # by split
        self.masks: dict[str, MaskFacts] = {}
        self.figures = {name: array("d") for name in FIGURES}  # a value for each pair
        self.sheets: dict[str, list[Pair]] = defaultdict(list)  # the pairs that each one shows
        self._values: dict[tuple[str, str], set[int]] = defaultdict(set)  # hashes, which are smaller
        for pair in pairs:
            self._add(pair)

    def distinct(self, key: str, split: Split | None = None) -> int:
        """Return how many values one of the DISTINCT fields takes, in one split or in both."""
        return len(set().union(*(self._values[key, each] for each in ([split] if split else Split))))

    def _add(self, pair: Pair) -> None:
        self.pairs[str(pair.split)] += 1
        self.edits[pair.edit] += 1
        self.attribution.add(pair)
        for key in DISTINCT:
            self._values[key, str(pair.split)].add(hash(getattr(pair, key)))
        for name, values in self.figures.items():
            if (figure := getattr(pair, name)) is not None:
                values.append(figure)
        if pair.mask not in self.masks:
            maker = (pair.mask_labelling, str(pair.mask_tool)) if pair.mask_labelling else None
            self.masks[pair.mask] = MaskFacts(
                pair.foreground_share or 0, pair.flag, maker, bool(pair.mask_accepted)
            )
        self.masks[pair.mask].pairs += 1
        if pair.sheet:
            self.sheets[pair.sheet].append(pair)


@dataclass(frozen=True)
class Provenance:
    command: str
    options: dict[str, Any]  # no path of the user's machine: the card is for sharing
    edits: dict[str, str]  # how each made its composites
    kept: dict[str, int]  # by kind of input
    drops: Drops  # from outside the tasks
    notes: list[str]
    photos: str = ""  # what is known of the real images' light
    extraction: dict[str, Any] = field(default_factory=dict)  # the recipe's keys for extract-checkers


def export_card(
    pairs: Sequence[Named], options: dict[str, Any], summary: Summary, attribution: Attribution
) -> str:
    counts = Counter((pair.subset, pair.split) for pair in pairs)
    splits = [split for split in Split if any(found == split for _, found in counts)]
    return render(
        "export.md",
        options=options,
        summary=summary,
        splits=splits,
        counts={subset: [counts[subset, split] for split in splits] for subset, _ in counts},
        shards=exports,
        attribution=attribution,
    )


def dataset_pages(
    name: str, statistics: Statistics, summary: Summary, provenance: Provenance, other: Comparison | None
) -> dict[str, str]:
    """Return the text of the card and of the report, by file name."""
    values = {
        "name": name,
        "command": provenance.command,
        "photos": provenance.photos,
        "edits": {edit: (count, provenance.edits[edit]) for edit, count in statistics.edits.most_common()},
        "accepted": sum(mask.accepted for mask in statistics.masks.values()),
        "commands": _commands(provenance),
        "spreads": spreads(name, statistics.figures, other),
        "other": other,
        "attribution": statistics.attribution,
        "summary": summary,
        "counts": {split: _counts(statistics, split) for split in layout.Split},
        "brighter": np.greater(statistics.figures["brightness"], 0).mean(),
        "warmer": np.greater(statistics.figures["warmth"], 0).mean(),
        "makers": Counter(sorted(mask.maker for mask in statistics.masks.values() if mask.maker)),
        "flags": {name: mask.flag for name, mask in statistics.masks.items() if mask.flag},
    }
    return {
        layout.CARD: render("card.md", **values),
        layout.REPORT: render("dataset.html", **values, plots=_plots(statistics), sheets=statistics.sheets),
    }


def _commands(provenance: Provenance) -> dict[str, list[str]]:
    """Return the options of each command behind the subset, as they would be typed."""
    own = dict(provenance.options)
    commands = {"extract-checkers": own.pop("extract_checkers", {}), provenance.command: own}
    flags = {"edits": "edit"}
    return {
        command: [
            f"--{flags.get(key, key).replace('_', '-')}{'' if each is True else f' {each}'}"
            for key, value in options.items()
            for each in (value if isinstance(value, list) else [value])
            if each is not None and each is not False
        ]
        for command, options in commands.items()
        if options
    }


def _counts(statistics: Statistics, split: layout.Split) -> dict[str, int]:
    return {noun: statistics.distinct(key, split) for noun, key in COUNTED.items()} | {
        "pairs": statistics.pairs[split]
    }


def _plots(statistics: Statistics) -> list[Markup]:
    figures, shares = statistics.figures, [100 * mask.share for mask in statistics.masks.values()]
    return [
        plots.balance(figures["warmth"], figures["brightness"], "Direction of change"),
        plots.histogram(shares, "Size of the foreground", "% of the picture", "masks"),
    ]
