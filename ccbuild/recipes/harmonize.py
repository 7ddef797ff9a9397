"""Apply a trained model to a picture or a folder, at full size."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import imagecodecs
import numpy as np

from ccbuild.drops import Drop, Reason, Summary, Tally, UnusableError, drop_for
from ccbuild.errors import InputError, MissingExtraError
from ccbuild.images.folders import PICTURE_SUFFIXES, find_pictures, is_raw
from ccbuild.images.jpeg import encode_jpeg
from ccbuild.images.pixels import size_of, to_float, white_level
from ccbuild.images.png import encode_png
from ccbuild.images.reading import open_picture, read_photo, upright_samples
from ccbuild.jobs.devices import choose_device, using_threads
from ccbuild.jobs.files import checksum, checksums, fold, path_from, write_atomically
from ccbuild.jobs.journal import Done, Journal
from ccbuild.jobs.output import ELSEWHERE, Output, claim_output, refuse
from ccbuild.masks.pictures import read_fitting_mask
from ccbuild.models.harmonizer import Harmonizer
from ccbuild.models.own import OwnHarmonizer, fingerprint
from ccbuild.options import takes
from ccbuild.options.training import HarmonizeOptions
from ccbuild.training.run import WEIGHTS, load_model

SUFFIXES = (".png", ".jpg", ".jpeg")
KIND = "folder of harmonized pictures"
ORIGINS = "origins.json"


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


@dataclass(frozen=True)
class StoredModel:
    """A RUN's model, which each process loads once for all its tasks."""

    run: Path
    weights: str  # their checksum
    device: str
    own: Any = field(compare=False)
    code: str  # a digest of the user's own model

    @lru_cache(maxsize=1)  # noqa: B019
    def load(self) -> Harmonizer:
        return load_model(self.run, self.device, self.own)

    def harmonized(self, image: Path, mask: Path) -> np.ndarray:
        """Return RGB, or RGBA if the picture has transparency."""
        composite = read_photo(image)
        with using_threads(1):
            result = self.load().harmonize(composite, read_fitting_mask(mask, size_of(composite)))
        alpha = _alpha(image)
        if alpha is None:
            return result
        return np.dstack([result, np.rint(to_float(alpha) * white_level(result)).astype(result.dtype)])


def _alpha(image: Path) -> np.ndarray | None:
    if is_raw(image):
        return None
    with open_picture(image) as picture:
        samples = upright_samples(image, picture) if picture.has_transparency_data else None
    return samples[..., -1] if samples is not None and samples.shape[2] in (2, 4) else None


def _png(picture: np.ndarray) -> bytes:
    return encode_png(picture) if picture.shape[2] == 3 else bytes(imagecodecs.png_encode(picture, level=1))


class Origin(NamedTuple):
    """What a result was made from: checksums, and paths from the output folder."""

    weights: str
    picture: str | None
    mask: str | None
    picture_path: str
    mask_path: str


@dataclass(frozen=True)
class HarmonizeTask:
    model: StoredModel
    name: str  # of the picture, from its folder
    image: Path
    mask: Path
    result: str  # from the output folder
    origin: Origin

    def key(self) -> object:
        return self.result, self.model.device, self.model.code, self.origin

    def run(self, output: Output) -> Done:
        """The result is a drop, or None."""
        try:
            picture = self.model.harmonized(self.image, self.mask)
        except (InputError, MissingExtraError) as error:
            return Done(vars(drop_for(self.name, error)), lasting=False)
        output.write(self.result, _png(picture))
        return Done(None, [self.result])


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
    if to_file and (image.is_dir() or output.suffix.lower() not in SUFFIXES):
        wanted = "a folder" if image.is_dir() else "a .png or .jpg file, or a folder"
        raise InputError(f"{output}: cannot take the result. Give {wanted} as the output.")
    return (_to_file if to_file else _to_folder)(_stored_model(options), MaskFinder(mask), options)


def _stored_model(options: HarmonizeOptions) -> StoredModel:
    model = load_model(options.run, "cpu", options.model)
    code = fingerprint(model.network) if isinstance(model, OwnHarmonizer) else ""
    # A colour map is applied on the CPU, so a GPU would only cost the workers.
    device = choose_device(options.device or ("cpu" if model.maps_colours else None))
    return StoredModel(
        options.run.absolute(), checksum(options.run / WEIGHTS), str(device), options.model, code
    )


def _to_file(model: StoredModel, masks: MaskFinder, options: HarmonizeOptions) -> Summary:
    image, output = options.image, options.output
    mask = masks.find(image.parent, Path(image.name))
    if mask.resolve() == output.resolve():
        raise InputError(f"{output}: is the mask, and is never written to. Choose another output.")
    picture, notes = model.harmonized(image, mask), []
    if output.suffix.lower() == ".png":
        content = _png(picture)
    else:
        content = encode_jpeg(np.ascontiguousarray(picture[..., :3]))
        loss = "drops the alpha channel and " * (picture.shape[2] == 4)
        notes.append(f"JPEG {loss}changes the background slightly; a .png file keeps it exact.")
    if output.exists() and output.read_bytes() != content:
        refuse(f"{output}: exists, and is not this command's result", ELSEWHERE, options.overwrite)
    write_atomically(output, content)
    return Summary({"pictures": Tally(1)}, {"pictures": 1}, notes)


def _to_folder(model: StoredModel, masks: MaskFinder, options: HarmonizeOptions) -> Summary:
    image, output = options.image, options.output
    root = image if image.is_dir() else image.parent
    results = _result_names(masks.pictures_in(image) if image.is_dir() else [Path(image.name)])
    if not results:
        raise InputError(f"{image}: holds no pictures.")
    tasks, dropped = [], []
    for name, result in results.items():
        try:
            files = root / name, masks.find(root, Path(name))
        except InputError as error:
            dropped.append(drop_for(name, error))
            continue
        picture, mask = checksums(files)
        origin = Origin(model.weights, picture, mask, *(path_from(output, file) for file in files))
        tasks.append(HarmonizeTask(model, name, *files, result, origin))

    with claim_output(output, KIND, options.overwrite) as claimed:
        _claim_results(claimed, tasks)
        journal = Journal(claimed, "pictures", tasks)
        # Each worker would open a GPU for itself.
        journal.finish("Harmonizing", options.workers if model.device == "cpu" else 1)
        dropped += [Drop.from_json(result) for result in journal.results() if result]
        claimed.keep_only(set(claimed.ledger.names()))
    if len(dropped) == len(results):
        raise InputError(f"No picture could be harmonized. {dropped[0].detail}")
    notes = [
        f"{output / results[drop.name]} is an earlier run's result: {drop.name} was skipped this time."
        for drop in dropped
        if (output / results[drop.name]).exists()
    ]
    written = len(results) - len(dropped)
    return Summary({"pictures": Tally(written, dropped)}, {"pictures": written}, notes)


def _result_names(pictures: Sequence[Path]) -> dict[str, str]:
    """A picture's result takes its stem, or its whole name where a.jpg and A.tif would collide."""
    stems = {picture.as_posix(): picture.with_suffix("").as_posix() for picture in pictures}
    counts = Counter(map(fold, [*stems.values(), *stems]))
    return {name: f"{stem if counts[fold(stem)] == 1 else name}.png" for name, stem in stems.items()}


def _claim_results(output: Output, tasks: Sequence[HarmonizeTask]) -> None:
    """Refuse to replace other inputs' results. Several jobs may share a folder, so each file has an origin.

    Masks may be redrawn where they lie, and so may pictures, as long as most of them stay the same.
    """
    output.refuse_foreign(task.result for task in tasks)
    record = output.state / ORIGINS
    origins = json.loads(record.read_bytes()) if record.is_file() else {}
    earlier = {
        task: Origin(*origins.get(task.result, [""] * len(Origin._fields)))
        for task in tasks
        if (output.folder / task.result).exists()
    }
    mostly_same = 2 * sum(task.origin.picture == was.picture for task, was in earlier.items()) >= len(earlier)
    for task, was in earlier.items():
        now = task.origin
        same = {
            "picture": now.picture == was.picture or (mostly_same and now.picture_path == was.picture_path),
            "mask": now.mask == was.mask or now.mask_path == was.mask_path,
            "model": now.weights == was.weights,
        }
        for part in (part for part in same if not same[part]):
            refuse(
                f"{output.folder / task.result}: was made from another {part}", ELSEWHERE, output.overwrite
            )
    write_atomically(record, json.dumps(origins | {task.result: task.origin for task in tasks}))
