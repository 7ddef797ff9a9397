"""propose-masks: one or two foregrounds for each photo or scene, with no clicks."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from ccbuild import defaults
from ccbuild.curation.photos.revising import revise
from ccbuild.dataset import scenes
from ccbuild.dataset.drops import Drop
from ccbuild.dataset.masks.labelling import RECORD, Labelling, Maker, tool_name
from ccbuild.dataset.masks.mask_folder import MaskFolder
from ccbuild.dataset.summary import Summary, Tally
from ccbuild.dataset.work.work_folder import MANIFEST, mask_owners, read_work_with_photos
from ccbuild.errors import InputError, import_extra
from ccbuild.jobs.output import STATE_FOLDER
from ccbuild.jobs.parallel import run_tasks
from ccbuild.lights.devices import device_name
from ccbuild.recipes.steps.proposing import PhotoFile, Proposer


@dataclass(frozen=True)
class _Inputs:
    noun: str
    wanted: list[PhotoFile | scenes.Scene]
    masks: MaskFolder
    notes: list[str]


def propose_masks(
    work: str | PathLike[str],
    output: str | PathLike[str],
    *,
    model: str | PathLike[str] = defaults.SEGMENTER,
    device: str = "cpu",
    workers: int | None = None,
) -> Summary:
    """Write masks for each kept photo of a WORK, or each scene of a SCENES folder, that has none yet."""
    source, output = Path(work), Path(output)
    is_work = (source / MANIFEST).is_file() or (source / STATE_FOLDER).is_dir()
    inputs = _photos(source, output) if is_work else _scenes(source, output)
    import_extra("transformers", "segment", "propose-masks")
    if device != "cpu":
        device, workers = device_name(device), 1
    noun, masks, notes = inputs.noun, inputs.masks, list(inputs.notes)
    bare = [each for each in inputs.wanted if each.name not in masks.by_owner]
    if done := len(inputs.wanted) - len(bare):
        notes.append(f"Left alone: {done} of the {len(inputs.wanted)} {noun}, for having masks already.")

    maker, drops, written = Maker(Labelling.PROPOSED, tool_name(str(model))), [], 0
    for found in run_tasks(Proposer(str(model), device), bare, label="Proposing masks", workers=workers):
        if isinstance(found, Drop):
            drops.append(found)
        else:
            written += len([masks.add(found.photo.name, mask, maker) for mask in found.masks()])
    if written:
        notes.append(f"The new masks are {maker.labelling}, as {RECORD} and the dataset card will say.")
    return Summary({noun: Tally(len(inputs.wanted) - len(drops), drops)}, {"masks": written}, notes)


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
