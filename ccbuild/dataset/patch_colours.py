"""ccHarmony's patch colours: a CSV file of 24 rows of R, G, B on 0-255, grey row first."""

import re
from pathlib import Path

import numpy as np

from ccbuild.dataset.tables import parse_number, read_text
from ccbuild.errors import InputError
from ccbuild.lights.standard import swap_row_order

MAX_BYTES = 2**20
NUMBER = re.compile(r"[-+\u2212]?(\d|[.,]\d)")


def read_patch_colours(path: Path) -> np.ndarray:
    """Return (24, 3) sRGB on 0-1, in reading order."""
    rows = []
    for number, line in enumerate(read_text(path, MAX_BYTES).split("\n"), 1):
        cells = _cells(line)
        # Titles and headers have words, empty rows nothing.
        if len(cells) > 1 and all(NUMBER.match(cell) for cell in cells):
            if len(cells) != 3:
                raise InputError(f"{path}, line {number}: has {len(cells)} numbers, not R, G and B.")
            rows.append([parse_number(cell, f"{path}, line {number}") for cell in cells])
    if len(rows) != 24:
        raise InputError(f"{path}: has {len(rows)} rows of R, G and B, not 24.")
    colours = np.array(rows)
    if colours.min() < 0 or not 1 < colours.max() <= 255:
        raise InputError(f"{path}: values run from {colours.min():g} to {colours.max():g}, not on 0-255.")
    return swap_row_order(colours) / 255


def _cells(line: str) -> list[str]:
    """Split at the first separator that the line has; beside any other, commas are decimal commas."""
    separator = next((mark for mark in (";", "\t", "|", '","', ",") if mark in line), None)
    return [cell for raw in line.split(separator) if (cell := raw.strip().strip('"').strip())]
