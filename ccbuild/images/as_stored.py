"""Read a dataset's pictures as trainers see them: the stored values, with no colour profile applied."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from ccbuild.images.decoding import open_picture, upright_samples, upright_size
from ccbuild.images.pixels import Size, to_uint8
from ccbuild.images.profiles import to_srgb


@dataclass(frozen=True)
class Header:
    size: Size  # upright
    format: str  # Pillow's name for it
    mode: str  # likewise
    is_turned: bool  # by an EXIF tag, which OpenCV obeys and Pillow does not
    steps: tuple[tuple[int, ...], ...]  # a JPEG's quantisation tables, luma first; none for other formats


def read_header(path: Path) -> Header:
    with open_picture(path) as picture:
        return _header(picture)


def read_stored_rgb(path: Path, at_least: int | None = None) -> tuple[np.ndarray, Header]:
    """Return upright (height, width, 3) uint8. A JPEG may come reduced, to a longer side of `at_least`."""
    with open_picture(path) as picture:
        header = _header(picture)
        samples = upright_samples(path, picture, at_least)
    return to_uint8(to_srgb(samples, None, cmyk=header.mode == "CMYK")), header


def read_binary_mask(path: Path) -> tuple[np.ndarray | None, Header]:
    """Return upright (height, width) uint8 if every pixel is black or white, and otherwise None."""
    with open_picture(path) as picture:
        header = _header(picture)
        samples = upright_samples(path, picture)
    grey, *others = cv2.split(to_uint8(samples))[: 3 if samples.shape[2] >= 3 else 1]
    has_colours = any(cv2.norm(grey, other, cv2.NORM_INF) for other in others)
    has_greys = cv2.hasNonZero(cv2.inRange(grey, np.array(1.0), np.array(254.0)))
    return None if has_colours or has_greys else grey, header


def _header(picture: Image.Image) -> Header:
    # The PNG plugin's own getexif would decode the whole picture.
    is_turned = Image.Image.getexif(picture).get(ExifTags.Base.Orientation) in range(2, 9)
    steps = tuple(tuple(table) for _, table in sorted(getattr(picture, "quantization", {}).items()))
    kind = "JPEG" if picture.format == "MPO" else str(picture.format)
    return Header(upright_size(picture), kind, picture.mode, is_turned, steps)
