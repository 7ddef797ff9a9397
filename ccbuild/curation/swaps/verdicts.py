"""Keep the verdict on every pair of a scene's shots, for one mask, as the shots come in."""

from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np

from ccbuild.curation.pairing.perceptible import imperceptible
from ccbuild.curation.swaps.checks import (
    change_between,
    has_same_shadows,
    judge_exposure,
    judge_presence,
    judge_swap,
)
from ccbuild.curation.swaps.choice import Swap
from ccbuild.curation.swaps.closeups import Closeup, close_up, frame
from ccbuild.curation.swaps.registration import Offset, cut
from ccbuild.dataset.drops import Drop, Reason
from ccbuild.dataset.masks.foreground import Foreground
from ccbuild.images.boxes import Box
from ccbuild.images.change import Change

MAX_SHIFT = 0.03  # of the picture's longer side; a camera that moved further sees another perspective
MAX_OUT_OF_FRAME = 0.02  # share of the object that a shift may push out of a shot


class Swaps:
    """All offsets are from the picture that the mask fits."""

    def __init__(self, foreground: Foreground, drawn_on: str | None) -> None:
        """`drawn_on` is the shot that the mask is named after, if any, and must be added first."""
        self.foreground, self._drawn_on = foreground, drawn_on
        self.closeups: dict[str, Closeup] = {}
        self.placed: dict[str, Foreground] = {}  # the foreground where it lies in each shot
        self.passed: dict[Swap, Change] = {}
        self.drops: list[Drop] = []  # one for both orders of two shots, or for all the swaps of one shot
        self._framing = frame(foreground.whole_mask())
        self._offsets: dict[str, Offset] = {}
        self._twin: dict[str, str] = {}  # the first shot with the same shadows, as under another temperature
        self._shadowed: dict[frozenset[str], Drop] = {}

    def add(self, shot: str, pixels: np.ndarray, offset: Offset) -> None:
        """Judge a shot, uint8 RGB, against all that came before it."""
        name = f"{self.foreground.name} in {shot}"
        closeup = close_up(pixels, self._framing, offset)
        drop = (
            self._judge_shift(name, offset)
            or judge_exposure(name, closeup)
            or self._judge_presence(name, closeup)
        )
        if drop:
            self.drops.append(drop)
            return
        self._twin[shot] = self._find_twin(closeup) or shot
        earlier = list(self.closeups)
        self.closeups[shot], self._offsets[shot] = closeup, offset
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

    def _find_twin(self, closeup: Closeup) -> str | None:
        leaders = (shot for shot, twin in self._twin.items() if shot == twin)
        return next(
            (shot for shot in leaders if has_same_shadows(self.closeups[shot], closeup, self._framing)), None
        )

    def _judge_pair(self, name: str, first: str, second: str) -> Drop | None:
        # A shadow that sets two shots apart does the same for their twins. Nothing passes unexamined.
        twins = frozenset((self._twin[first], self._twin[second]))
        if twins in self._shadowed:
            return replace(self._shadowed[twins], name=name)
        a, b = self.closeups[first], self.closeups[second]
        if drop := judge_swap(name, a, b, self._framing):
            if drop.reason == Reason.SHADOW and len(twins) == 2:
                self._shadowed[twins] = drop
            return drop
        change = change_between(a, b)
        if drop := imperceptible(name, change):
            return drop
        self.passed |= {(first, second): change, (second, first): change_between(b, a)}
        return None

    def _judge_shift(self, name: str, offset: Offset) -> Drop | None:
        shift, most = float(np.hypot(*offset)), MAX_SHIFT * max(self.foreground.size)
        if shift > most:
            detail = (
                f"The camera is {shift:.0f} pixels from where the mask was drawn; the most is {most:.0f}."
            )
        elif _moved(self.foreground, offset).share < (1 - MAX_OUT_OF_FRAME) * self.foreground.share:
            detail = f"A shift of {shift:.0f} pixels takes part of the foreground out of the picture."
        else:
            return None
        return Drop(name, Reason.MISALIGNED, detail, round(shift, 1))

    def _judge_presence(self, name: str, closeup: Closeup) -> Drop | None:
        """Two shots that both lack the object agree with each other, but the mask marks nothing in them."""
        if self._drawn_on not in self.closeups:
            return None
        return judge_presence(name, closeup, self.closeups[self._drawn_on], self._framing)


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
