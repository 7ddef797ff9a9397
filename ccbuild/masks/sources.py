"""MASKS, a folder of mask pictures and annotation files, and the photo or scene that each mask belongs to."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from ccbuild.drops import Drop, Reason
from ccbuild.errors import InputError
from ccbuild.images.folders import PICTURE_SUFFIXES, find_files
from ccbuild.images.pixels import Size
from ccbuild.images.reading import UnreadableError, photo_size
from ccbuild.jobs.files import checksum, digest
from ccbuild.masks.formats import ANNOTATION_SUFFIXES, read_annotations
from ccbuild.masks.labelling import Maker, is_accepted, maker_of, photo_of
from ccbuild.masks.pictures import read_objects
from ccbuild.masks.shapes import MALFORMED, MarkedPhoto
from ccbuild.names import NameIndex, without_suffix


@dataclass(frozen=True, slots=True)
class MaskPicture:
    name: str  # from MASKS
    path: Path

    @property
    def target(self) -> PurePosixPath:
        """The name that tells the photo."""
        return PurePosixPath(self.name)

    def key(self) -> object:
        return self.name, self.content(), str(self.maker()), is_accepted(self.path, self.content())

    def content(self) -> str | None:
        return checksum(self.path) if self.path.is_file() and os.access(self.path, os.R_OK) else None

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
        return self.name, self.content(), is_accepted(self.path, self.content())

    def content(self) -> str | None:
        return digest(repr(self.marked))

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


@dataclass(frozen=True)
class MatchedMasks:
    by_owner: dict[str, list[MaskSource]]
    drops: list[Drop]
    among_photos: set[str]  # the masks that lie among the photos, by their paths from there


def match_masks(masks: Path, owners: Mapping[str, str], photos: Path) -> MatchedMasks:
    """Match MASKS to `owners`, which gives the owner for each name that a mask may carry.

    Those names are paths from the folder `photos`. A photo owns itself; a scene owns all its shots.
    """
    sources, drops = find_masks(masks)
    index = NameIndex(owners)
    masks_folder, photos = (masks if masks.is_dir() else masks.parent).resolve(), photos.resolve()
    by_owner, among_photos = defaultdict(list), set()
    for source in sources:
        # MASKS may lie among the photos, and no picture is its own mask.
        itself = masks_folder / source.name
        name = itself.relative_to(photos).as_posix() if itself.is_relative_to(photos) else None
        named = index.owners(source.target, exact=isinstance(source, MaskDrawing), other_than=name)
        if name and not _is_png(name):  # of cat.jpg and cat.png side by side, the PNG is the mask
            named = [p for p in named if not (_is_png(p) and without_suffix(p) == without_suffix(name))]
        if len(named) > 1 and (recorded := photo_of(source.path)) in named:
            named = [recorded]
        found = sorted({owners[photo] for photo in named})
        if len(found) == 1:
            by_owner[found[0]].append(source)
            among_photos.update([name] if name else [])
        elif found:
            cure = "Mirror the photo's subfolder, or start with the photo's whole file name."
            drops.append(
                Drop(source.name, Reason.AMBIGUOUS_MASK, f"The name fits {' and '.join(found[:3])}. {cure}")
            )
        elif name not in owners:
            drops.append(Drop(source.name, Reason.NO_PHOTO, "No photo has this name."))
    return MatchedMasks(dict(by_owner), drops, among_photos)


def _is_png(name: str) -> bool:
    return name.lower().endswith(".png")
