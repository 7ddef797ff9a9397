"""What the summary, the card and the report say of a subset, gathered in one pass over its pairs."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ccbuild.dataset.iharmony.layout import Split

DISTINCT = ("scene", "real", "mask", "mask_source", "reference")
FIGURES = ("delta_e", "brightness", "warmth")


@dataclass(slots=True)
class MaskFacts:
    share: float
    flag: str | None
    maker: tuple[str, str] | None  # labelling and tool, if ccbuild made it
    pairs: int = 0


class Census:
    def __init__(self, pairs: Iterable[dict[str, Any]]) -> None:
        self.pairs: Counter[str] = Counter()  # by split
        self.masks: dict[str, MaskFacts] = {}
        self.figures = {name: array("d") for name in FIGURES}  # a value for each pair
        self.sheets: dict[str, list[dict[str, Any]]] = defaultdict(list)  # the pairs that each one shows
        self._values: dict[tuple[str, str], set[int]] = defaultdict(set)  # hashes, which are smaller
        for pair in pairs:
            self._add(pair)

    def distinct(self, field: str, split: Split | None = None) -> int:
        """Return how many values one of the DISTINCT fields takes, in one split or in both."""
        return len(set().union(*(self._values[field, each] for each in ([split] if split else Split))))

    def _add(self, pair: dict[str, Any]) -> None:
        self.pairs[pair["split"]] += 1
        for field in DISTINCT:
            self._values[field, pair["split"]].add(hash(pair[field]))
        for name, values in self.figures.items():
            values.append(pair[name])
        if pair["mask"] not in self.masks:
            maker = (pair["mask_labelling"], pair["mask_tool"]) if pair.get("mask_labelling") else None
            self.masks[pair["mask"]] = MaskFacts(pair["foreground_share"], pair.get("flag"), maker)
        self.masks[pair["mask"]].pairs += 1
        if "sheet" in pair:
            self.sheets[pair["sheet"]].append(pair)
