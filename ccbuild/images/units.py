"""JPEG's grid: it codes a picture in units of 16 x 16 pixels, with chroma at half size."""

import numpy as np

UNIT = 16


def per_unit(picture: np.ndarray, combine: np.ufunc, dtype: type = np.uint8) -> np.ndarray:
    """Return (rows, columns): each unit's pixels and channels combined. The last units may be smaller."""
    flat = picture.reshape(len(picture), -1)
    whole = len(flat) // UNIT * UNIT
    rows = [combine.reduce(flat[:whole].reshape(-1, UNIT, flat.shape[1]), axis=1, dtype=dtype)]
    if whole < len(flat):
        rows.append(combine.reduce(flat[whole:], axis=0, dtype=dtype, keepdims=True))
    starts = np.arange(0, flat.shape[1], UNIT * picture[0, 0].size)
    return combine.reduceat(np.vstack(rows), starts, axis=1, dtype=dtype)
