"""Decide which way round a chart lies on a lattice, and which cell is which patch."""

import numpy as np

from ccbuild.charts.colours import likeness
from ccbuild.charts.grid import GRID, PATCHES
from ccbuild.charts.lattices import REACH, Lattice

MIN_MEMBERS = 8  # regions that must lie on the chart before it is worth a closer look
MIN_HINT = 0.55  # their likeness to the chart's colours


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
    scores = likeness(colours, patches[possible])
    best = (scores * np.sqrt(counts[possible] - 3)).argmax()  # a correlation weighs more on more patches
    return lattice.homography @ _POSES[possible[best]] if scores[best] >= MIN_HINT else None
