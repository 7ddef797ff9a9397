"""Find and read every chart in a photo."""

from pathlib import Path

import numpy as np

from ccbuild.charts.chart import Chart
from ccbuild.charts.reading import read_chart
from ccbuild.charts.segmentation import locate_by_segmentation
from ccbuild.images.pixels import require_rgb


def find_charts(photo: np.ndarray, detector: str = "ccbuild") -> list[Chart]:
    """Return the charts in an RGB photo (uint8, uint16 or float 0-1), best first."""
    require_rgb(photo)
    charts = [read_chart(photo, centres) for centres in locate_by_segmentation(photo)]
    return sorted(charts, key=lambda chart: -chart.quality)


def find_charts_in_file(path: Path, detector: str = "ccbuild") -> tuple[list[Chart], np.ndarray]:
    """Return the file's charts, in full-size pixels, and the decoded picture, which may be reduced."""
    from ccbuild.images.reading import read_photo

    photo = read_photo(path)
    return find_charts(photo, detector), photo
