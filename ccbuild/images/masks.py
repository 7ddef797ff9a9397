"""Read mask pictures: binary, soft, JPEG, cut-out and index masks."""

import io
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ccbuild.images import labels
from ccbuild.images.decoding import UnreadableError, open_picture, upright_indices, upright_samples
from ccbuild.images.pixels import Size, resize, size_of, to_uint8

LOSSY_FORMATS = ("JPEG", "MPO", "AVIF", "HEIF")
MAX_LABELS = 1000


def read_mask(path: str | PathLike[str]) -> np.ndarray:
    """Return all that a mask file marks, upright, as (height, width) uint8 of 0 and 255."""
    return _read_labels(Path(path)).union()


def read_objects(path: Path) -> Iterator[np.ndarray]:
    """Yield a 0 and 255 mask for each object of an index mask, and a single one for any other mask."""
    return _read_labels(path).objects()


def decode_bitmap(png: bytes) -> np.ndarray:
    """Return the 0 and 255 mask of a PNG that an annotation file embeds."""
    with Image.open(io.BytesIO(png), formats=["PNG"]) as picture:
        return labels.to_mask(np.asarray(picture.convert("L")) > 0)


def resize_mask(mask: np.ndarray, size: Size) -> np.ndarray:
    """Return a 0 and 255 mask at another size, still 0 and 255."""
    return mask if size_of(mask) == size else labels.to_mask(resize(mask, size) > 127)


def _read_labels(path: Path) -> labels.Labels:
    with open_picture(path) as picture:
        if picture.mode == "P" and _has_label_colours(picture):
            return labels.from_indices(upright_indices(picture))
        samples, lossy = upright_samples(path, picture), picture.format in LOSSY_FORMATS
    try:
        found = _interpret(samples, lossy)
    except labels.NotAMaskError:
        raise UnreadableError(path, "The picture looks like a photo, not a mask.") from None
    if len(found.values or []) > MAX_LABELS:
        raise UnreadableError(path, f"The mask has more than {MAX_LABELS} labels.")
    return found


def _interpret(samples: np.ndarray, lossy: bool) -> labels.Labels:
    if samples.shape[2] in (2, 4):
        alpha = to_uint8(cv2.extractChannel(samples, samples.shape[2] - 1))
        if alpha.min() < 128:
            return labels.Labels(labels.to_mask(alpha > min(127, alpha.max() // 2)))
        samples = np.ascontiguousarray(samples[..., :-1])
    if lossy:
        return labels.from_soft(to_uint8(samples))
    return labels.from_grey(samples[..., 0]) if samples.shape[2] == 1 else labels.from_colours(samples)


def _has_label_colours(picture: Image.Image) -> bool:
    """A palette of greys, or a photo's palette, is only a way to compress; its indices mean nothing."""
    palette = np.reshape(picture.getpalette() or [0, 0, 0], (-1, 3))
    used = np.flatnonzero(picture.histogram()[: len(palette)])
    return bool(np.ptp(palette[used], axis=1).any() and not palette[0].any())
