"""The default fit: how light and camera together turn standard colours into a photo's.

    photo = look @ tone(lighting @ standard)

Mixing the channels after the tone curve adds the terms of a root polynomial, such as the root of rg, yet
every step has an exact inverse. So one fit serves both directions, and black stays black.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ccbuild.errors import UnusableLightError
from ccbuild.images.pixels import LUMINANCE, linear_to_lab, linear_to_srgb, srgb_to_linear
from ccbuild.lights.formulas import inverse_tone, tone
from ccbuild.lights.least_squares import minimise
from ccbuild.lights.light import CEILING, FLOOR, STANDARD_PATCHES

_STANDARD = srgb_to_linear(STANDARD_PATCHES).T  # (3, 24)
_STANDARD[0, 17] = -0.0375  # cyan lies outside sRGB, and the published 0 is clipped
_MID_GREY = _STANDARD[1, 21]
_POSITIONS = np.stack(np.meshgrid(np.arange(6) - 2.5, np.arange(4) - 1.5)).reshape(2, 24)
# The two main ways in which the patches' spectra differ from what their colours predict, in hundredths.
# These are the principal components of what is left of Ohta's spectra after regressing them on XYZ under D65,
# with each wavelength weighted by the eye's response. A line is a row of the chart.
_FIRST = [
    (1, 17, -10, 6, -3, 28),
    (-30, -15, 23, 0, 13, -31),
    (-18, 18, 55, 3, 32, 28),
    (-15, -13, -8, -5, -2, -1),
]
_SECOND = [
    (0, 21, -6, -6, -6, 12),
    (13, -5, 15, -19, -14, 0),
    (2, -14, -8, 0, -22, 26),
    (-2, -3, -2, -1, -1, 0),
]
METAMERS = np.reshape([_FIRST, _SECOND], (2, 24)) / 100

_SRGB_CURVE = np.array([0.029, 1.316, 0.881])  # toe, low and high of the curve nearest to sRGB's
_BRIGHT_GREYS = np.geomspace(0.25, 16, 49)  # in the strongest channel, where white is 1

# Limits that keep the inverse calm, whatever the patches hold.
_CURVE_REACH = np.array([5.0, 3.0, 2.0])  # natural log
_GAIN_REACH = 1.5  # natural log
_WEAKEST_MIX = 0.2  # the least singular value

# The fit's unknowns count standard deviations from the plain model: sRGB's curve and no mixing.
_GAINS, _LIGHTING, _LOOK = slice(0, 3), slice(3, 9), slice(9, 15)
_CURVE, _SHADING, _METAMERISM = slice(15, 18), slice(18, 20), slice(20, 26)
_GAIN_SPREAD = 0.5  # natural log
_LIGHTING_SPREAD = 0.03
_LOOK_SPREAD = 0.045
# Three ways for the logs of toe, low and high to move: towards more contrast, and each end alone.
_CURVE_SPREAD = np.array([[1.1, 0.33, -0.88], [0, 0.25, 0], [0, 0, 0.4]])
_SHADING_SPREAD = 0.015  # natural log, from one patch to the next
_METAMERISM_SPREAD = 0.008

# (6, 9): each moves weight from a diagonal entry to another in its row, which leaves greys grey.
_TRADES = np.array([np.outer(a, b - a).ravel() for a in np.eye(3) for b in np.eye(3) if (a != b).any()])

KNEE = 0.985  # a channel counts as blown from here to 1, which allows for JPEG noise

FEWEST_PATCHES = 6

_NOISE = 0.006  # of a patch's sRGB value, on a chart whose mean is 0.5; darker charts have less
_PERCEPTUAL = 0.7  # 0 weighs errors as sRGB does and 1 as the eye does; real charts and renders favour this
_CHROMA_TOLERANCE = 0.025  # the eye forgives more in vivid colours, as CIE94 and CIEDE2000 do


@dataclass(frozen=True, eq=False)
class Highlights:
    """What keeps blown highlights neutral.

    Under a green light, a pixel that clipped to white reads as magenta, and relighting would show that. So
    the top few levels of a channel unfold to where a grey surface would have taken it. Folding undoes this.

    The coefficients say which channel is the weakest, then give two lines for each channel.
    A channel's overflow is the lower of the two: one rises with the channel, the other with the weakest.
    """

    unfolding: np.ndarray  # (15,)
    folding: np.ndarray  # (15,)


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
        grey = _MID_GREY * self.lighting.sum(axis=1) @ LUMINANCE
        shown = linear_to_srgb(srgb_to_linear(tone(grey, *self.curve)) * 2**stops)
        return replace(self, lighting=self.lighting * inverse_tone(shown, *self.curve) / grey)

    def develop_coefficients(self) -> np.ndarray:
        return np.concatenate([self.lighting, self.curve, self.look, self.highlights.folding], axis=None)

    def undevelop_coefficients(self) -> np.ndarray:
        look, lighting = np.linalg.inv([self.look, self.lighting])
        return np.concatenate([look, self.curve, lighting, self.highlights.unfolding], axis=None)


def fit_camera(patches: np.ndarray) -> Camera:
    """Return the most probable camera for (24, 3) sRGB patches, with NaN rows where unusable.

    Two things that hold for the chart alone are fitted too, and then left out: light that falls off across
    it, and what the lamp does to its particular pigments.
    """
    weights = patch_weights(patches)
    seen, usable = np.nan_to_num(patches).T, ~np.isnan(patches[:, 0])
    reflected = srgb_to_linear(np.maximum(seen[:, usable], FLOOR)).sum(axis=1)
    grey = linear_to_srgb(_MID_GREY * reflected / np.abs(_STANDARD[:, usable]).sum(axis=1))

    def misses(unknowns: np.ndarray) -> np.ndarray:
        gains, mixes, curves, looks = _unpack(unknowns, grey)
        shading = np.exp(_SHADING_SPREAD * unknowns[:, _SHADING] @ _POSITIONS)[:, None]
        metamerism = _METAMERISM_SPREAD * unknowns[:, _METAMERISM].reshape(-1, 3, 2) @ METAMERS
        linear = gains[..., None] * mixes @ ((_STANDARD + metamerism) * shading)
        errors = looks @ tone(linear, *curves.T[..., None, None]) - seen
        return weights @ errors.T

    best = minimise(misses, _METAMERISM.stop)
    gains, mix, curve, look = (part[0] for part in _unpack(best[None], grey))
    look = _invertible(look)
    white = inverse_tone(np.ones(1), *curve)
    greys = look @ tone(np.outer(white * gains / gains.max(), _BRIGHT_GREYS), *curve)
    return Camera(gains[:, None] * _invertible(mix), curve, look, find_highlights(greys))


def _unpack(unknowns: np.ndarray, grey: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return gains (n, 3), lighting mixes (n, 3, 3), curves (n, 3) and looks (n, 3, 3) for n trials.

    Gains count from those that show mid grey as `grey`, so that a change of curve keeps the brightness.
    """
    curves = _SRGB_CURVE * _factors(unknowns[:, _CURVE] @ _CURVE_SPREAD, _CURVE_REACH)
    plain_gains = inverse_tone(grey, *curves.T[..., None]) / _MID_GREY
    gains = plain_gains * _factors(_GAIN_SPREAD * unknowns[:, _GAINS], _GAIN_REACH)
    mixes, looks = (
        _mixes(_LIGHTING_SPREAD * unknowns[:, _LIGHTING]),
        _mixes(_LOOK_SPREAD * unknowns[:, _LOOK]),
    )
    return gains, mixes, curves, looks


def _factors(logs: np.ndarray, reach: np.ndarray | float) -> np.ndarray:
    """Return exp(logs), with the logs held smoothly within `reach`."""
    return np.exp(reach * np.tanh(logs / reach))


def _mixes(trades: np.ndarray) -> np.ndarray:
    return np.eye(3) + (trades @ _TRADES).reshape(-1, 3, 3)


def _invertible(mix: np.ndarray) -> np.ndarray:
    """Return `mix`, moved towards no mixing if it is nearly singular, as that of a colourless chart is."""
    while np.linalg.svd(mix, compute_uv=False)[-1] < _WEAKEST_MIX:
        mix = 0.95 * mix + 0.05 * np.eye(3)
    return mix


def find_highlights(greys: np.ndarray) -> Highlights:
    """Return the highlights of a camera, given the (3, n) unclipped sRGB of ever brighter greys."""
    greys = np.maximum.accumulate(greys, axis=1)
    steps = np.arange(greys.shape[1])
    clips_at = np.array([np.interp(1, channel, steps) for channel in greys])
    weakest = np.lexsort((-greys[:, -1], clips_at))[-1]

    # From a channel's clipping to the weakest one's, that channel overflows by `most`.
    most = np.array([np.interp(clips_at[weakest], steps, channel) for channel in greys]) - 1
    most = np.where(steps[:3] == weakest, 0, most.clip(min=0))
    onsets = np.interp(clips_at, steps, greys[weakest])
    rise = most / np.maximum(onsets[weakest] - onsets, 1e-3)

    def coefficients(slope: np.ndarray) -> np.ndarray:
        lines = np.stack([slope, -slope * KNEE, rise, -rise * onsets], axis=1)
        return np.concatenate([np.eye(3)[weakest], lines], axis=None)

    return Highlights(coefficients(most / (1 - KNEE)), coefficients(most / (1 - KNEE + most)))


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
        raise UnusableLightError(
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
