"""The one pass over a photo's pixels in extract-checkers: measure all that selection needs."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from ccbuild.charts.chart import Chart
from ccbuild.charts.finding import find_charts, find_charts_in_file
from ccbuild.charts.reading import read_chart
from ccbuild.curation.fingerprints import fingerprint
from ccbuild.dataset import work
from ccbuild.dataset.drops import Drop, Reason
from ccbuild.dataset.photo import ChartOrigin, Photo
from ccbuild.errors import InputError, MissingExtraError
from ccbuild.images.decoding import UnreadableError
from ccbuild.images.folders import RAW_SUFFIXES
from ccbuild.images.pixels import shrink, size_of
from ccbuild.images.reading import photo_size, read_photo
from ccbuild.images.writing import encode_jpeg
from ccbuild.jobs.files import checksum, stamp
from ccbuild.jobs.journal import Done
from ccbuild.jobs.output import Output

PREVIEW_SIDE, PREVIEW_QUALITY = 480, 82


@dataclass(frozen=True, eq=False)
class Survey:
    path: Path
    name: str
    id: str
    detector: str
    placed: np.ndarray | None = None  # (24, 2) patch centres from decisions.csv
    published: np.ndarray | None = None  # (24, 3) colours from a ccHarmony CSV file

    def key(self) -> object:
        given = [None if array is None else array.tolist() for array in (self.placed, self.published)]
        return self.name, self.id, stamp(self.path), self.detector, given

    def run(self, output: Output) -> Done:
        photo, picture = self.examine()
        if picture is None:
            return Done(photo.to_json(), lasting=False)
        assert photo.size
        scale = np.divide(size_of(picture), photo.size)
        outlines = [chart.outline * scale for chart in photo.charts if chart.outline.size]
        preview = shrink(picture, PREVIEW_SIDE)
        files = {
            work.fingerprint_name(self.id): fingerprint(picture, outlines).to_bytes(),
            work.preview_name(self.id): encode_jpeg(preview, PREVIEW_QUALITY),
        }
        for name, content in files.items():
            output.write(name, content)
        return Done(photo.to_json(), list(files))

    def examine(self) -> tuple[Photo, np.ndarray | None]:
        """Return the photo's record, with no verdict yet, and its picture, which may be reduced."""
        photo = Photo(self.name, self.id)
        try:
            charts, picture = self._charts()
            size = size_of(picture) if self.path.suffix.lower() in RAW_SUFFIXES else photo_size(self.path)
        except (InputError, MissingExtraError) as error:
            cause = error.cause if isinstance(error, UnreadableError) else str(error)
            return replace(photo, drop=Drop(self.name, Reason.UNREADABLE, cause)), None
        origin = ChartOrigin.DETECTED if self.placed is None else ChartOrigin.PLACED
        if self.published is not None:
            charts, origin = _with_colours(charts, self.published), ChartOrigin.PUBLISHED
        measured = replace(photo, size=size, checksum=checksum(self.path), charts=tuple(charts))
        return replace(measured, chart_origin=origin if charts else None), picture

    def _charts(self) -> tuple[list[Chart], np.ndarray]:
        if self.placed is None:
            return find_charts_in_file(self.path, self.detector)
        picture = read_photo(self.path)
        placed = read_chart(picture, self.placed)
        # Any other chart must still be cropped away.
        return [placed, *(c for c in find_charts(picture, self.detector) if not _overlap(c, placed))], picture


def _overlap(one: Chart, other: Chart) -> bool:
    hulls = (cv2.convexHull(chart.centres.astype(np.float32)) for chart in (one, other))
    return cv2.intersectConvexConvex(*hulls)[0] > 0


def _with_colours(charts: list[Chart], colours: np.ndarray) -> list[Chart]:
    """Published photos are cropped, so their chart is usually out of view and has no position."""
    centres, outline = (charts[0].centres, charts[0].outline) if charts else np.empty((2, 0, 2))
    return [Chart(centres, colours, np.ones(len(colours), bool), outline, quality=1.0), *charts[1:]]
