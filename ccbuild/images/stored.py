"""A dataset's pictures as trainers see them: the stored values, with no profile applied and no metadata."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from ccbuild.images import png
from ccbuild.images.jpeg import START_OF_SCAN, segments
from ccbuild.images.pixels import Size, to_uint8
from ccbuild.images.profiles import to_srgb
from ccbuild.images.reading import open_picture, upright_samples, upright_size

END_OF_IMAGE, BLOCK = 0xD9, 2**17
# Comments and application segments, but for JFIF's (0xE0) and Adobe's (0xEE), which tell the colour coding.
JPEG_METADATA = {0xFE, *range(0xE1, 0xEE), 0xEF}
PNG_PIXEL_CHUNKS = {b"IHDR", b"PLTE", b"IDAT", b"IEND"}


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


def bare_jpeg(data: bytes) -> bytes | None:
    """Return the file with its pixels alone, or None if it is cut short."""
    kept = [data[:2]]
    for marker, start, end in segments(data):
        if marker == START_OF_SCAN:
            last = _end_of_image(data, start)  # phones append previews and video after it
            return b"".join([*kept, memoryview(data)[start:last]]) if last else None
        if marker not in JPEG_METADATA:
            kept.append(data[start:end])
    return None


def _end_of_image(data: bytes, start: int) -> int | None:
    """Compares whole blocks, since a search would stop at each of the many 0xFF."""
    coded = np.frombuffer(data, np.uint8)
    for offset in range(start, len(data), BLOCK):
        block = coded[offset : offset + BLOCK + 1]
        if (found := (block[:-1] == 0xFF) & (block[1:] == END_OF_IMAGE)).any():
            return offset + int(found.argmax()) + 2
    return None


def bare_png(data: bytes) -> bytes:
    """Return a sound PNG file with its pixels alone."""
    return png.assemble([chunk for chunk in png.chunks(data) if chunk[0] in PNG_PIXEL_CHUNKS])
