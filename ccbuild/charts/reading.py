"""Read a chart whose position is known: its colours, the patches that are spoilt, and its outline."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ccbuild.charts.chart import (
    CORNER_PATCHES,
    GRID,
    PATCHES,
    Chart,
    Fault,
    brightness,
    cells_between,
    fit_homography,
    in_picture,
    native,
    pitches,
    project,
    sample,
    unproject,
)
from ccbuild.charts.colours import CLIPPED_ABOVE, ColourFit, fit_colours
from ccbuild.charts.lattices import find_regions
from ccbuild.charts.proof import Cells, inspect_cells
from ccbuild.errors import InputError
from ccbuild.images.pixels import white_level

# Boards as (left, top, right, bottom), in pitches from the centre of the dark-skin patch.
CLASSIC = (-0.75, -0.8, 5.75, 3.9)
LARGEST_CLASSIC = (-0.85, -1.45, 5.85, 4.15)  # older boards carry a title, other makers' a wider foot
LABELLED_CARD = (-0.85, -0.85, 6.5, 3.85)  # CameraTrax cards have their name on the right
PASSPORT = (-1.8, -1.8, 6.8, 4.4)  # its case and hinge; a Mini has the same patches on less board
OPEN_PASSPORT = (-2.1, -7.3, 7.1, 4.4)  # with room for the other half to lean
OTHER_HALF = (-1.4, -6.2, 6.4, -2.2)

# Patch widths in pitches: 0.78 on a Passport or Mini, 0.87 on a Classic, 0.95 on a CameraTrax card.
NARROW, WIDE = 0.835, 0.94
NARROWING = 0.4  # of the blur, by which patches look narrower than they are
DARKEST_PATCHES = 0.15  # a board is darker than all but this share of its patches
MIN_CASE = 0.2  # share of the other half that is dark case; its rim alone makes more
MIN_OTHER_PATCHES = 12  # of the 26 on a Passport's other half
CLEARANCE = 0.15  # pitches beyond the last dark line
BLUR = 1.5  # pixels by which a board's edge spreads
SAMPLES = 10  # to a pitch
NEAREST_DEPTH = 0.25  # of the chart's own; a plane that comes nearer than this runs off to infinity

Board = tuple[float, float, float, float]

INTERIOR = 0.24  # pitches each way from the centre; a Passport's patch ends at 0.39
BLOCKS = 4  # the interior is judged for evenness in 4 x 4 blocks
MAX_BLOCK = 8  # samples each way in a block
MIN_SEEN = 0.5  # share of the interior that must lie in the photo
MAX_UNEVEN = 0.12  # of the chart's contrast, by which a quarter of the blocks may differ from the rest
CRUSHED_BELOW = 0.002  # of the brightest patch; even the black one reflects 3%
DOUBTFUL = 0.1  # misfit that, with lost borders, shows that a patch is covered
WORST_MISFIT = 0.3  # that of a colour picked at random


def find_outline(photo: np.ndarray, homography: np.ndarray, cells: Cells, bend: float) -> np.ndarray:
    """Return the (4, 2) corners of the whole board. Where its edge cannot be seen, the larger board is taken.

    `cells` are the 24 patches; `bend` is how far, in pitches, they stray from the homography.
    """
    box: Board = LARGEST_CLASSIC
    if cells.bordered.any():
        dark = np.sort(brightness(cells.colours[cells.inside]))[int(DARKEST_PATCHES * cells.inside.sum())]
        width = np.median((cells.widths + NARROWING * cells.blurs[:, None])[cells.bordered])
        if _is_open_passport(photo, homography, dark, narrow=bool(width < NARROW)):
            box = OPEN_PASSPORT
        elif width < NARROW:
            box = PASSPORT
        else:
            largest = np.array(LARGEST_CLASSIC)
            if width > WIDE:
                largest[2] = LABELLED_CARD[2]
            box = _dark_extent(photo, homography, dark, tuple(largest))
    margin = 2 * bend + BLUR / np.maximum(pitches(project(homography, GRID)), 1)
    (left, top), (right, bottom) = box[:2] - margin, box[2:] + margin
    corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    return project(homography, _before_horizon(corners, homography))


def _view(photo: np.ndarray, homography: np.ndarray, box: Board) -> tuple[np.ndarray, np.ndarray]:
    """Return a box of the chart's plane seen squarely, and which of its pixels the photo holds."""
    first, last = np.multiply(box, SAMPLES).round().astype(int).reshape(2, 2)
    cells = cells_between(first, last).reshape(-1, last[0] - first[0] + 1, 2) / SAMPLES
    points = project(homography, cells)
    return sample(photo, points), in_picture(points, photo)


def _is_open_passport(photo: np.ndarray, homography: np.ndarray, dark: float, narrow: bool) -> bool:
    """Say whether a second half lies beyond the hinge. Widths can mislead, so its own are sought too."""
    view, seen = _view(photo, homography, OTHER_HALF)
    if (brightness(view)[seen] <= dark).sum() <= MIN_CASE * seen.sum():
        return False
    if narrow:
        return True
    regions = find_regions(cv2.convertScaleAbs(view, alpha=255 / (view.max() + 1e-9)))
    lit = brightness(regions.colours) * view.max() / 255 > dark
    return bool((lit & (np.abs(regions.sides / SAMPLES - 0.95) < 0.25)).sum() >= MIN_OTHER_PATCHES)


def _dark_extent(photo: np.ndarray, homography: np.ndarray, dark: float, largest: Board) -> Board:
    """Return the box, from a Classic's up to `largest`, beyond which no line is mostly dark."""
    view, seen = _view(photo, homography, largest)
    board = (brightness(view) <= dark) | ~seen
    lines = (np.flatnonzero(board.mean(axis=axis) > 0.5) / SAMPLES + largest[axis] for axis in (0, 1))
    x, y = (np.append(found, 1) for found in lines)
    reached = np.array([x.min(), y.min(), x.max(), y.max()]) + CLEARANCE * np.array([-1, -1, 1, 1])
    return tuple(reached.clip(np.minimum(CLASSIC, largest), np.maximum(CLASSIC, largest)))


def _before_horizon(corners: np.ndarray, homography: np.ndarray) -> np.ndarray:
    """Return the corners, drawn towards the chart's middle where they would pass behind the camera."""
    middle = GRID.mean(axis=0)
    nearing = -(corners - middle) @ homography[2, :2] / (homography[2] @ np.append(middle, 1))
    return middle + (corners - middle) / np.maximum(nearing / (1 - NEAREST_DEPTH), 1)[:, None]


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


def order_corners(photo: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the (4, 2) centres of the corner patches, given in any order, as patches 1, 6, 24 and 19."""
    offsets = points - points.mean(axis=0)
    clockwise = points[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))]
    orders = [np.roll(ring, turn, axis=0) for ring in (clockwise, clockwise[::-1]) for turn in range(4)]
    return max(orders, key=lambda corners: read_chart(photo, centres_from_corners(corners)).quality)
