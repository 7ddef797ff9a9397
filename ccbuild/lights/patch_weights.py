"""How much each patch of a photographed chart counts in the default fit."""

import numpy as np

from ccbuild.errors import InputError
from ccbuild.images.pixels import linear_to_lab, srgb_to_linear
from ccbuild.lights.light import CEILING, FLOOR

FEWEST_PATCHES = 6

_NOISE = 0.006  # of a patch's sRGB value, on a chart whose mean is 0.5; darker charts have less
_PERCEPTUAL = 0.7  # 0 weighs errors as sRGB does and 1 as the eye does; real charts and renders favour this
_CHROMA_TOLERANCE = 0.025  # the eye forgives more in vivid colours, as CIE94 and CIEDE2000 do


def patch_weights(patches: np.ndarray) -> np.ndarray:
    """Return (24, 3, 3) matrices that turn each patch's sRGB error into standard deviations.

    `patches` is (24, 3) sRGB. Errors in NaN rows and in clipped channels count for nothing.
    """
    trusted = _trusted_channels(patches)
    noise = _NOISE * (2 * np.nanmean(patches)) ** 0.7
    return _visibility(np.nan_to_num(patches)) * trusted[:, None, :] / noise


def _trusted_channels(patches: np.ndarray) -> np.ndarray:
    """Return (24, 3) bool: the values that were truly measured."""
    inside = (patches >= FLOOR) & (patches <= CEILING)
    # Cameras shift the other channels of a blown patch too, so those serve only if little else is left.
    unblown = inside & ~(patches > CEILING).any(axis=1, keepdims=True)
    trusted = unblown if unblown.any(axis=1).sum() >= 2 * FEWEST_PATCHES else inside
    count = trusted.any(axis=1).sum()
    if count < FEWEST_PATCHES:
        raise InputError(
            f"A light needs {FEWEST_PATCHES} patches that are usable and not clipped, and this chart has "
            f"{count}. Use a better exposed photo of the chart."
        )
    return trusted


def _visibility(colours: np.ndarray) -> np.ndarray:
    """Return (n, 3, 3) matrices that scale small changes of (n, 3) sRGB colours by how visible they are."""
    nudge = 1e-4
    nudged = colours.clip(0.02, 0.98)[:, None] + np.vstack([np.zeros(3), nudge * np.eye(3)])
    lab = linear_to_lab(srgb_to_linear(nudged))
    slopes = (lab[:, 1:] - lab[:, :1]) / (100 * nudge)
    slopes[..., 1:] /= 1 + _CHROMA_TOLERANCE * np.hypot(lab[:, :1, 1:2], lab[:, :1, 2:])
    sizes, axes = np.linalg.eigh(slopes @ slopes.mT)
    return sizes[..., None] ** (_PERCEPTUAL / 2) * axes.mT
