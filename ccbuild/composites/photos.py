"""A WORK's kept photos, each with its masks."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ccbuild.curation.crops import cropping_of, judge_unchanged, read_real
from ccbuild.curation.selection import revise
from ccbuild.curation.work import Photo, Work, mask_owners, read_work_with_photos
from ccbuild.drops import Drop, Drops, Reason
from ccbuild.errors import FileError, InputError, MissingExtraError, cause_of
from ccbuild.images.memory import within_memory
from ccbuild.images.pixels import Size, fit_within, resize
from ccbuild.masks.foregrounds import Foreground, choose_foregrounds
from ccbuild.masks.sources import MaskSource, match_masks
from ccbuild.options.datasets import EditOptions, ForegroundLimits


@dataclass(frozen=True, slots=True)
class MaskedPhoto:
    path: Path
    photo: Photo
    masks: list[MaskSource]

    def read(
        self, limits: ForegroundLimits, drops: Drops, max_size: int | None = None, size: Size | None = None
    ) -> tuple[np.ndarray, list[Foreground]] | None:
        """Return the real image and its foregrounds, stretched to any `size`; None if it is dropped."""
        cropping = cropping_of(self.photo, max_size)
        cropping = replace(cropping, size=size or cropping.size)
        names = [source.name for source in self.masks]
        try:
            with within_memory(self.path, fit_within(cropping.photo_size, max_size or (size and max(size)))):
                if not self.path.is_file():
                    raise FileError(self.path, "It is gone. Run extract-checkers again.")
                if not (drop := judge_unchanged(self.path, self.photo)):
                    foregrounds, unusable = choose_foregrounds(self.masks, cropping, limits)
                    drops["masks"] += unusable
                    if names := [foreground.name for foreground in foregrounds]:
                        return resize(read_real(self.path, self.photo, max_size), cropping.size), foregrounds
                    drop = Drop(self.photo.name, Reason.NO_MASK, "None of its masks is usable.")
        except (InputError, MissingExtraError, OSError) as error:
            drop = Drop(self.photo.name, Reason.UNREADABLE, cause_of(error))
        drop_with_masks(drops, drop, names)
        return None


@dataclass(frozen=True)
class MaskedPhotos:
    work: Work  # under its present decisions
    masked: list[MaskedPhoto]
    drops: Drops  # every other photo and mask
    notes: list[str]
    is_revised: bool = False  # whether `work` differs from what is stored


def find_masked_photos(folder: Path, options: EditOptions) -> MaskedPhotos:
    stored = read_work_with_photos(folder)
    matched = match_masks(options.masks, mask_owners(stored), stored.photos_folder, options.categories)
    work, notes = revise(stored, matched.by_owner)
    if _as_matched(work) != _as_matched(stored):
        matched = match_masks(options.masks, mask_owners(work), work.photos_folder)
    masked, drops = [], Drops(masks=matched.drops)
    for photo in work.photos:
        sources = matched.by_owner.get(photo.name, [])
        if photo.name in matched.among_photos and not sources:
            continue
        if photo.drop:
            drop_with_masks(drops, photo.drop, [source.name for source in sources])
        elif sources:
            masked.append(MaskedPhoto(work.photos_folder / photo.name, photo, sources))
        else:
            drops["photos"].append(Drop(photo.name, Reason.NO_MASK, "No mask has its name."))
    if not masked:
        raise InputError(_no_masked_photo(work, options.masks, drops))
    return MaskedPhotos(work, masked, drops, notes, is_revised=work is not stored)


def _as_matched(work: Work) -> object:
    """Return what the matching of masks depends on."""
    return mask_owners(work), [photo.crop for photo in work.photos]


def drop_with_masks(drops: Drops, photo: Drop, masks: list[str]) -> None:
    drops["photos"].append(photo)
    drops["masks"] += [
        Drop(mask, Reason.PHOTO_DROPPED, f"{photo.name} is dropped as {photo.reason}.") for mask in masks
    ]


def _no_masked_photo(work: Work, masks: Path, drops: Drops) -> str:
    kept = next((photo for photo in work.photos if photo.kept), None)
    if kept is None:
        return f"{work.folder}: no photo was kept. Its report.html says why."
    example = Path(kept.name).stem
    first = next((f" {drop.name}: {drop.detail}" for drop in drops["masks"]), "")
    return (
        f"{masks}: no mask belongs to a kept photo. Name them like {example}.png or {example}_1.png.{first}"
    )
