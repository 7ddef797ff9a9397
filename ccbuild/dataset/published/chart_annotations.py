"""Chart coordinates as Gehler (STEM_macbeth.txt), NUS and Rendered WB (STEM_mask.txt) ship them."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from ccbuild.charts.grid import GRID, PATCHES, fit_homography, project
from ccbuild.dataset.names import NameIndex, fold
from ccbuild.dataset.text.number_rows import read_number_rows
from ccbuild.errors import InputError
from ccbuild.images.folders import find_files
from ccbuild.images.pixels import Size
from ccbuild.lights.standard import swap_row_order

ANNOTATION = re.compile(r"(?P<stem>.+)_(?P<kind>macbeth|mask)", re.IGNORECASE)
RENDERING = re.compile(r"_[a-z]_[a-z]{1,3}$")  # Rendered WB's white balance and style, as in _T_CS
GEHLER_ROWS, BOXED_ROWS = [2] * (5 + 4 * PATCHES), [4] * (1 + 2 * PATCHES)


def find_annotations(folder: Path, photos: Sequence[str]) -> dict[str, Path]:
    """Return each photo's file anywhere below `folder`: its own, or else that of another rendering of it."""
    index = NameIndex(photos)
    own: dict[str, Path] = {}
    by_shot: dict[str, Path] = {}
    for path in find_files(folder, {".txt"}):
        if named := ANNOTATION.fullmatch(path.stem):
            file = PurePosixPath(path.relative_to(folder).as_posix()).with_name(f"{named['stem']}.txt")
            own.update(dict.fromkeys(index.owners(file, exact=True), path))
            by_shot.setdefault(_shot(named["stem"]), path)
    found = {photo: own.get(photo) or by_shot.get(_shot(PurePosixPath(photo).stem)) for photo in photos}
    return {photo: path for photo, path in found.items() if path}


def read_annotation(path: Path, size: Size) -> np.ndarray:
    """Return the (24, 2) patch centres in reading order, in the pixels of a photo of this size."""
    rows = read_number_rows(path)
    is_gehler = path.stem.lower().endswith("macbeth")
    widths = GEHLER_ROWS if is_gehler else BOXED_ROWS
    if [len(row) for row in rows.values()] != widths:
        raise InputError(f"{path}: does not hold {len(widths)} lines of {widths[0]} numbers.")
    numbers = np.array(list(rows.values()))
    with np.errstate(all="ignore"):
        centres = _gehler_centres(numbers, size) if is_gehler else _boxed_centres(numbers)
    if not (np.abs(centres) < 2 * max(size)).all():
        raise InputError(f"{path}: its chart lies outside the {size[0]} x {size[1]} photo.")
    # Some quadrilaterals were drawn off-centre. One grid through all of them evens that out.
    return project(fit_homography(GRID, centres), GRID)


def _gehler_centres(numbers: np.ndarray, size: Size) -> np.ndarray:
    """A reference frame's size, the board's four corners, then four corners for each patch."""
    return numbers[5:].reshape(PATCHES, 4, 2).mean(axis=1) * size / numbers[0] - 0.5


def _boxed_centres(numbers: np.ndarray) -> np.ndarray:
    """The chart's box, then for each patch four x and four y from the box's corner, counted from 1."""
    return swap_row_order(numbers[1:].reshape(PATCHES, 2, 4).mean(axis=2)) + numbers[0, :2] - 1


def _shot(stem: str) -> str:
    return RENDERING.sub("", fold(stem))
