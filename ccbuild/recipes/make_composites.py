"""make-composites: relight each foreground under other photos' lights (ccHarmony, section 2.3)."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from ccbuild import defaults
from ccbuild.curation.pairing.foregrounds import ForegroundLimits
from ccbuild.curation.pairing.light_splits import Precedents
from ccbuild.curation.pairing.lookalikes import lookalike_photos
from ccbuild.curation.pairing.planning import Paths, as_paths, plan_lights
from ccbuild.curation.pairing.splits import Splitter
from ccbuild.curation.pairing.subjects import Subject, Subjects, find_subjects
from ccbuild.dataset.iharmony.census import Census
from ccbuild.dataset.iharmony.layout import Split, check_subset_name
from ccbuild.dataset.iharmony.subset import choose_for_sheets, open_subset
from ccbuild.dataset.iharmony.writer import Encoding
from ccbuild.dataset.summary import Summary
from ccbuild.errors import InputError
from ccbuild.jobs.cluster import using_scheduler
from ccbuild.jobs.lazy import LazyList
from ccbuild.lights.devices import device_name
from ccbuild.lights.methods import method_named
from ccbuild.recipes.steps.compositing import CompositeTask, Settings
from ccbuild.recipes.steps.publishing import Provenance, publish

# Candidates for each reference wanted: enough for a photo's foregrounds to get different ones, and for a
# nearly white object, which most lights clip.
CANDIDATES_PER_REFERENCE = 15


def make_composites(
    work: str | PathLike[str],
    output: str | PathLike[str],
    *,
    masks: str | PathLike[str],
    references: int = defaults.REFERENCES,
    method: str = "default",
    lights: str | PathLike[str] | None = None,
    name: str = defaults.COMPOSITES_NAME,
    seed: int = defaults.SEED,
    test_fraction: float = defaults.TEST_FRACTION,
    split_lists: Paths = (),
    min_foreground: float = defaults.MIN_FOREGROUND,
    max_foreground: float = defaults.MAX_FOREGROUND,
    foregrounds_per_photo: int = defaults.FOREGROUNDS_PER_PHOTO,
    max_size: int | None = None,
    quality: int = defaults.QUALITY,
    device: str = "cpu",
    workers: int | None = None,
    scheduler: str | None = None,
) -> Summary:
    """Write the subset `name` of a DATASET from a WORK's photos and their masks.

    `lights` is another WORK, a folder of ccHarmony CSV files or "spectral". A rerun redoes only what changed.
    """
    if references < 1:
        raise InputError(f"--references must be 1 or more, not {references}.")
    check_subset_name(name)
    method_named(method)
    limits = ForegroundLimits(min_foreground, max_foreground, foregrounds_per_photo)
    device = device_name(device)
    settings = Settings(method, references, limits, Encoding(quality, max_size), device)
    splitter = Splitter(test_fraction, seed)
    subjects = find_subjects(Path(work), Path(masks))

    shared = subjects.work.photos_folder, Path(masks), Path(output)
    with open_subset(Path(output), name) as subset, using_scheduler(scheduler, *shared):
        subset.refuse_other_source(
            {key for p in subjects.work.photos for key in (p.name, p.checksum)},
            by=["photo", "photo_checksum"],
        )
        precedents = Precedents(subset.pairs_elsewhere(), lookalike_photos(subset, subjects.work, workers))
        plan = plan_lights(subjects, lights, method, limits, splitter, split_lists, precedents)
        shown = choose_for_sheets([subject.photo.name for subject in subjects.masked])

        def task_for(subject: Subject) -> CompositeTask:
            photo = subject.photo
            candidates = plan.pool_for(photo).candidates(photo, CANDIDATES_PER_REFERENCE * references)
            return CompositeTask(subject, plan.splits[photo.name], candidates, settings, photo.name in shown)

        tasks = LazyList(task_for, subjects.masked)
        built = subset.build(tasks, "Relighting", workers, CompositeTask.still_holds)
        census = Census(built.pairs())

        options = {
            "method": method,
            "references": references,
            "lights": Path(lights).resolve().name if lights else None,
            "seed": seed,
            "test_fraction": test_fraction,
            "split_lists": [path.resolve().name for path in as_paths(split_lists)],
            "min_foreground": min_foreground,
            "max_foreground": max_foreground,
            "foregrounds_per_photo": foregrounds_per_photo,
            "max_size": max_size,
            "quality": quality,
            "device": device,
        }
        notes = plan.notes + _empty_lists(census, subjects, test_fraction) + _shortfall(census, references)
        kept = {
            "photos": census.distinct("real"),
            "masks": len(census.masks),
            "references": census.pairs.total(),
        }
        drops = subjects.drops | {"references": plan.drops}
        summary = publish(subset, built, census, Provenance("make-composites", options, kept, drops, notes))
    # These speak of the user's folders, so they stay out of the card.
    return replace(summary, notes=subjects.notes + summary.notes)


def _empty_lists(census: Census, subjects: Subjects, test_fraction: float) -> list[str]:
    shares = {Split.TRAIN: 1 - test_fraction, Split.TEST: test_fraction}
    empty = [split for split in Split if shares[split] and not census.pairs[split]]
    return [f"The {split} list is empty. {subjects.why_empty(split)}" for split in empty]


def _shortfall(census: Census, references: int) -> list[str]:
    if not (short := [mask.pairs for mask in census.masks.values() if mask.pairs < references]):
        return []
    amount = f"{min(short)} to {max(short)}" if min(short) < max(short) else str(short[0])
    return [
        f"{len(short)} of {len(census.masks)} foregrounds have fewer than {references} references "
        f"({amount}): too few lights from other scenes of their split suit them. "
        "Add photos, or other --lights."
    ]
