"""Encode JPEG. Nothing but the pixels is written, so no metadata of a source can leak."""

import re
from collections.abc import Iterator

import cv2
import numpy as np

from ccbuild.errors import InputError
from ccbuild.images.pixels import to_uint8
from ccbuild.options import QUALITY

MAX_JPEG_SIDE = 65488  # libjpeg's limit, in whole MCUs
START_OF_FRAME, START_OF_SCAN = 0xC0, 0xDA
MARKER = re.compile(rb"\xff[^\x00\xff]")


def encode_jpeg(rgb: np.ndarray, quality: int = QUALITY) -> bytes:
    """Return a baseline 4:2:0 JPEG of (height, width, 3) RGB of any supported type."""
    return encode_bgr_jpeg(to_bgr(to_uint8(rgb)), quality, restart_interval=0).tobytes()


def encode_bgr_jpeg(bgr: np.ndarray, quality: int, restart_interval: int) -> np.ndarray:
    """The same with no copies: uint8 in OpenCV's channel order in, an array of bytes out."""
    if max(bgr.shape[:2]) > MAX_JPEG_SIDE:
        raise InputError(f"A JPEG's side cannot exceed {MAX_JPEG_SIDE} pixels. Set --max-size.")
    settings = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_RST_INTERVAL, restart_interval]
    return cv2.imencode(".jpg", bgr, settings)[1].ravel()


def through_jpeg(rgb: np.ndarray, quality: int) -> np.ndarray:
    """Return uint8 RGB as it reads back from a 4:2:0 JPEG."""
    return np.asarray(cv2.imdecode(np.frombuffer(encode_jpeg(rgb, quality), np.uint8), cv2.IMREAD_COLOR_RGB))


def segments(data: bytes | memoryview) -> Iterator[tuple[int, int, int]]:
    """Yield the marker, start and end of each segment of a JPEG's header."""
    position = 2
    while found := MARKER.search(data, position):  # like libjpeg, pass over padding between segments
        start = found.start()
        position = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        yield data[start + 1], start, position


def to_bgr(rgb: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR, dst=out)
