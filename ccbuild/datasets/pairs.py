"""The record of one composite: a line of its subset's pairs.jsonl."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from ccbuild.datasets.layout import PAIRS, Split
from ccbuild.jobs.records import read_records

SWAP = "swap"  # the edit and method of make-hvidit's pairs
_ALWAYS_WRITTEN = ("mask_labelling", "mask_tool", "flag")  # other keys are left out where they have no value


@dataclass(frozen=True, slots=True, kw_only=True)
class Pair:
    """docs/formats.md describes the fields. Only the first is sure to be there in another tool's file."""

    # Paths from the subset's folder, which the writer gives to a pair that has passed the filters.
    composite: str = ""
    mask: str = ""
    real: str = ""
    sheet: str | None = None

    split: Split | None = None
    scene: str = ""
    photo: str = ""
    photo_checksum: str | None = None
    licence: str | None = None
    licence_url: str | None = None
    source: str | None = None
    author: str | None = None

    mask_source: str = ""
    mask_labelling: str | None = None
    mask_tool: str | None = None
    mask_accepted: bool | None = None
    category: str | None = None
    foreground_share: float | None = None
    flag: str | None = None

    # The change that was drawn.
    edit: str = ""
    method: str = ""
    reference: str = ""
    reference_checksum: str | None = None
    reference_stops: float | None = None
    parameters: dict[str, Any] | None = None
    photo_light: dict[str, Any] | None = None
    reference_light: dict[str, Any] | None = None
    shift: Sequence[int] | None = None

    # The difference that it makes.
    delta_e: float | None = None
    brightness: float | None = None
    warmth: float | None = None
    clipped: float | None = None
    contrast: float | None = None
    saturation: float | None = None
    hue_shift: float | None = None

    renamed_from: str | None = None
    unknown: dict[str, Any] = field(default_factory=dict)  # keys that someone else has added

    @property
    def file(self) -> str:
        """The composite's name in the lists."""
        return self.composite.rpartition("/")[2]

    @property
    def identity(self) -> tuple[str, ...]:
        """What it is made from. Unlike its file's name, this means the same pair in every run."""
        return self.photo, self.mask_source, self.edit, self.reference

    @property
    def label(self) -> str:
        """Its name in a drop."""
        return f"{self.mask_source} under {self.reference}"

    @property
    def caption(self) -> str:
        """What it was made with: its reference, or else what its change does."""
        if self.reference_checksum or self.edit == SWAP or self.brightness is None:
            return f"{self.reference} ({self.method})" if self.edit == "transfer" else self.reference
        return f"{self.edit}: brightness {self.brightness:+.2f}, warmth {self.warmth:+.2f}"

    def to_json(self) -> dict[str, Any]:
        values = {key: getattr(self, key) for key in _KEYS}
        return {k: v for k, v in values.items() if v not in (None, "") or k in _ALWAYS_WRITTEN} | self.unknown

    @classmethod
    def from_json(cls, row: dict[str, Any]) -> Self:
        known = {key: value for key, value in row.items() if key in _KEYS and value is not None}
        known |= {
            key: str(known[key]) for key in ("composite", *known.keys() & {"scene", "photo", "reference"})
        }
        known["split"] = Split(row["split"]) if row.get("split") in tuple(Split) else None
        # Format 1 had one edit for each construction, and did not name it.
        known.setdefault(
            "edit", {SWAP: SWAP, "default": "light", "paper": "light"}.get(str(row.get("method")), "")
        )
        return cls(**known, unknown={key: value for key, value in row.items() if key not in _KEYS})


_KEYS = dict.fromkeys(each.name for each in fields(Pair) if each.name != "unknown")


def read_pair_records(subset: Path) -> Iterator[Pair]:
    """Yield the pairs that a subset's folder describes; none if it has no pairs.jsonl."""
    if (subset / PAIRS).is_file():
        yield from read_records(subset / PAIRS, Pair.from_json)
