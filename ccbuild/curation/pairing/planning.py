"""Decide what to relight with what: each photo's masks, its split and its pool of reference lights."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

import numpy as np

from ccbuild.curation.pairing.light_splits import Precedents, split_outside_lights, split_photos
from ccbuild.curation.pairing.references import Pool, judge_light
from ccbuild.curation.pairing.splits import MIN_SCENES, Splitter
from ccbuild.curation.photos.real_images import read_real
from ccbuild.curation.photos.revising import revise
from ccbuild.dataset.drops import Drop, Reason
from ccbuild.dataset.iharmony.layout import Split
from ccbuild.dataset.masks.matching import match_masks
from ccbuild.dataset.masks.sources import MaskSource
from ccbuild.dataset.published.split_lists import read_split_lists
from ccbuild.dataset.references import SPECTRAL, Reference, read_references, spectral_references
from ccbuild.dataset.work.photo import Photo
from ccbuild.dataset.work.work_folder import MANIFEST, Work, mask_owners, read_work, read_work_with_photos
from ccbuild.errors import InputError, MissingExtraError
from ccbuild.jobs.files import checksum

Paths = str | PathLike[str] | Sequence[str | PathLike[str]]  # one or several


@dataclass(frozen=True)
class Subject:
    """A kept photo that has masks."""

    path: Path
    photo: Photo
    masks: list[MaskSource]

    def real(self, method: str, max_size: int | None) -> np.ndarray | Drop:
        """Return the real image, or why it cannot be relit."""
        path, photo = self.path, self.photo
        try:
            if not path.is_file():
                return Drop(photo.name, Reason.UNREADABLE, "It is gone. Run extract-checkers again.")
            if checksum(path) != photo.checksum:
                detail = "It has changed since its chart was read. Run extract-checkers again."
                return Drop(photo.name, Reason.CHANGED, detail)
            return judge_light(photo.name, photo.light, method) or read_real(path, photo, max_size)
        except (InputError, MissingExtraError, OSError) as error:
            return Drop(photo.name, Reason.UNREADABLE, str(error).removeprefix(f"{path}: "))


@dataclass
class Subjects:
    work: Work
    masked: list[Subject]
    drops: dict[str, list[Drop]] = field(default_factory=dict)  # by kind of input
    notes: list[str] = field(default_factory=list)

    def why_empty(self, split: Split) -> str:
        scenes = len({subject.photo.scene for subject in self.masked})
        if split == Split.TEST and scenes < 2 * MIN_SCENES:
            return f"It takes {2 * MIN_SCENES} scenes with masks, and there are {scenes}."
        return (
            "Its scenes gave no pair, or --split-lists or other subsets put every scene in the other split."
        )


@dataclass(frozen=True)
class Plan:
    splits: dict[str, Split]  # by photo
    pools: dict[tuple[Split, bool], Pool]  # by split, and by whether the photo has a chart
    drops: list[Drop]  # lights that cannot be used
    notes: list[str]

    def pool_for(self, photo: Photo) -> Pool:
        return self.pools[self.splits[photo.name], bool(photo.charts)]


def find_subjects(work_folder: Path, masks: Path) -> Subjects:
    """Join a WORK's kept photos with their masks."""
    work = read_work_with_photos(work_folder)
    owners = mask_owners(work)
    matched = match_masks(masks, owners, work.photos_folder)
    work, notes = revise(work, matched.by_owner)
    if mask_owners(work) != owners:
        matched = match_masks(masks, mask_owners(work), work.photos_folder)
    subjects = Subjects(work, [], {"photos": [], "masks": matched.drops}, notes)
    for photo in work.photos:
        sources = matched.by_owner.get(photo.name, [])
        if photo.drop:
            detail = f"{photo.name} is dropped as {photo.drop.reason}."
            matched.drops.extend(Drop(source.name, Reason.PHOTO_DROPPED, detail) for source in sources)
        elif sources:
            subjects.masked.append(Subject(work.photos_folder / photo.name, photo, sources))
        elif photo.name not in matched.among_photos:
            subjects.drops["photos"].append(Drop(photo.name, Reason.NO_MASK, "No mask has its name."))
    if not subjects.masked:
        raise InputError(_no_subjects(subjects, masks))
    return subjects


def plan_lights(
    subjects: Subjects,
    lights: str | PathLike[str] | None,
    splitter: Splitter,
    split_lists: Paths = (),
    precedents: Precedents | None = None,
) -> Plan:
    """Split the photos, and give each split its own lights."""
    precedents = precedents or Precedents()
    photos = [photo for photo in subjects.work.photos if photo.size]
    masked = [subject.photo for subject in subjects.masked]
    listed, notes = read_split_lists(as_paths(split_lists), [photo.name for photo in subjects.work.photos])
    splits = split_photos(photos, {photo.name for photo in masked}, splitter, listed, precedents)

    pools = {}
    drops: list[Drop] = []
    for has_chart in sorted({bool(photo.charts) for photo in masked}):
        if lights is None and has_chart:
            own = _lights_of(subjects.work)
            divided = {split: [r for r in own if splits.by_photo[r.name] == split] for split in Split}
        else:
            outside, drops = _outside_lights(SPECTRAL if lights is None else lights, splitter.seed)
            divided = split_outside_lights(outside, photos, splits.by_photo, splitter, precedents)
        for split, references in divided.items():
            pool = Pool(references, splitter.seed)
            pools[split, has_chart] = pool if has_chart else pool.centred()
    return Plan(splits.by_photo, pools, drops, notes + splits.notes)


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


def _no_subjects(subjects: Subjects, masks: Path) -> str:
    kept = next((photo for photo in subjects.work.photos if photo.kept), None)
    if kept is None:
        return f"{subjects.work.folder}: no photo was kept. Its report.html says why."
    example = Path(kept.name).stem
    first = next((f" {drop.name}: {drop.detail}" for drop in subjects.drops["masks"]), "")
    return (
        f"{masks}: no mask belongs to a kept photo. Name them like {example}.png or {example}_1.png.{first}"
    )
