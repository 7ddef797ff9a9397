"""Place a photo's charts: by a person's corners, by its dataset's coordinates, or by detection."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ccbuild.charts.chart import Chart, Fault
from ccbuild.charts.colours import likeness_despite_shade
from ccbuild.charts.finding import find_charts, find_charts_in_file
from ccbuild.charts.reading import read_chart
from ccbuild.dataset.published.chart_annotations import read_annotation
from ccbuild.dataset.work.photo import ChartOrigin
from ccbuild.errors import InputError
from ccbuild.images.pixels import size_of
from ccbuild.images.reading import read_photo

MIN_LIKENESS = 0.6  # of an annotation's colours to the chart's; a grid that misses it scores far less
MIN_IN_VIEW = 12


@dataclass(frozen=True, eq=False)
class Placed:
    picture: np.ndarray  # may be reduced; the charts are in the full photo's pixels
    charts: list[Chart]
    origin: ChartOrigin  # of the first
    note: str | None = None


def place_charts(path: Path, detector: str, centres: np.ndarray | None, annotation: Path | None) -> Placed:
    """Decode a photo and read its charts. `centres` win over `annotation`, which wins over detection."""
    if centres is None and annotation is None:
        charts, picture = find_charts_in_file(path, detector)
        return Placed(picture, charts, ChartOrigin.DETECTED)
    picture = read_photo(path)
    if centres is not None:
        placed = read_chart(picture, centres)
        # Any other chart must still be cropped away.
        others = [chart for chart in find_charts(picture, detector) if not _overlap(chart, placed)]
        return Placed(picture, [placed, *others], ChartOrigin.PLACED)
    assert annotation
    try:
        return Placed(picture, [_annotated_chart(picture, annotation)], ChartOrigin.ANNOTATED)
    except InputError as error:
        note = f"{error} The chart of {path.name} is left to the detector."
        return Placed(picture, find_charts(picture, detector), ChartOrigin.DETECTED, note)


def _annotated_chart(picture: np.ndarray, annotation: Path) -> Chart:
    centres = read_annotation(annotation, size_of(picture))
    missed = InputError(f"{annotation}: its patches do not lie on a chart.")
    try:
        chart = read_chart(picture, centres)
    except InputError as error:
        raise missed from error
    in_view = np.array([fault != Fault.OUTSIDE for fault in chart.faults])
    if in_view.sum() < MIN_IN_VIEW or likeness_despite_shade(chart.colours, in_view) < MIN_LIKENESS:
        raise missed
    return chart


def _overlap(one: Chart, other: Chart) -> bool:
    first, second = (cv2.convexHull(chart.centres.astype(np.float32)) for chart in (one, other))
    return cv2.intersectConvexConvex(first, second)[0] > 0
