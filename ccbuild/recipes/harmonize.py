"""Apply a trained model to a picture or a folder, at full size."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from ccbuild.drops import Drop, Reason, Summary, Tally, UnusableError, drop_for
from ccbuild.errors import InputError, MissingExtraError
from ccbuild.images.folders import PICTURE_SUFFIXES, find_pictures
from ccbuild.images.jpeg import encode_jpeg
from ccbuild.images.pixels import size_of
from ccbuild.images.png import encode_png
from ccbuild.images.reading import read_photo
from ccbuild.jobs.computing import using_threads
from ccbuild.jobs.devices import choose_device
from ccbuild.jobs.files import stamp, write_atomically
from ccbuild.jobs.journal import Done, Journal
from ccbuild.jobs.output import Output, claim_output
from ccbuild.masks.pictures import read_fitting_mask
from ccbuild.models.harmonizer import Harmonizer
from ccbuild.options import takes
from ccbuild.options.training import HarmonizeOptions
from ccbuild.training.run import RECORD, WEIGHTS, load_model

ENCODERS: dict[str, Callable[[np.ndarray], bytes]] = {
    ".png": encode_png,
    ".jpg": encode_jpeg,
    ".jpeg": encode_jpeg,
}
KIND = "folder of harmonized pictures"


class MaskFinder:
    """Finds a picture's mask: NAME or NAME_mask, or ID_m for the composite ID_m_n, of any type."""

    def __init__(self, source: Path) -> None:
        self.source = source
        self.by_stem: dict[str, list[Path]] = {}
        for path in find_pictures(source) if source.is_dir() else []:
            self.by_stem.setdefault(path.stem.casefold(), []).append(path)

    def find(self, root: Path, picture: Path) -> Path:
        """Take a picture's path from its folder, `root`. Namesakes are told apart by their subfolders."""
        if not self.source.is_dir():
            return self.source
        stem, itself = picture.stem.casefold(), (root / picture).resolve()
        for name in (stem, f"{stem}_mask", stem.rpartition("_")[0]):
            found = [path for path in self.by_stem.get(name, []) if path.resolve() != itself]
            found = [path for path in found if path.parent == self.source / picture.parent] or found
            if len(found) > 1:
                raise UnusableError(
                    found[0], f"It fits, and so does {found[1]}. Remove one.", Reason.AMBIGUOUS_MASK
                )
            if found:
                return found[0]
        raise UnusableError(
            self.source, f"It holds neither {picture.stem}.png nor {picture.stem}_mask.png.", Reason.NO_MASK
        )

    def pictures_in(self, root: Path) -> list[Path]:
        """Return the paths from `root` of its pictures, but for the masks that lie among them."""
        paths = find_pictures(root, apart_from=self.source)
        stems = {(path.parent, path.stem.casefold()) for path in paths}
        jpegs = {path.with_suffix("") for path in paths if path.suffix.lower() != ".png"}

        def is_mask(path: Path) -> bool:
            if not path.resolve().is_relative_to(self.source.resolve()):
                return False
            stem, ending = path.stem.casefold().rpartition("_")[::2]
            is_twin = path.suffix.lower() == ".png" and path.with_suffix("") in jpegs
            return self.source.is_file() or is_twin or (ending == "mask" and (path.parent, stem) in stems)

        return [path.relative_to(root) for path in paths if not is_mask(path)]


def harmonized(model: Harmonizer, image: Path, mask: Path) -> np.ndarray:
    composite = read_photo(image)
    return model.harmonize(composite, read_fitting_mask(mask, size_of(composite)))


@dataclass(frozen=True)
class HarmonizeTask:
    run_folder: Path
    device: str
    name: str  # of the picture, from its folder
    image: Path
    mask: Path
    result: str  # from the output folder

    def key(self) -> object:
        return self.result, self.device, *map(stamp, (self.run_folder / WEIGHTS, self.image, self.mask))

    def run(self, output: Output) -> Done:
        """The result is a drop, or None."""
        model = shared_model(self.run_folder, self.device)
        try:
            with using_threads(1):
                picture = harmonized(model, self.image, self.mask)
        except (InputError, MissingExtraError) as error:
            return Done(vars(drop_for(self.name, error)), lasting=False)
        output.write(self.result, encode_png(picture))
        return Done(None, [self.result])


def shared_model(run: Path, device: str) -> Harmonizer:
    """Return a run's model, which a process loads once for all its tasks."""
    return _load(run, device, (run.absolute(), stamp(run / RECORD), stamp(run / WEIGHTS)))


@lru_cache(maxsize=1)
def _load(run: Path, device: str, _changed: object) -> Harmonizer:
    return load_model(run, device)


@takes(HarmonizeOptions)
def harmonize(options: HarmonizeOptions) -> Summary:
    """Harmonize the foreground of `image`, or of each picture in that folder, with the model of `run`.

    `output` is a .png or .jpg file, or a folder, which gets PNG files so that backgrounds stay exact.
    """
    image, mask, output = options.image, options.mask, options.output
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
    run, device = options.run, str(choose_device(options.device))
    model, masks = shared_model(run, device), MaskFinder(mask)
    if to_file:
        return _to_file(model, image, masks, output)
    return _to_folder(run, device, image, masks, output, options.workers)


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
            claimed.keep_only(sorted(set(claimed.ledger.names()) - {results[drop.name] for drop in dropped}))
    if len(dropped) == len(pictures):
        raise InputError(f"No picture could be harmonized. {dropped[0].detail}")
    written = len(pictures) - len(dropped)
    return Summary({"pictures": Tally(written, dropped)}, {"pictures": written})
