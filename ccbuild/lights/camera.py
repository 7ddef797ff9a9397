"""The default fit: how light and camera together turn standard colours into a photo's.

    photo = look @ tone(lighting @ standard)

Mixing the channels after the tone curve adds the terms of a root polynomial, such as the root of rg, yet
every step has an exact inverse. So one fit serves both directions, and black stays black.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ccbuild.errors import InputError
from ccbuild.images.pixels import linear_to_srgb, srgb_to_linear
from ccbuild.lights.formulas import inverse_tone, tone
from ccbuild.lights.highlights import Highlights, find_highlights
from ccbuild.lights.least_squares import minimise
from ccbuild.lights.light import CEILING, FLOOR
from ccbuild.lights.standard import STANDARD_PATCHES

FEWEST_PATCHES = 6

_STANDARD = srgb_to_linear(STANDARD_PATCHES)
_STANDARD[17, 0] = -0.0375  # cyan lies outside sRGB, and the published 0 is clipped
_MID_GREY = _STANDARD[21, 1]
_BRIGHT_GREYS = np.geomspace(0.25, 16, 49)  # in the strongest channel, where white is 1
_POSITIONS = np.stack(np.meshgrid(np.arange(6) - 2.5, np.arange(4) - 1.5)).reshape(2, 24)

# Toe, low and high of the curve nearest to sRGB's, and the limits that keep its inverse calm.
_SRGB_CURVE = np.array([0.029, 1.316, 0.881])
_CURVE_REACH = np.array([5.0, 3.5, 3.0])  # natural log
_WEAKEST_MIX = 0.2  # the least singular value of a mix, so that undoing it cannot amplify noise without bound

# The fit's unknowns are in standard deviations from the plain model: sRGB's curve and no mixing.
_GAINS, _LIGHTING, _LOOK, _CURVE, _SHADING = (
    slice(*s) for s in [(0, 3), (3, 9), (9, 15), (15, 18), (18, 20)]
)
_GAIN_SPREAD = 0.5  # natural log
_LIGHTING_SPREAD = 0.03
_LOOK_SPREAD = 0.045
_SHADING_SPREAD = 0.01  # natural log, from one patch to the next
# Three ways for the logs of toe, low and high to move: more contrast overall, and each end alone.
_CURVE_SPREAD = np.array([[1.1, 0.33, -0.88], [0, 0.25, 0], [0, 0, 0.4]])
_NOISE = 0.0065  # of a patch's sRGB value, on a chart whose mean is 0.5

# (6, 9): each moves weight from a diagonal entry to another in its row, which leaves greys grey.
_TRADES = np.array([np.outer(a, b - a).ravel() for a in np.eye(3) for b in np.eye(3) if (a != b).any()])


@dataclass(frozen=True, eq=False)
class Camera:
    """A light as a camera rendered it."""

    lighting: np.ndarray  # (3, 3), in linear light
    curve: np.ndarray  # toe, low and high of `tone`
    look: np.ndarray  # (3, 3), on encoded values; rows sum to 1
    highlights: Highlights

    def exposed(self, stops: float) -> Self:
        """Return the camera with the exposure that shows mid grey `stops` brighter.

        The gain comes before the tone curve, so highlights roll off as they would have in the camera.
        """
        grey = _MID_GREY * np.abs(self.lighting.sum(axis=1)).mean()
        shown = linear_to_srgb(srgb_to_linear(tone(grey, *self.curve)) * 2**stops)
        return replace(self, lighting=self.lighting * inverse_tone(shown, *self.curve) / grey)

    def develop_coefficients(self) -> np.ndarray:
        return np.concatenate([self.lighting, self.curve, self.look, self.highlights.folding], axis=None)

    def undevelop_coefficients(self) -> np.ndarray:
        return np.concatenate(
            [np.linalg.inv(self.look), self.curve, np.linalg.inv(self.lighting), self.highlights.unfolding],
            axis=None,
        )


def fit_camera(patches: np.ndarray) -> Camera:
    """Return the most probable camera for (24, 3) sRGB patches, with NaN rows where unusable.

    Light that falls off across the chart is fitted too, and then left out: it says nothing about colour.
    """
    trusted = _trusted_channels(patches)
    seen = np.nan_to_num(patches)
    usable = ~np.isnan(patches[:, 0])
    plain_gains = srgb_to_linear(np.maximum(seen[usable], FLOOR)).sum(axis=0) / np.abs(_STANDARD[usable]).sum(
        axis=0
    )
    weights = trusted / (_NOISE * (2 * seen[usable].mean()) ** 0.7)

    def misses(unknowns: np.ndarray) -> np.ndarray:
        gains, mix, curve, look = _unpack(unknowns)
        shading = np.exp(_SHADING_SPREAD * unknowns[:, _SHADING] @ _POSITIONS)[:, None]
        linear = (plain_gains * gains)[..., None] * mix @ _STANDARD.T * shading
        return (look @ tone(linear, *curve.T[..., None, None]) - seen.T) * weights.T

    gains, mix, curve, look = (part[0] for part in _unpack(minimise(misses, _SHADING.stop)[None]))
    gains, look = plain_gains * gains, _invertible(look)
    greys = look @ tone(np.outer(gains / gains.max() * _white(curve), _BRIGHT_GREYS), *curve)
    return Camera(gains[:, None] * _invertible(mix), curve, look, find_highlights(greys))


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


def _unpack(unknowns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return gains (n, 3), lighting mixes (n, 3, 3), curves (n, 3) and looks (n, 3, 3) for n trials."""
    curves = _SRGB_CURVE * np.exp(_CURVE_REACH * np.tanh(unknowns[:, _CURVE] @ _CURVE_SPREAD / _CURVE_REACH))
    return (
        np.exp(_GAIN_SPREAD * unknowns[:, _GAINS]) * _white(curves)[:, None],
        _mixes(_LIGHTING_SPREAD * unknowns[:, _LIGHTING]),
        curves,
        _mixes(_LOOK_SPREAD * unknowns[:, _LOOK]),
    )


def _white(curve: np.ndarray) -> np.ndarray:
    """Return the linear value that (..., 3) tone curves take to 1."""
    return 1 + 2 * curve[..., 0]


def _mixes(trades: np.ndarray) -> np.ndarray:
    return np.eye(3) + (trades @ _TRADES).reshape(-1, 3, 3)


def _invertible(mix: np.ndarray) -> np.ndarray:
    """Return `mix`, moved towards no mixing if it is nearly singular, as that of a colourless chart is."""
    while np.linalg.svd(mix, compute_uv=False)[-1] < _WEAKEST_MIX:
        mix = 0.95 * mix + 0.05 * np.eye(3)
    return mix
