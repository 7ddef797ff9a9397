"""What a command did, in counts."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from ccbuild.dataset.drops import Drop, Reason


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
