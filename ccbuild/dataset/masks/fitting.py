"""Refuse the files of a finished triple that do not fit together."""

from pathlib import Path

import cv2
import numpy as np

from ccbuild.dataset.drops import Reason, UnusableError
from ccbuild.images.masks import read_mask
from ccbuild.images.pixels import Size, size_of


def read_fitting_mask(path: Path, size: Size) -> np.ndarray:
    """Return a 0 and 255 mask that has its picture's `size` and marks something."""
    mask = read_mask(path)
    require_same_size(path, size_of(mask), size)
    if not cv2.hasNonZero(mask):
        raise UnusableError(path, "It marks nothing. Paint the foreground white.", Reason.EMPTY_MASK)
    return mask


def require_same_size(path: Path, size: Size, wanted: Size) -> None:
    if size != wanted:
        cause = "It is {}x{}, but its picture is {}x{}. Save them at one size.".format(*size, *wanted)
        raise UnusableError(path, cause, Reason.WRONG_SIZE)
