"""The second detector: the segmentation method of colour-checker-detection."""

import warnings

import cv2
import numpy as np

from ccbuild.charts.grid import COLUMNS, GRID, ROWS, project
from ccbuild.images.pixels import size_of, to_float

WORKING_WIDTH = 1440  # the library's own; it reports positions in a landscape copy this wide
MAX_ASPECT = 20  # beyond this its working copy is too thin to segment


def locate_by_segmentation(photo: np.ndarray) -> list[np.ndarray]:
    """Return the (24, 2) patch centres of each chart that the library reports, in the photo's pixels."""
    width, height = size_of(photo)
    if max(width, height) > MAX_ASPECT * min(width, height):
        return []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns of every optional package that is absent
        from colour_checker_detection import detect_colour_checkers_segmentation

        found = detect_colour_checkers_segmentation(to_float(photo), additional_data=True)
    # Its quadrilateral runs clockwise from the bluish-green corner, half a pitch outside the centres.
    board = np.array([[COLUMNS, 0], [COLUMNS, ROWS], [0, ROWS], [0, 0]], np.float32) - 0.5
    charts = []
    for chart in found:
        homography = cv2.getPerspectiveTransform(board, np.asarray(chart.quadrilateral, np.float32))
        centres = project(homography, GRID) * max(width, height) / WORKING_WIDTH
        if width < height:
            centres = np.stack([centres[:, 1], height - 1 - centres[:, 0]], axis=1)
        charts.append(centres)
    return charts
