"""Proposals for a photo that has a crop, charts and perhaps masks; and masks as they lie on a whole photo."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from ccbuild.curation.work import Photo
from ccbuild.errors import CcbuildError, InputError
from ccbuild.images.pixels import Box, Size, fit_within, size_of
from ccbuild.masks.folder import thumbnail_of
from ccbuild.masks.pictures import resize_mask
from ccbuild.masks.prompts import Guess
from ccbuild.masks.proposals import AGREEMENT, PER_PHOTO, Encode, propose
from ccbuild.masks.sources import MaskSource

PICTURE_SIDE = 2048
COMPARED_SIDE = 1024


@dataclass(frozen=True, eq=False)
class Wanted:
    """What to propose for one photo."""

    beside: Sequence[MaskSource]  # the masks that stay
    rejected: Sequence[np.ndarray]  # thumbnails
    most: int = PER_PHOTO

    def find(self, photo: Photo, picture: np.ndarray, encode: Encode) -> list[Guess]:
        """Return guesses about `picture`, which is the photo's crop."""
        assert photo.crop
        size = size_of(picture)
        taken = np.zeros(size[::-1], np.uint8)
        for source in self.beside:
            with suppress(CcbuildError):  # an unusable mask takes no room
                taken |= resize_mask(read_on_photo(source, photo)[0][photo.crop.slices], size)

        def is_rejected(guess: Guess) -> bool:
            return any(
                _agree(thumbnail_of(on_photo(guess, photo, COMPARED_SIDE)), each) for each in self.rejected
            )

        return propose(picture, encode, _charts_in_crop(photo, size), taken, is_rejected, self.most)


def on_photo(guess: Guess, photo: Photo, longer_side: int | None = None) -> np.ndarray:
    """Return a guess about the crop as a mask of the whole photo, so that it outlasts a change of crop."""
    mask = np.zeros(fit_within(photo.size or (1, 1), longer_side)[::-1], np.uint8)
    window = mask[crop_at(photo, size_of(mask)).slices]
    window[...] = guess.mask(size_of(window))
    return mask


def crop_at(photo: Photo, size: Size) -> Box:
    """Return where the crop lies when the whole photo has `size`."""
    assert photo.size
    assert photo.crop
    x, y, width, height = photo.crop
    edges = np.rint(np.multiply((x, y, x + width, y + height), np.tile(np.divide(size, photo.size), 2)))
    left, top, right, bottom = map(int, edges)
    return Box(left, top, max(right - left, 1), max(bottom - top, 1))


def read_on_photo(source: MaskSource, photo: Photo) -> tuple[np.ndarray, int]:
    """Return all that a saved mask marks, 0 and 255 at the photo's size, and the number of its objects."""
    assert photo.size
    assert photo.crop
    if (size := source.size()) not in (photo.size, photo.crop.size):
        raise InputError(f"It is {size[0]} x {size[1]}, the size of neither the photo nor its crop.")
    whole, count = np.zeros(photo.size[::-1], np.uint8), 0
    for mask in source.objects():
        if isinstance(mask, np.ndarray):
            whole[... if size == photo.size else photo.crop.slices] |= mask
            count += 1
    return whole, count


def _agree(one: np.ndarray, other: np.ndarray) -> bool:
    other = cv2.resize(other, size_of(one), interpolation=cv2.INTER_NEAREST)
    return bool(np.count_nonzero(one & other) > AGREEMENT * np.count_nonzero(one | other))


def _charts_in_crop(photo: Photo, size: Size) -> np.ndarray:
    """Return a uint8 mask of the charts in the crop, reduced to `size`."""
    assert photo.crop
    charts = np.zeros(size[::-1], np.uint8)
    for outline in (chart.outline for chart in photo.charts if chart.outline.size):
        points = (outline - photo.crop[:2]) * np.divide(size, photo.crop.size)
        cv2.fillConvexPoly(charts, points.round().astype(np.int32), 255)
    return charts
