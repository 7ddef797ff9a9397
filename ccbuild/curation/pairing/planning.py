"""Decide what to relight with what: each photo's split, and its pool of reference lights."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from ccbuild.curation.pairing.foregrounds import ForegroundLimits, choose_foregrounds
from ccbuild.curation.pairing.light_splits import Precedents, split_outside_lights, split_photos
from ccbuild.curation.pairing.references import Draw, Pool
from ccbuild.curation.pairing.splits import MIN_SCENES, Splitter
from ccbuild.curation.pairing.subjects import Subject, Subjects
from ccbuild.curation.photos.real_images import cropping_of
from ccbuild.curation.photos.revising import revise
from ccbuild.dataset.drops import Drop
from ccbuild.dataset.iharmony.layout import Split
from ccbuild.dataset.published.split_lists import read_split_lists
from ccbuild.dataset.references import SPECTRAL, Reference, read_references, spectral_references
from ccbuild.dataset.work.photo import Photo
from ccbuild.dataset.work.work_folder import MANIFEST, Work, read_work
from ccbuild.errors import InputError

Paths = str | PathLike[str] | Sequence[str | PathLike[str]]  # one or several

# A split of so few scenes may be left with under two that give pairs, so those are tried out first.
FEW_SCENES = 5
TRIAL_SIZE, TRIAL_LIGHTS = 512, 40


@dataclass(frozen=True)
class LightPlan:
    splits: dict[str, Split]  # by photo
    pools: dict[tuple[Split, bool], Pool]  # by split, and by whether the photo has a chart
    drops: list[Drop]  # lights that cannot be used
    notes: list[str]

    def pool_for(self, photo: Photo) -> Pool:
        return self.pools[self.splits[photo.name], bool(photo.charts)]


def plan_lights(
    subjects: Subjects,
    lights: str | PathLike[str] | None,
    method: str,
    limits: ForegroundLimits,
    splitter: Splitter,
    split_lists: Paths = (),
    precedents: Precedents | None = None,
) -> LightPlan:
    """Split the photos, and give each split its own lights."""
    work, precedents = subjects.work, precedents or Precedents()
    photos = [photo for photo in work.photos if photo.size]
    listed, notes = read_split_lists(as_paths(split_lists), [photo.name for photo in work.photos])
    kinds = sorted({bool(subject.photo.charts) for subject in subjects.masked})  # with a chart, or without
    only_own = lights is None and all(kinds)
    outside, drops = (
        ([], []) if only_own else _outside_lights(SPECTRAL if lights is None else lights, splitter.seed)
    )

    def plan_for(counted: list[Subject]) -> LightPlan:
        splits = split_photos(
            photos, {subject.photo.name for subject in counted}, splitter, listed, precedents
        )
        pools = {}
        for has_chart in kinds:
            if lights is None and has_chart:
                own = _lights_of(work)
                divided = {split: [r for r in own if splits.by_photo[r.name] == split] for split in Split}
            else:
                divided = split_outside_lights(outside, photos, splits.by_photo, splitter, precedents)
            for split, references in divided.items():
                pool = Pool(references, splitter.seed)
                pools[split, has_chart] = pool if has_chart else pool.centred()
        return LightPlan(splits.by_photo, pools, drops, notes + splits.notes)

    counted, plan = subjects.masked, plan_for(subjects.masked)
    while _can_be_split(counted) and (barren := _barren_scenes(counted, plan, method, limits)):
        counted = [subject for subject in counted if subject.photo.scene not in barren]
        plan = plan_for(counted) if _can_be_split(counted) else plan
    return plan


def _can_be_split(subjects: Sequence[Subject]) -> bool:
    return len({subject.photo.scene for subject in subjects}) >= 2 * MIN_SCENES


def _barren_scenes(
    subjects: Sequence[Subject], plan: LightPlan, method: str, limits: ForegroundLimits
) -> set[str | None]:
    """Return the scenes that give no pair, in the splits that have too few others."""
    barren = set()
    for split in Split:
        members = [subject for subject in subjects if plan.splits[subject.photo.name] == split]
        scenes = {subject.photo.scene for subject in members}
        fruitful: set[str | None] = set()
        if len(scenes) > FEW_SCENES:
            continue
        for subject in members:
            if len(fruitful) < MIN_SCENES and _gives_a_pair(
                subject, plan.pool_for(subject.photo), method, limits
            ):
                fruitful.add(subject.photo.scene)
        if len(fruitful) < MIN_SCENES:
            barren |= scenes - fruitful
    return barren


def _gives_a_pair(subject: Subject, pool: Pool, method: str, limits: ForegroundLimits) -> bool:
    photo, real = subject.photo, subject.real(method, TRIAL_SIZE)
    if isinstance(real, Drop):
        return False
    draw = Draw(photo.light, pool.candidates(photo, TRIAL_LIGHTS), method, balanced=False)
    foregrounds, _ = choose_foregrounds(subject.masks, cropping_of(photo, TRIAL_SIZE), limits)
    return any(draw.take(1, foreground.name, foreground.sample(real)) for foreground in foregrounds)


def as_paths(paths: Paths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]


def _lights_of(work: Work) -> list[Reference]:
    return [Reference.of_photo(photo) for photo in work.photos if photo.kept and photo.charts]


def _outside_lights(lights: str | PathLike[str], seed: int) -> tuple[list[Reference], list[Drop]]:
    if isinstance(lights, str) and lights.lower() == SPECTRAL:
        return spectral_references(seed), []
    folder = Path(lights)
    if not (folder / MANIFEST).is_file():
        if not folder.is_dir():
            raise InputError(
                f"{folder}: no such folder. --lights takes a WORK, a folder of CSV files, or {SPECTRAL}."
            )
        return read_references(folder)
    work, _ = revise(read_work(folder))
    if not (references := _lights_of(work)):
        raise InputError(f"{folder}: has no kept photo with a chart, so it has no lights to lend.")
    kin = defaultdict(list)
    for photo in work.photos:
        kin[photo.scene].append(str(photo.checksum))
    return [replace(reference, kin=kin[reference.scene]) for reference in references], []
