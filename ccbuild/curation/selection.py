"""Choose the real images (ccHarmony, section 2.1) from what was measured. Reads no pixels."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ccbuild.curation.analysis import AnalysisTask
from ccbuild.curation.crops import largest_free_box, trim_to_free
from ccbuild.curation.decisions import Decision, Decisions, read_decisions
from ccbuild.curation.development import develop_photos
from ccbuild.curation.lighting.misleading import judge_chart
from ccbuild.curation.matches import PhotoMatches
from ccbuild.curation.published import Annotations, named_sensor
from ccbuild.curation.work import DECISIONS, ChartOrigin, Criteria, Photo, Work
from ccbuild.drops import Drop, Reason
from ccbuild.errors import InputError
from ccbuild.images.folders import is_raw
from ccbuild.images.pixels import Box
from ccbuild.names import without_suffix


def select_photos(
    photos: Sequence[Photo],
    matches: PhotoMatches,
    criteria: Criteria,
    decisions: Decisions,
    masked: Collection[str],
) -> list[Photo]:
    """Return the photos with their crops and verdicts. Of near-duplicates, one that is `masked` is kept."""
    judged = [_judge(photo, criteria, decisions) if photo.size else photo for photo in photos]
    candidates = sorted(
        (photo for photo in judged if photo.kept), key=lambda p: _merit(p, masked), reverse=True
    )
    duplicates = matches.duplicates([photo.name for photo in candidates])
    twins = _raw_twins([photo.name for photo in candidates if photo.name not in duplicates])
    for number, photo in enumerate(judged):
        if photo.name in twins and not decisions.get(photo.name).keep:
            drop = Drop(photo.name, Reason.DUPLICATE, f"It is the same shot as {twins[photo.name]}.")
            judged[number] = replace(photo, drop=drop, duplicate_of=twins[photo.name])
        elif photo.name in duplicates and not decisions.get(photo.name).keep and not _is_published(photo):
            kept, match = duplicates[photo.name]
            detail = (
                f"It is a copy of {kept}."
                if match.is_copy
                else f"It shares {match.overlap:.0%} of its view with {kept}."
            )
            judged[number] = replace(
                photo, drop=Drop(photo.name, Reason.DUPLICATE, detail, match.overlap), duplicate_of=kept
            )
    return judged


def _raw_twins(best_first: Sequence[str]) -> dict[str, str]:
    """Return the better of a RAW file and its JPEG for the other, however unlike they were developed."""
    best: dict[str, str] = {}
    firsts = {name: best.setdefault(without_suffix(name), name) for name in best_first}
    return {name: b for name, b in firsts.items() if name != b and is_raw(Path(name)) != is_raw(Path(b))}


def _judge(photo: Photo, criteria: Criteria, decisions: Decisions) -> Photo:
    decision, remark = decisions.get(photo.name), decisions.remarks.get(photo.name)
    photo = replace(photo, crop=_crop(photo, decision), duplicate_of=None, overruled=decision != Decision())
    if decision.keep is False:
        detail = f"It is dropped in {DECISIONS}" + (f': "{remark}"' if remark else ".")
        return replace(photo, drop=Drop(photo.name, Reason.OVERRULED, detail))
    if photo.charts and not photo.charts[0].usable.any():
        return replace(
            photo, drop=Drop(photo.name, Reason.UNUSABLE_LIGHT, "No patch of its chart is usable.")
        )
    if decision.keep and photo.crop_share:
        return replace(photo, drop=None)
    return replace(photo, drop=_fault(photo, criteria, cropped_by_hand=decision.crop is not None))


def _fault(photo: Photo, criteria: Criteria, *, cropped_by_hand: bool) -> Drop | None:
    if not photo.charts and not criteria.assume_neutral:
        return Drop(photo.name, Reason.NO_CHART, "No ColorChecker was found.")
    if not photo.crop_share or (photo.crop_share < criteria.min_crop and not cropped_by_hand):
        detail = (
            f"The best crop keeps {photo.crop_share:.1%} of the photo; --min-crop is {criteria.min_crop:.0%}."
        )
        return Drop(photo.name, Reason.CENTRAL_CHART, detail, round(photo.crop_share, 4))
    if photo.lighting and (verdict := judge_chart(photo.lighting)).misleading:
        return Drop(photo.name, Reason.MISLEADING_CHART, verdict.sentence, verdict.figure)
    return None


def _crop(photo: Photo, decision: Decision) -> Box:
    assert photo.size
    charts = [chart for chart in photo.charts if chart.outline.size]
    if not decision.crop:
        return largest_free_box(photo.size, [chart.outline for chart in charts])
    (x, y, width, height), (photo_width, photo_height) = decision.crop, photo.size
    if x + width > photo_width or y + height > photo_height:
        raise InputError(
            f"{DECISIONS}: the crop {x} {y} {width} {height} leaves {photo.name}, which is "
            f"{photo_width} x {photo_height}. Give x, y, width and height."
        )
    return trim_to_free(decision.crop, charts)


def trimmed_notes(photos: Sequence[Photo], decisions: Decisions) -> list[str]:
    """Name each crop in decisions.csv that showed a chart, which would give the photo's light away."""
    return [
        "{}: the crop of {} shows a chart, so it is trimmed to {} {} {} {}.".format(
            DECISIONS, p.name, *p.crop
        )
        for p in photos
        if p.crop and decisions.get(p.name).crop not in (None, p.crop)
    ]


def _merit(photo: Photo, masked: Collection[str]) -> tuple[bool, bool, bool, float, int]:
    """A mask first, then a good chart, a JPEG before a RAW file, and a large crop. First names win a tie."""
    quality = round(photo.charts[0].quality, 1) if photo.charts else 0.0
    area = photo.crop.area if photo.crop else 0
    return photo.name in masked, bool(photo.charts), not is_raw(Path(photo.name)), quality, area


def _is_published(photo: Photo) -> bool:
    """A published dataset's photos were selected by its authors."""
    return photo.chart_origin == ChartOrigin.PUBLISHED


def revise(work: Work, masked: Collection[str] = ()) -> tuple[Work, list[str]]:
    """Return WORK under its present decisions, and notes. A `masked` photo replaces a twin with no mask."""
    decisions = read_decisions(work.folder / DECISIONS, {photo.name: photo.id for photo in work.photos})
    changed = decisions.digest != work.decisions_digest
    stand_ins = [
        p for p in work.photos if p.duplicate_of and p.name in masked and p.duplicate_of not in masked
    ]
    # An earlier release kept a crop that shows a chart.
    is_trimmed = all(p.crop == _crop(p, decisions.get(p.name)) for p in work.photos if p.size and p.overruled)
    if not changed and not stand_ins and is_trimmed:
        return work, decisions.notes + trimmed_notes(work.photos, decisions)

    photos = work.photos
    if changed:  # a moved chart also changes the matrix of its camera's other frames
        photos = develop_photos([with_placed_chart(work, photo, decisions) for photo in photos])
    selected = select_photos(photos, PhotoMatches.read(work.folder, photos), work.criteria, decisions, masked)
    kept = {photo.name for photo in selected if photo.kept}
    notes = [
        f"{photo.name} has a mask, so it is used in place of its near-duplicate {photo.duplicate_of}."
        for photo in stand_ins
        if photo.name in kept and not decisions.get(photo.name).keep
    ]
    notes += trimmed_notes(selected, decisions)
    return replace(work, photos=selected, decisions_digest=decisions.digest), decisions.notes + notes


def with_placed_chart(work: Work, photo: Photo, decisions: Decisions) -> Photo:
    """Read the chart again where its corners are given, or have been taken back."""

    centres = decisions.get(photo.name).centres()
    if not photo.size or (centres is None and photo.chart_origin != ChartOrigin.PLACED):
        return photo
    published = photo.charts[0].colours if photo.chart_origin == ChartOrigin.PUBLISHED else None
    annotations = Annotations(
        sensor=photo.frame.sensor if photo.frame else named_sensor(photo.name), colours=published
    )
    task = AnalysisTask(
        work.photos_folder / photo.name,
        photo.name,
        photo.id,
        None,
        work.criteria.detector,
        centres,
        annotations,
        work.criteria.encoding,
    )
    measured = Photo.from_json(task.analyse().photo.to_json())  # rounded as extract-checkers stores it
    if measured.checksum != photo.checksum:
        return photo
    camera = measured.frame and measured.frame.camera
    others = [p for p in work.photos if (not p.frame or p.frame.camera == camera) and p.name != photo.name]
    return develop_photos([replace(measured, scene=photo.scene, written_crops=photo.written_crops), *others])[
        0
    ]
