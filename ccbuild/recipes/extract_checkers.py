"""extract-checkers: from a folder of photos to the real images and their lights (ccHarmony, section 2.1)."""

from collections.abc import Collection, Sequence
from pathlib import Path

from ccbuild.curation import work
from ccbuild.curation.analysis import AnalysisTask, PreviewTask
from ccbuild.curation.crops import crop_tasks, remember_crops
from ccbuild.curation.decisions import empty_decisions, read_decisions
from ccbuild.curation.development import develop_photos
from ccbuild.curation.matches import PhotoMatches
from ccbuild.curation.published import look_up
from ccbuild.curation.selection import select_photos, trimmed_notes
from ccbuild.curation.side_files import find_side_files
from ccbuild.curation.work import Evidence, Photo
from ccbuild.drops import Reason, Summary, Tally
from ccbuild.errors import CcbuildError, InputError
from ccbuild.images.folders import find_pictures
from ccbuild.jobs.cluster import using_scheduler
from ccbuild.jobs.files import checksums, write_atomically
from ccbuild.jobs.journal import Journal
from ccbuild.jobs.output import Output, Source, claim_output
from ccbuild.jobs.parallel import LazyList
from ccbuild.masks.sources import match_masks
from ccbuild.names import assign_ids
from ccbuild.options import takes
from ccbuild.options.photos import Criteria, ExtractOptions
from ccbuild.reports.work import work_report

MAX_PHOTO_NOTES = 10


@takes(ExtractOptions)
def extract_checkers(options: ExtractOptions) -> Summary:
    """Find and read the charts in a folder of photos, select photos, choose crops, and write a WORK folder.

    A rerun measures only the photos that have changed.
    """
    photos, output, workers = options.photos, options.output, options.workers
    names = _photo_names(photos, output, options.masks)
    side_files = find_side_files(photos, names)
    masked: Collection[str] = ()
    if options.masks:
        matched = match_masks(options.masks, {name: name for name in names if name not in side_files}, photos)
        masked, names = matched.by_owner, [name for name in names if name not in matched.among_photos]
    ids = dict(zip(names, assign_ids(names), strict=True))
    annotations, notes = look_up(photos, names, options.annotations, options.patch_colors)
    work.refuse_later_format(output)

    with (
        claim_output(output, "WORK", options.overwrite, tolerated=[work.DECISIONS]) as claimed,
        using_scheduler(options.scheduler, photos, output),
    ):
        contents = dict(zip(names, checksums([photos / name for name in names]), strict=True))
        _claim_job(claimed, photos, {content for content in contents.values() if content})
        decisions = read_decisions(output / work.DECISIONS, ids)
        set_aside = {
            name: Photo(name, ids[name], drop=side_files[name])
            for name in names
            if name in side_files and not decisions.get(name).keep
        }

        def task_for(name: str) -> AnalysisTask:
            centres = decisions.get(name).centres()
            return AnalysisTask(
                photos / name,
                name,
                ids[name],
                contents[name],
                options.detector,
                centres,
                annotations[name],
                options.encoding,
            )

        analysing = Journal(claimed, "surveys", LazyList(task_for, [n for n in names if n not in set_aside]))
        analysing.finish("Reading photos", workers)
        notes += _first_few([each["note"] for each in analysing.results() if each["note"]])
        records = (Photo.from_json(each["record"]) for each in analysing.results())
        measured = develop_photos([set_aside.get(name) or next(records) for name in names])
        previewing = Journal(claimed, "previews", [PreviewTask(photo) for photo in measured if photo.frame])
        previewing.finish("Developing previews", workers)
        matches, criteria = PhotoMatches.measure(claimed, measured, workers), options.part(Criteria)
        selected = select_photos(matches.with_scenes(measured), matches, criteria, decisions, masked)

        crops = crop_tasks(photos, selected) if options.write_crops else []
        cropping = Journal(claimed, "crops", crops)
        cropping.finish("Writing crops", workers)
        unwritten = [note for note in cropping.results() if note]
        selected = remember_crops(output, selected, options.write_crops)
        chart_files = {
            name: path for name in ("annotations", "patch_colors") if (path := getattr(options, name))
        }
        result = work.Work(output, photos, criteria, decisions.digest, selected, chart_files)
        notes += unwritten + decisions.notes + trimmed_notes(selected, decisions)
        summary = _summarise(result, len(crops) - len(unwritten), notes)
        written = work.write_work(claimed, result)
        claimed.write(work.REPORT, work_report(result, matches, summary))
        claimed.keep_only(
            [*analysing.files(), *previewing.files(), *cropping.files(), *written, work.MATCHES, work.REPORT]
        )
        if not (output / work.DECISIONS).exists():  # the user's file, so not written through `claimed`
            write_atomically(output / work.DECISIONS, empty_decisions())
    return summary


def update_work(revised: work.Work) -> list[str]:
    """Store the verdicts that a later command acts on, with their report. Return a note if that fails."""
    try:
        with claim_output(revised.folder, "WORK") as claimed:
            matches = PhotoMatches.read(revised.folder, revised.photos)
            claimed.write(work.REPORT, work_report(revised, matches, _summarise(revised, 0, [])))
            work.write_work(claimed, revised)
            claimed.keep_only(claimed.ledger.names())
    except CcbuildError as error:
        return [f"{revised.folder / work.REPORT} does not show the latest decisions. {error}"]
    return []


def _claim_job(claimed: Output, photos: Path, contents: set[str]) -> None:
    def shares_a_photo() -> bool:
        is_finished = (claimed.folder / work.MANIFEST).is_file()
        return not is_finished or any(p.checksum in contents for p in work.read_work(claimed.folder).photos)

    claimed.claim_job(Source("photos", photos, contents), unrecorded=shares_a_photo)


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
    names = ", ".join(photo.name for photo in developed[:MAX_PHOTO_NOTES])
    more = " and more, marked in the report" * (len(developed) > MAX_PHOTO_NOTES)
    notes = [f"Linear frames developed: {len(developed)} ({names}{more}). --encoding finished prevents it."]
    notes *= bool(developed)
    if left := [
        p.name for p in photos if p.frame and not p.development and p.frame.evidence == Evidence.LIKELY
    ]:
        notes.append(
            f"Photos that may be linear frames, and are left as they are: {len(left)}, such as {left[0]}. "
            "--encoding linear develops them."
        )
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
    if Reason.SIDE_FILE in tally.reasons:
        notes = [*notes, f"To use a side file as a photo, keep it in {work.DECISIONS} and run this again."]
    notes = [*notes, *_developed_notes(result.photos)]
    written = {"records": len(result.photos)} | ({"crops": crops} if crops else {})
    return Summary({"photos": tally}, written, notes, result.folder / work.REPORT)
