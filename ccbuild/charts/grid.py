"""The chart's own coordinates: patch centres lie on whole numbers, one pitch apart, dark skin at (0, 0)."""

import cv2
import numpy as np

from ccbuild.errors import InputError

COLUMNS, ROWS = 6, 4
PATCHES = COLUMNS * ROWS
CORNER_PATCHES = [0, 5, 23, 18]  # dark skin, bluish green, black, white


def cells_between(first: np.ndarray | tuple, last: np.ndarray | tuple) -> np.ndarray:
    """Return the (N, 2) whole (x, y) from `first` to `last` inclusive, in reading order."""
    y, x = np.mgrid[first[1] : last[1] + 1, first[0] : last[0] + 1]
    return np.stack([x.ravel(), y.ravel()], axis=1)


GRID = cells_between((0, 0), (COLUMNS - 1, ROWS - 1))


def project(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return (..., 2) points mapped through a 3 x 3 homography."""
    flat = np.asarray(points, np.float64).reshape(1, -1, 2)
    return cv2.perspectiveTransform(flat, homography).reshape(np.shape(points))


def fit_homography(cells: np.ndarray, pixels: np.ndarray) -> np.ndarray | None:
    """Return the least-squares map from (N, 2) cells to pixels, or None if they do not define one."""
    return cv2.findHomography(cells.astype(np.float32), pixels.astype(np.float32))[0]


def pitches(centres: np.ndarray) -> np.ndarray:
    """Return the mean step in pixels between (24, 2) centres, along the rows and down the columns."""
    grid = centres.reshape(ROWS, COLUMNS, 2)
    return np.array([np.linalg.norm(np.diff(grid, axis=axis), axis=-1).mean() for axis in (1, 0)])


def is_convex(corners: np.ndarray) -> bool:
    """Say whether four points, in order, go round a convex shape."""
    sides = np.roll(corners, -1, axis=0) - corners
    following = np.roll(sides, -1, axis=0)
    turns = sides[:, 0] * following[:, 1] - sides[:, 1] * following[:, 0]
    return bool((turns > 0).all() or (turns < 0).all())


def as_points(points: object, count: int, name: str) -> np.ndarray:
    """Return a caller's points as a new (count, 2) array, or raise."""
    try:
        array = np.array(points, np.float64)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.shape != (count, 2) or not np.isfinite(array).all():
        raise InputError(f"A chart's {name} must be {count} pairs of numbers, x and y in pixels.")
    return array
