"""Propose charts: find patch-like regions, link them into lattices, and tell which cell is which patch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ccbuild.charts.chart import COLUMNS, GRID, PATCHES, fit_homography, unproject
from ccbuild.charts.colours import colour_correlation

NEIGHBOURHOOD = 15  # pixels: about one pitch, so that the local contrast counts edges as well as interiors
EVEN_BELOW = 0.55  # of the local contrast
MIN_AREA = 4  # pixels
MAX_AREA = 40 * 40  # larger patches are left to a smaller copy of the picture
MIN_FILL = 0.8  # area over that of the parallelogram with the same spread; hollow shapes fall short
MAX_ELONGATION = 4.5
EDGE_WIDTH = 2.0  # pixels that the edges take from each patch's width

_TWO_BY_TWO = np.ones((2, 2), np.uint8)

NEIGHBOURS = 12  # the eight around a patch, and a few more for foreshortened charts and clutter
MAX_SIDE_RATIO = 1.5  # between two patches of one chart
STEP_RANGE = (0.8, 2.2)  # the pitch, in widths of a patch
MAX_SKEW = 0.4  # cosine between the two steps, once the patch is made square
SNAP = 0.2  # pitches that a region may lie off its cell
MIN_SUPPORT = 5  # neighbours on the lattice that differ from the seed in colour
REACH = COLUMNS - 1  # cells from the seed: no chart that holds it extends further
RINGS = ((1, 4), (2, 7), (3, 8), (REACH, 8))  # how far each round reaches, and the members it needs
_EXACT_KD_TREE = 4  # FLANN's one index that is not randomised

MIN_MEMBERS = 8  # regions that must lie on the chart before it is worth a closer look
MIN_HINT = 0.55  # their correlation with the chart's colours


@dataclass(frozen=True, eq=False)
class Regions:
    """The N patch-like regions of one picture."""

    centres: np.ndarray  # (N, 2) x, y
    shapes: np.ndarray  # (N, 2, 2) symmetric maps from a unit square to the region
    colours: np.ndarray  # (N, 3) float32 levels
    contrast: np.ndarray  # (N,) the mean step between adjacent pixels around each, in levels

    @cached_property
    def sides(self) -> np.ndarray:
        """(N,) the side of a square of the same area."""
        return np.sqrt(self.shapes[:, 0, 0] * self.shapes[:, 1, 1] - self.shapes[:, 0, 1] ** 2)


def find_regions(picture: np.ndarray, faintest: float = 0, where: np.ndarray | None = None) -> Regions:
    """Return the patch-like regions of a uint8 RGB picture.

    Evenness is judged against the contrast nearby, so exposure, casts and black levels do not matter.
    That contrast must reach `faintest`, in levels. `where` is a mask of 0 and 255 to search within.
    """
    red, green, blue = cv2.split(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, _TWO_BY_TWO))
    steps = cv2.max(cv2.max(red, green), blue)
    contrast = cv2.blur(steps, (NEIGHBOURHOOD, NEIGHBOURHOOD))
    even = cv2.compare(steps, cv2.convertScaleAbs(contrast, alpha=EVEN_BELOW), cv2.CMP_LE)
    if faintest:
        even = cv2.copyTo(even, cv2.inRange(contrast, np.array(faintest), np.array(255.0)))
    if where is not None:
        even = cv2.bitwise_and(even, where)
    # Opening cuts the threads that join patches. Its opposite anchors leave the picture where it was.
    even = cv2.dilate(cv2.erode(even, _TWO_BY_TWO), _TWO_BY_TWO, anchor=(0, 0))
    contours = cv2.findContours(even, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    centres, shapes = _parallelograms(contours)
    centres -= 0.5  # a step lies between two pixels
    x, y = centres.round().astype(int).clip(0).T
    return Regions(centres, shapes, picture[y, x].astype(np.float32), contrast[y, x].astype(np.float32))


def _parallelograms(contours: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the centre and shape of each outer contour that is nearly a parallelogram or an ellipse."""
    if not contours:
        return np.empty((0, 2)), np.empty((0, 2, 2))
    area, centres, (xx, xy, yy) = _moments(contours)
    root = np.sqrt(np.maximum(xx * yy - xy**2, 1e-9))
    # A contour runs through the centres of the outermost pixels, so a 2 x 2 block has area 1.
    keep = (area >= (np.sqrt(MIN_AREA) - 1) ** 2) & (area <= MAX_AREA) & (area >= MIN_FILL * 12 * root)
    xx, xy, yy, root = xx[keep], xy[keep], yy[keep], root[keep]
    spread = np.stack([xx + root, xy, xy, yy + root], axis=1).reshape(-1, 2, 2)
    shapes = spread * np.sqrt(12 / (xx + yy + 2 * root))[:, None, None] + (1 + EDGE_WIDTH) * np.eye(2)
    trace = shapes[:, 0, 0] + shapes[:, 1, 1]
    determinant = shapes[:, 0, 0] * shapes[:, 1, 1] - shapes[:, 0, 1] ** 2
    compact = trace**2 <= determinant * (1 + MAX_ELONGATION) ** 2 / MAX_ELONGATION
    return centres[keep][compact], shapes[compact]


def _moments(contours: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return every contour's area (negative for a hole), centroid and covariance, by Green's theorem."""
    lengths = np.fromiter(map(len, contours), np.intp, len(contours))
    starts = np.cumsum(lengths) - lengths
    x, y = np.concatenate(contours).reshape(-1, 2).T.astype(np.float64, order="C")
    following = np.arange(1, len(x) + 1)
    following[starts + lengths - 1] = starts
    u, v = x[following], y[following]
    cross = u * y - x * v
    sum_x, sum_y = x + u, y + v

    area = np.add.reduceat(cross, starts) / 2
    divisor = np.where(area > 0, area, 1)

    def mean(term: np.ndarray) -> np.ndarray:
        return np.add.reduceat(term * cross, starts) / divisor

    mean_x, mean_y = mean(sum_x) / 6, mean(sum_y) / 6
    xx = mean(sum_x**2 - x * u) / 12 - mean_x**2
    yy = mean(sum_y**2 - y * v) / 12 - mean_y**2
    xy = mean(sum_x * sum_y + x * y + u * v) / 24 - mean_x * mean_y
    return area, np.stack([mean_x, mean_y], axis=1), np.stack([xx, xy, yy])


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


def _poses() -> np.ndarray:
    """Return the (192, 3, 3) maps from chart to lattice: 8 turns and mirrorings, any patch on the seed."""
    turns = [np.diag([x, y])[order] for x in (1, -1) for y in (1, -1) for order in ([0, 1], [1, 0])]
    return np.array([[*np.column_stack([turn, -turn @ cell]), (0, 0, 1)] for turn in turns for cell in GRID])


def _patch_table(poses: np.ndarray) -> np.ndarray:
    """Return, for each pose, the patch at each lattice cell [x + REACH, y + REACH], or -1."""
    table = np.full((len(poses), 2 * REACH + 1, 2 * REACH + 1), -1)
    x, y = (poses[:, :2, :2] @ GRID.T + poses[:, :2, 2:] + REACH).transpose(1, 0, 2)
    table[np.arange(len(poses))[:, None], x, y] = np.arange(PATCHES)
    return table


_POSES = _poses()
_PATCH_AT = _patch_table(_POSES)


def likeliest_pose(lattice: Lattice, colours: np.ndarray) -> np.ndarray | None:
    """Return the map from chart to pixels that best suits the (M, 3) colours of a lattice's members."""
    if len(lattice.members) < MIN_MEMBERS:
        return None
    patches = _PATCH_AT[:, lattice.cells[:, 0] + REACH, lattice.cells[:, 1] + REACH]
    counts = (patches >= 0).sum(axis=1)
    possible = np.flatnonzero(counts >= MIN_MEMBERS)
    if not possible.size:
        return None
    scores = colour_correlation(colours, patches[possible])
    best = (scores * np.sqrt(counts[possible] - 3)).argmax()  # a correlation weighs more on more patches
    return lattice.homography @ _POSES[possible[best]] if scores[best] >= MIN_HINT else None
