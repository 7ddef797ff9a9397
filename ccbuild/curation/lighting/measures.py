"""Measure a chart's light: its colour, evenness and glare, and how it compares with its surroundings.

One picture cannot tell a dark surface from a shaded one, so two kinds of evidence are gathered. No matte
surface is brighter than white, and few scenes are all of one hue: that is the level. And a shadow or a pool
of light ends on every side, whereas surfaces change one way here and another way there: that is the rim.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ccbuild.charts.chart import GRID, PATCHES, Chart, Fault, cells_between, in_picture, project, sample
from ccbuild.images.pixels import fit_within, resize, scaling, size_of, srgb_to_linear, to_float
from ccbuild.lights.light import CEILING, GREYS, STANDARD_PATCHES

WHITE = GREYS.start
FEWEST_PATCHES = 14  # fewer fit any pattern
DIRECTIONS = 12
STIFFNESS = 0.1  # shrinks patterns that the patches' own colours could nearly explain
DARK = 0.04  # of white; added before the logarithm, as dark values are the least sure
DARKEST_VALUES = 8  # black, and the weakest channels of the strongest colours
TYPICAL_GLARE = 0.4  # of white
WASHED_OUT = 0.6  # of white

_STANDARD = srgb_to_linear(STANDARD_PATCHES)

SIDE = 128  # pixels; light changes slowly
LEAST_SCENE = 0.6  # of the frame; around a close-up lies mostly the chart's own case
NOISE_FLOOR = 0.01  # of white
LIT_ENOUGH = -4.5  # stops from white; darker pixels have no trustworthy hue
BRIGHT_PERCENTILES = (75, 97)  # their mean is not decided by a lamp or a strip of sky alone
HUE_PERCENTILE = 5
HIGHLIGHT_PERCENTILE = 99.5
RAYS = 48
RING_DISTANCES = np.array([0, 1, 2, 4, 6, 8, 11, 14, 18, 23, 29, 36, 44])  # pixels beyond the chart
FEWEST_RAYS = 12
MOST_RAYS = 0.7  # a rim must show in this share of the directions
ORDINARY_STEPS = (-1, 1.2)  # stops; a greater step along one ray is no further sign of a shadow
DOUBTING_RAYS = 6  # counted as level, so that a few rays in a corner prove less

# Columns: warmer, cooler, greener, more magenta.
HUE_AXES = np.array([[1, -1, -0.5, 0.5], [0, 0, 1, -1], [-1, 1, -0.5, 0.5]], np.float32)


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


@dataclass(frozen=True, eq=False)
class LightMap:
    """A small picture in stops from a chart's white: a white surface in that light reads 0 throughout."""

    brightness: np.ndarray  # (h, w), of the strongest channel
    colours: np.ndarray  # (h, w, 3), of each channel
    clipped: np.ndarray  # (h, w) bool

    @classmethod
    def of(cls, picture: np.ndarray, white: np.ndarray) -> Self:
        """Measure an sRGB picture against the (3,) linear colour of white."""
        srgb = to_float(thumbnail(picture))
        linear, floor = srgb_to_linear(srgb), NOISE_FLOOR * float(white.max())
        brightness = np.log2((_strongest(linear) + floor) / float(white.max()))
        colours = np.log2((linear + floor) / (white + floor).astype(np.float32))
        return cls(brightness, colours, _strongest(srgb) > CEILING)

    def level(self, region: np.ndarray) -> float:
        """Return how bright the brighter parts of a region are."""
        return float(np.percentile(self.brightness[region], BRIGHT_PERCENTILES).mean())

    def hue_gaps(self, region: np.ndarray) -> np.ndarray:
        """Return how far nearly all of a region lies from neutral, along each of HUE_AXES."""
        hues = self.colours[region & ~self.clipped & (self.brightness > LIT_ENOUGH)] @ HUE_AXES
        if len(hues) <= region.sum() / 10:
            return np.zeros(4)
        return np.sort(hues.T, axis=1)[:, len(hues) * HUE_PERCENTILE // 100]


@dataclass(frozen=True)
class Surroundings:
    """All in stops, and 0 where the chart fills its picture."""

    level: float = 0  # of the scene's brighter parts, above the chart's white
    highlights: float = 0  # likewise, of its very brightest
    rim_up: float = 0  # the scene brightens by this much on leaving the chart
    rim_down: float = 0
    mean_rise: float = 0  # like `rim_up`, but it also sees a faint rim among busy surfaces
    hue: float = 0  # gap and rim together, along the axis where they are largest


def compare_with_surroundings(picture: np.ndarray, chart: Chart) -> Surroundings:
    """Return the evidence that the rest of an sRGB picture is lit otherwise than its chart."""
    light = LightMap.of(picture, white_of(chart.colours, chart.faults))
    to_small = scaling(size_of(picture), size_of(light.brightness))
    board = np.zeros(light.brightness.shape, np.uint8)
    cv2.fillConvexPoly(board, np.rint(project(to_small, chart.outline)).astype(np.int32), [1])
    beyond = cv2.dilate(board, np.ones((3, 3))) == 0
    if beyond.mean() < LEAST_SCENE:
        return Surroundings()
    points = _rings(project(to_small, chart.centres).mean(axis=0), beyond)
    seen = np.where(in_picture(points, beyond), 1, np.nan)
    brightness = sample(np.dstack([light.brightness] * 3), points)[..., 0] * seen
    hues = sample(light.colours, points) @ HUE_AXES
    hue_rims = [_rim(hues[..., axis] * seen) for axis in range(4)]
    return Surroundings(
        level=light.level(beyond),
        highlights=float(np.percentile(light.brightness[beyond], HIGHLIGHT_PERCENTILE)),
        rim_up=_rim(brightness),
        rim_down=_rim(-brightness),
        mean_rise=_mean_rise(brightness),
        hue=float((light.hue_gaps(beyond) + hue_rims).max()),
    )


def thumbnail(picture: np.ndarray) -> np.ndarray:
    """Return a picture or mask with at most SIDE pixels a side, as quickly for a large one."""
    width, height = fit_within(size_of(picture), SIDE)
    if max(size_of(picture)) > 4 * SIDE:
        picture = cv2.resize(picture, (4 * width, 4 * height), interpolation=cv2.INTER_NEAREST)
    return resize(picture, (width, height))


def _strongest(colours: np.ndarray) -> np.ndarray:
    return np.maximum(np.maximum(colours[..., 0], colours[..., 1]), colours[..., 2])


def _rings(centre: np.ndarray, beyond: np.ndarray) -> np.ndarray:
    """Return (RAYS, rings, 2) points on rays from `centre`, from where each reaches the mask `beyond`."""
    angles = np.arange(RAYS) * 2 * np.pi / RAYS
    directions = np.column_stack([np.cos(angles), np.sin(angles)])[:, None]
    rays = centre + directions * np.arange(SIDE)[:, None]
    x, y = np.rint(rays).astype(int).clip(0, np.subtract(size_of(beyond), 1)).transpose(2, 0, 1)
    starts = (beyond[y, x] | ~in_picture(rays, beyond)).argmax(axis=1)
    return centre + directions * (starts[:, None] + RING_DISTANCES)[..., None]


def _rises(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each ray's change between every two rings, NaN where unseen, and the rays seen for each two."""
    inner, outer = np.triu_indices(values.shape[1], 1)
    rises = values[:, outer] - values[:, inner]
    return rises, np.isfinite(rises).sum(axis=0)


def _rim(values: np.ndarray) -> float:
    """Return the largest outward rise between two rings that most rays share."""
    rises, counts = _rises(values)
    shared = np.sort(rises, axis=0)[(counts * (1 - MOST_RAYS)).astype(int), np.arange(len(counts))]
    return float(shared[counts >= FEWEST_RAYS].max(initial=0))


def _mean_rise(values: np.ndarray) -> float:
    rises, counts = _rises(values)
    return float((np.nansum(rises.clip(*ORDINARY_STEPS), axis=0) / (counts + DOUBTING_RAYS)).max())
