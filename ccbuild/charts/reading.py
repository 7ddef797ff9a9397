"""Read a chart whose position is known: its colours, the patches that are spoilt, and its outline."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ccbuild.charts.borders import inspect_cells
from ccbuild.charts.chart import Chart, Fault
from ccbuild.charts.colours import CLIPPED_ABOVE, ColourFit, fit_colours
from ccbuild.charts.grid import CORNER_PATCHES, GRID, PATCHES, fit_homography, pitches, project, unproject
from ccbuild.charts.outline import find_outline
from ccbuild.charts.sampling import brightness, in_picture, native, sample
from ccbuild.errors import InputError
from ccbuild.images.pixels import white_level

INTERIOR = 0.24  # pitches each way from the centre; a Passport's patch ends at 0.39
BLOCKS = 4  # the interior is judged for evenness in 4 x 4 blocks
MAX_BLOCK = 8  # samples each way in a block
MIN_SEEN = 0.5  # share of the interior that must lie in the photo
MAX_UNEVEN = 0.12  # of the chart's contrast, by which a quarter of the blocks may differ from the rest
CRUSHED_BELOW = 0.002  # of the brightest patch; even the black one reflects 3%
DOUBTFUL = 0.1  # misfit that, with lost borders, shows that a patch is covered
WORST_MISFIT = 0.3  # that of a colour picked at random


def centres_from_corners(corners: ArrayLike) -> np.ndarray:
    """Return the (24, 2) patch centres, from those of patches 1, 6, 24 and 19."""
    points = _as_points(corners, 4, "corners")
    _require_convex(points)
    homography = cv2.getPerspectiveTransform(GRID[CORNER_PATCHES].astype("f"), points.astype("f"))
    return project(homography, GRID)


def read_chart(photo: np.ndarray, centres: ArrayLike) -> Chart:
    """Return the chart whose patches lie at (24, 2) `centres` in an RGB photo of any depth."""
    photo, points = native(photo), _as_points(centres, PATCHES, "centres")
    _require_convex(points[CORNER_PATCHES])
    if not in_picture(points, photo).any():
        raise InputError(f"The chart lies outside the {photo.shape[1]} x {photo.shape[0]} photo.")
    homography = fit_homography(GRID, points)
    positions = unproject(homography, points)

    interiors = project(homography, positions[:, None, None] + _interior(pitches(points).max()))
    blocks = sample(photo, interiors, cv2.INTER_NEAREST) / white_level(photo)
    ordered = np.sort(blocks.reshape(PATCHES, -1, 3).transpose(0, 2, 1).copy(), axis=2)
    quarter = ordered.shape[2] // 4
    colours = ordered[..., quarter:-quarter].mean(axis=2, dtype=np.float64)  # dust and specks fall outside
    if np.median(colours) > 2:
        raise InputError("A float photo must be on 0-1. Divide 8-bit values by 255, or pass them as uint8.")
    colours = colours.clip(0, 1)

    cells = inspect_cells(photo, homography, positions)
    seen = in_picture(interiors, photo).mean(axis=(1, 2)) >= MIN_SEEN
    clipped = _clipped(ordered, photo.dtype)
    fit = fit_colours(colours, seen, clipped | (colours == 0), cells.bordered)
    conditions = {
        Fault.OUTSIDE: ~seen,
        Fault.CLIPPED: clipped.any(axis=1) | (colours.max(axis=1) < CRUSHED_BELOW * colours.max()),
        Fault.GLARE: fit.glaring & cells.bordered,
        Fault.HIDDEN: _uneven(blocks, colours) | _covered(fit, colours, cells.bordered),
        Fault.OUT_OF_LINE: fit.out_of_line,
    }
    faults = tuple(next((f for f, holds in conditions.items() if holds[i]), None) for i in range(PATCHES))
    usable = np.array([fault is None for fault in faults])
    return Chart(
        centres=points,
        colours=colours,
        usable=usable,
        outline=find_outline(photo, homography, cells, bend=np.abs(positions - GRID).max()),
        quality=float((usable * np.maximum(1 - fit.misfits / WORST_MISFIT, 0)).mean()),
        fit_error=fit.error,
        faults=faults,
    )


def _interior(pitch: float) -> np.ndarray:
    """Return (blocks, samples, 2) offsets that cover a patch's interior, about a pixel apart."""
    side = int(np.clip(np.ceil(2 * INTERIOR * pitch / BLOCKS), 1, MAX_BLOCK))
    steps = np.linspace(-INTERIOR, INTERIOR, BLOCKS * side).reshape(BLOCKS, side)
    x, y = np.broadcast_arrays(steps[None, :, None, :], steps[:, None, :, None])
    return np.stack([x, y], axis=-1).reshape(BLOCKS**2, side**2, 2)


def _clipped(ordered: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Return the (24, 3) channels that have reached a ceiling, from their sorted samples on 0-1."""
    middle, top = ordered[..., ordered.shape[2] // 2], ordered.max()
    # Sensors saturate below the file's range: at 12 or 14 bits, or wherever two patches stop alike.
    flat_at_top = middle == top
    whole_bits = dtype == np.uint16 and round(float(top) * 65535) + 1 in (2**10, 2**12, 2**14)
    saturated = whole_bits or flat_at_top.any(axis=1).sum() > 1
    return (middle >= CLIPPED_ABOVE) | (flat_at_top & saturated)


def _uneven(blocks: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Return which patches hold more than one colour, beyond what the photo's noise explains."""
    means = np.ones(blocks.shape[2], np.float32) @ blocks / blocks.shape[2]
    spread = np.sort(brightness(np.abs(means - colours[:, None])), axis=1)[:, -(BLOCKS**2) // 4]
    return spread > max(MAX_UNEVEN * np.ptp(brightness(colours)), 4 * np.median(spread))


def _covered(fit: ColourFit, colours: np.ndarray, bordered: np.ndarray) -> np.ndarray:
    """Return which patches have lost their borders and their colour. Dark ones lose borders harmlessly."""
    bright = brightness(colours) > np.median(brightness(colours))
    return ~bordered & (fit.out_of_line | (bright & (fit.misfits > max(DOUBTFUL, 3 * fit.typical))))


def _as_points(points: ArrayLike, count: int, name: str) -> np.ndarray:
    try:
        array = np.array(points, np.float64)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.shape != (count, 2) or not np.isfinite(array).all():
        raise InputError(f"A chart's {name} must be {count} pairs of numbers, x and y in pixels.")
    return array


def _require_convex(corners: np.ndarray) -> None:
    sides = np.roll(corners, -1, axis=0) - corners
    following = np.roll(sides, -1, axis=0)
    turns = sides[:, 0] * following[:, 1] - sides[:, 1] * following[:, 0]
    if not ((turns > 0).all() or (turns < 0).all()):
        raise InputError("Patches 1, 6, 24 and 19 do not go round a chart. Give the corners in that order.")
