"""Encode pictures. Nothing but the pixels is written, so no metadata of a source can leak."""

from collections.abc import Sequence

import cv2
import numpy as np

from ccbuild.defaults import QUALITY
from ccbuild.errors import InputError
from ccbuild.images.pixels import to_uint8

MAX_JPEG_SIDE = 65500


def encode_jpeg(rgb: np.ndarray, quality: int = QUALITY, restart_interval: int = 0) -> bytes:
    """Return a baseline 4:2:0 JPEG of (height, width, 3) RGB of any supported type."""
    if max(rgb.shape[:2]) > MAX_JPEG_SIDE:
        raise InputError(f"A JPEG's side cannot exceed {MAX_JPEG_SIDE} pixels. Set --max-size.")
    settings = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_RST_INTERVAL, restart_interval]
    return _encode(".jpg", to_uint8(rgb), settings)


def encode_png(pixels: np.ndarray) -> bytes:
    """Return a PNG of (height, width) grey or (height, width, 3) RGB, uint8 or uint16."""
    # A mask is long runs of one value, which no filter improves.
    settings = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE] if pixels.ndim == 2 else []
    return _encode(".png", pixels, settings)


def _encode(suffix: str, pixels: np.ndarray, settings: Sequence[int]) -> bytes:
    stored = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return cv2.imencode(suffix, stored, settings)[1].tobytes()
