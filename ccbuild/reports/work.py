"""WORK's report: each photo with its grid, crop and verdict."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ccbuild.charts.chart import Chart
from ccbuild.curation.duplicates.likeness import Likeness
from ccbuild.curation.photos.close_calls import closest_calls
from ccbuild.dataset.summary import Summary
from ccbuild.dataset.work.photo import Photo
from ccbuild.dataset.work.work_folder import Work, preview_name
from ccbuild.reports import plots
from ccbuild.reports.pages import render_in_pieces

CLOSEST_CALLS = 8


@dataclass(frozen=True)
class Drawing:
    """A chart as SVG attributes."""

    outline: str
    grid: str
    first_patch: list[float]
    swatches: list[tuple[str, bool]]  # a CSS colour, and whether the patch is usable


def work_report(work: Work, likeness: Likeness, summary: Summary) -> Iterator[str]:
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
        calls=closest_calls(work, likeness)[:CLOSEST_CALLS],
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
