"""The chart's own coordinates: patch centres lie on whole numbers, one pitch apart, dark skin at (0, 0)."""

import cv2
import numpy as np

COLUMNS, ROWS = 6, 4
PATCHES = COLUMNS * ROWS
CORNER_PATCHES = [0, 5, 23, 18]  # dark skin, bluish green, black, white
_PRIOR = np.diag([1e-9] * 6 + [0.05] * 2)


def cells_between(first: np.ndarray | tuple, last: np.ndarray | tuple) -> np.ndarray:
    """Return the (N, 2) whole (x, y) from `first` to `last` inclusive, in reading order."""
    y, x = np.mgrid[first[1] : last[1] + 1, first[0] : last[0] + 1]
    return np.stack([x.ravel(), y.ravel()], axis=1)


GRID = cells_between((0, 0), (COLUMNS - 1, ROWS - 1))


def project(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return (..., 2) points mapped through a 3 x 3 homography."""
    flat = np.asarray(points, np.float64).reshape(1, -1, 2)
    return cv2.perspectiveTransform(flat, homography).reshape(np.shape(points))


def homography_terms(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the (N, 2, 8) factors of a homography's free entries in the equations for (N, 2) `target`."""
    terms = np.zeros((len(source), 2, 8))
    terms[:, 0, 0:2] = terms[:, 1, 3:5] = source
    terms[:, 0, 2] = terms[:, 1, 5] = 1
    terms[:, :, 6:] = -target[:, :, None] * source[:, None]
    return terms


def fit_homography(cells: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Return the least-squares map from (N, 2) cells to pixels.

    A faint pull towards no perspective keeps it defined when the cells are few or lie in an L.
    """
    centre = pixels.mean(axis=0)
    scale = np.abs(pixels - centre).max() / max(np.ptp(cells), 1) + 1e-9
    target = (pixels - centre) / scale
    design = homography_terms(cells, target).reshape(-1, 8)
    terms = np.linalg.solve(design.T @ design + _PRIOR, design.T @ target.ravel())
    to_pixels = np.array([[scale, 0, centre[0]], [0, scale, centre[1]], [0, 0, 1]])
    return to_pixels @ np.append(terms, 1).reshape(3, 3)


def pitches(centres: np.ndarray) -> np.ndarray:
    """Return the mean step in pixels between (24, 2) centres, along the rows and down the columns."""
    grid = centres.reshape(ROWS, COLUMNS, 2)
    return np.array([np.linalg.norm(np.diff(grid, axis=axis), axis=-1).mean() for axis in (1, 0)])


def unproject(homography: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Return the (..., 2) cells that a homography maps to these pixels; zeros if it is singular."""
    return project(cv2.invert(homography)[1], pixels)
