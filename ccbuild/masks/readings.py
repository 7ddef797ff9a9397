"""Lay a mask on its photo. It was drawn on the upright photo, on its stored pixels, or on a crop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ccbuild.errors import CcbuildError
from ccbuild.images.folders import is_raw
from ccbuild.images.pixels import Box, Size
from ccbuild.images.reading import open_picture, orientation_of, photo_size, turn
from ccbuild.masks.edges import clear_winner, edge_fit

SAME_PLACE = 0.9  # two readings whose intersection is this share of their union need not be told apart


@dataclass(frozen=True)
class Placement:
    """One reading of where a mask lies."""

    photo_size: Size
    box: Box  # of the upright photo
    orientation: int = 1  # EXIF's, for a mask that was drawn on the stored pixels
    is_likely: bool = True  # an unlikely reading is taken only if the edges plainly ask for it

    @property
    def drawn_size(self) -> Size:
        return (self.box.height, self.box.width) if self.orientation >= 5 else self.box.size

    def apply(self, mask: np.ndarray) -> np.ndarray:
        """Return a mask of `drawn_size` in the whole upright photo."""
        if self.box.size == self.photo_size:
            return turn(mask, self.orientation)
        whole = np.zeros(self.photo_size[::-1], np.uint8)
        whole[self.box.slices] = mask
        return whole

    def __str__(self) -> str:
        if self.box.size != self.photo_size:
            return "the crop {} {} {} {}".format(*self.box)
        return "the upright photo" if self.orientation == 1 else "its stored pixels, which EXIF turns"


@dataclass(frozen=True, slots=True)
class Target:
    """The photo that a mask belongs to."""

    name: str
    path: Path
    size: Size | None = None  # if it is known without opening the file
    crop: Box | None = None
    written_crops: tuple[Box, ...] = ()

    def key(self) -> object:
        return self.name, self.crop, self.written_crops

    def placements(self, drawn: Size | None) -> list[Placement]:
        """Return the readings of a mask of this size; of any size if None. An unreadable photo has none."""
        try:
            size = self.size or photo_size(self.path)
        except CcbuildError:
            return []
        whole = Box.whole(size)
        found = [Placement(size, box) for box in dict.fromkeys([whole, *self.written_crops])]
        if (orientation := self._orientation()) != 1:
            found.append(Placement(size, whole, orientation))
        if drawn and self.crop and self.crop not in (whole, *self.written_crops):
            found.append(Placement(size, self.crop, is_likely=False))
        return [placement for placement in found if drawn in (None, placement.drawn_size)]

    def _orientation(self) -> int:
        try:
            if not is_raw(self.path):
                with open_picture(self.path) as picture:
                    return orientation_of(picture)
        except CcbuildError:  # the photo's own drop says why
            pass
        return 1


def choose_placement(
    placements: Sequence[Placement], marks: Callable[[Placement], np.ndarray], photo: Path
) -> Placement | None:
    """Return the reading whose `marks` follow the photo's edges; None if the edges do not settle it."""
    if len(placements) == 1:
        return placements[0]
    masks = [marks(placement) for placement in placements]
    fits = [edge_fit(mask, photo) for mask in masks]
    best = max(range(len(fits)), key=fits.__getitem__)
    likely = [number for number, placement in enumerate(placements) if placement.is_likely]
    rivals = [number for number, mask in enumerate(masks) if overlap(mask, masks[best]) < SAME_PLACE]
    if clear_winner([fits[number] for number in (best, *rivals)]) == 0 and (best in likely or rivals):
        return placements[best]
    best = max(likely, key=fits.__getitem__)
    return placements[best] if all(overlap(masks[n], masks[best]) >= SAME_PLACE for n in likely) else None


def overlap(first: np.ndarray, second: np.ndarray) -> float:
    """Return the intersection of two uint8 masks as a share of their union; 1 if both are empty."""
    union = cv2.countNonZero(first | second)
    return cv2.countNonZero(first & second) / union if union else 1.0
