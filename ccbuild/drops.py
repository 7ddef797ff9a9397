"""What a command kept and what it left out. Every input ends as kept or as a Drop."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from ccbuild.errors import FileError


class Reason(StrEnum):
    # photos
    UNREADABLE = "unreadable"
    SIDE_FILE = "side-file"
    NO_CHART = "no-chart"
    CENTRAL_CHART = "central-chart"
    MISLEADING_CHART = "misleading-chart"
    DUPLICATE = "duplicate"
    OVERRULED = "overruled"
    CHANGED = "changed"
    UNUSABLE_LIGHT = "unusable-light"
    NO_MASK = "no-mask"
    NO_REFERENCE = "no-reference"
    BOTH_SPLITS = "both-splits"
    LICENCE = "licence"
    # masks
    NO_PHOTO = "no-photo"
    PHOTO_DROPPED = "photo-dropped"
    AMBIGUOUS_MASK = "ambiguous-mask"
    UNREADABLE_MASK = "unreadable-mask"
    NO_SHAPE = "no-shape"
    CROWD = "crowd"
    CATEGORY = "category"
    EMPTY_MASK = "empty-mask"
    WRONG_SIZE = "wrong-size"
    OUTSIDE_CROP = "outside-crop"
    TOO_SMALL = "too-small"
    TOO_LARGE = "too-large"
    TOO_MANY = "too-many"
    # references
    IMPERCEPTIBLE = "imperceptible"
    CLIPPED = "clipped"
    REPAINTED = "repainted"
    REJECTED = "rejected"
    # scenes, shots and swaps
    ONE_SHOT = "one-shot"
    DIFFERENT_SIZES = "different-sizes"
    NO_PAIR = "no-pair"
    MISALIGNED = "misaligned"
    OBJECT_CHANGED = "object-changed"
    SHADOW = "shadow"
    BLACK = "black"
    BLOWN_OUT = "blown-out"


@dataclass(frozen=True)
class Drop:
    name: str  # of the photo, mask or pair
    reason: Reason
    detail: str  # a sentence that holds the figure
    figure: float | None = None

    @classmethod
    def from_json(cls, row: dict[str, Any]) -> "Drop":
        """The inverse of `dataclasses.asdict`."""
        return cls(row["name"], Reason(row["reason"]), row["detail"], row["figure"])


class Drops(dict[str, list[Drop]]):
    """Drops by kind of input: photos, masks, references, scenes or swaps."""

    def __missing__(self, kind: str) -> list[Drop]:
        return self.setdefault(kind, [])

    def copy(self) -> "Drops":
        return Drops({kind: list(dropped) for kind, dropped in self.items()})


class UnusableError(FileError):
    """A file decodes, but does not fit its pair."""

    def __init__(self, path: Path, cause: str, reason: Reason = Reason.UNREADABLE) -> None:
        super().__init__(path, cause)
        self.reason = reason


def drop_for(name: str, error: Exception, detail: str | None = None) -> Drop:
    reason = error.reason if isinstance(error, UnusableError) else Reason.UNREADABLE
    return Drop(name, reason, detail or str(error))


@dataclass(frozen=True)
class Tally:
    """One kind of input: what was kept and what was dropped add up to what was read."""

    kept: int
    dropped: list[Drop] = field(default_factory=list)

    @property
    def read(self) -> int:
        return self.kept + len(self.dropped)

    @property
    def reasons(self) -> Counter[Reason]:
        return Counter(drop.reason for drop in self.dropped)


@dataclass(frozen=True)
class Summary:
    inputs: dict[str, Tally]  # by plural noun: photos, masks, references
    written: dict[str, int] = field(default_factory=dict)  # likewise
    notes: list[str] = field(default_factory=list)  # sentences that the user should read
    report: Path | None = None
