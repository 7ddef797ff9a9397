"""Draw the reference lights for each foreground (ccHarmony, section 2.3), and skip the useless ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ccbuild.curation.pairing.perceptible import imperceptible
from ccbuild.dataset.drops import Drop, Reason
from ccbuild.dataset.references import Reference
from ccbuild.dataset.work.photo import Photo
from ccbuild.errors import InputError
from ccbuild.images.change import Change, measure_change
from ccbuild.jobs.files import digest
from ccbuild.lights.light import Light
from ccbuild.lights.methods import method_named
from ccbuild.lights.relighting import relight

MAX_CLIPPED = 0.2
EXPOSURE_STEP = 0.1  # in stops; so coarse that one more light seldom changes a pool's centre


class Pool:
    """The references of one split."""

    def __init__(self, references: Sequence[Reference], seed: int) -> None:
        self.references, self._seed = references, seed
        self._tickets = np.array([int(digest(seed, r.name), 16) for r in references], np.uint64)
        self._scenes = np.array([r.scene for r in references], str)

    def centred(self) -> "Pool":
        """Return the pool with its median exposure moved to standard, for photos in standard light.

        Real charts are mostly darker than standard, which would teach a model simply to brighten.
        """
        median = np.median([reference.light.exposure for reference in self.references] or [0])
        stops = -round(median / EXPOSURE_STEP) * EXPOSURE_STEP
        return Pool([replace(r, light=r.light.exposed(stops)) for r in self.references], self._seed)

    def candidates(self, photo: Photo, count: int, shuffle: int = 0) -> list[Reference]:
        """Return up to `count` references of other scenes, in an order that is random for each photo.

        Each pair of photo and reference has its own rank, so a new reference leaves the others' order alone.
        """
        ranks = self._tickets ^ np.uint64(int(digest(self._seed, photo.name, shuffle), 16))
        for _ in range(2):
            ranks *= np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio: mixes the bits
            ranks ^= ranks >> np.uint64(32)
        others = np.flatnonzero(self._scenes != str(photo.scene))
        if len(others) > count:
            others = others[np.argpartition(ranks[others], count)[:count]]
        return [self.references[index] for index in others[np.argsort(ranks[others])]]


@dataclass
class Draw:
    """Deals one photo's candidates to its foregrounds, each carrying on where the last one stopped."""

    source: Light
    candidates: Sequence[Reference]
    method: str
    balanced: bool  # take as many brighter lights as darker ones, although more of those clip
    dealt: int = 0
    skipped: list[Drop] = field(default_factory=list)

    def take(self, count: int, name: str, pixels: np.ndarray) -> list[tuple[Reference, Change]]:
        """Return up to `count` references that suit a foreground, given a (1, n, 3) sample of it."""
        taken: list[tuple[Reference, Change]] = []
        spare: list[tuple[Reference, Change]] = []
        for _ in self.candidates:
            reference = self.candidates[self.dealt % len(self.candidates)]
            self.dealt += 1
            change = self._try(reference, f"{name} under {reference.name}", pixels)
            if isinstance(change, Drop):
                self.skipped.append(change)
                continue
            alike = sum((other.brightness > 0) == (change.brightness > 0) for _, other in taken)
            (spare if self.balanced and 2 * alike >= count else taken).append((reference, change))
            if len(taken) == count:
                return taken
        self.dealt += len(self.candidates) or 1  # it ran out, so any further candidate would have mattered
        return taken + spare[: count - len(taken)]

    def _try(self, reference: Reference, name: str, pixels: np.ndarray) -> Change | Drop:
        if drop := judge_light(name, reference.light, self.method):
            return drop
        change = measure_change(pixels, relight(pixels, self.source, reference.light, method=self.method))
        return judge_change(name, change) or change


def judge_light(name: str, light: Light, method: str) -> Drop | None:
    """Return why the method cannot fit this light, if it cannot."""
    try:
        method_named(method).coefficients(light)
    except InputError as error:
        return Drop(name, Reason.UNUSABLE_LIGHT, str(error))
    return None


def judge_change(name: str, change: Change) -> Drop | None:
    """Return why a composite with this change would teach nothing, if it would."""
    if change.clipped > MAX_CLIPPED:
        detail = f"{change.clipped:.0%} of the foreground clips; the most is {MAX_CLIPPED:.0%}."
        return Drop(name, Reason.CLIPPED, detail, change.clipped)
    return imperceptible(name, change)
