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
RINGS = ((1, 4), (2, 7), (3, 8), (REACH, 8))  # how far each round reaches, and the members it needs
_EXACT_KD_TREE = 4  # FLANN's one index that is not randomised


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
    near, sides = _nearest(regions.centres), regions.sides
    # Points are complex numbers here: numpy multiplies those far faster than stacks of small matrices.
    points = _complex(regions.centres)
    offsets = points[near] - points[:, None]
    squared = _in_basis(offsets, _complex(regions.shapes[:, 0]), _complex(regions.shapes[:, 1]))
    lengths = np.abs(squared)
    alike = _alike(sides[near], sides[:, None])
    adjacent = alike & (lengths > STEP_RANGE[0]) & (lengths < STEP_RANGE[1])

    each = np.arange(len(near))
    first = np.where(adjacent, lengths, np.inf).argmin(axis=1)
    turned = squared * squared[each, first, None].conj()
    across = adjacent & (np.abs(turned.real) < MAX_SKEW * np.abs(turned))
    second = np.where(across, lengths, np.inf).argmin(axis=1)

    paired = np.flatnonzero(across.any(axis=1))
    steps = np.stack([offsets[paired, first[paired]], offsets[paired, second[paired]]])
    # Keys, tiles and windows repeat one colour; a chart's neighbours never do.
    change = np.abs(regions.colours.T[:, near[paired]] - regions.colours.T[:, paired, None]).max(axis=0)
    fitting = _snaps(_in_basis(offsets[paired], *steps)) & alike[paired]
    support = (fitting & (change > regions.contrast[paired, None])).sum(axis=1)
    best = np.argsort(-support, kind="stable")[: (support >= MIN_SUPPORT).sum()]
    return [Seed(paired[i], np.stack([steps[:, i].real, steps[:, i].imag])) for i in best]


def grow(seed: Seed, regions: Regions) -> Lattice:
    """Return the lattice that spreads from a seed, ring by ring, refitting its perspective each time."""
    centre = regions.centres[seed.region]
    homography = np.vstack([np.column_stack([seed.steps, centre]), (0, 0, 1)])
    sides = regions.sides
    close = np.abs(_complex(regions.centres - centre)) < 2 * REACH * np.abs(seed.steps).max()
    pool = np.flatnonzero(close & _alike(sides, sides[seed.region], MAX_SIDE_RATIO**2))
    centres, sizes = regions.centres[pool], sides[pool] / sides[seed.region]
    for reach, least in RINGS:
        positions = unproject(homography, centres)
        cells = positions.round()
        depth = np.abs(cells @ homography[2, :2] + homography[2, 2])
        on = _snaps(_complex(positions)) & (np.abs(cells).max(axis=1) <= reach)
        on &= _alike(sizes * depth**1.5, 1)  # areas shrink with the cube of depth
        if on.sum() < least:
            break
        homography = fit_homography(cells[on], centres[on])
    return Lattice(homography, pool[on], cells[on].astype(int))


def _nearest(points: np.ndarray) -> np.ndarray:
    """Return the (N, K) indices of each point's nearest others."""
    points = points.astype(np.float32)
    tree = cv2.flann.Index(points, {"algorithm": _EXACT_KD_TREE})
    return tree.knnSearch(points, min(NEIGHBOURS + 1, len(points)), params={})[0][:, 1:]


def _alike(sides: np.ndarray, others: np.ndarray | float, ratio: float = MAX_SIDE_RATIO) -> np.ndarray:
    return (sides < others * ratio) & (others < sides * ratio)


def _complex(points: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(points, np.float32).view(np.complex64)[:, 0]


def _in_basis(offsets: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return (N, K) offsets as multiples of each row's two steps."""
    area = (first.conj() * second).imag
    along = (offsets * (-second.conj() / area)[:, None]).imag
    return along + 1j * (offsets * (first.conj() / area)[:, None]).imag


def _snaps(positions: np.ndarray) -> np.ndarray:
    return (positions.real - np.rint(positions.real)) ** 2 + (
        positions.imag - np.rint(positions.imag)
    ) ** 2 < SNAP**2
