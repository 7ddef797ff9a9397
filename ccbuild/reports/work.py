"""WORK's report: each photo with its grid, crop and verdict."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ccbuild.charts.chart import Chart
from ccbuild.curation.lighting.misleading import judge_chart
from ccbuild.curation.matches import PhotoMatches
from ccbuild.curation.work import Photo, Work, preview_name
from ccbuild.drops import Reason, Summary
from ccbuild.duplicates.verdicts import DUPLICATE_OVERLAP
from ccbuild.reports import plots
from ccbuild.reports.pages import render_in_pieces

MAX_DISTANCE = 0.3

CLOSEST_CALLS = 8


@dataclass(frozen=True)
class Call:
    photo: Photo
    detail: str
    distance: float  # of the figure from its limit, as a share of the limit


def closest_calls(work: Work, matches: PhotoMatches) -> list[Call]:
    """Return each photo's closest call, if it was close at all, the closest first."""
    closest: dict[str, Call] = {}
    calls = (*_on_crops(work), *_on_lighting(work), *_on_duplicates(work, matches))
    for call in sorted(calls, key=lambda call: call.distance):
        if call.distance <= MAX_DISTANCE and not call.photo.overruled:
            closest.setdefault(call.photo.name, call)
    return list(closest.values())


def _on_crops(work: Work) -> Iterator[Call]:
    limit = work.criteria.min_crop
    for photo in work.photos:
        if limit and photo.charts and _hangs_on(photo, Reason.CENTRAL_CHART):
            detail = f"The best crop keeps {photo.crop_share:.1%} of the photo; --min-crop is {limit:.0%}."
            yield Call(photo, detail, abs(photo.crop_share / limit - 1))


def _on_lighting(work: Work) -> Iterator[Call]:
    for photo in work.photos:
        if photo.lighting and _hangs_on(photo, Reason.MISLEADING_CHART):
            verdict = judge_chart(photo.lighting)
            yield Call(photo, verdict.sentence, abs(verdict.severity - 1))


def _on_duplicates(work: Work, matches: PhotoMatches) -> Iterator[Call]:
    photos = {photo.name: photo for photo in work.photos}
    for match in matches.links:
        first, second = photos[matches.names[match.first]], photos[matches.names[match.second]]
        for photo, other in ((first, second), (second, first)):
            if photo.duplicate_of == other.name or (photo is second and photo.kept and other.kept):
                shares = f"It shares {match.overlap:.0%} of its view with {other.name}"
                detail = f"{shares}; the limit is {DUPLICATE_OVERLAP:.0%}."
                yield Call(photo, detail, abs(match.overlap / DUPLICATE_OVERLAP - 1))


def _hangs_on(photo: Photo, reason: Reason) -> bool:
    return photo.drop is None or photo.drop.reason == reason


@dataclass(frozen=True)
class Drawing:
    """A chart as SVG attributes."""

    outline: str
    grid: str
    first_patch: list[float]
    swatches: list[tuple[str, bool]]  # a CSS colour, and whether the patch is usable


def work_report(work: Work, matches: PhotoMatches, summary: Summary) -> Iterator[str]:
    groups: dict[str, list[Photo]] = defaultdict(list)
    for photo in work.photos:
        groups[photo.drop.reason if photo.drop else "kept"].append(photo)
    groups["kept"] = groups.pop("kept", [])  # last: the dropped are fewer, and need a look
    lights = [photo.light for photo in groups["kept"] if photo.charts and photo.charts[0].usable.any()]
    warmth, exposure = [light.warmth for light in lights], [light.exposure for light in lights]
    title = "The kept charts' lights, against standard light"
    return render_in_pieces(
        "work.html",
        title=work.photos_folder.resolve().name,
        summary=summary,
        groups=groups,
        scenes=len({photo.scene for photo in groups["kept"]}),
        calls=closest_calls(work, matches)[:CLOSEST_CALLS],
        balance=plots.balance(warmth, exposure, title) if lights else None,
        preview_name=preview_name,
        draw=_draw,
    )


def _draw(chart: Chart) -> Drawing:
    centres = chart.centres.reshape(-1, 6, 2)
    lines = [*centres, *centres.swapaxes(0, 1)] if centres.size else []
    colours = np.rint(chart.colours.clip(0, 1) * 255).astype(np.uint8)
    return Drawing(
        outline=_points(chart.outline),
        grid="".join(f"M{_points(line[[0, -1]])}" for line in lines),
        first_patch=chart.centres[:1].ravel().round().tolist(),
        swatches=[
            (f"#{rgb.tobytes().hex()}", bool(ok)) for rgb, ok in zip(colours, chart.usable, strict=True)
        ],
    )


def _points(points: np.ndarray) -> str:
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in points.tolist())
