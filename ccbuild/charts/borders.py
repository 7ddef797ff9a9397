"""Look for the four borders of a patch in each cell of a lattice."""

from dataclasses import dataclass

import numpy as np

from ccbuild.charts.grid import project
from ccbuild.charts.sampling import brightness, in_picture, sample

STEP = 0.05  # pitches between samples
INTERIOR = 3  # steps from the centre that lie inside any patch
FAR = 13  # steps from the centre that reach past the gap
MIN_CONTRAST = 3.5  # a border's step, over the variation inside the patch
WIDTH_RANGE = (0.45, 1.1)  # pitches; a Passport's patches are 0.7 wide, a Classic's 0.87

_ALONG, _ASIDE = np.meshgrid(np.arange(FAR + 1) * STEP, np.array([-0.14, 0, 0.14]))
_RIGHT = np.stack([_ALONG, _ASIDE], axis=-1)
# (lane, arm, step, xy): four arms of three lanes each go right, left, down and up from the centre.
_CROSS = np.stack([_RIGHT, -_RIGHT, _RIGHT[..., ::-1], -_RIGHT[..., ::-1]], axis=1)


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
