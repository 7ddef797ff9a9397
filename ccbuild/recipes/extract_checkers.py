"""extract-checkers: from a folder of photos to the real images and their lights (ccHarmony, section 2.1)."""

from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path

from ccbuild import defaults
from ccbuild.charts.finding import check_detector
from ccbuild.curation.duplicates.likeness import Likeness
from ccbuild.curation.linear.developments import develop_photos
from ccbuild.curation.photos.previews import PreviewTask
from ccbuild.curation.photos.published import look_up
from ccbuild.curation.photos.real_images import crop_tasks
from ccbuild.curation.photos.selection import select_photos
from ccbuild.curation.photos.survey import Survey
from ccbuild.dataset.masks.matching import match_masks
from ccbuild.dataset.names import assign_ids
from ccbuild.dataset.summary import Summary, Tally
from ccbuild.dataset.work import work_folder as work
from ccbuild.dataset.work.decisions import empty_decisions, read_decisions
from ccbuild.dataset.work.photo import Photo
from ccbuild.errors import InputError
from ccbuild.images.folders import find_pictures
from ccbuild.jobs.cluster import using_scheduler
from ccbuild.jobs.files import write_atomically
from ccbuild.jobs.journal import Journal
from ccbuild.jobs.lazy import LazyList
from ccbuild.jobs.output import claim_output
from ccbuild.reports.work import work_report

MAX_PHOTO_NOTES = 10


def extract_checkers(
    photos: str | PathLike[str],
    output: str | PathLike[str],
    *,
    masks: str | PathLike[str] | None = None,
    assume_neutral: bool = False,
    write_crops: bool = False,
    min_crop: float = defaults.MIN_CROP,
    detector: str = "ccbuild",
    annotations: str | PathLike[str] | None = None,
    patch_colors: str | PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Summary:
    """Find and read the charts in a folder of photos, select photos, choose crops, and write a WORK folder.

    A rerun measures only the photos that have changed.
    """
    check_detector(detector)
    photos, output = Path(photos), Path(output)
    criteria = work.Criteria(detector, min_crop, assume_neutral)
    names = _photo_names(photos, output, Path(masks) if masks else None)
    masked: Collection[str] = ()
    if masks:
        matched = match_masks(Path(masks), {name: name for name in names}, photos)
        masked, names = matched.by_owner, [name for name in names if name not in matched.among_photos]
    ids = dict(zip(names, assign_ids(names), strict=True))
    known, notes = look_up(photos, names, *(Path(p) if p else None for p in (annotations, patch_colors)))

    with (
        claim_output(output, "WORK", tolerated=[work.DECISIONS]) as claimed,
        using_scheduler(scheduler, photos, output),
    ):
        work.refuse_later_format(output)
        decisions = read_decisions(output / work.DECISIONS, ids)

        def survey(name: str) -> Survey:
            return Survey(
                photos / name, name, ids[name], detector, decisions.get(name).centres(), known[name]
            )

        surveying = Journal(claimed, "surveys", LazyList(survey, names))
        surveying.finish("Reading photos", workers)
        notes += _first_few([each["note"] for each in surveying.results() if each["note"]])
        measured = develop_photos([Photo.from_json(each["record"]) for each in surveying.results()])
        previewing = Journal(claimed, "previews", [PreviewTask(photo) for photo in measured if photo.frame])
        previewing.finish("Developing previews", workers)
        likeness = Likeness.measure(claimed, measured, workers)
        selected = select_photos(likeness.with_scenes(measured), likeness, criteria, decisions, masked)

        crops = crop_tasks(photos, selected) if write_crops else []
        cropping = Journal(claimed, "crops", crops)
        cropping.finish("Writing crops", workers)
        result = work.Work(output, photos, criteria, decisions.digest, selected)
        summary = _summarise(result, len(crops), notes + decisions.notes)
        records = work.write_work(claimed, result)
        claimed.write(work.REPORT, work_report(result, likeness, summary))
        claimed.keep_only(
            [*surveying.files(), *previewing.files(), *cropping.files(), *records, work.MATCHES, work.REPORT]
        )
        if not (output / work.DECISIONS).exists():  # the user's file, so not written through `claimed`
            write_atomically(output / work.DECISIONS, empty_decisions())
    return summary


def _photo_names(photos: Path, output: Path, masks: Path | None) -> list[str]:
    if output.resolve() == photos.resolve():
        raise InputError(f"{output}: holds the photos, which ccbuild never writes to. Choose another output.")
    paths = find_pictures(photos, apart_from=masks)
    if not paths:
        raise InputError(
            f"{photos}: holds no photos. ccbuild reads JPEG, PNG, TIFF, WebP, HEIC and camera RAW."
        )
    return [path.relative_to(photos).as_posix() for path in paths]


def _first_few(notes: list[str]) -> list[str]:
    rest = len(notes) - MAX_PHOTO_NOTES
    return notes if rest <= 1 else [*notes[:MAX_PHOTO_NOTES], f"The like holds for {rest} more photos."]


def _developed_notes(photos: Sequence[Photo]) -> list[str]:
    developed = [photo for photo in photos if photo.development]
    cameras = {photo.frame.camera for photo in developed if photo.frame}
    notes = [f"Linear frames developed: {len(developed)}. Cameras: {len(cameras)}."] if developed else []
    if guessed := [photo.name for photo in developed if photo.kept and not photo.charts]:
        notes.append(
            f"Linear frames balanced on the scene, for want of a chart: {len(guessed)}, such as {guessed[0]}."
        )
    return notes


def _summarise(result: work.Work, crops: int, notes: list[str]) -> Summary:
    kept = [photo for photo in result.photos if photo.kept]
    tally = Tally(len(kept), [photo.drop for photo in result.photos if photo.drop])
    if not kept and not any(photo.charts for photo in result.photos) and not result.criteria.assume_neutral:
        notes = [*notes, "No photo has a chart. For ordinary photos, add --assume-neutral."]
    notes = [*notes, *_developed_notes(result.photos)]
    written = {"records": len(result.photos)} | ({"crops": crops} if crops else {})
    return Summary({"photos": tally}, written, notes, result.folder / work.REPORT)
