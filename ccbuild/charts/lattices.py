"""Link regions into lattices: even rows and columns of like shapes, seen in perspective."""

from dataclasses import dataclass

import cv2
import numpy as np

from ccbuild.charts.grid import COLUMNS, fit_homography, unproject
from ccbuild.charts.regions import Regions

NEIGHBOURS = 12  # the eight around a patch, and a few more for foreshortened charts and clutter
MAX_SIDE_RATIO = 1.5  # between two patches of one chart
STEP_RANGE = (0.8, 2.2)  # the pitch, in widths of a patch
MAX_SKEW = 0.4  # cosine between the two steps, once the patch is made square
SNAP = 0.2  # pitches that a region may lie off its cell
MIN_SUPPORT = 5  # neighbours on the lattice that differ from the seed in colour
REACH = COLUMNS - 1  # cells from the seed: no chart that holds it extends further
_EXACT_KD_TREE = {"algorithm": 4}


@dataclass(frozen=True, eq=False)
class Seed:
    """A region, and the steps from it to its neighbours."""

    region: int
    steps: np.ndarray  # (2, 2) columns in pixels


@dataclass(frozen=True, eq=False)
class Lattice:
    """The regions that lie on one lattice, whose cell (0, 0) is the seed."""

    homography: np.ndarray  # from cells to pixels
    members: np.ndarray  # (M,) indices of regions
    cells: np.ndarray  # (M, 2) whole x, y


def find_seeds(regions: Regions) -> list[Seed]:
    """Return the regions whose neighbours form a lattice of differing colours, the likeliest first."""
    if len(regions.centres) <= MIN_SUPPORT:
        return []
    near = _nearest(regions.centres)
    offsets = regions.centres[near] - regions.centres[:, None]
    squared = offsets @ np.linalg.inv(regions.shapes)
    lengths = np.hypot(squared[..., 0], squared[..., 1])
    alike = _alike(regions.sides[near], regions.sides[:, None])
    adjacent = alike & (lengths > STEP_RANGE[0]) & (lengths < STEP_RANGE[1])

    each = np.arange(len(near))
    first = np.where(adjacent, lengths, np.inf).argmin(axis=1)
    along = (squared @ squared[each, first][..., None])[..., 0]
    across = adjacent & (np.abs(along) < MAX_SKEW * lengths * lengths[each, first][:, None])
    second = np.where(across, lengths, np.inf).argmin(axis=1)
    steps = np.stack([offsets[each, first], offsets[each, second]], axis=1)

    paired = np.flatnonzero(across.any(axis=1))
    snapped = _snaps(offsets[paired] @ np.linalg.inv(steps[paired]))
    # Keys, tiles and windows repeat one colour; a chart's neighbours never do.
    change = np.abs(regions.colours[near[paired]] - regions.colours[paired, None]).max(axis=2)
    support = (snapped & alike[paired] & (change > regions.contrast[paired, None])).sum(axis=1)
    order = np.argsort(-support, kind="stable")[: (support >= MIN_SUPPORT).sum()]
    return [Seed(region, steps[region].T) for region in paired[order]]


def grow(seed: Seed, regions: Regions) -> Lattice:
    """Return the lattice that spreads from a seed, ring by ring, refitting its perspective each time."""
    centre = regions.centres[seed.region]
    homography = np.vstack([np.column_stack([seed.steps, centre]), (0, 0, 1)])
    sides = regions.sides
    close = np.abs(regions.centres - centre).max(axis=1) < 2 * REACH * np.abs(seed.steps).max()
    pool = np.flatnonzero(close & _alike(sides, sides[seed.region], MAX_SIDE_RATIO**2))
    for reach in (1, 2, 3, REACH, REACH):
        positions = unproject(homography, regions.centres[pool])
        cells = positions.round()
        depth = np.abs(cells @ homography[2, :2] + homography[2, 2])
        on = _snaps(positions) & (np.abs(cells).max(axis=1) <= reach)
        on &= _alike(sides[pool] * depth**1.5, sides[seed.region])  # areas shrink with the cube of depth
        if on.sum() < MIN_SUPPORT + min(reach, 3) - 2 or not np.ptp(cells[on], axis=0).all():
            break
        homography = fit_homography(cells[on], regions.centres[pool[on]])
    return Lattice(homography, pool[on], cells[on].astype(int))


def _nearest(points: np.ndarray) -> np.ndarray:
    """Return the (N, K) indices of each point's nearest others."""
    points = points.astype(np.float32)
    tree = cv2.flann.Index(points, _EXACT_KD_TREE)
    return tree.knnSearch(points, min(NEIGHBOURS + 1, len(points)), params={})[0][:, 1:]


def _alike(sides: np.ndarray, others: np.ndarray, ratio: float = MAX_SIDE_RATIO) -> np.ndarray:
    return (sides < others * ratio) & (others < sides * ratio)


def _snaps(positions: np.ndarray) -> np.ndarray:
    off = positions - positions.round()
    return off[..., 0] ** 2 + off[..., 1] ** 2 < SNAP**2
