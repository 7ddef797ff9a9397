"""Bring stored samples to sRGB, through their colour profile where they have one."""

from functools import lru_cache

import cv2
import imagecodecs
import numpy as np

from ccbuild.images.pixels import white_level

# Where an ICC header names the colour space that the profile describes.
PROFILE_SPACE = slice(16, 20)
RELATIVE_COLORIMETRIC, BLACK_POINT_COMPENSATION = 1, 0x2000


def to_srgb(samples: np.ndarray, profile: bytes | None, *, cmyk: bool) -> np.ndarray:
    """Return (height, width, 3) sRGB of the samples' own type. Alpha is left out."""
    space = "cmyk" if cmyk else "gray" if samples.shape[2] < 3 else "rgb"
    if space == "gray":
        samples = np.ascontiguousarray(samples[..., 0])
    elif space == "rgb" and samples.shape[2] == 4:
        samples = cv2.cvtColor(samples, cv2.COLOR_RGBA2RGB)
    if profile and _changes_colours(profile, space):
        return _transform(samples, profile, space)
    if space == "cmyk":
        paper = ~samples
        key = cv2.cvtColor(np.ascontiguousarray(paper[..., 3]), cv2.COLOR_GRAY2RGB)
        return cv2.multiply(np.ascontiguousarray(paper[..., :3]), key, scale=1 / white_level(samples))
    return cv2.cvtColor(samples, cv2.COLOR_GRAY2RGB) if space == "gray" else np.ascontiguousarray(samples)


@lru_cache(maxsize=16)
def _changes_colours(profile: bytes, space: str) -> bool:
    """Most profiles are some maker's sRGB, and a transform takes longer than decoding."""
    if profile[PROFILE_SPACE].strip().lower() != space.encode():
        return False  # left over from an earlier conversion; viewers ignore it too
    if space != "rgb":
        return True
    levels = np.arange(0, 256, 17, dtype=np.uint8)
    probe = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(1, -1, 3)
    return bool(cv2.absdiff(_transform(probe, profile, space), probe).max() > 1)


def _transform(samples: np.ndarray, profile: bytes, space: str) -> np.ndarray:
    return imagecodecs.cms_transform(
        np.ascontiguousarray(samples),
        profile,
        imagecodecs.cms_profile("srgb"),
        colorspace=space,
        outcolorspace="rgb",
        intent=RELATIVE_COLORIMETRIC,
        flags=BLACK_POINT_COMPENSATION,
    )
