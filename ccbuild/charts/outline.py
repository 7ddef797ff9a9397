"""Find where the physical board ends."""

import cv2
import numpy as np

from ccbuild.charts.borders import Cells
from ccbuild.charts.grid import GRID, cells_between, pitches, project
from ccbuild.charts.regions import find_regions
from ccbuild.charts.sampling import brightness, in_picture, sample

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
