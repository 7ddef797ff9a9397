"""Find and read every chart in a photo."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from os import PathLike
from pathlib import Path

import cv2
import numpy as np

from ccbuild.charts.chart import (
    COLUMNS,
    GRID,
    ROWS,
    Chart,
    fit_homography,
    native,
    pitches,
    project,
    sample,
    unproject,
)
from ccbuild.charts.lattices import SNAP, find_regions, find_seeds, grow, likeliest_pose
from ccbuild.charts.proof import prove
from ccbuild.charts.reading import read_chart
from ccbuild.charts.screening import multicoloured
from ccbuild.errors import InputError
from ccbuild.images.folders import is_raw
from ccbuild.images.pixels import Size, fit_within, scaling, size_of, to_float
from ccbuild.images.reading import photo_size, read_photo

USUAL = 1024  # pixels on the longer side; a chart 3% as wide has a pitch of 5, about the least that works
FINEST = 2 * USUAL
COARSEST = 64  # a chart that fills such a copy has a pitch of 10

SCREENED_FROM = 100  # pixels on the shorter side; smaller copies are searched whole
MAX_LATTICES = 40  # tried in one copy, so that a wall of tiles costs little
# Most regions are noise on plain walls. Once a chart is found, they need this share of its range.
FAINTEST_FURTHER = 0.04
PROVING_PITCH = 16  # pixels: enough to see the gaps between patches

WORKING_WIDTH = 1440  # the library's own; it reports positions in a landscape copy this wide
MAX_ASPECT = 20  # beyond this its working copy is too thin to segment

MIN_SIDE = 12  # pixels; four rows of patches need more
FIRST_LOOK, SECOND_LOOK = 1250, 2000  # pixels on the longer side; a smaller decode saves little time
READABLE_PITCH = 20  # pixels; in smaller patches a reduced JPEG's colours bleed into the interior


@dataclass(frozen=True, eq=False)
class Copy:
    """A reduced photo."""

    pixels: np.ndarray  # uint8 RGB
    to_photo: np.ndarray  # (3, 3) homography

    @property
    def step(self) -> float:
        """The photo's pixels to one of these."""
        return float(self.to_photo[0, 0])


class Pyramid:
    """The copies of a contiguous RGB photo."""

    def __init__(self, photo: np.ndarray) -> None:
        self._photo = photo
        self.usual = [_reduced(photo, USUAL)]  # smallest first
        while max(size_of(self.usual[0].pixels)) >= 2 * COARSEST:
            self.usual.insert(0, _halved(self.usual[0]))

    @cached_property
    def finest(self) -> Copy:
        """The largest copy. It costs more than all the others, so it waits until it is needed."""
        return _reduced(self._photo, FINEST) if self.usual[-1].step > 1 else self.usual[-1]

    def with_step(self, step: float) -> Copy:
        """Return the smallest copy with a step no longer than this, or else the finest."""
        return next((copy for copy in self.usual if copy.step <= step), None) or self.finest


def _reduced(photo: np.ndarray, longer_side: int) -> Copy:
    size = fit_within(size_of(photo), longer_side)
    # Bilinear shrinking skips pixels, which patches can spare, and its cost does not grow with the photo.
    pixels = photo if size == size_of(photo) else cv2.resize(photo, size, interpolation=cv2.INTER_LINEAR)
    return Copy(_eight_bits(pixels), scaling(size, size_of(photo)))


def _halved(copy: Copy) -> Copy:
    return Copy(cv2.pyrDown(copy.pixels), copy.to_photo @ np.diag([2, 2, 1]))


def _eight_bits(picture: np.ndarray) -> np.ndarray:
    if picture.dtype == np.uint8:
        return picture
    # Deep files are often dark and linear, or hold 12 bits in 16. The root keeps their shadows apart.
    levels = np.fmax(picture, 0, dtype=np.float32)
    if picture.dtype.kind == "f":
        np.minimum(levels, 255, out=levels)
    return cv2.convertScaleAbs(cv2.sqrt(levels), alpha=255 / np.sqrt(float(levels.max()) + 1e-12))


def locate_charts(photo: np.ndarray) -> list[np.ndarray]:
    """Return the (24, 2) patch centres of each chart in a contiguous RGB photo."""
    pyramid = Pyramid(photo)
    found: list[np.ndarray] = []
    for copy in pyramid.usual:
        found = _search(copy, pyramid, found)
    if not found and pyramid.finest is not pyramid.usual[-1]:
        found = _search(pyramid.finest, pyramid, found)
    return found


def _search(copy: Copy, pyramid: Pyramid, known: list[np.ndarray]) -> list[np.ndarray]:
    """Return the `known` charts and any others that one copy shows, as centres in the photo's pixels."""
    spans = (float(np.ptp(sample(copy.pixels, unproject(copy.to_photo, centres)))) for centres in known)
    where = multicoloured(copy.pixels) if min(size_of(copy.pixels)) >= SCREENED_FROM else None
    if where is not None and not cv2.hasNonZero(where):
        return known
    regions = find_regions(copy.pixels, FAINTEST_FURTHER * min(spans, default=0), where)
    seeds = find_seeds(regions)
    if not seeds:
        return known
    in_photo = project(copy.to_photo, regions.centres)
    spent = np.zeros(len(in_photo), bool)
    for centres in known:
        spent |= _on_chart(in_photo, centres)
    found = list(known)
    tried: list[np.ndarray] = []
    for seed in islice((seed for seed in seeds if not spent[seed.region]), MAX_LATTICES):
        lattice = grow(seed, regions)
        spent[lattice.members[np.abs(lattice.cells).max(axis=1) <= 1]] = True
        pose = likeliest_pose(lattice, regions.colours[lattice.members])
        if pose is None or any(_is_same(pose, earlier) for earlier in tried):
            continue
        tried.append(pose)
        if (chart := _proved(copy.to_photo @ pose, pyramid)) is not None:
            spent |= _on_chart(in_photo, chart)
            if not any(_on_chart(chart, centres).mean() > 0.5 for centres in found):
                found.append(chart)
    return found


def _is_same(pose: np.ndarray, other: np.ndarray) -> bool:
    return bool(np.abs(unproject(pose, project(other, GRID)) - GRID).max() < SNAP)


def _proved(pose: np.ndarray, pyramid: Pyramid) -> np.ndarray | None:
    """Return the centres of a chart at this pose in the photo, judged in the copy that suits its size."""
    copy = pyramid.with_step(pitches(project(pose, GRID)).min() / PROVING_PITCH)
    centres = prove(copy.pixels, np.linalg.inv(copy.to_photo) @ pose)
    return None if centres is None else project(copy.to_photo, centres)


def _on_chart(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return which points lie among the patches of the chart with these centres."""
    cells = unproject(fit_homography(GRID, centres), points)
    return ((cells > -0.5) & (cells < GRID[-1] + 0.5)).all(axis=1)


def locate_by_segmentation(photo: np.ndarray) -> list[np.ndarray]:
    """Return the (24, 2) patch centres of each chart that the library reports, in the photo's pixels."""
    width, height = size_of(photo)
    if max(width, height) > MAX_ASPECT * min(width, height):
        return []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns of every optional package that is absent
        from colour_checker_detection import detect_colour_checkers_segmentation

        found = detect_colour_checkers_segmentation(to_float(photo), additional_data=True)
    # Its quadrilateral runs clockwise from the bluish-green corner, half a pitch outside the centres.
    board = np.array([[COLUMNS, 0], [COLUMNS, ROWS], [0, ROWS], [0, 0]], np.float32) - 0.5
    charts = []
    for chart in found:
        homography = cv2.getPerspectiveTransform(board, np.asarray(chart.quadrilateral, np.float32))
        centres = project(homography, GRID) * max(width, height) / WORKING_WIDTH
        if width < height:
            centres = np.stack([centres[:, 1], height - 1 - centres[:, 0]], axis=1)
        charts.append(centres)
    return charts


DETECTORS = {"ccbuild": locate_charts, "colour": locate_by_segmentation}


def find_charts(photo: np.ndarray, detector: str = "ccbuild") -> list[Chart]:
    """Return the charts in an RGB photo (uint8, uint16 or float 0-1), best first; none if in doubt.

    `detector` is "ccbuild", or "colour" for the segmentation method of colour-checker-detection.
    """
    if detector not in DETECTORS:
        raise InputError(f"There is no chart detector {detector!r}. Choose from: {', '.join(DETECTORS)}.")
    photo = native(photo)
    if min(size_of(photo)) < MIN_SIDE:
        return []
    charts = [read_chart(photo, centres) for centres in DETECTORS[detector](photo)]
    return sorted(charts, key=lambda chart: -chart.quality)


def find_charts_in_file(
    path: str | PathLike[str], detector: str = "ccbuild"
) -> tuple[list[Chart], np.ndarray]:
    """Return a file's charts, in its full-size pixels, and the picture as it was decoded.

    A large JPEG is decoded reduced, to a longer side of 1250 or more, and again only if it needs more.
    """
    path = Path(path)
    reducible = detector == "ccbuild" and not is_raw(path)
    if not reducible or max(full_size := photo_size(path)) < 2 * FIRST_LOOK:
        picture = read_photo(path)
        return find_charts(picture, detector), picture
    picture = read_photo(path, FIRST_LOOK)
    size = size_of(picture)
    charts = rescaled(find_charts(picture, detector), size, full_size)
    pitch = min((pitches(chart.centres).min() for chart in charts), default=0)
    needed = int(max(full_size) * READABLE_PITCH / pitch) if charts else SECOND_LOOK
    if max(size) < min(needed, max(full_size)):
        picture = read_photo(path, needed)
        charts = rescaled(find_charts(picture, detector), size_of(picture), full_size) or charts
    return charts, picture


def rescaled(charts: list[Chart], size: Size, other_size: Size) -> list[Chart]:
    """Return a picture's charts in the pixels of the same picture at another size."""
    scale = scaling(size, other_size)
    return [
        replace(chart, centres=project(scale, chart.centres), outline=project(scale, chart.outline))
        for chart in charts
    ]
