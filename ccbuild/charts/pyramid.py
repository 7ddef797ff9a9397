"""Copies of a photo at several sizes, so that in one of them any chart has patches of a few pixels."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ccbuild.images.pixels import fit_within, scaling, size_of

USUAL = 1024  # pixels on the longer side; a chart 3% as wide has a pitch of 5, about the least that works
FINEST = 2 * USUAL
COARSEST = 64  # a chart that fills such a copy has a pitch of 10


@dataclass(frozen=True, eq=False)
class Copy:
    """A reduced photo."""

    pixels: np.ndarray  # uint8 RGB
    to_photo: np.ndarray  # (3, 3) homography

    @property
    def step(self) -> float:
        """The photo's pixels to one of these."""
        return float(self.to_photo[0, 0])


class Pyramid:
    """The copies of a contiguous RGB photo."""

    def __init__(self, photo: np.ndarray) -> None:
        self._photo = photo
        self.usual = [_reduced(photo, USUAL)]  # smallest first
        while max(size_of(self.usual[0].pixels)) >= 2 * COARSEST:
            self.usual.insert(0, _halved(self.usual[0]))

    @cached_property
    def finest(self) -> Copy:
        """The largest copy. It costs more than all the others, so it waits until it is needed."""
        return _reduced(self._photo, FINEST) if self.usual[-1].step > 1 else self.usual[-1]

    def with_step(self, step: float) -> Copy:
        """Return the smallest copy with a step no longer than this, or else the finest."""
        return next((copy for copy in self.usual if copy.step <= step), None) or self.finest


def _reduced(photo: np.ndarray, longer_side: int) -> Copy:
    size = fit_within(size_of(photo), longer_side)
    # Bilinear shrinking skips pixels, which patches can spare, and its cost does not grow with the photo.
    pixels = photo if size == size_of(photo) else cv2.resize(photo, size, interpolation=cv2.INTER_LINEAR)
    return Copy(_eight_bits(pixels), scaling(size, size_of(photo)))


def _halved(copy: Copy) -> Copy:
    return Copy(cv2.pyrDown(copy.pixels), copy.to_photo @ np.diag([2, 2, 1]))


def _eight_bits(picture: np.ndarray) -> np.ndarray:
    if picture.dtype == np.uint8:
        return picture
    # Deep files are often dark and linear, or hold 12 bits in 16. The root keeps their shadows apart.
    levels = np.fmax(picture, 0, dtype=np.float32)
    if picture.dtype.kind == "f":
        np.minimum(levels, 255, out=levels)
    return cv2.convertScaleAbs(cv2.sqrt(levels), alpha=255 / np.sqrt(float(levels.max()) + 1e-12))
