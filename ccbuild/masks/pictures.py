"""Mask pictures: binary, soft, cut-out or of labels, and the objects that they mark."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ccbuild.drops import Reason, UnusableError
from ccbuild.errors import CcbuildError
from ccbuild.images.pixels import Box, Size, resize, size_of, to_mask, to_uint8
from ccbuild.images.reading import UnreadableError, open_picture, upright_indices, upright_samples
from ccbuild.jobs.files import stamp
from ccbuild.masks.grounds import nearer_to, on_black

VOID = 255  # in an index mask, the unlabelled border round each object
VOID_COLOUR = 0xE0E0C0  # that border in the VOC palette
# A value covers an area if this share of its pixels equal the neighbours on the right and below.
FLAT_SHARE = 0.6
# Pieces of one label that lie closer than this share of the longer side are one object, partly hidden.
OBJECT_GAP = 0.03
# A picture with more than this share of greys and colours is a photo.
MAX_SOFT_SHARE = 0.5

LOSSY_FORMATS = ("JPEG", "MPO", "AVIF", "HEIF")
MAX_LABELS = 1000


class NotAMaskError(Exception):
    """The picture is neither a binary, a soft nor an index mask."""


@dataclass(frozen=True, eq=False)
class Labels:
    pixels: np.ndarray  # (height, width) integers
    values: list[int] | None = None  # those that mark objects; None if `pixels` is a 0 and 255 mask

    def union(self) -> np.ndarray:
        return self.pixels if self.values is None else to_mask(np.isin(self.pixels, self.values))

    def objects(self) -> Iterator[np.ndarray]:
        """Yield a 0 and 255 mask for each object, and at least one. A class label may hold several."""
        if not self.values:
            yield self.union()
            return
        gap = np.ones((max(round(OBJECT_GAP * max(self.pixels.shape)), 1),) * 2, np.uint8)
        for value in self.values:
            selected = self.pixels == value
            count, groups = cv2.connectedComponents(cv2.dilate(selected.view(np.uint8), gap))
            yield from (to_mask(selected & (groups == group)) for group in range(1, count))


def from_indices(indices: np.ndarray) -> Labels:
    values = _marking_values(indices)
    objects = [value for value in values if value != VOID]
    return Labels(indices, objects) if len(values) > 1 else Labels(to_mask(indices > 0))


def from_soft(pixels: np.ndarray, top: int = 255) -> Labels:
    """Threshold (height, width, channels) samples at half of `top`."""
    grey = np.maximum.reduce(cv2.split(pixels))
    if np.count_nonzero((grey > top // 32) & (grey < top - top // 32)) > MAX_SOFT_SHARE * grey.size:
        raise NotAMaskError
    return Labels(to_mask(grey > top // 2))


def from_grey(grey: np.ndarray) -> Labels:
    """Interpret (height, width) uint8 or uint16 that was stored without loss."""
    marked = grey[Box.around(grey if grey.dtype == np.uint8 else to_mask(grey > 0)).slices]
    top = int(marked.max(initial=0))
    if top <= 1 or not cv2.countNonZero(cv2.inRange(marked, np.array(1.0), np.array(top - 1.0))):
        return Labels(grey if top == 255 and grey.dtype == np.uint8 else to_mask(grey > 0))
    white = np.iinfo(grey.dtype).max
    if not _areas_prevail(marked, ignored=(VOID, white)):
        return from_soft(grey, top)
    if _is_trimap(grey, values := _marking_values(marked), white):
        return Labels(nearer_to(grey == white, grey == 0))
    # White is void only where it lies round the labels; elsewhere it is one more of them.
    voids = (VOID, white) if top in (VOID, white) and _borders_background(grey, top) else ()
    return Labels(grey, [value for value in values if value not in voids])


def from_colours(rgb: np.ndarray) -> Labels:
    """Interpret (height, width, 3) uint8 or uint16 that was stored without loss."""
    red = cv2.extractChannel(rgb, 0)
    if all(cv2.norm(red, cv2.extractChannel(rgb, channel), cv2.NORM_INF) == 0 for channel in (1, 2)):
        return from_grey(red)
    packed = to_uint8(rgb) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    colours = np.unique(packed[packed != 0]).tolist()
    if len(colours) == 1:
        return Labels(to_mask(packed != 0))
    if not _areas_prevail(packed, ignored=(VOID_COLOUR,)):
        return from_soft(rgb, int(rgb.max()))
    return Labels(packed, [colour for colour in colours if colour != VOID_COLOUR])


def _marking_values(labels: np.ndarray) -> list[int]:
    return (np.flatnonzero(np.bincount(labels.ravel())[1:]) + 1).tolist()


def _is_trimap(grey: np.ndarray, values: list[int], white: int) -> bool:
    """Whether a single mid grey lies between white and the background, as the unknown band of a matte."""
    if len(values) != 2 or values[1] != white or not white // 4 < values[0] < 3 * white // 4:
        return False
    around = _around(grey, white)
    return bool(4 * np.count_nonzero(around) > 3 * around.size)


def _around(labels: np.ndarray, value: int) -> np.ndarray:
    """Return the other values that touch `value`, one for each pixel."""
    return labels[(cv2.dilate(to_mask(labels == value), np.ones((3, 3), np.uint8)) > 0) & (labels != value)]


def _borders_background(labels: np.ndarray, value: int) -> bool:
    """Whether `value` is mostly a thin line, or covers most of the edge between objects and background."""
    rim = _around(labels, 0)
    line = to_mask(labels == value)
    core = cv2.erode(line, np.ones((7, 7), np.uint8))
    return bool(
        2 * cv2.countNonZero(core) < cv2.countNonZero(line) or 4 * (rim == value).sum() > 3 * rim.size
    )


def _areas_prevail(labels: np.ndarray, ignored: tuple[int, ...]) -> bool:
    """Whether at least half of the values cover areas. Soft edges and JPEG's ringing give scattered ones."""
    inner = labels[:-1, :-1]
    counted = ~np.isin(inner, (0, *ignored))
    flat = (inner == labels[1:, :-1]) & (inner == labels[:-1, 1:])
    values, index, counts = np.unique(inner[counted], return_inverse=True, return_counts=True)
    covering = np.bincount(index, flat[counted], len(values)) > FLAT_SHARE * counts
    return bool(covering.any() and 2 * covering.sum() >= len(values))


def read_mask(path: str | PathLike[str]) -> np.ndarray:
    """Return all that a mask file marks, upright, as (height, width) uint8 of 0 and 255."""
    return _read_labels(Path(path), black_may_mark=False).union()


def read_objects(path: Path, *, black_may_mark: bool = True) -> Iterator[np.ndarray]:
    """Yield a 0 and 255 mask for each object of an index mask, and a single one for any other mask.

    With `black_may_mark`, black is an object where another value surrounds it.
    """
    return _read_labels(path, black_may_mark).objects()


def looks_like_photo(path: Path) -> bool:
    """Whether a picture is no mask. A grey or palette PNG is taken for one without decoding it."""
    try:
        with open_picture(path) as picture:
            if picture.format == "PNG" and len(picture.getbands()) == 1:
                return False
            samples, lossy = upright_samples(path, picture, at_least=256), picture.format in LOSSY_FORMATS
        _interpret(samples, lossy, black_may_mark=False)
    except (NotAMaskError, CcbuildError):
        return True
    return False


def read_segment_ids(path: Path) -> np.ndarray:
    """Return the (height, width) segment numbers of a COCO panoptic PNG."""
    return _segment_ids(path, stamp(path))


@lru_cache(maxsize=1)
def _segment_ids(path: Path, _stamp: object) -> np.ndarray:
    with open_picture(path) as picture:
        return np.asarray(picture.convert("RGB")) @ np.array([1, 1 << 8, 1 << 16], np.int32)


def decode_bitmap(png: bytes) -> np.ndarray:
    """Return the 0 and 255 mask of a PNG that an annotation file embeds."""
    with Image.open(io.BytesIO(png), formats=["PNG"]) as picture:
        return to_mask(np.asarray(picture.convert("L")) > 0)


def resize_mask(mask: np.ndarray, size: Size) -> np.ndarray:
    """Return a 0 and 255 mask at another size, still 0 and 255."""
    return mask if size_of(mask) == size else to_mask(resize(mask, size) > 127)


def _read_labels(path: Path, black_may_mark: bool) -> Labels:
    with open_picture(path) as picture:
        if picture.mode == "P" and _has_label_colours(picture):
            return from_indices(on_black(upright_indices(picture)[..., None], False, black_may_mark)[..., 0])
        samples, lossy = upright_samples(path, picture), picture.format in LOSSY_FORMATS
    try:
        found = _interpret(samples, lossy, black_may_mark)
    except NotAMaskError:
        raise UnreadableError(path, "The picture looks like a photo, not a mask.") from None
    if len(found.values or []) > MAX_LABELS:
        raise UnreadableError(path, f"The mask has more than {MAX_LABELS} labels.")
    return found


def _interpret(samples: np.ndarray, lossy: bool, black_may_mark: bool) -> Labels:
    if samples.shape[2] in (2, 4):
        alpha = to_uint8(cv2.extractChannel(samples, samples.shape[2] - 1))
        if alpha.min() < 128:
            return Labels(to_mask(alpha > min(127, alpha.max() // 2)))
        samples = np.ascontiguousarray(samples[..., :-1])
    samples = on_black(samples, lossy, black_may_mark)
    if lossy:
        return from_soft(to_uint8(samples))
    return from_grey(samples[..., 0]) if samples.shape[2] == 1 else from_colours(samples)


def _has_label_colours(picture: Image.Image) -> bool:
    """A palette of greys, or a photo's palette, is only a way to compress; its indices mean nothing."""
    palette = np.reshape(picture.getpalette() or [0, 0, 0], (-1, 3))
    used = np.flatnonzero(picture.histogram()[: len(palette)])
    return bool(np.ptp(palette[used], axis=1).any() and not palette[0].any())


def read_fitting_mask(path: Path, size: Size) -> np.ndarray:
    """Return a 0 and 255 mask that has its picture's `size` and marks something."""
    mask = read_mask(path)
    require_same_size(path, size_of(mask), size)
    if not cv2.hasNonZero(mask):
        raise UnusableError(path, "It marks nothing. Paint the foreground white.", Reason.EMPTY_MASK)
    return mask


def require_same_size(path: Path, size: Size, wanted: Size) -> None:
    if size != wanted:
        cause = "It is {}x{}, but its picture is {}x{}. Save them at one size.".format(*size, *wanted)
        raise UnusableError(path, cause, Reason.WRONG_SIZE)
