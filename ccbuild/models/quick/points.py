"""The pixels that the quick model looks at: some of the foreground, some of the background, and the seam.

They come in one flat list, in that order.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from torch import Tensor

FOREGROUND = 512
BACKGROUND = 256
CROSSINGS = 256
# Where a crossing of the seam is sampled, in pixels outwards from the foreground's last one.
STEPS = np.array([-3, -1, 0, 1, 2, 4])


@dataclass(frozen=True)
class Sample:
    """How many of the points of each part are in a list."""

    foreground: int = FOREGROUND
    background: int = BACKGROUND
    crossings: int = CROSSINGS

    def split(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Split (B, C, N) points: (B, C, F) foreground, (B, C, G) background, (B, C, steps, S) seam."""
        sizes = [self.foreground, self.background, len(STEPS) * self.crossings]
        foreground, background, seam = points.split(sizes, 2)
        return foreground, background, seam.unflatten(2, (len(STEPS), self.crossings))

    def draw(self, random: np.random.Generator) -> np.ndarray:
        """Return the positions, in the whole list, of a random selection of this size."""
        foreground = random.permutation(FOREGROUND)[: self.foreground]
        background = FOREGROUND + random.permutation(BACKGROUND)[: self.background]
        crossings = random.permutation(CROSSINGS)[: self.crossings]
        seam = FOREGROUND + BACKGROUND + CROSSINGS * np.arange(len(STEPS))[:, None] + crossings
        return np.concatenate([foreground, background, seam.ravel()])


def choose_points(mask: np.ndarray) -> np.ndarray:
    """Return the flat positions of the points for a mask, in which nonzero is foreground."""
    inside = (mask > 0).astype(np.uint8)
    edge = inside - cv2.erode(inside, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    seam = _crossings(inside, spread(edge, CROSSINGS))
    return np.concatenate([spread(inside, FOREGROUND), spread(1 - inside, BACKGROUND), seam.ravel()])


def spread(region: np.ndarray, count: int) -> np.ndarray:
    """Return flat positions spread over a region, or over the whole picture if the region is empty."""
    places = np.flatnonzero(region.view(bool)) if region.any() else np.arange(region.size)
    golden_ratio = (5**0.5 - 1) / 2  # its multiples cover a range evenly without falling in step with rows
    return places[(np.arange(count) * golden_ratio % 1 * len(places)).astype(int)]


def _crossings(inside: np.ndarray, edge: np.ndarray) -> np.ndarray:
    """Return (steps, len(edge)) flat positions on the lines that cross the seam squarely at edge pixels."""
    smooth = cv2.GaussianBlur(inside.astype(np.float32), (7, 7), 1.5)
    slope_y, slope_x = (cv2.Sobel(smooth, -1, dx, 1 - dx).ravel()[edge] for dx in (0, 1))
    outwards = np.arctan2(-slope_y, -slope_x)
    rows, columns = np.unravel_index(edge, inside.shape)
    line = np.rint(
        [rows + np.outer(STEPS, np.sin(outwards)), columns + np.outer(STEPS, np.cos(outwards))]
    ).astype(int)
    return np.ravel_multi_index(tuple(line), inside.shape, mode="clip")
