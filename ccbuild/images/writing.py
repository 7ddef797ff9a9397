"""Encode pictures. Nothing but the pixels is written, so no metadata of a source can leak."""

import cv2
import numpy as np

from ccbuild.defaults import QUALITY
from ccbuild.errors import InputError
from ccbuild.images.pixels import to_uint8

MAX_JPEG_SIDE = 65500


def encode_jpeg(rgb: np.ndarray, quality: int = QUALITY, restart_interval: int = 0) -> bytes:
    """Return a baseline 4:2:0 JPEG of (height, width, 3) RGB of any supported type."""
    return encode_bgr_jpeg(to_bgr(to_uint8(rgb)), quality, restart_interval).tobytes()


def encode_bgr_jpeg(bgr: np.ndarray, quality: int, restart_interval: int) -> np.ndarray:
    """The same with no copies: uint8 in OpenCV's channel order in, an array of bytes out."""
    if max(bgr.shape[:2]) > MAX_JPEG_SIDE:
        raise InputError(f"A JPEG's side cannot exceed {MAX_JPEG_SIDE} pixels. Set --max-size.")
    settings = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_RST_INTERVAL, restart_interval]
    return cv2.imencode(".jpg", bgr, settings)[1].ravel()


def encode_png(pixels: np.ndarray) -> bytes:
    """Return a PNG of (height, width) grey or (height, width, 3) RGB, uint8 or uint16."""
    if pixels.ndim == 3:
        return cv2.imencode(".png", to_bgr(pixels))[1].tobytes()
    # A mask is long runs of one value, which no filter improves.
    return cv2.imencode(".png", pixels, [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE])[1].tobytes()


def to_bgr(rgb: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR, dst=out)
