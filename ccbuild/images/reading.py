"""Read a photo as it is displayed: upright, RGB, in sRGB."""

import io
from os import PathLike
from pathlib import Path

import numpy as np

from ccbuild.errors import import_extra
from ccbuild.images.decoding import UnreadableError, blaming, open_picture, upright_samples, upright_size
from ccbuild.images.developing import FULL, QUANTILES, Development, choose_stops, develop, meter_stride
from ccbuild.images.folders import is_raw
from ccbuild.images.pixels import Size, size_of
from ccbuild.images.profiles import to_srgb


def read_photo(path: str | PathLike[str], at_least: int | None = None) -> np.ndarray:
    """Return (height, width, 3) sRGB, uint8 or uint16, with EXIF rotation and any colour profile applied.

    Given `at_least`, a JPEG may come reduced, which is quicker, but not below that longer side.
    """
    path = Path(path)
    if is_raw(path):
        return _develop_raw(path)
    with open_picture(path) as picture:
        profile, cmyk = picture.info.get("icc_profile"), picture.mode == "CMYK"
        return to_srgb(upright_samples(path, picture, at_least), profile, cmyk=cmyk)


def photo_size(path: Path) -> Size:
    """Return the width and height of the upright photo, from its header where it has one."""
    if is_raw(path):
        return size_of(_develop_raw(path))
    with open_picture(path) as picture:
        return upright_size(picture)


def _develop_raw(path: Path) -> np.ndarray:
    """Develop as the camera would have: its white balance and matrix, exposure from the scene."""
    rawpy = import_extra("rawpy", "raw", "Reading camera RAW")
    with blaming(path):
        try:
            with rawpy.imread(io.BytesIO(path.read_bytes())) as raw:
                # LibRaw's own brightening clips the top percent of the pixels, often the white patch.
                linear = raw.postprocess(use_camera_wb=True, output_bps=16, gamma=(1, 1), no_auto_bright=True)
        except rawpy.LibRawError as error:
            cause = "The file is damaged, or LibRaw does not know its camera. Convert it to DNG."
            raise UnreadableError(path, cause) from error
    linear = np.broadcast_to(linear, (*linear.shape[:2], 3))  # a monochrome sensor gives one channel
    stride = meter_stride(linear)
    tones = np.quantile(linear[::stride, ::stride], QUANTILES, axis=(0, 1)) / FULL
    return develop(linear, Development(stops=choose_stops(tones)))
