"""How a chart's levels follow its reflectances: in proportion in a linear frame, not in a finished photo."""

from dataclasses import dataclass

import numpy as np

from ccbuild.charts.chart import Chart
from ccbuild.charts.grid import GRID, PATCHES
from ccbuild.images.pixels import srgb_to_linear
from ccbuild.lights.standard import GREYS, STANDARD_PATCHES

REFLECTANCES = srgb_to_linear(STANDARD_PATCHES)
IS_GREY = np.arange(PATCHES) >= GREYS.start
MIN_GREYS, MIN_COLOURS = 4, 10  # more than the terms that are fitted to each
EXPONENTS = np.arange(0.2, 1.6, 0.01)
SHADE_ROUNDS = 4
MAX_SHADE_STEP = 0.3  # log change from one patch to the next, in one round
_ACROSS = GRID - GRID.mean(axis=0)


@dataclass(frozen=True, eq=False)
class Ramp:
    """The greys as `offsets + slopes * reflectance`, once any fade across the board is taken out."""

    exponent: float  # of the power law that suits them best: 1 if linear, about 0.45 in sRGB
    misfit: float  # what a linear camera leaves unexplained in all usable patches, as a share of their spread
    chroma: float  # of the coloured patches, against the standard: about 0.6 before a colour matrix
    offsets: np.ndarray  # (3,) the black level, and flare
    slopes: np.ndarray  # (3,) the light
    balanced: np.ndarray  # (24, 3) the patches with all three taken out


def fit_ramp(chart: Chart) -> Ramp | None:
    """Return the chart's ramp; None if too few patches are usable, or the greys do not rise."""
    usable, greys = chart.usable, chart.usable & IS_GREY
    if greys.sum() < MIN_GREYS or (usable & ~IS_GREY).sum() < MIN_COLOURS:
        return None
    shade = _shade(chart.colours.mean(axis=1), usable & ~IS_GREY)
    lit = REFLECTANCES * shade[:, None]
    levels, reflectances = chart.colours[greys], lit[greys, 1]
    slopes, offsets = np.polyfit(reflectances, levels, 1, w=reflectances**-0.5)  # dark greys fix the offset
    if slopes.min() <= 1e-6:
        return None
    curves = reflectances ** EXPONENTS[:, None]
    curves -= curves.mean(axis=1, keepdims=True)
    agreement = curves @ levels.mean(axis=1) / np.linalg.norm(curves, axis=1)
    design, seen = np.column_stack([lit, np.ones(PATCHES)])[usable], chart.colours[usable]
    residuals = design @ np.linalg.lstsq(design, seen)[0] - seen
    misfit = np.sqrt((residuals**2).mean()) / seen.std(axis=0).mean()
    balanced = (chart.colours - offsets) / slopes / shade[:, None]
    tints, standard = ((c - c.mean(axis=1, keepdims=True))[usable] for c in (balanced, REFLECTANCES))
    chroma = (tints * standard).sum() / (standard**2).sum()
    return Ramp(float(EXPONENTS[agreement.argmax()]), float(misfit), float(chroma), offsets, slopes, balanced)


def _shade(brightness: np.ndarray, coloured: np.ndarray) -> np.ndarray:
    """Fit the fade to the coloured patches alone: along the greys, a fade and a tone curve look alike."""
    shade = np.ones(PATCHES)
    for _ in range(SHADE_ROUNDS):
        design = np.column_stack([REFLECTANCES * shade[:, None], np.ones(PATCHES)])
        lit = design[:, :3] @ np.linalg.lstsq(design[coloured], brightness[coloured])[0][:3]
        design = np.column_stack([design, lit[:, None] * _ACROSS])
        fade = np.linalg.lstsq(design[coloured], brightness[coloured])[0][-2:]
        shade *= np.exp(_ACROSS @ fade.clip(-MAX_SHADE_STEP, MAX_SHADE_STEP))
    return shade
