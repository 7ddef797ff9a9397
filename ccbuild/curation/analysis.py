"""The one pass over a photo's pixels: place its charts, and measure all that selection needs."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from ccbuild.charts.chart import CORNER_PATCHES, Chart, Fault
from ccbuild.charts.colours import correlation_despite_shade
from ccbuild.charts.finding import find_charts, find_charts_in_file, rescaled
from ccbuild.charts.reading import centres_from_corners, read_chart
from ccbuild.curation import work
from ccbuild.curation.development import develop_photos
from ccbuild.curation.lighting.misleading import measure_chart
from ccbuild.curation.linear_frames import measure_frame
from ccbuild.curation.published import Annotations, read_annotation
from ccbuild.curation.work import ChartOrigin, Evidence, Photo
from ccbuild.drops import Drop, Reason
from ccbuild.duplicates.fingerprints import fingerprint
from ccbuild.errors import FileError, InputError, MissingExtraError, cause_of
from ccbuild.images.developing import FULL, develop
from ccbuild.images.folders import is_raw
from ccbuild.images.jpeg import encode_jpeg
from ccbuild.images.memory import within_memory
from ccbuild.images.pixels import fit_within, halve_towards, resize_quickly, shrink, size_of, to_float
from ccbuild.images.reading import photo_size, read_photo
from ccbuild.jobs.files import checksum
from ccbuild.jobs.journal import Done
from ccbuild.jobs.output import Output
from ccbuild.options.photos import AUTO

MIN_CORRELATION = 0.6  # of an annotation's colours to the chart's; a grid that misses it scores far less
MIN_PLACED_CORRELATION = 0.5  # people place the charts that are partly hidden or glaring
MIN_IN_VIEW = 12

PREVIEW_SIDE = 480
PREVIEW_QUALITY = 82

LARGE_SIDE, DRAFT_SIDE, SMALLEST_DRAFT = 2000, 1000, 500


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
        placed = _placed_chart(picture, centres)
        # Any other chart must still be cropped away.
        others = [chart for chart in find_charts(picture, detector) if not _overlap(chart, placed)]
        return Placed(picture, [placed, *others], ChartOrigin.PLACED)
    assert annotation
    try:
        return Placed(picture, [_annotated_chart(picture, annotation)], ChartOrigin.ANNOTATED)
    except InputError as error:
        note = f"{error} The chart of {path.name} is left to the detector."
        return Placed(picture, find_charts(picture, detector), ChartOrigin.DETECTED, note)


def _placed_chart(picture: np.ndarray, centres: np.ndarray) -> Chart:
    """Read a grid that a user has placed, starting from any corner and going either way round."""
    given = centres[CORNER_PATCHES]
    rings = [np.roll(ring, turn, axis=0) for ring in (given, given[::-1]) for turn in range(4)]
    chart = max((read_chart(picture, centres_from_corners(ring)) for ring in rings), key=_correlation)
    if _correlation(chart) < MIN_PLACED_CORRELATION:
        raise InputError(
            "The grid does not lie on a chart. Put its corners on the centres of the four corner patches."
        )
    return chart


def _annotated_chart(picture: np.ndarray, annotation: Path) -> Chart:
    centres = read_annotation(annotation, size_of(picture))
    missed = InputError(f"{annotation}: its patches do not lie on a chart.")
    try:
        chart = read_chart(picture, centres)
    except InputError as error:
        raise missed from error
    if _correlation(chart) < MIN_CORRELATION:
        raise missed
    return chart


def _correlation(chart: Chart) -> float:
    in_view = np.array([fault != Fault.OUTSIDE for fault in chart.faults])
    return correlation_despite_shade(chart.colours, in_view) if in_view.sum() >= MIN_IN_VIEW else 0.0


def _overlap(one: Chart, other: Chart) -> bool:
    first, second = (cv2.convexHull(chart.centres.astype(np.float32)) for chart in (one, other))
    return cv2.intersectConvexConvex(first, second)[0] > 0


def encode_linear_preview(picture: np.ndarray, floor: float, peak: float) -> bytes:
    """Spread the levels from `floor` to `peak`, both on 0-1, over 8 bits, with finer steps in the dark."""
    return encode_jpeg(np.sqrt(((to_float(picture) - floor) / (peak - floor)).clip(0, 1)))


def read_linear_preview(path: Path, floor: float, peak: float) -> np.ndarray:
    """Return the picture that `encode_linear_preview` was given, as uint16."""
    levels = floor + (peak - floor) * np.linspace(0, 1, 256) ** 2
    return np.rint(levels * FULL).astype(np.uint16)[read_photo(path)]


def small_copy(photo: Photo, picture: np.ndarray) -> dict[str, bytes]:
    """Return the name and content of the small copy that is kept of a decoded picture."""
    small = resize_quickly(picture, fit_within(size_of(picture), PREVIEW_SIDE))
    if photo.frame:
        return {
            _linear_preview_name(photo): encode_linear_preview(small, photo.frame.floor, photo.frame.peak)
        }
    return {work.preview_name(photo.id): encode_jpeg(small, PREVIEW_QUALITY)}


@dataclass(frozen=True)
class PreviewTask:
    photo: Photo

    def key(self) -> object:
        return self.photo.id, self.photo.checksum, self.photo.development

    def run(self, output: Output) -> Done:
        photo, name = self.photo, work.preview_name(self.photo.id)
        assert photo.frame
        linear = read_linear_preview(
            output.folder / _linear_preview_name(photo), photo.frame.floor, photo.frame.peak
        )
        preview = develop(linear, photo.development) if photo.development else linear
        output.write(name, encode_jpeg(preview, PREVIEW_QUALITY))
        return Done(None, [name])


def _linear_preview_name(photo: Photo) -> str:
    return f"negatives/{photo.id}.jpg"


@dataclass(frozen=True, eq=False)
class Analysis:
    photo: Photo  # with no verdict yet, and not yet developed
    picture: np.ndarray | None = None  # may be reduced; None if the photo cannot be read
    draft: np.ndarray | None = None  # the same in sRGB: a linear frame is developed on its own chart alone
    note: str | None = None


@dataclass(frozen=True, eq=False)
class AnalysisTask:
    path: Path
    name: str
    id: str
    checksum: str | None
    detector: str
    centres: np.ndarray | None = None  # (24, 2) from decisions.csv
    annotations: Annotations = field(default_factory=Annotations)
    encoding: str = AUTO

    def key(self) -> object:
        centres = None if self.centres is None else self.centres.tolist()
        return (
            self.name,
            self.id,
            self.checksum,
            self.detector,
            centres,
            self.annotations.key(),
            self.encoding,
        )

    def run(self, output: Output) -> Done:
        """The result holds the photo's `record`, and a `note` or None."""
        analysis = self.analyse()
        photo, result = analysis.photo, {"record": analysis.photo.to_json(), "note": analysis.note}
        if analysis.picture is None or analysis.draft is None:
            return Done(result, lasting=False)
        assert photo.size
        scale = np.divide(size_of(analysis.draft), photo.size)
        outlines = [chart.outline * scale for chart in photo.charts if chart.outline.size]
        files = {work.fingerprint_name(self.id): fingerprint(analysis.draft, outlines).to_bytes()}
        files |= small_copy(photo, analysis.picture)
        for name, content in files.items():
            output.write(name, content)
        return Done(result, list(files))

    def analyse(self) -> Analysis:
        try:
            is_whole = self.path.suffix.lower() not in (".jpg", ".jpeg") and not is_raw(self.path)
            with within_memory(
                self.path, photo_size(self.path) if is_whole else None
            ):  # a JPEG comes reduced
                return self._analyse()
        except (InputError, MissingExtraError) as error:
            if self.centres is not None and not isinstance(error, FileError | MissingExtraError):
                raise InputError(f"{work.DECISIONS}: correct the corners of {self.name}. {error}") from error
            return Analysis(
                Photo(self.name, self.id, drop=Drop(self.name, Reason.UNREADABLE, cause_of(error)))
            )

    def _analyse(self) -> Analysis:
        placed = place_charts(self.path, self.detector, self.centres, self.annotations.annotation)
        photo = self._record(placed)
        picture = placed.picture
        if max(size_of(picture)) >= LARGE_SIDE:  # once, in place of each measurement's own reduction
            picture = halve_towards(picture, fit_within(size_of(picture), SMALLEST_DRAFT))
        draft = picture
        note = placed.note
        if self.annotations.colours is not None:
            if not photo.frame or photo.frame.evidence != Evidence.CERTAIN:
                return Analysis(_published(photo, self.annotations.colours), picture, draft, note)
            note = f"{self.name} is a linear frame, so its own chart is used, not the published colours."
        (alone,) = develop_photos([photo])
        if alone.development:
            picture = shrink(picture, DRAFT_SIDE)
            draft = develop(picture, alone.development)
        return Analysis(replace(photo, lighting=_lighting(alone, draft)), picture, draft, note)

    def _record(self, placed: Placed) -> Photo:
        raw = is_raw(self.path)  # decoded at full size, and developed already
        photo = Photo(
            self.name,
            self.id,
            size=size_of(placed.picture) if raw else photo_size(self.path),
            checksum=self.checksum or checksum(self.path),
            charts=tuple(placed.charts),
            chart_origin=placed.origin if placed.charts else None,
        )
        return (
            photo
            if raw
            else replace(
                photo, frame=measure_frame(placed.picture, photo, self.annotations.sensor, self.encoding)
            )
        )


def _published(photo: Photo, colours: np.ndarray) -> Photo:
    """Give the first chart its published colours. It is usually cropped away, and then has no position."""
    charts = photo.charts
    centres, outline = (charts[0].centres, charts[0].outline) if charts else np.empty((2, 0, 2))
    chart = Chart(centres, colours, np.ones(len(colours), bool), outline, quality=1.0)
    return replace(photo, charts=(chart, *charts[1:]), chart_origin=ChartOrigin.PUBLISHED, frame=None)


def _lighting(photo: Photo, picture: np.ndarray) -> dict[str, float]:
    if not photo.charts or not photo.charts[0].usable.any():
        return {}
    assert photo.size
    (chart,) = rescaled([photo.charts[0]], photo.size, size_of(picture))
    return measure_chart(picture, chart)
