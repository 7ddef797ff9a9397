"""Read mask pictures: binary, soft, JPEG, cut-out and index masks."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ccbuild.images.boxes import Box
from ccbuild.images.decoding import UnreadableError, open_picture, upright_indices, upright_samples
from ccbuild.images.pixels import Size, resize, size_of, to_uint8

Labels = tuple[np.ndarray, list[int] | None]  # with its objects' values, or None for a 0 and 255 mask

VOID = 255  # in an index mask, the unlabelled border round each object
VOID_COLOUR = 0xE0E0C0  # that border in the VOC palette
LOSSY_FORMATS = ("JPEG", "MPO")
# Labels cover areas, so most of their pixels equal the neighbours on the right and below. The greys of
# a soft edge do not.
FLAT_SHARE = 0.6
MAX_OBJECTS = 1000


def read_mask(path: str | PathLike[str]) -> np.ndarray:
    """Return all that a mask file marks, upright, as (height, width) uint8 of 0 and 255."""
    labels, objects = _read_labels(Path(path))
    return labels if objects is None else _to_mask(np.isin(labels, objects))


def read_objects(path: Path) -> Iterator[np.ndarray]:
    """Yield a 0 and 255 mask for each label of an index mask, and a single one for any other mask."""
    labels, objects = _read_labels(path)
    if objects is None:
        yield labels
    else:
        yield from (_to_mask(labels == value) for value in objects or [-1])


def resize_mask(mask: np.ndarray, size: Size) -> np.ndarray:
    """Return a 0 and 255 mask at another size, still 0 and 255."""
    return mask if size_of(mask) == size else _above(resize(mask, size), 127)


def _read_labels(path: Path) -> Labels:
    with open_picture(path) as picture:
        if picture.mode == "P" and _has_label_colours(picture):
            return _interpret(upright_indices(picture), indices=True)
        samples, lossy = upright_samples(path, picture), picture.format in LOSSY_FORMATS
    if samples.shape[2] in (2, 4):
        alpha = to_uint8(cv2.extractChannel(samples, samples.shape[2] - 1))
        if alpha.min() < 128:
            return _above(alpha, 127), None
        samples = np.ascontiguousarray(samples[..., :-1])
    if lossy:
        return _above(_brightest(samples), 127), None
    labels, objects = _interpret(samples[..., 0]) if samples.shape[2] == 1 else _interpret_colours(samples)
    if objects and len(objects) > MAX_OBJECTS:
        raise UnreadableError(path, f"The mask has {len(objects)} labels; the limit is {MAX_OBJECTS}.")
    return labels, objects


def _has_label_colours(picture: Image.Image) -> bool:
    """A palette of greys or with transparency is only a way to compress; its indices mean nothing."""
    palette = np.reshape(picture.getpalette() or [], (-1, 3))
    used = [index for _, index in picture.getcolors() or [] if isinstance(index, int)]
    coloured = bool(np.ptp(palette[[index for index in used if index < len(palette)]], axis=1).any())
    return coloured and not palette[0].any()


def _interpret_colours(rgb: np.ndarray) -> Labels:
    height = rgb.shape[0]
    rows = Box.around(to_uint8(rgb).reshape(height, -1)).slices[0] if rgb.dtype == np.uint8 else slice(None)
    band = rgb[rows]
    if band.size == 0:
        return np.zeros(rgb.shape[:2], np.uint8), None
    red, green, blue = cv2.split(band)
    grey = cv2.norm(red, green, cv2.NORM_INF) == cv2.norm(red, blue, cv2.NORM_INF) == 0
    labels = np.zeros(rgb.shape[:2], rgb.dtype if grey else np.int32)
    if grey:
        labels[rows] = red
        return _interpret(labels)
    labels[rows] = to_uint8(band) @ np.int32([1 << 16, 1 << 8, 1])
    if _is_flat(labels, labels != 0):
        # The few pixels where two colours blend are no objects.
        values = np.unique(labels[:-1, :-1][_flat_pixels(labels)]).tolist()
        return labels, [value for value in values if value not in (0, VOID_COLOUR)]
    brightest = _brightest(rgb)
    return _above(brightest, brightest.max() // 2), None


def _interpret(labels: np.ndarray, *, indices: bool = False) -> Labels:
    """Tell a binary or soft mask from an index mask."""
    labels = np.ascontiguousarray(labels)
    marked = labels[Box.around(labels if labels.dtype == np.uint8 else _above(labels, 0)).slices]
    top = int(marked.max(initial=0))
    if top == 0 or cv2.countNonZero(cv2.inRange(marked, np.array(1), np.array(top - 1))) == 0 or top == 1:
        return (labels if top == 255 and labels.dtype == np.uint8 else _above(labels, 0)), None
    values = np.flatnonzero(np.bincount(marked.ravel())).tolist()
    objects = [value for value in values if value not in (0, VOID, np.iinfo(labels.dtype).max)]
    if indices or (_is_flat(marked, (marked != 0) & (marked != top)) and not _is_solid(labels, top, objects)):
        return labels, objects
    if top in objects and _is_flat(marked, marked != 0) and top < 128:
        return labels, objects  # a small label beside a large one
    return _above(labels, top // 2), None


def _is_solid(labels: np.ndarray, top: int, objects: list[int]) -> bool:
    """Whether the top value is an object rather than void, as in a trimap: void lies round a label."""
    if top in objects:
        return False
    background = cv2.dilate(_to_mask(labels == 0), np.ones((3, 3), np.uint8)) > 0
    return bool(
        np.count_nonzero(background & (labels == top)) * 4 < np.count_nonzero(background & (labels != 0))
    )


def _flat_pixels(labels: np.ndarray) -> np.ndarray:
    return (labels[:-1, :-1] == labels[1:, :-1]) & (labels[:-1, :-1] == labels[:-1, 1:])


def _is_flat(labels: np.ndarray, among: np.ndarray) -> bool:
    return bool(np.count_nonzero(_flat_pixels(labels) & among[:-1, :-1]) > FLAT_SHARE * among.sum())


def _brightest(samples: np.ndarray) -> np.ndarray:
    return np.maximum.reduce(cv2.split(samples))


def _above(pixels: np.ndarray, level: int) -> np.ndarray:
    return _to_mask(pixels > level)


def _to_mask(selected: np.ndarray) -> np.ndarray:
    return selected.view(np.uint8) * np.uint8(255)
