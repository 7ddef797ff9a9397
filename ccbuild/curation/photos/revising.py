"""Bring a WORK up to date in memory, so that an edit of decisions.csv needs no second extract-checkers."""

from collections.abc import Collection
from dataclasses import replace

from ccbuild.dataset.work.decisions import Decisions, read_decisions
from ccbuild.dataset.work.photo import ChartOrigin, Photo
from ccbuild.dataset.work.work_folder import DECISIONS, Work


def revise(work: Work, masked: Collection[str] = ()) -> tuple[Work, list[str]]:
    """Return WORK under its present decisions, and notes. A `masked` photo replaces a twin with no mask."""
    decisions = read_decisions(work.folder / DECISIONS, {photo.name: photo.id for photo in work.photos})
    changed = decisions.digest != work.decisions_digest
    stand_ins = [
        p for p in work.photos if p.duplicate_of and p.name in masked and p.duplicate_of not in masked
    ]
    if not changed and not stand_ins:
        return work, decisions.notes

    # The chart finder and the matcher load only when they are needed.
    from ccbuild.curation.duplicates.likeness import Likeness
    from ccbuild.curation.linear.developments import develop_photos
    from ccbuild.curation.photos.selection import select_photos

    photos = work.photos
    if changed:  # a moved chart also changes the matrix of its camera's other frames
        photos = develop_photos([with_placed_chart(work, photo, decisions) for photo in photos])
    selected = select_photos(photos, Likeness.read(work.folder, photos), work.criteria, decisions, masked)
    kept = {photo.name for photo in selected if photo.kept}
    notes = [
        f"{photo.name} has a mask, so it is used in place of its near-duplicate {photo.duplicate_of}."
        for photo in stand_ins
        if photo.name in kept and not decisions.get(photo.name).keep
    ]
    return replace(work, photos=selected, decisions_digest=decisions.digest), decisions.notes + notes


def with_placed_chart(work: Work, photo: Photo, decisions: Decisions) -> Photo:
    """Read the chart again where its corners are given, or have been taken back."""
    from ccbuild.curation.linear.developments import develop_photos
    from ccbuild.curation.photos.published import Known
    from ccbuild.curation.photos.survey import Survey
    from ccbuild.dataset.published.sensors import named_sensor

    centres = decisions.get(photo.name).centres()
    if not photo.size or (centres is None and photo.chart_origin != ChartOrigin.PLACED):
        return photo
    published = photo.charts[0].colours if photo.chart_origin == ChartOrigin.PUBLISHED else None
    known = Known(sensor=photo.frame.sensor if photo.frame else named_sensor(photo.name), colours=published)
    survey = Survey(
        work.photos_folder / photo.name, photo.name, photo.id, work.criteria.detector, centres, known
    )
    measured = Photo.from_json(survey.examine().photo.to_json())  # rounded as extract-checkers stores it
    if measured.checksum != photo.checksum:
        return photo
    camera = measured.frame and measured.frame.camera
    others = [p for p in work.photos if (not p.frame or p.frame.camera == camera) and p.name != photo.name]
    return develop_photos([replace(measured, scene=photo.scene), *others])[0]
