"""The subjects of a dataset: a WORK's kept photos, each with its masks."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ccbuild.curation.pairing.references import judge_light
from ccbuild.curation.pairing.splits import MIN_SCENES
from ccbuild.curation.photos.real_images import judge_unchanged, read_real
from ccbuild.curation.photos.revising import revise
from ccbuild.dataset.drops import Drop, Reason
from ccbuild.dataset.iharmony.layout import Split
from ccbuild.dataset.masks.matching import match_masks
from ccbuild.dataset.masks.sources import MaskSource
from ccbuild.dataset.work.photo import Photo
from ccbuild.dataset.work.work_folder import Work, mask_owners, read_work_with_photos
from ccbuild.errors import InputError, MissingExtraError, cause_of


@dataclass(frozen=True, slots=True)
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
            drop = judge_unchanged(path, photo) or judge_light(photo.name, photo.light, method)
            return drop or read_real(path, photo, max_size)
        except (InputError, MissingExtraError, OSError) as error:
            return Drop(photo.name, Reason.UNREADABLE, cause_of(error))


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


def _no_subjects(subjects: Subjects, masks: Path) -> str:
    kept = next((photo for photo in subjects.work.photos if photo.kept), None)
    if kept is None:
        return f"{subjects.work.folder}: no photo was kept. Its report.html says why."
    example = Path(kept.name).stem
    first = next((f" {drop.name}: {drop.detail}" for drop in subjects.drops["masks"]), "")
    return (
        f"{masks}: no mask belongs to a kept photo. Name them like {example}.png or {example}_1.png.{first}"
    )
