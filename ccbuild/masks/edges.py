"""How well a mask's outline follows a photo's edges, which tells the right reading of it from a wrong one."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from ccbuild.images.pixels import resize, shrink, size_of, to_float
from ccbuild.images.reading import read_photo
from ccbuild.jobs.files import stamp

SIDE = 384
TOLERANCE = 1.0  # pixels at that side, by which an annotator may miss an edge
FAINT = 0.3  # edges below this multiple of the photo's mean count for little

MIN_FIT = 0.15  # an outline laid on an unrelated photo seldom reaches this
MIN_LEAD = 0.08  # by which the best reading must beat the next


def edge_fit(mask: np.ndarray, photo: Path) -> float:
    """Return 1 if strong edges run along the whole outline of a 0 and 255 mask, and about 0 by chance."""
    edges = _edges(photo, stamp(photo))
    outline = _directions(cv2.GaussianBlur(to_float(resize(mask, size_of(edges))), (0, 0), 1.5))
    return float((outline[..., :2] * edges).sum() / (outline[..., 2].sum() + 1e-9))


def clear_winner(fits: Sequence[float]) -> int | None:
    """Return the position of the fit that is good, and plainly better than the others."""
    best, second = sorted([*fits, -1.0], reverse=True)[:2]
    return fits.index(best) if best >= MIN_FIT and best - second >= MIN_LEAD else None


@lru_cache(maxsize=8)
def _edges(photo: Path, _stamp: object) -> np.ndarray:
    """Return (height, width, 2) vectors at twice each edge's angle, of length up to 1."""
    levels = np.sqrt(to_float(shrink(read_photo(photo, SIDE), SIDE)))  # edges in the dark count too
    tensor = np.sum([_directions(channel) for channel in cv2.split(levels)], axis=0)
    tensor = cv2.GaussianBlur(tensor, (0, 0), TOLERANCE)
    return tensor[..., :2] / (tensor[..., 2:] + FAINT * tensor[..., 2].mean() + 1e-12)


def _directions(plane: np.ndarray) -> np.ndarray:
    """Return the gradient at twice its angle, so that either side may be the brighter, and its energy."""
    x, y = cv2.Scharr(plane, -1, 1, 0), cv2.Scharr(plane, -1, 0, 1)
    return cv2.merge([x * x - y * y, 2 * x * y, x * x + y * y])
