"""What a chart's own 24 colours say about the light on it: its colour, whether it is even, and any glare."""

from collections.abc import Sequence

import numpy as np

from ccbuild.charts.chart import Chart, Fault
from ccbuild.charts.grid import GRID, PATCHES, cells_between
from ccbuild.images.pixels import srgb_to_linear
from ccbuild.lights.light import CEILING
from ccbuild.lights.standard import GREYS, STANDARD_PATCHES

WHITE = GREYS.start
FEWEST_PATCHES = 14  # fewer fit any pattern
DIRECTIONS = 12
STIFFNESS = 0.1  # shrinks patterns that the patches' own colours could nearly explain
DARK = 0.04  # of white; added before the logarithm, as dark values are the least sure
DARKEST_VALUES = 8  # black, and the weakest channels of the strongest colours
TYPICAL_GLARE = 0.4  # of white
WASHED_OUT = 0.6  # of white

_STANDARD = srgb_to_linear(STANDARD_PATCHES)


def white_of(colours: np.ndarray, faults: Sequence[Fault | None] = (None,) * PATCHES) -> np.ndarray:
    """Return the (3,) linear colour of a white surface in the light of a chart's (24, 3) sRGB colours.

    It is as bright as the white patch, if that shows, and has the colour of the light greys, which clip less.
    """
    gains = np.maximum(srgb_to_linear(colours), 1e-4) / np.maximum(_STANDARD, 1e-3)
    shown = np.isfinite(colours).all(axis=1) & [fault in (None, Fault.CLIPPED) for fault in faults]
    grey = np.isin(np.arange(PATCHES), range(WHITE, PATCHES - 1))
    unclipped = shown & (colours.max(axis=1) <= CEILING)
    chosen = next((patches for patches in (unclipped & grey, shown & grey, shown) if patches.any()), grey)
    white = np.median(gains[chosen], axis=0) * _STANDARD[WHITE]
    return white * (gains[WHITE] * _STANDARD[WHITE]).max() / white.max() if shown[WHITE] else white


def unevenness(chart: Chart) -> float:
    """Return how many stops the light varies across the chart, by the fade or edge that explains most."""
    brightness = srgb_to_linear(chart.colours).mean(axis=1, keepdims=True)
    return _strongest_pattern(chart, brightness, _SHADES)


def glare_spot(chart: Chart) -> float:
    """Return the light that a spot of glare adds to a few patches, as a share of white."""
    return TYPICAL_GLARE * _strongest_pattern(chart, srgb_to_linear(chart.colours), _SPOTS, lighter_only=True)


def black_level(chart: Chart) -> float:
    """Return the chart's darkest colours as a share of white: about 0.04, and more under a veil of glare."""
    darkest = np.argsort(_STANDARD, axis=None)[:DARKEST_VALUES]
    return float(
        np.median(srgb_to_linear(chart.colours).ravel()[darkest])
        / white_of(chart.colours, chart.faults).max()
    )


def clipped_patches(chart: Chart) -> int:
    """Count the patches at the top of the file's range, or at either end of the sensor's."""
    return int((_have(chart, Fault.CLIPPED) | (chart.colours.max(axis=1) > CEILING)).sum())


def washed_out_patches(chart: Chart) -> int:
    """Count the patches that glare has paled: too light for the rest, or nearly white in place of dark."""
    linear = srgb_to_linear(chart.colours)
    # Where the white patch alone is shaded, the other patches tell how bright white would be.
    white = max(linear.max(), np.percentile(linear.max(axis=1) / _STANDARD.max(axis=1), 60).clip(1e-4, 1))
    weakest = linear.min(axis=1) / white
    paled = (weakest > WASHED_OUT) & (_STANDARD.min(axis=1) < WASHED_OUT / 4)
    return int((_have(chart, Fault.GLARE) | (paled & ~_have(chart, Fault.OUTSIDE))).sum())


def _have(chart: Chart, *faults: Fault) -> np.ndarray:
    return np.array([fault in faults for fault in chart.faults])


def _strongest_pattern(
    chart: Chart, linear: np.ndarray, patterns: np.ndarray, lighter_only: bool = False
) -> float:
    """Return the size of the one of (n, 24, c) patterns, in stops, that best explains (24, c) linear values.

    The values are first modelled from the published colours, which absorbs the light's colour, the camera and
    its tone curve. The patterns are tried on what is left over.
    """
    seen = ~_have(chart, Fault.OUTSIDE, Fault.HIDDEN)
    if seen.sum() < FEWEST_PATCHES:
        return 0.0
    levels = np.log2(linear[seen] + DARK * linear[seen].max() + 1e-6)
    left_over = np.eye(seen.sum()) - _TERMS[seen] @ np.linalg.pinv(_TERMS[seen])
    shapes = (left_over @ patterns[:, seen]).reshape(len(patterns), -1)
    response, strength = shapes @ levels.ravel(), (shapes**2).sum(axis=1) + STIFFNESS
    response = np.maximum(response, 0) if lighter_only else np.abs(response)
    best = (response**2 / strength).argmax()
    return float(response[best] / strength[best])


def _terms() -> np.ndarray:
    level = np.log2(_STANDARD.mean(axis=1) + DARK)
    shares = (_STANDARD + DARK) / (_STANDARD + DARK).sum(axis=1, keepdims=True)
    return np.column_stack([shares, level, level**2])


def _shades() -> np.ndarray:
    """Return one stop of shade as fades in each direction, and as edges with four patches or more a side."""
    shades = []
    for angle in np.arange(DIRECTIONS) * np.pi / DIRECTIONS:
        along = GRID @ (np.cos(angle), np.sin(angle))
        shades.append((along - along.min()) / np.ptp(along))
        edges = (np.clip(along - edge, 0, 1) for edge in np.arange(along.min(), along.max(), 0.5))
        shades += [shade for shade in edges if 3.5 < shade.sum() < PATCHES - 3.5]
    return np.array(shades)[..., None]


def _spots() -> np.ndarray:
    """Return the stops that typical glare adds, as small and large spots on and between the patches."""
    distances = np.linalg.norm(cells_between((0, 0), (10, 6))[:, None] / 2 - GRID, axis=2)
    spots = np.concatenate([np.exp(-((distances / radius) ** 4)) for radius in (1.2, 2.2)])
    return np.log2(1 + TYPICAL_GLARE * spots[..., None] / (_STANDARD + DARK))


_TERMS, _SHADES, _SPOTS = _terms(), _shades(), _spots()
