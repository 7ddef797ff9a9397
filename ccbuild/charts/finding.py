"""Find and read every chart in a photo."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from ccbuild.charts.chart import Chart
from ccbuild.charts.grid import pitches, project
from ccbuild.charts.locating import locate_charts
from ccbuild.charts.reading import read_chart
from ccbuild.charts.sampling import native
from ccbuild.charts.segmentation import locate_by_segmentation
from ccbuild.errors import InputError
from ccbuild.images.folders import is_raw
from ccbuild.images.pixels import Size, scaling, size_of
from ccbuild.images.reading import photo_size, read_photo

DETECTORS = {"ccbuild": locate_charts, "colour": locate_by_segmentation}
MIN_SIDE = 12  # pixels; four rows of patches need more
FIRST_LOOK, SECOND_LOOK = 1250, 2000  # pixels on the longer side; a smaller decode saves little time
READABLE_PITCH = 20  # pixels; in smaller patches a reduced JPEG's colours bleed into the interior


def check_detector(detector: str) -> None:
    if detector not in DETECTORS:
        raise InputError(f"There is no chart detector {detector!r}. Choose from: {', '.join(DETECTORS)}.")


def find_charts(photo: np.ndarray, detector: str = "ccbuild") -> list[Chart]:
    """Return the charts in an RGB photo (uint8, uint16 or float 0-1), best first; none if in doubt.

    `detector` is "ccbuild", or "colour" for the segmentation method of colour-checker-detection.
    """
    check_detector(detector)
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
