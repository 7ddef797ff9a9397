"""Apply a trained model to a picture or a folder, at full size."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ccbuild.dataset.drops import Drop, drop_for
from ccbuild.dataset.masks.of_composites import MaskFinder
from ccbuild.dataset.summary import Summary, Tally
from ccbuild.errors import InputError
from ccbuild.images.folders import PICTURE_SUFFIXES
from ccbuild.images.jpeg import encode_jpeg
from ccbuild.images.png import encode_png
from ccbuild.jobs.files import write_atomically
from ccbuild.jobs.journal import Journal
from ccbuild.jobs.output import claim_output
from ccbuild.lights.devices import choose_device
from ccbuild.models.harmonizer import Harmonizer
from ccbuild.recipes.steps.harmonizing import HarmonizeTask, harmonized, shared_model

ENCODERS: dict[str, Callable[[np.ndarray], bytes]] = {
    ".png": encode_png,
    ".jpg": encode_jpeg,
    ".jpeg": encode_jpeg,
}
KIND = "folder of harmonized pictures"


def harmonize(
    run: str | Path,
    image: str | Path,
    mask: str | Path,
    output: str | Path,
    *,
    device: str | None = None,
    workers: int | None = None,
) -> Summary:
    """Harmonize the foreground of `image`, or of each picture in that folder, with the model of `run`.

    `output` is a .png or .jpg file, or a folder, which gets PNG files so that backgrounds stay exact.
    """
    image, mask, output = Path(image), Path(mask), Path(output)
    for path in (image, mask):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.")
        if path.resolve().is_relative_to(output.resolve()):
            raise InputError(
                f"{output}: is or holds an input, and is never written to. Choose another output."
            )
    to_file = output.suffix.lower() in PICTURE_SUFFIXES and not output.is_dir()
    if to_file and (image.is_dir() or output.suffix.lower() not in ENCODERS):
        wanted = "a folder" if image.is_dir() else "a .png or .jpg file, or a folder"
        raise InputError(f"{output}: cannot take the result. Give {wanted} as the output.")
    run, device = Path(run), str(choose_device(device))
    model, masks = shared_model(run, device), MaskFinder(mask)
    if to_file:
        return _to_file(model, image, masks, output)
    return _to_folder(run, device, image, masks, output, workers)


def _to_file(model: Harmonizer, image: Path, masks: MaskFinder, output: Path) -> Summary:
    mask, encode = masks.find(image.parent, Path(image.name)), ENCODERS[output.suffix.lower()]
    if mask.resolve() == output.resolve():
        raise InputError(f"{output}: is the mask, and is never written to. Choose another output.")
    write_atomically(output, encode(harmonized(model, image, mask)))
    notes = (
        [] if encode is encode_png else ["JPEG changes the background slightly; a .png file keeps it exact."]
    )
    return Summary({"pictures": Tally(1)}, {"pictures": 1}, notes)


def _to_folder(
    run: Path, device: str, image: Path, masks: MaskFinder, output: Path, workers: int | None
) -> Summary:
    root = image if image.is_dir() else image.parent
    pictures = masks.pictures_in(image) if image.is_dir() else [Path(image.name)]
    if not pictures:
        raise InputError(f"{image}: holds no pictures.")
    stems = Counter(picture.with_suffix("") for picture in pictures)
    tasks, dropped, results = [], [], {}
    for picture in pictures:
        stem = picture.with_suffix("")
        result = f"{(stem if stems[stem] == 1 else picture).as_posix()}.png"  # a.jpg and a.tif both survive
        results[picture.as_posix()] = result
        try:
            tasks.append(
                HarmonizeTask(
                    run, device, picture.as_posix(), root / picture, masks.find(root, picture), result
                )
            )
        except InputError as error:
            dropped.append(drop_for(picture.as_posix(), error))
    with claim_output(output, KIND) as claimed:
        journal = Journal(claimed, "pictures", tasks)
        journal.finish("Harmonizing", workers)
        dropped += [Drop.from_json(result) for result in journal.results() if result]
        if len(dropped) < len(pictures):
            # Several folders' results may gather in one, but none may pass for a skipped picture's.
            claimed.keep_only(sorted(set(claimed.written()) - {results[drop.name] for drop in dropped}))
    if len(dropped) == len(pictures):
        raise InputError(f"No picture could be harmonized. {dropped[0].detail}")
    written = len(pictures) - len(dropped)
    return Summary({"pictures": Tally(written, dropped)}, {"pictures": written})
