"""Keep a small copy of a linear frame as a JPEG, until its development is known."""

from pathlib import Path

import numpy as np

from ccbuild.images.developing import FULL
from ccbuild.images.jpeg import encode_jpeg
from ccbuild.images.pixels import to_float
from ccbuild.images.reading import read_photo


def encode_negative(picture: np.ndarray, floor: float, peak: float) -> bytes:
    """Spread the levels from `floor` to `peak`, both on 0-1, over 8 bits, with finer steps in the dark."""
    return encode_jpeg(np.sqrt(((to_float(picture) - floor) / (peak - floor)).clip(0, 1)))


def read_negative(path: Path, floor: float, peak: float) -> np.ndarray:
    """Return the picture that `encode_negative` was given, as uint16."""
    levels = floor + (peak - floor) * np.linspace(0, 1, 256) ** 2
    return np.rint(levels * FULL).astype(np.uint16)[read_photo(path)]
