"""Propose patches: small even regions with the shape of a square seen from any angle."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

NEIGHBOURHOOD = 15  # pixels: about one pitch, so that the local contrast counts edges as well as interiors
EVEN_BELOW = 0.55  # of the local contrast
MIN_AREA = 4  # pixels
MAX_AREA = 40 * 40  # larger patches are left to a smaller copy of the picture
MIN_FILL = 0.8  # area over that of the parallelogram with the same spread; hollow shapes fall short
MAX_ELONGATION = 4.5
EDGE_WIDTH = 2.0  # pixels that the edges take from each patch's width

_TWO_BY_TWO = np.ones((2, 2), np.uint8)


@dataclass(frozen=True, eq=False)
class Regions:
    """The N patch-like regions of one picture."""

    centres: np.ndarray  # (N, 2) x, y
    shapes: np.ndarray  # (N, 2, 2) symmetric maps from a unit square to the region
    colours: np.ndarray  # (N, 3) float32 levels
    contrast: np.ndarray  # (N,) the mean step between adjacent pixels around each, in levels

    @cached_property
    def sides(self) -> np.ndarray:
        """(N,) the side of a square of the same area."""
        return np.sqrt(self.shapes[:, 0, 0] * self.shapes[:, 1, 1] - self.shapes[:, 0, 1] ** 2)


def find_regions(picture: np.ndarray, faintest: float = 0) -> Regions:
    """Return the patch-like regions of a uint8 RGB picture.

    Evenness is judged against the contrast nearby, so exposure, casts and black levels do not matter.
    That contrast must reach `faintest`, in levels.
    """
    red, green, blue = cv2.split(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, _TWO_BY_TWO))
    steps = cv2.max(cv2.max(red, green), blue)
    contrast = cv2.blur(steps, (NEIGHBOURHOOD, NEIGHBOURHOOD))
    even = cv2.compare(steps, cv2.convertScaleAbs(contrast, alpha=EVEN_BELOW), cv2.CMP_LE)
    if faintest:
        even = cv2.copyTo(even, cv2.inRange(contrast, np.array(faintest), np.array(255.0)))
    # Opening cuts the threads that join patches. Its opposite anchors leave the picture where it was.
    even = cv2.dilate(cv2.erode(even, _TWO_BY_TWO), _TWO_BY_TWO, anchor=(0, 0))
    contours = cv2.findContours(even, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    centres, shapes = _parallelograms(contours)
    centres -= 0.5  # a step lies between two pixels
    x, y = centres.round().astype(int).clip(0).T
    return Regions(centres, shapes, picture[y, x].astype(np.float32), contrast[y, x].astype(np.float32))


def _parallelograms(contours: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the centre and shape of each outer contour that is nearly a parallelogram or an ellipse."""
    if not contours:
        return np.empty((0, 2)), np.empty((0, 2, 2))
    area, centres, (xx, xy, yy) = _moments(contours)
    root = np.sqrt(np.maximum(xx * yy - xy**2, 1e-9))
    # A contour runs through the centres of the outermost pixels, so a 2 x 2 block has area 1.
    keep = (area >= (np.sqrt(MIN_AREA) - 1) ** 2) & (area <= MAX_AREA) & (area >= MIN_FILL * 12 * root)
    xx, xy, yy, root = xx[keep], xy[keep], yy[keep], root[keep]
    spread = np.stack([xx + root, xy, xy, yy + root], axis=1).reshape(-1, 2, 2)
    shapes = spread * np.sqrt(12 / (xx + yy + 2 * root))[:, None, None] + (1 + EDGE_WIDTH) * np.eye(2)
    trace = shapes[:, 0, 0] + shapes[:, 1, 1]
    determinant = shapes[:, 0, 0] * shapes[:, 1, 1] - shapes[:, 0, 1] ** 2
    compact = trace**2 <= determinant * (1 + MAX_ELONGATION) ** 2 / MAX_ELONGATION
    return centres[keep][compact], shapes[compact]


def _moments(contours: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return every contour's area (negative for a hole), centroid and covariance, by Green's theorem."""
    lengths = np.fromiter(map(len, contours), np.intp, len(contours))
    starts = np.cumsum(lengths) - lengths
    x, y = np.concatenate(contours).reshape(-1, 2).T.astype(np.float64, order="C")
    following = np.arange(1, len(x) + 1)
    following[starts + lengths - 1] = starts
    u, v = x[following], y[following]
    cross = u * y - x * v
    sum_x, sum_y = x + u, y + v

    area = np.add.reduceat(cross, starts) / 2
    divisor = np.where(area > 0, area, 1)

    def mean(term: np.ndarray) -> np.ndarray:
        return np.add.reduceat(term * cross, starts) / divisor

    mean_x, mean_y = mean(sum_x) / 6, mean(sum_y) / 6
    xx = mean(sum_x**2 - x * u) / 12 - mean_x**2
    yy = mean(sum_y**2 - y * v) / 12 - mean_y**2
    xy = mean(sum_x * sum_y + x * y + u * v) / 24 - mean_x * mean_y
    return area, np.stack([mean_x, mean_y], axis=1), np.stack([xx, xy, yy])
