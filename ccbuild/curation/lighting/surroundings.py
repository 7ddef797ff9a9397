"""How the light on a chart compares with the light on the rest of its picture.

One picture cannot tell a dark surface from a shaded one, so two kinds of evidence are gathered. No matte
surface is brighter than white, and few scenes are all of one hue: that is the level. And a shadow or a pool
of light ends on every side, whereas surfaces change one way here and another way there: that is the rim.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ccbuild.charts.chart import Chart
from ccbuild.charts.grid import project
from ccbuild.charts.sampling import in_picture, sample
from ccbuild.curation.lighting.evenness import white_of
from ccbuild.images.pixels import fit_within, resize, scaling, size_of, srgb_to_linear, to_float
from ccbuild.lights.light import CEILING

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
