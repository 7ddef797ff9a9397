"""The colours that a file states without an ICC profile: PNG's chunks, HEIC's and AVIF's nclx, and EXIF."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import ExifTags, Image

from ccbuild.errors import UnreadableError
from ccbuild.images import png
from ccbuild.images.pixels import srgb_to_linear

HEAD = 2**20  # bytes in which a file's colour tags lie

# x and y of white, red, green and blue, by their numbers in ITU-T H.273. 2 is "unspecified".
D65 = (0.3127, 0.3290)
SRGB = (*D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
P3 = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
PRIMARIES = {
    **dict.fromkeys([0, 1, 2], SRGB),
    5: (*D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    **dict.fromkeys([6, 7], (*D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07)),
    9: (*D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *P3),
    12: (*D65, *P3),
}
ADOBE_RGB, ADOBE_GAMMA = (*D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 563 / 256
HDR_CURVES = {16: "PQ", 18: "HLG"}
UNCALIBRATED, SONY_ADOBE_RGB = 0xFFFF, 2  # values of EXIF's ColorSpace


def _rec709_to_linear(levels: np.ndarray) -> np.ndarray:
    return np.where(levels < 0.081, levels / 4.5, ((levels + 0.099) / 1.099) ** (1 / 0.45))


Curve = Callable[[np.ndarray], np.ndarray] | float  # to linear light, or its exponent
CURVES: dict[int, Curve] = {
    **dict.fromkeys([0, 2, 13], srgb_to_linear),
    **dict.fromkeys([1, 6, 14, 15], _rec709_to_linear),
    4: 2.2,
    5: 2.8,
    8: 1.0,
}


def stated_profile(path: Path, picture: Image.Image, *, grey: bool) -> bytes | None:
    """Return an ICC profile for the colours that a file states; None for sRGB, or if it states none."""
    embedded, info = picture.info.get("icc_profile"), picture.info
    if picture.format == "PNG":
        header = dict(takewhile(lambda chunk: chunk[0] != b"IDAT", png.chunks(_head(path))))
        if b"cICP" in header:  # it outranks every other colour chunk
            primaries, curve, _, is_full_range = header[b"cICP"]
            return _numbered(path, primaries, curve, grey, is_full_range)
        if not embedded and "srgb" not in info:
            gamma = info.get("gamma") or 1 / 2.2
            is_usual = abs(1 / gamma - 2.2) < 0.05  # what sRGB files state for older readers
            return _profile(info.get("chromaticity", SRGB), srgb_to_linear if is_usual else 1 / gamma, grey)
    if embedded:
        return embedded
    if nclx := info.get("nclx_profile"):
        return _numbered(path, nclx["color_primaries"], nclx["transfer_characteristics"], grey)
    if picture.format == "AVIF" and (box := _head(path).partition(b"colrnclx")[2]):  # Pillow leaves it out
        return _numbered(path, int.from_bytes(box[:2]), int.from_bytes(box[2:4]), grey)
    if picture.format in ("JPEG", "MPO", "TIFF") and picture.mode == "RGB" and _is_adobe_rgb(picture):
        return _profile(ADOBE_RGB, ADOBE_GAMMA, grey)
    return None


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD)


def _numbered(path: Path, primaries: int, curve: int, grey: bool, is_full_range: bool = True) -> bytes | None:
    if curve in HDR_CURVES:
        raise UnreadableError(path, f"It is an HDR picture ({HDR_CURVES[curve]}). Export it in sRGB.")
    if primaries not in PRIMARIES or curve not in CURVES:
        space = f"primaries {primaries} and transfer curve {curve} of H.273"
        raise UnreadableError(path, f"Its colour space, {space}, is not supported. Export it in sRGB.")
    return _profile(PRIMARIES[primaries], CURVES[curve], grey, bool(is_full_range))


@lru_cache(maxsize=16)
def _profile(points: tuple[float, ...], curve: Curve, grey: bool, is_full_range: bool = True) -> bytes | None:
    if points == SRGB and curve is srgb_to_linear and is_full_range:
        return None
    levels = np.linspace(0, 1, 4096)
    levels = levels if is_full_range else ((255 * levels - 16) / 219).clip(0, 1)
    table: Any = np.rint(65535 * (curve(levels) if callable(curve) else levels**curve)).astype(np.uint16)
    if grey:
        return imagecodecs.cms_profile("gray", whitepoint=(*D65, 1.0), transferfunction=table)
    return imagecodecs.cms_profile(
        "rgb", whitepoint=(*points[:2], 1.0), primaries=points[2:], transferfunction=table
    )


def _is_adobe_rgb(picture: Image.Image) -> bool:
    """Cameras embed no profile. They call the space uncalibrated, and add the index R03 or primaries."""
    with suppress(KeyError, TypeError, ValueError, IndexError, OSError):  # no such tags, or damaged ones
        exif = picture.getexif()
        space = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.ColorSpace)
        if space == SONY_ADOBE_RGB:
            return True
        if space == UNCALIBRATED and (primaries := exif.get(ExifTags.Base.PrimaryChromaticities)):
            return np.allclose(np.array(primaries, float), ADOBE_RGB[2:], atol=0.005)
        return space != 1 and exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == "R03"
    return False
