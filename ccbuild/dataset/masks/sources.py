"""MASKS: a folder of mask pictures and annotation files, or one such file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from ccbuild.dataset.drops import Drop, Reason
from ccbuild.dataset.masks.annotations import ANNOTATION_SUFFIXES, MALFORMED, MarkedPhoto, read_annotations
from ccbuild.dataset.masks.labelling import Maker, maker_of
from ccbuild.errors import InputError
from ccbuild.images.decoding import UnreadableError
from ccbuild.images.folders import PICTURE_SUFFIXES, find_files
from ccbuild.images.masks import read_objects
from ccbuild.images.pixels import Size
from ccbuild.images.reading import photo_size
from ccbuild.jobs.files import digest, stamp


@dataclass(frozen=True, slots=True)
class MaskPicture:
    name: str  # from MASKS
    path: Path

    @property
    def target(self) -> PurePosixPath:
        """The name that tells the photo."""
        return PurePosixPath(self.name)

    def key(self) -> object:
        return self.name, stamp(self.path), str(self.maker())

    def maker(self) -> Maker | None:
        return maker_of(self.path)

    def size(self) -> Size:
        return photo_size(self.path)

    def objects(self) -> Iterator[np.ndarray]:
        """Yield at least one (height, width) uint8 mask of 0 and 255."""
        return read_objects(self.path)


@dataclass(frozen=True)
class MaskDrawing:
    """What an annotation file marks in one photo."""

    name: str
    path: Path
    target: PurePosixPath
    marked: MarkedPhoto

    def key(self) -> object:
        return self.name, digest(repr(self.marked))

    def maker(self) -> Maker | None:
        return None

    def size(self) -> Size:
        return self.marked.size

    def objects(self) -> Iterator[np.ndarray | UnreadableError]:
        """Yield each object's mask, or why that one has none."""
        if not self.marked.objects:
            yield np.zeros(self.marked.size[::-1], np.uint8)
        for marked in self.marked.objects:
            try:
                yield marked.draw(self.marked.size)
            except (OSError, *MALFORMED) as error:
                yield UnreadableError(self.path, f"The object's shape is malformed: {error}.")


MaskSource = MaskPicture | MaskDrawing


def find_masks(masks: Path) -> tuple[list[MaskSource], list[Drop]]:
    """Return the masks in a folder or file, and the annotation files of a folder that cannot be read."""
    if masks.is_file():
        return _single_file(masks), []
    pictures: list[MaskSource] = []
    drawings: list[MaskSource] = []
    drops = []
    for path in find_files(masks, PICTURE_SUFFIXES | ANNOTATION_SUFFIXES):
        name = path.relative_to(masks).as_posix()
        if path.suffix.lower() in PICTURE_SUFFIXES:
            pictures.append(MaskPicture(name, path))
            continue
        try:
            drawings += _drawings(path, name)
        except InputError as error:
            cause = str(error).removeprefix(f"{path}: ")
            drops.append(Drop(name, Reason.UNREADABLE_MASK, f"The file {cause}"))
    # Labelling tools keep the photos beside their annotations.
    photos = {drawing.target.name for drawing in drawings}
    sources = [picture for picture in pictures if picture.target.name not in photos] + drawings
    if not sources:
        cause = f" {drops[0].name}: {drops[0].detail}" if drops else ""
        raise InputError(f"{masks}: holds no mask pictures, and no COCO, LabelMe or CVAT masks.{cause}")
    return sources, drops


def _single_file(path: Path) -> list[MaskSource]:
    if path.suffix.lower() in PICTURE_SUFFIXES:
        return [MaskPicture(path.name, path)]
    if path.suffix.lower() in ANNOTATION_SUFFIXES and (drawings := _drawings(path, path.name)):
        return drawings
    raise InputError(f"{path}: holds no COCO, LabelMe or CVAT masks. Give such a file, or a folder of masks.")


def _drawings(path: Path, name: str) -> list[MaskSource]:
    folder = PurePosixPath(name).parent
    return [
        MaskDrawing(
            f"{name}: {marked.photo}", path, folder / marked.photo.replace("\\", "/").lstrip("/"), marked
        )
        for marked in read_annotations(path) or []
    ]
