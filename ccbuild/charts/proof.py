"""Fit a proposed chart to its patches' borders, and accept it only if nothing speaks against it."""

from dataclasses import dataclass

import numpy as np

from ccbuild.charts.chart import (
    COLUMNS,
    GRID,
    PATCHES,
    ROWS,
    brightness,
    cells_between,
    fit_homography,
    homography_terms,
    in_picture,
    project,
    sample,
    unproject,
)
from ccbuild.charts.colours import CLIPPED_ABOVE, CLOSE, correlation_despite_shade, fit_colours
from ccbuild.charts.lattices import SNAP

STEP = 0.05  # pitches between samples
INTERIOR = 3  # steps from the centre that lie inside any patch
FAR = 13  # steps from the centre that reach past the gap
MIN_CONTRAST = 3.5  # a border's step, over the variation inside the patch
WIDTH_RANGE = (0.45, 1.1)  # pitches; a Passport's patches are 0.7 wide, a Classic's 0.87

_ALONG, _ASIDE = np.meshgrid(np.arange(FAR + 1) * STEP, np.array([-0.14, 0, 0.14]))
_RIGHT = np.stack([_ALONG, _ASIDE], axis=-1)
# (lane, arm, step, xy): four arms of three lanes each go right, left, down and up from the centre.
_CROSS = np.stack([_RIGHT, -_RIGHT, _RIGHT[..., ::-1], -_RIGHT[..., ::-1]], axis=1)

ROUNDS = 3  # of measuring the borders and fitting the grid to them
SETTLED = 0.05  # pitches; once no patch moves further, another round gains nothing
MIN_TO_REFIT = 6  # whole patches; a rough first pose finds few
MIN_PATCHES = 9  # with four borders and the right colour
MIN_IN_LINE = 0.7  # share of the bordered patches that have the right colour
MIN_SIGNIFICANCE = 3.3  # Fisher's z of their colours: a correlation of 0.63 on 24 patches, 0.9 on 9
MAX_CONTINUED = 0.5  # share of the cells around the chart that may be patches too, as on a ColorChecker SG
FAINTEST_CONTINUED = 0.15  # of the chart's usual border; a wall's shading and noise make less
WIDTH_TOLERANCE = 0.12  # pitches; a patch further from the usual width is partly covered
WIDTH_DEVIATIONS = 2.5  # or than this many median deviations
MAX_DOUBT = 0.07  # pitches: the standard error of the least certain centre
BEND_LENGTH = 2.0  # pitches over which a lens or a warped board bends the rows
BEND_NOISE = 0.2  # variance of one measured centre, over that of the bend

_AROUND = np.array(
    [cell for cell in cells_between((-1, -1), (COLUMNS, ROWS)) if not (cell == GRID).all(axis=1).any()]
)
_SMALL_WARPS = homography_terms(GRID, GRID)
_CLOSENESS = np.exp(-((GRID[:, None] - GRID) ** 2).sum(axis=2) / (2 * BEND_LENGTH**2))
# A SpyderCheckr 24 has like colours, with the first and third rows reversed: half of it matches.
_SPYDER_ORDER = np.r_[5:-1:-1, 6:12, 17:11:-1, 18:PATCHES]


@dataclass(frozen=True, eq=False)
class Cells:
    """What N cells of a lattice hold. Lengths are in pitches."""

    colours: np.ndarray  # (N, 3) in the picture's own levels
    inside: np.ndarray  # (N,) bool: the centre lies in the picture
    shifts: np.ndarray  # (N, 2) from the cell to the middle of its patch
    widths: np.ndarray  # (N, 2) of the patch, across and down
    blurs: np.ndarray  # (N,) over which its borders rise from a quarter to three quarters
    heights: np.ndarray  # (N,) the step at its faintest border, in levels
    bordered: np.ndarray  # (N,) bool: it is even, and ends on all four sides


def inspect_cells(picture: np.ndarray, homography: np.ndarray, cells: np.ndarray) -> Cells:
    """Return what lies at (N, 2) cells of an RGB picture."""
    points = project(homography, cells[:, None, None] + _CROSS[:, None])
    arms = sample(picture, points).mean(axis=0)
    colours = arms[:, :, : INTERIOR + 1].reshape(len(cells), -1, 3).mean(axis=1)
    change = brightness(np.abs(arms - colours[:, None, None]))
    rounding = 1e-6 if picture.dtype.kind == "f" else 0.25  # whole levels hide this much variation
    variation = change[:, :, : INTERIOR + 1].mean(axis=(1, 2)) + rounding

    # Opposite borders are both taken at half the lower step, so that a bright neighbour moves neither.
    heights = change.max(axis=2).reshape(-1, 2, 2).min(axis=2)
    levels = np.multiply.outer([0.25, 0.5, 0.75], heights.repeat(2, axis=1))
    early, reaches, late = _first_crossing(change[None], levels).reshape(3, -1, 2, 2) * STEP
    widths = reaches.sum(axis=2)
    inside = in_picture(points[1, :, 0, 0], picture)
    faintest = heights.min(axis=1)
    sized = ((widths > WIDTH_RANGE[0]) & (widths < WIDTH_RANGE[1])).all(axis=1)
    bordered = inside & sized & (faintest > MIN_CONTRAST * variation)
    shifts = (reaches[..., 0] - reaches[..., 1]) / 2
    return Cells(colours, inside, shifts, widths, (late - early).mean(axis=(1, 2)), faintest, bordered)


def _first_crossing(profiles: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return where, in fractional steps, each profile first rises above its level."""
    after = (profiles[..., 1:] > levels[..., None]).argmax(axis=-1)[..., None] + 1
    high, low = (np.take_along_axis(profiles, index, axis=-1)[..., 0] for index in (after, after - 1))
    return after[..., 0] - ((high - levels) / np.maximum(high - low, 1e-6)).clip(0, 1)


def prove(picture: np.ndarray, homography: np.ndarray) -> np.ndarray | None:
    """Return the (24, 2) centres of the chart at about this pose in a uint8 picture, or None if in doubt."""
    positions = GRID.astype(np.float64)
    for _ in range(ROUNDS):
        cells = inspect_cells(picture, homography, positions)
        whole = _whole(cells)
        if whole.sum() < MIN_TO_REFIT:
            return None
        measured = project(homography, positions + cells.shifts)
        homography, positions = _refit(measured, whole)
        if np.abs(cells.shifts[whole]).max() < SETTLED:
            break
    if (
        whole.sum() < MIN_PATCHES
        or not _has_chart_colours(cells)
        or _is_continued(picture, homography, cells)
    ):
        return None
    if _doubt(unproject(homography, measured) - GRID, whole) > MAX_DOUBT:
        return None
    return project(homography, positions)


def _whole(cells: Cells) -> np.ndarray:
    """Return which cells hold a whole patch: bordered, and as wide as the others."""
    if not cells.bordered.any():
        return cells.bordered
    off = np.abs(cells.widths - np.median(cells.widths[cells.bordered], axis=0)).max(axis=1)
    # Blur widens bright patches and narrows dark ones, which the usual deviation then shows.
    return cells.bordered & (off < max(WIDTH_TOLERANCE, WIDTH_DEVIATIONS * np.median(off[cells.bordered])))


def _refit(measured: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the homography through the `known` of (24, 2) centres, and each patch's position under it.

    Positions leave the whole numbers by a smooth bend, which dies away where nothing was measured.
    """
    homography = fit_homography(GRID[known], measured[known])
    off = unproject(homography, measured[known]) - GRID[known]
    weights = np.linalg.solve(_CLOSENESS[known][:, known] + BEND_NOISE * np.eye(len(off)), off)
    return homography, GRID + _CLOSENESS[:, known] @ weights


def _doubt(off: np.ndarray, known: np.ndarray) -> float:
    """Return the standard error of the least certain centre, from how far the `known` lie `off` the grid.

    It grows fast where the grid is carried beyond the patches that could be measured.
    """
    fitted = _SMALL_WARPS[known].reshape(-1, 8)
    covariance = np.linalg.inv(fitted.T @ fitted + 1e-6 * np.eye(8))
    leverage = ((_SMALL_WARPS @ covariance) * _SMALL_WARPS).sum(axis=(1, 2)).max()
    return float(np.sqrt(leverage * (off[known] ** 2).sum() / (len(fitted) - 8)))


def _has_chart_colours(cells: Cells) -> bool:
    """Say whether one light explains the bordered patches. Hidden ones count neither way."""
    fit = fit_colours(
        cells.colours, cells.bordered, (cells.colours >= CLIPPED_ABOVE * 255) | (cells.colours < 1)
    )
    right = cells.bordered & (fit.misfits < CLOSE)
    if right.sum() < max(MIN_PATCHES, MIN_IN_LINE * cells.bordered.sum()):
        return False
    # The fit is supple enough to explain a few arbitrary colours; a correlation is not.
    correlation = correlation_despite_shade(cells.colours, right)
    ours, spyder = (
        correlation_despite_shade(cells.colours, cells.bordered, order) for order in (None, _SPYDER_ORDER)
    )
    return bool(correlation >= np.tanh(MIN_SIGNIFICANCE / np.sqrt(right.sum() - 4)) and ours > spyder)


def _is_continued(picture: np.ndarray, homography: np.ndarray, chart: Cells) -> bool:
    """Say whether the patches go on around the chart, which is then a block of some larger target."""
    around = inspect_cells(picture, homography, _AROUND)
    clear = around.heights > FAINTEST_CONTINUED * np.median(chart.heights[chart.bordered])
    aligned = around.bordered & clear & (np.abs(around.shifts) < SNAP).all(axis=1)
    return bool(aligned.sum() > MAX_CONTINUED * max(around.inside.sum(), len(_AROUND) / 2))
