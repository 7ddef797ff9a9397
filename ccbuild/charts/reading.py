"""Read a chart whose position is known."""

import cv2
import numpy as np

from ccbuild.charts.chart import Chart
from ccbuild.charts.grid import (
    CORNER_PATCHES,
    GRID,
    PATCHES,
    as_points,
    fit_homography,
    is_convex,
    pitches,
    project,
)
from ccbuild.errors import InputError
from ccbuild.images.pixels import require_rgb, white_level


def centres_from_corners(corners: np.ndarray | list) -> np.ndarray:
    """Return the (24, 2) patch centres, from those of patches 1, 6, 24 and 19."""
    points = as_points(corners, 4, "corners")
    if not is_convex(points):
        raise InputError("The corners do not go round a chart. Give the centres of patches 1, 6, 24 and 19.")
    homography = cv2.getPerspectiveTransform(GRID[CORNER_PATCHES].astype("f"), points.astype("f"))
    return project(homography, GRID)


def read_chart(photo: np.ndarray, centres: np.ndarray | list) -> Chart:
    """Return the chart whose patches lie at (24, 2) `centres` in an RGB photo."""
    require_rgb(photo)
    points = as_points(centres, PATCHES, "centres")
    steps = np.linspace(-0.15, 0.15, 7) * pitches(points).min()
    x = (points[:, 0, None, None] + steps).round().astype(int).clip(0, photo.shape[1] - 1)
    y = (points[:, 1, None, None] + steps[:, None]).round().astype(int).clip(0, photo.shape[0] - 1)
    colours = np.median(photo[y, x], axis=(1, 2)) / white_level(photo)
    usable = colours.max(axis=1) < 0.995
    outline = project(fit_homography(GRID, points), np.array([[-1, -1], [6, -1], [6, 4], [-1, 4]]))
    return Chart(points, colours, usable, outline, float(usable.mean()))
