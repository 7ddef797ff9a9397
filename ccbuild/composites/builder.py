"""Draw changes for a photo's foregrounds, and keep those whose pairs pass the filters.

make-composites, the on-the-fly dataset and the review page all build through here.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from ccbuild.composites.edits import SAMPLE_PIXELS, Change, Edit, Sample
from ccbuild.composites.filters import first_fault
from ccbuild.curation.work import Photo
from ccbuild.datasets.layout import Split
from ccbuild.datasets.pairs import Pair
from ccbuild.drops import Drop, Reason
from ccbuild.errors import UnusableLightError
from ccbuild.images.difference import Original
from ccbuild.jobs.files import digest
from ccbuild.masks.foregrounds import Foreground
from ccbuild.options.datasets import PairRules

# For each pair wanted: enough for a photo's foregrounds to get different changes, and for a nearly white
# object, which most lights clip.
CANDIDATES_PER_PAIR = 15


@dataclass(frozen=True)
class Mixture:
    """The edits of a dataset, by name."""

    edits: dict[str, Edit]
    weights: dict[bool, dict[str, float]]  # by whether a photo has a chart
    rules: PairRules


@dataclass(frozen=True)
class Candidate:
    pair: Pair  # with no files yet
    change: Change
    position: int  # among the changes that its edit drew


class Builder:
    """Tries one photo's changes in turn. Each foreground carries on where the last one stopped."""

    def __init__(self, mixture: Mixture, photo: Photo, split: Split, count: int, shuffle: int = 0) -> None:
        """`count` is the pairs wanted of each foreground, and `shuffle` gives another order of changes."""
        self._mixture, self._photo, self._split, self._count, self._shuffle = (
            mixture,
            photo,
            split,
            count,
            shuffle,
        )
        self._drawn: dict[tuple[str, str | None], Sequence[Change]] = {}  # by edit and category
        self._tried: Counter[tuple[str, str | None]] = Counter()
        self.skipped: list[Drop] = []

    def choose(
        self, real: np.ndarray, foreground: Foreground, pixels: int = SAMPLE_PIXELS
    ) -> list[Candidate]:
        """Return the foreground's pairs, judged on about so many `pixels`; edits share them by weight."""
        shares = self._shares(foreground)
        chosen = {edit: self._take(edit, count, real, foreground, pixels) for edit, count in shares.items()}
        short = {edit for edit, count in shares.items() if len(chosen[edit]) < count}
        for edit in shares:  # the others fill in for an edit that has too few changes
            if edit not in short and (missing := self._count - sum(map(len, chosen.values()))):
                taken = {candidate.pair.identity for candidate in chosen[edit]}
                chosen[edit] += self._take(edit, missing, real, foreground, pixels, taken)
        return [candidate for candidates in chosen.values() for candidate in candidates]

    def replace_rejected(
        self,
        chosen: list[Candidate],
        real: np.ndarray,
        foreground: Foreground,
        rejected: Collection[tuple[str, ...]],
    ) -> list[Candidate]:
        """Put a new change in the place of each pair that the user has rejected, and move no other."""
        avoided = {*rejected, *(candidate.pair.identity for candidate in chosen)}
        kept = []
        for candidate in chosen:
            if candidate.pair.identity not in rejected:
                kept.append(candidate)
                continue
            self.skipped.append(Drop(candidate.pair.label, Reason.REJECTED, "The user has rejected it."))
            kept += self._take(candidate.pair.edit, 1, real, foreground, SAMPLE_PIXELS, avoided)
            avoided.update(each.pair.identity for each in kept[-1:])
        return kept

    def changes(self, edit: str, category: str | None) -> Sequence[Change]:
        drawer = self._mixture.edits[edit]
        if (key := self._key(edit, category)) not in self._drawn:
            most = CANDIDATES_PER_PAIR * max(self._count, 4)
            self._drawn[key] = drawer.draw(self._photo, self._split, key[1], most, self._shuffle)
        return self._drawn[key]

    def trace(self) -> list[list[Any]]:
        """Return what the result depends on. Most changes are never tried, and so do not count."""
        return [[*key, count, self._digest(*key, count)] for key, count in self._tried.items()]

    def would_repeat(self, trace: list[list[Any]]) -> bool:
        return all(self._digest(edit, category, count) == tried for edit, category, count, tried in trace)

    def _digest(self, edit: str, category: str | None, count: int) -> str:
        changes = self.changes(edit, category)
        return digest([changes[position].key() for position in range(min(count, len(changes)))])

    def _key(self, edit: str, category: str | None) -> tuple[str, str | None]:
        return edit, category if self._mixture.edits[edit].goes_by_category else None

    def _shares(self, foreground: Foreground) -> dict[str, int]:
        """Evenly spaced draws from a random start give each edit its share as nearly as whole numbers can."""
        weights = self._mixture.weights[bool(self._photo.charts)]
        start = (
            int(digest(self._mixture.rules.seed, self._photo.name, foreground.name, self._shuffle), 16)
            / 16**16
        )
        ends = np.cumsum(list(weights.values()))
        counts = np.diff(np.ceil(ends / ends[-1] * self._count - start), prepend=0)
        return dict(zip(weights, counts.astype(int).tolist(), strict=True))

    def _take(
        self,
        edit: str,
        count: int,
        real: np.ndarray,
        foreground: Foreground,
        pixels: int,
        avoided: Collection[tuple[str, ...]] = (),
    ) -> list[Candidate]:
        if not count:
            return []
        balanced = self._mixture.edits[edit].balances(self._photo)
        taken: list[Candidate] = []
        spare: list[Candidate] = []
        for candidate in self._passing(edit, real, foreground, pixels):
            if candidate.pair.identity not in avoided:
                alike = (
                    sum(_rises(o, figure) == _rises(candidate, figure) for o in taken) for figure in balanced
                )
                (spare if 2 * max(alike, default=0) >= count else taken).append(candidate)
            if len(taken) == count:
                break
        return taken + spare[: count - len(taken)]

    def _passing(
        self, edit: str, real: np.ndarray, foreground: Foreground, pixels: int
    ) -> Iterator[Candidate]:
        photo, key, changes = (
            self._photo,
            self._key(edit, foreground.category),
            self.changes(edit, foreground.category),
        )
        sample = Sample.of(real, foreground, min(pixels, self._mixture.edits[edit].sample_pixels))
        original = Original(sample.pixels)
        own: dict[str, Any] = {"edit": edit, "method": edit, "split": self._split, "scene": str(photo.scene)}
        own |= {"photo": photo.name, "photo_checksum": photo.checksum} | foreground.record()
        for _ in range(len(changes)):
            position = self._tried[key] % len(changes)
            self._tried[key] += 1
            change = changes[position]
            record = change.record()
            if "reference" not in record:  # its parameters then tell it from other changes
                record["reference"] = f"{edit}-{digest(photo.name, record)[:12]}"
            try:
                difference = original.difference(change.preview(real, foreground, sample))
            except UnusableLightError as error:
                self.skipped.append(Drop(Pair(**own | record).label, Reason.UNUSABLE_LIGHT, str(error)))
                continue
            pair = Pair(**own | record, **vars(difference))
            if drop := first_fault(pair, self._mixture.rules):
                self.skipped.append(drop)
            else:
                yield Candidate(pair, change, position)
        self._tried[key] += len(changes) or 1  # it ran out, so any further change would have mattered


def _rises(candidate: Candidate, figure: str) -> bool:
    return bool(getattr(candidate.pair, figure) > 0)


def composites(
    chosen: Sequence[Candidate], real: np.ndarray, foreground: Foreground, device: str = "cpu"
) -> Iterator[tuple[Pair, np.ndarray]]:
    """Yield each pair with its composite inside the foreground's box, which the next may overwrite."""
    for _, group in groupby(chosen, lambda candidate: candidate.pair.edit):
        alike = list(group)
        changes = [candidate.change for candidate in alike]
        yield from zip(
            (c.pair for c in alike), changes[0].apply_each(changes, real, foreground, device), strict=True
        )
