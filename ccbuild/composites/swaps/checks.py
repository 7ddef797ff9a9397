"""Judge every pair of a scene's shots, for one mask. The paper's authors did this by eye."""

from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np

from ccbuild.composites.filters import first_fault
from ccbuild.composites.swaps.crops import (
    Framing,
    ObjectCrop,
    Resemblance,
    agreement,
    crop_object,
    frame,
    recolouring,
    resemblance,
)
from ccbuild.composites.swaps.registration import Offset, cut
from ccbuild.composites.swaps.shadows import stray_shadow
from ccbuild.datasets.pairs import SWAP, Pair
from ccbuild.drops import Drop, Reason
from ccbuild.images.difference import Difference, Original
from ccbuild.images.pixels import Box
from ccbuild.masks.foregrounds import Foreground
from ccbuild.options.datasets import PairRules

Swap = tuple[str, str]  # the real shot, and the reference whose object goes into it

BLACK, WHITE = 10, 250  # 8-bit levels beyond which, in every channel, a pixel shows nothing
MAX_LOST = 0.6  # share of the object that may be black, or blown out
MAX_SHADOW = 0.4  # sides of the object
UNLIKE = 0.17  # edges that agree less than this belong to different things
UNRELATED, UNCHANGED = 0.1, 0.4  # the same figure for the surroundings
TWINS = 0.92  # and for a whole crop whose light changed in colour alone
DISPLACED = 0.15  # by this much a step away fits better than no step when the object has moved
MAX_RECOLOURING = 1.1  # a vivid object under 2500 K and 6500 K reaches 0.9; red against blue is over 2

MAX_SHIFT = 0.03  # of the picture's longer side; a camera that moved further sees another perspective
MAX_OUT_OF_FRAME = 0.02  # share of the object that a shift may push out of a shot


def judge_exposure(name: str, crop: ObjectCrop) -> Drop | None:
    """Return a drop if the object cannot be seen in this shot."""
    black, blown = np.mean(crop.levels.max(axis=1) < BLACK), np.mean(crop.levels.min(axis=1) > WHITE)
    for share, reason, state in ((black, Reason.BLACK, "black"), (blown, Reason.BLOWN_OUT, "blown out")):
        if share > MAX_LOST:
            detail = f"{share:.0%} of the foreground is {state}; the most is {MAX_LOST:.0%}."
            return Drop(name, reason, detail, round(float(share), 3))
    return None


def judge_swap(name: str, first: ObjectCrop, second: ObjectCrop, framing: Framing) -> Drop | None:
    """Return why neither shot can take the other's object, if that is so."""
    alike = resemblance(first, second, framing)
    if alike.displaced > max(alike.in_place, UNLIKE) + DISPLACED:
        detail = f"The object lies about {alike.step:.0f} pixels apart in the two shots."
        return Drop(name, _cause(alike, UNCHANGED), detail, round(alike.step, 1))
    # Hard light from two sides also makes edges disagree, on the object and to some degree round it.
    unlike = alike.in_place < UNLIKE
    may_be_light = not unlike or UNRELATED < alike.surroundings < UNCHANGED
    if may_be_light and (length := stray_shadow(first, second, framing)) > MAX_SHADOW:
        detail = f"One shot alone has shadow edges of {length:.2f} object widths; the most is {MAX_SHADOW:g}."
        return Drop(name, Reason.SHADOW, detail, round(length, 2))
    if unlike:
        return _unlike(name, alike)
    if (colour := recolouring(first, second)) > MAX_RECOLOURING:
        detail = f"Its colour changes by {colour:.1f} more than the light's; the most is {MAX_RECOLOURING:g}."
        return Drop(name, Reason.OBJECT_CHANGED, detail, round(colour, 2))
    return None


def has_same_shadows(first: ObjectCrop, second: ObjectCrop, framing: Framing) -> bool:
    return agreement(first, second) > TWINS and stray_shadow(first, second, framing) == 0


def judge_presence(name: str, crop: ObjectCrop, drawn_on: ObjectCrop, framing: Framing) -> Drop | None:
    """Return a drop if a shot plainly lacks the object that its mask was drawn round in another."""
    alike = resemblance(drawn_on, crop, framing)
    return _unlike(name, alike) if alike.in_place < UNLIKE and alike.surroundings > UNCHANGED else None


def difference_between(real: ObjectCrop, reference: ObjectCrop) -> Difference:
    return Original(real.levels[None]).difference(reference.levels[None])


def _unlike(name: str, alike: Resemblance) -> Drop:
    detail = f"The object cannot be recognised: its edges agree by {alike.in_place:.2f}, under {UNLIKE:g}."
    return Drop(name, _cause(alike, UNRELATED), detail, round(alike.in_place, 3))


def _cause(alike: Resemblance, still: float) -> Reason:
    return Reason.OBJECT_CHANGED if alike.surroundings > still else Reason.MISALIGNED


class Swaps:
    """All offsets are from the picture that the mask fits."""

    def __init__(
        self, foreground: Foreground, drawn_on: str | None, rules: PairRules, slack: float = 0
    ) -> None:
        """`drawn_on` is the shot that the mask is named after, if any, and must be added first.

        `slack` is the shift in pixels that comes of the shots' different sizes, and not of the camera.
        """
        self._most_shift = MAX_SHIFT * max(foreground.size) + slack
        self.foreground, self._drawn_on, self._rules = foreground, drawn_on, rules
        self.crops: dict[str, ObjectCrop] = {}
        self.placed: dict[str, Foreground] = {}  # the foreground where it lies in each shot
        self.passed: dict[Swap, Difference] = {}
        self.drops: list[Drop] = []  # one for both orders of two shots, or for all the swaps of one shot
        self._framing = frame(foreground.whole_mask())
        self._offsets: dict[str, Offset] = {}
        self._twin: dict[str, str] = {}  # the first shot with the same shadows, as under another temperature
        self._shadowed: dict[frozenset[str], Drop] = {}

    def add(self, shot: str, pixels: np.ndarray, offset: Offset) -> None:
        """Judge a shot, uint8 RGB, against all that came before it."""
        name = f"{self.foreground.name} in {shot}"
        crop = crop_object(pixels, self._framing, offset)
        drop = (
            self._judge_shift(name, offset) or judge_exposure(name, crop) or self._judge_presence(name, crop)
        )
        if drop:
            self.drops.append(drop)
            return
        self._twin[shot] = self._find_twin(crop) or shot
        earlier = list(self.crops)
        self.crops[shot], self._offsets[shot] = crop, offset
        self.placed[shot] = _moved(self.foreground, offset)
        for other in earlier:
            if drop := self._judge_pair(f"{name} and {other}", other, shot):
                self.drops.append(drop)

    def shift(self, swap: Swap) -> Offset:
        """Return how much further on the object lies in the reference than in the real shot."""
        return between(self._offsets[swap[0]], self._offsets[swap[1]])

    def paste(self, swap: Swap, shots: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return the composite inside the foreground's box in the real shot.

        Shifts are whole pixels: resampling would blur the object, and a model would learn to look for that.
        """
        real, reference = swap
        foreground = self.placed[real]
        pasted = cut(shots[reference], foreground.box, self.shift(swap))
        return cv2.copyTo(pasted, foreground.mask, shots[real][foreground.box.slices].copy())

    def _find_twin(self, crop: ObjectCrop) -> str | None:
        leaders = (shot for shot, twin in self._twin.items() if shot == twin)
        return next(
            (shot for shot in leaders if has_same_shadows(self.crops[shot], crop, self._framing)), None
        )

    def _judge_pair(self, name: str, first: str, second: str) -> Drop | None:
        # A shadow that sets two shots apart does the same for their twins. Nothing passes unexamined.
        twins = frozenset((self._twin[first], self._twin[second]))
        if twins in self._shadowed:
            return replace(self._shadowed[twins], name=name)
        a, b = self.crops[first], self.crops[second]
        if drop := judge_swap(name, a, b, self._framing):
            if drop.reason == Reason.SHADOW and len(twins) == 2:
                self._shadowed[twins] = drop
            return drop
        change = difference_between(a, b)
        if drop := first_fault(Pair(edit=SWAP, **vars(change)), self._rules):
            return replace(drop, name=name)
        self.passed |= {(first, second): change, (second, first): difference_between(b, a)}
        return None

    def _judge_shift(self, name: str, offset: Offset) -> Drop | None:
        shift, most = float(np.hypot(*offset)), self._most_shift
        if shift > most:
            detail = (
                f"The camera is {shift:.0f} pixels from where the mask was drawn; the most is {most:.0f}."
            )
        elif _moved(self.foreground, offset).share < (1 - MAX_OUT_OF_FRAME) * self.foreground.share:
            detail = f"A shift of {shift:.0f} pixels takes part of the foreground out of the picture."
        else:
            return None
        return Drop(name, Reason.MISALIGNED, detail, round(shift, 1))

    def _judge_presence(self, name: str, crop: ObjectCrop) -> Drop | None:
        """Two shots that both lack the object agree with each other, but the mask marks nothing in them."""
        if self._drawn_on not in self.crops:
            return None
        return judge_presence(name, crop, self.crops[self._drawn_on], self._framing)


def between(start: Offset, end: Offset) -> Offset:
    return end[0] - start[0], end[1] - start[1]


def _moved(foreground: Foreground, offset: Offset) -> Foreground:
    if offset == (0, 0):
        return foreground
    box, (width, height) = foreground.box, foreground.size
    x, y = box.x + offset[0], box.y + offset[1]
    left, top = max(x, 0), max(y, 0)
    kept = Box(left, top, max(min(x + box.width, width) - left, 0), max(min(y + box.height, height) - top, 0))
    mask = foreground.mask[kept.within(box._replace(x=x, y=y)).slices]
    return replace(foreground, box=kept, mask=mask, share=np.count_nonzero(mask) / (width * height))
