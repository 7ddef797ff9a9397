"""Rendered photos whose charts lie where the test put them."""

import numpy as np

from ccbuild.charts.chart import GRID, pitches, project
from ccbuild.images.pixels import to_uint8
from tests.charts.posed_charts import BOARDS, Camera, clutter, place, pose

SIZE = (640, 480)
FACING = pose((320, 240), 40)
CENTRES = project(FACING, GRID)


def scene_with(homography=FACING, board="classic", size=SIZE):
    return place(clutter(size), BOARDS[board], homography)


def photo_of(scene, **camera):
    return to_uint8(Camera(**{"noise": 0.004, **camera}).photograph(scene))


def misplacement(centres, homography):
    """The worst centre's distance from the truth, in pitches."""
    true = project(homography, GRID)
    return np.linalg.norm(centres - true, axis=1).max() / pitches(true).mean()


def over_patches(first, last):
    """The pixels of the facing chart from one patch's cell to another's."""
    (left, top), (right, bottom) = (CENTRES[first] - 20).astype(int), (CENTRES[last] + 20).astype(int)
    return np.s_[top:bottom, left:right]
