"""Copies of a photo at several sizes, so that in one of them any chart has patches of a few pixels."""

from functools import cached_property

import cv2
import numpy as np

from ccbuild.images.pixels import Size, fit_within, size_of

USUAL = 1024  # pixels on the longer side; a chart 3% as wide has a pitch of 5, about the least that works
FINEST = 2 * USUAL
COARSEST = 100  # a chart that fills such a copy has a pitch of 16


class Pyramid:
    """uint8 copies of an RGB photo, made when first needed."""

    def __init__(self, photo: np.ndarray) -> None:
        self.photo = photo
        self.usual = [_copy(photo, fit_within(size_of(photo), USUAL))]  # smallest first
        while max(size := size_of(self.usual[0])) >= 2 * COARSEST and min(size) >= 2:
            self.usual.insert(0, _copy(self.usual[0], (size[0] // 2, size[1] // 2)))

    @property
    def has_finest(self) -> bool:
        """Whether the photo holds more detail than the usual copies."""
        return max(size_of(self.photo)) > USUAL

    @cached_property
    def finest(self) -> np.ndarray:
        """The largest copy, which costs more than all the others."""
        return _copy(self.photo, fit_within(size_of(self.photo), FINEST))

    def at_least(self, longer_side: float) -> np.ndarray:
        """Return the smallest copy of this size, or the largest that there is."""
        large_enough = [copy for copy in self.usual if max(size_of(copy)) >= longer_side]
        return large_enough[0] if large_enough else self.finest


def _copy(photo: np.ndarray, size: Size) -> np.ndarray:
    # Bilinear shrinking skips pixels, which patches can spare, and its cost does not grow with the photo.
    if size != size_of(photo):
        photo = cv2.resize(photo, size, interpolation=cv2.INTER_LINEAR)
    if photo.dtype == np.uint8:
        return photo
    # Deep files are often dark and linear, or hold 12 bits in 16. The root keeps their shadows apart.
    levels = np.fmax(photo, 0, dtype=np.float32)
    if photo.dtype.kind == "f":
        np.minimum(levels, 255, out=levels)
    return cv2.convertScaleAbs(cv2.sqrt(levels), alpha=255 / np.sqrt(float(levels.max()) + 1e-12))
