"""Read a photo as it is displayed: upright, RGB, in sRGB."""

import io
from os import PathLike
from pathlib import Path

import numpy as np

from ccbuild.errors import import_extra
from ccbuild.images.decoding import blaming, open_picture, upright_samples, upright_size
from ccbuild.images.folders import RAW_SUFFIXES
from ccbuild.images.pixels import Size, size_of
from ccbuild.images.profiles import to_srgb

SRGB_GAMMA = (2.4, 12.92)


def read_photo(path: str | PathLike[str], at_least: int | None = None) -> np.ndarray:
    """Return (height, width, 3) sRGB, uint8 or uint16, with EXIF rotation and any colour profile applied.

    Given `at_least`, a JPEG may come reduced, which is quicker, but not below that longer side.
    """
    path = Path(path)
    if path.suffix.lower() in RAW_SUFFIXES:
        return _develop_raw(path)
    with open_picture(path) as picture:
        profile, cmyk = picture.info.get("icc_profile"), picture.mode == "CMYK"
        return to_srgb(upright_samples(path, picture, at_least), profile, cmyk=cmyk)


def photo_size(path: Path) -> Size:
    """Return the width and height of the upright photo, from its header where it has one."""
    if path.suffix.lower() in RAW_SUFFIXES:
        return size_of(_develop_raw(path))
    with open_picture(path) as picture:
        return upright_size(picture)


def _develop_raw(path: Path) -> np.ndarray:
    """Develop as the camera would have: its white balance and matrix, exposure from the scene."""
    rawpy = import_extra("rawpy", "raw", "Reading camera RAW")
    with blaming(path), rawpy.imread(io.BytesIO(path.read_bytes())) as raw:
        return raw.postprocess(use_camera_wb=True, output_bps=16, gamma=SRGB_GAMMA)
