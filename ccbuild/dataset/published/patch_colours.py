"""ccHarmony's patch colours: a CSV file of 24 rows of R, G, B on 0-255, grey row first."""

from pathlib import Path

import numpy as np

from ccbuild.dataset.text.number_rows import read_number_rows
from ccbuild.errors import InputError
from ccbuild.lights.standard import swap_row_order


def read_patch_colours(path: Path) -> np.ndarray:
    """Return (24, 3) sRGB on 0-1, in reading order."""
    rows = read_number_rows(path)
    for line, row in rows.items():
        if len(row) != 3:
            raise InputError(f"{path}, line {line}: has {len(row)} numbers, not R, G and B.")
    if len(rows) != 24:
        raise InputError(f"{path}: has {len(rows)} rows of R, G and B, not 24.")
    colours = np.array(list(rows.values()))
    if colours.min() < 0 or not 1 < colours.max() <= 255:
        raise InputError(f"{path}: values run from {colours.min():g} to {colours.max():g}, not on 0-255.")
    return swap_row_order(colours) / 255
