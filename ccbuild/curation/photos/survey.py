"""The one pass over a photo's pixels in extract-checkers: measure all that selection needs."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ccbuild.charts.chart import Chart
from ccbuild.charts.finding import rescaled
from ccbuild.curation.duplicates.fingerprints import fingerprint
from ccbuild.curation.lighting.misleading import measure_chart
from ccbuild.curation.linear.developments import develop_photos
from ccbuild.curation.linear.frames import measure_frame
from ccbuild.curation.photos.chart_sources import Placed, place_charts
from ccbuild.curation.photos.previews import preview_or_negative
from ccbuild.curation.photos.published import Known
from ccbuild.dataset.drops import Drop, Reason
from ccbuild.dataset.work import work_folder as work
from ccbuild.dataset.work.linear_frame import Evidence
from ccbuild.dataset.work.photo import ChartOrigin, Photo
from ccbuild.errors import InputError, MissingExtraError, cause_of
from ccbuild.images.decoding import UnreadableError
from ccbuild.images.developing import develop
from ccbuild.images.folders import is_raw
from ccbuild.images.pixels import fit_within, halve_towards, shrink, size_of
from ccbuild.images.reading import photo_size
from ccbuild.jobs.files import checksum, stamp
from ccbuild.jobs.journal import Done
from ccbuild.jobs.output import Output

LARGE_SIDE, DRAFT_SIDE, SMALLEST_DRAFT = 2000, 1000, 500


@dataclass(frozen=True, eq=False)
class Examined:
    photo: Photo  # with no verdict yet, and not yet developed
    picture: np.ndarray | None = None  # may be reduced; None if the photo cannot be read
    draft: np.ndarray | None = None  # the same in sRGB: a linear frame is developed on its own chart alone
    note: str | None = None


@dataclass(frozen=True, eq=False)
class Survey:
    path: Path
    name: str
    id: str
    detector: str
    centres: np.ndarray | None = None  # (24, 2) from decisions.csv
    known: Known = field(default_factory=Known)

    def key(self) -> object:
        centres = None if self.centres is None else self.centres.tolist()
        return self.name, self.id, stamp(self.path), self.detector, centres, self.known.key()

    def run(self, output: Output) -> Done:
        """The result holds the photo's `record`, and a `note` or None."""
        seen = self.examine()
        photo, result = seen.photo, {"record": seen.photo.to_json(), "note": seen.note}
        if seen.picture is None or seen.draft is None:
            return Done(result, lasting=False)
        assert photo.size
        scale = np.divide(size_of(seen.draft), photo.size)
        outlines = [chart.outline * scale for chart in photo.charts if chart.outline.size]
        files = {work.fingerprint_name(self.id): fingerprint(seen.draft, outlines).to_bytes()}
        files |= preview_or_negative(photo, seen.picture)
        for name, content in files.items():
            output.write(name, content)
        return Done(result, list(files))

    def examine(self) -> Examined:
        try:
            placed = place_charts(self.path, self.detector, self.centres, self.known.annotation)
            photo = self._record(placed)
        except (InputError, MissingExtraError) as error:
            if self.centres is not None and not isinstance(error, UnreadableError | MissingExtraError):
                raise InputError(f"{work.DECISIONS}: correct the corners of {self.name}. {error}") from error
            return Examined(
                Photo(self.name, self.id, drop=Drop(self.name, Reason.UNREADABLE, cause_of(error)))
            )
        picture = placed.picture
        if max(size_of(picture)) >= LARGE_SIDE:  # once, in place of each measurement's own reduction
            picture = halve_towards(picture, fit_within(size_of(picture), SMALLEST_DRAFT))
        draft = picture
        note = placed.note
        if self.known.colours is not None:
            if not photo.frame or photo.frame.evidence != Evidence.CERTAIN:
                return Examined(_published(photo, self.known.colours), picture, draft, note)
            note = f"{self.name} is a linear frame, so its own chart is used, not the published colours."
        (alone,) = develop_photos([photo])
        if alone.development:
            picture = shrink(picture, DRAFT_SIDE)
            draft = develop(picture, alone.development)
        return Examined(replace(photo, lighting=_lighting(alone, draft)), picture, draft, note)

    def _record(self, placed: Placed) -> Photo:
        raw = is_raw(self.path)  # decoded at full size, and developed already
        photo = Photo(
            self.name,
            self.id,
            size=size_of(placed.picture) if raw else photo_size(self.path),
            checksum=checksum(self.path),
            charts=tuple(placed.charts),
            chart_origin=placed.origin if placed.charts else None,
        )
        return photo if raw else replace(photo, frame=measure_frame(placed.picture, photo, self.known.sensor))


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
