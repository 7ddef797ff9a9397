"""Apply a trained model to a picture or a folder, at full size."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ccbuild.dataset.drops import Reason
from ccbuild.dataset.summary import Summary, Tally
from ccbuild.errors import InputError
from ccbuild.images.folders import PICTURE_SUFFIXES, find_pictures
from ccbuild.images.jpeg import encode_jpeg
from ccbuild.images.masks import read_mask
from ccbuild.images.png import encode_png
from ccbuild.images.reading import read_photo
from ccbuild.jobs.files import write_atomically
from ccbuild.jobs.output import claim_output
from ccbuild.jobs.progress import track
from ccbuild.models.harmonizer import Harmonizer
from ccbuild.models.scoring.triples import UnusablePairError, drop_for, require_same_size
from ccbuild.models.stored import load_model

ENCODERS: dict[str, Callable[[np.ndarray], bytes]] = {
    ".png": encode_png,
    ".jpg": encode_jpeg,
    ".jpeg": encode_jpeg,
}
KIND = "folder of harmonized pictures"


def harmonize(
    run: str | Path, image: str | Path, mask: str | Path, output: str | Path, *, device: str | None = None
) -> Summary:
    """Harmonize the foreground of `image`, or of each picture in that folder, with the model of `run`.

    `output` is a .png or .jpg file, or a folder, which gets PNG files so that backgrounds stay exact.
    """
    image, mask, output = Path(image), Path(mask), Path(output)
    for path in (image, mask):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.")
        if path.resolve() == output.resolve():
            raise InputError(f"{output}: is an input, and is never written to. Choose another output.")
    to_file = output.suffix.lower() in PICTURE_SUFFIXES and not output.is_dir()
    if to_file and (image.is_dir() or output.suffix.lower() not in ENCODERS):
        wanted = "a folder" if image.is_dir() else "a .png or .jpg file, or a folder"
        raise InputError(f"{output}: cannot take the result. Give {wanted} as the output.")
    model, masks = load_model(run, device), MaskFinder(mask)
    return _to_file(model, image, masks, output) if to_file else _to_folder(model, image, masks, output)


class MaskFinder:
    """Finds a picture's mask: NAME or NAME_mask, or ID_m for the composite ID_m_n, of any type."""

    def __init__(self, source: Path) -> None:
        self.source = source
        self.by_stem: dict[str, list[Path]] = {}
        for path in find_pictures(source) if source.is_dir() else []:
            self.by_stem.setdefault(path.stem.casefold(), []).append(path)

    def find(self, picture: Path) -> Path:
        """Take a picture's path from its folder. Namesakes are told apart by their subfolders."""
        if not self.source.is_dir():
            return self.source
        stem = picture.stem.casefold()
        for name in (stem, f"{stem}_mask", stem.rpartition("_")[0]):
            found = self.by_stem.get(name, [])
            found = [path for path in found if path.parent == self.source / picture.parent] or found
            if len(found) > 1:
                raise UnusablePairError(
                    f"{found[0]} and {found[1]}: both fit. Remove one.", Reason.AMBIGUOUS_MASK
                )
            if found:
                return found[0]
        raise UnusablePairError(f"{self.source}: has no mask named {picture.stem}.png.", Reason.NO_MASK)


def _harmonized(model: Harmonizer, image: Path, mask: Path) -> np.ndarray:
    composite, foreground = read_photo(image), read_mask(mask)
    require_same_size(mask, foreground, composite.shape)
    if not foreground.any():
        raise UnusablePairError(f"{mask}: marks nothing. Paint the foreground white.", Reason.EMPTY_MASK)
    return model.harmonize(composite, foreground)


def _to_file(model: Harmonizer, image: Path, masks: MaskFinder, output: Path) -> Summary:
    mask, encode = masks.find(Path(image.name)), ENCODERS[output.suffix.lower()]
    if mask.resolve() == output.resolve():
        raise InputError(f"{output}: is the mask, and is never written to. Choose another output.")
    write_atomically(output, encode(_harmonized(model, image, mask)))
    notes = (
        [] if encode is encode_png else ["JPEG changes the background slightly; a .png file keeps it exact."]
    )
    return Summary({"pictures": Tally(1)}, {"pictures": 1}, notes)


def _to_folder(model: Harmonizer, image: Path, masks: MaskFinder, output: Path) -> Summary:
    root = image if image.is_dir() else image.parent
    pictures = [path.relative_to(root) for path in (find_pictures(image) if image.is_dir() else [image])]
    if not pictures:
        raise InputError(f"{image}: holds no pictures.")
    stems = Counter(picture.with_suffix("") for picture in pictures)
    dropped = []
    with claim_output(output, KIND) as folder:
        for picture in track(pictures, "Harmonizing", len(pictures)):
            stem = picture.with_suffix("")
            name = f"{(stem if stems[stem] == 1 else picture).as_posix()}.png"  # a.jpg and a.tif both survive
            try:
                folder.write(name, encode_png(_harmonized(model, root / picture, masks.find(picture))))
            except InputError as error:
                dropped.append(drop_for(picture.as_posix(), error))
    if len(dropped) == len(pictures):
        raise InputError(f"No picture could be harmonized. {dropped[0].detail}")
    written = len(pictures) - len(dropped)
    return Summary({"pictures": Tally(written, dropped)}, {"pictures": written})
