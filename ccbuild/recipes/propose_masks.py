"""propose-masks: one or two foregrounds for each photo or scene, with no clicks."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ccbuild.curation import scenes
from ccbuild.curation.crops import judge_unchanged, read_real
from ccbuild.curation.scenes import Scene
from ccbuild.curation.selection import revise
from ccbuild.curation.work import MANIFEST, Photo, mask_owners, read_work_with_photos
from ccbuild.drops import Drop, Reason, Summary, Tally
from ccbuild.errors import InputError, MissingExtraError, import_extra
from ccbuild.images.pixels import Box, shrink, to_float
from ccbuild.images.reading import photo_size, read_photo
from ccbuild.jobs.devices import device_name
from ccbuild.jobs.files import STATE_FOLDER
from ccbuild.jobs.parallel import LazyList, run_tasks
from ccbuild.masks.folder import MaskFolder, MaskState
from ccbuild.masks.labelling import RECORD, Labelling, Maker, tool_name
from ccbuild.masks.placing import PICTURE_SIDE, Wanted, on_photo
from ccbuild.masks.prompts import Guess
from ccbuild.masks.sources import MaskSource
from ccbuild.options import takes
from ccbuild.options.labelling import ProposalOptions

SHOTS_COMPARED, COMPARED_SIDE = 12, 128


@dataclass(frozen=True)
class PhotoFile:
    path: Path
    photo: Photo

    @property
    def name(self) -> str:
        return self.photo.name


@dataclass(frozen=True)
class Proposed:
    photo: Photo
    guesses: list[Guess]  # about its crop, best first


@dataclass(frozen=True)
class Proposer:
    model: str
    device: str

    def __call__(self, task: tuple[PhotoFile | Scene, Wanted]) -> Proposed | Drop:
        from ccbuild.jobs.devices import using_threads
        from ccbuild.masks.sam import load_sam

        (source, wanted), sam = task, load_sam(self.model, self.device)
        try:
            file = source if isinstance(source, PhotoFile) else _clearest_shot(source)
            picture = read_real(file.path, file.photo, PICTURE_SIDE)
        except (InputError, MissingExtraError) as error:
            return Drop(source.name, Reason.UNREADABLE, str(error))
        if isinstance(source, PhotoFile) and (drop := judge_unchanged(file.path, file.photo)):
            return drop
        with using_threads(1):  # sums differ with the number of threads, and so would the masks
            guesses = wanted.find(file.photo, picture, sam.encode)
        if not guesses:
            other = "other " * bool(wanted.rejected or wanted.beside)
            return Drop(source.name, Reason.NO_MASK, f"No {other}distinct object of a useful size was found.")
        return Proposed(file.photo, guesses)


def _clearest_shot(scene: Scene) -> PhotoFile:
    """Of a few shots, the one with the least in deep shadow or blown out."""
    clarity, failure = {}, None
    for shot in scene.shots[:: -(-len(scene.shots) // SHOTS_COMPARED)]:
        try:
            tones = to_float(shrink(read_photo(shot.path, COMPARED_SIDE), COMPARED_SIDE))
        except (InputError, MissingExtraError) as error:
            failure = error
        else:
            clarity[shot] = float(np.mean(tones * (1 - tones)))
    if failure and not clarity:
        raise failure
    best = max(clarity, key=clarity.__getitem__)
    size = photo_size(best.path)
    return PhotoFile(best.path, Photo(best.name, best.id, size, crop=Box.whole(size)))


@dataclass(frozen=True)
class _Inputs:
    noun: str
    wanted: list[PhotoFile | scenes.Scene]
    masks: MaskFolder
    notes: list[str]


@takes(ProposalOptions)
def propose_masks(options: ProposalOptions) -> Summary:
    """Write masks for each kept photo of a WORK, or each scene of a SCENES folder, that has none yet.

    A proposal that was rejected or deleted is not made again. `overwrite` renews the unchecked proposals.
    """
    source, output, model = options.work, options.output, str(options.model)
    device, workers = options.device, options.workers
    is_work = (source / MANIFEST).is_file() or (source / STATE_FOLDER).is_dir()
    inputs = _photos(source, output) if is_work else _scenes(source, output)
    import_extra("transformers", "segment", "propose-masks")
    if device != "cpu":
        device, workers = device_name(device), 1
    noun, masks, notes = inputs.noun, inputs.masks, list(inputs.notes)
    stale = {owner: _unchecked(sources) for owner, sources in masks.by_owner.items() if options.overwrite}
    due = [each for each in inputs.wanted if each.name not in masks.by_owner or stale.get(each.name)]
    if done := len(inputs.wanted) - len(due):
        notes.append(f"Left alone: {done} of the {len(inputs.wanted)} {noun}, for having masks already.")

    def task_for(source: PhotoFile | Scene) -> tuple[PhotoFile | Scene, Wanted]:
        replaced = stale.get(source.name, [])
        staying = [mask for mask in masks.of(source.name) if mask not in replaced]
        wanted = Wanted(staying, masks.rejected(source.name))
        return source, replace(wanted, most=len(replaced)) if staying else wanted

    maker, drops, written = Maker(Labelling.PROPOSED, tool_name(model)), [], 0
    tasks = LazyList(task_for, due)
    for found in run_tasks(Proposer(model, device), tasks, label="Proposing masks", workers=workers):
        if isinstance(found, Drop):
            drops.append(found)
            continue
        # Asked again, since a review may have accepted some by now.
        for proposal in _unchecked(masks.of(found.photo.name)):
            masks.withdraw(found.photo.name, proposal)
        written += len([masks.add(found.photo.name, on_photo(g, found.photo), maker) for g in found.guesses])
    if written:
        notes.append(f"The new masks are {maker.labelling}, as {RECORD} and the dataset card will say.")
    return Summary({noun: Tally(len(inputs.wanted) - len(drops), drops)}, {"masks": written}, notes)


def _unchecked(sources: list[MaskSource]) -> list[MaskSource]:
    """Return the proposals that no one has edited or accepted."""
    proposals = (
        each for each in sources if (maker := each.maker()) and maker.labelling == Labelling.PROPOSED
    )
    return [proposal for proposal in proposals if not MaskState.of(proposal).accepted]


def _photos(folder: Path, output: Path) -> _Inputs:
    work = read_work_with_photos(folder)
    masks = MaskFolder(output, mask_owners(work), work.photos_folder)
    work, notes = revise(work, masks.by_owner)
    if not (kept := [photo for photo in work.photos if photo.kept]):
        raise InputError(f"{folder}: no photo was kept. Its report.html says why.")
    return _Inputs("photos", [PhotoFile(work.photos_folder / p.name, p) for p in kept], masks, notes)


def _scenes(folder: Path, output: Path) -> _Inputs:
    found = scenes.find_scenes(folder, output)
    note = f"{folder} is no WORK, so it is read as SCENES. For single photos, run extract-checkers first."
    masks = MaskFolder(output, scenes.mask_owners(found), folder)
    return _Inputs("scenes", list(found), masks, [note] if len(found) == 1 else [])
