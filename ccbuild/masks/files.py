"""MASKS, a folder of mask pictures and annotation files, as one source of masks for each photo."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from ccbuild.drops import Drop, Reason, UnusableError
from ccbuild.errors import FileError, InputError
from ccbuild.images.folders import PICTURE_SUFFIXES, find_files
from ccbuild.images.pixels import Size
from ccbuild.images.reading import UnreadableError, photo_size
from ccbuild.jobs.files import checksum, digest
from ccbuild.masks.edges import MIN_FIT, edge_fit
from ccbuild.masks.formats import PARSERS, read_annotations
from ccbuild.masks.formats.yolo import NAME_LISTS
from ccbuild.masks.labelling import Maker, is_accepted, maker_of
from ccbuild.masks.pictures import read_objects
from ccbuild.masks.readings import Placement, Target, choose_placement
from ccbuild.masks.shapes import MALFORMED, MarkedObject, MarkedPhoto

FORMATS = "COCO, LabelMe, CVAT or YOLO"
# Other files that people keep masks in. They are named, so that none is passed over in silence.
UNREAD_SUFFIXES = {".csv", ".exr", ".geojson", ".gif", ".mat", ".ndjson", ".npy", ".npz", ".psd", ".zip"}
NO_MASKS = f"It holds no {FORMATS} masks. Boxes, points, captions and video tracks are not masks."

Mask = np.ndarray | UnreadableError  # (height, width) uint8 of 0 and 255, or why one object has none


@dataclass(frozen=True, kw_only=True)
class _Matched:
    photo: Target | None = None  # once the mask is matched
    doubt: str | None = None  # another photo that it may be of, if the mask must prove to lie on this one
    licence: str | None = None  # of the photo, as are the next two
    licence_url: str | None = None
    source: str | None = None


@dataclass(frozen=True)
class MaskSource(_Matched, ABC):
    """What one file marks in one photo."""

    name: str  # from MASKS
    path: Path

    @property
    def targets(self) -> list[PurePosixPath]:
        """The names that tell the photo, the surest first."""
        return [PurePosixPath(self.name)]

    def key(self) -> object:
        content, photo = self.content(), self.photo and self.photo.key()
        return self.name, content, str(self.maker()), is_accepted(self.path, content), photo, self.doubt

    @abstractmethod
    def content(self) -> str | None: ...

    def maker(self) -> Maker | None:
        return None

    def labels(self) -> list[MarkedObject]:
        """Return what an annotation file says of each object."""
        return []

    def size(self) -> Size:
        """Return the size of the masks that `objects` yields: the upright photo's, if the mask fits it."""
        placements = self.placements()
        return placements[0].photo_size if placements else self._required_size()

    def objects(self) -> Iterator[Mask]:
        """Yield at least one mask. Raise an UnusableError if it is in doubt where they lie."""
        if not (self.photo and (placements := self.placements())):
            return self._draw(self._required_size())
        chosen = choose_placement(placements, self._marks, self.photo.path)
        if not chosen:
            readings = " or on ".join(map(str, placements))
            cause = f"It may have been drawn on {readings}, and the edges of {self.photo.name} do not tell."
            raise UnusableError(self.path, f"{cause} Draw it in ccbuild review.", Reason.AMBIGUOUS_MASK)
        is_doubted = self.doubt and not is_accepted(self.path, self.content())
        if is_doubted and (marks := self._marks(chosen)).any() and edge_fit(marks, self.photo.path) < MIN_FIT:
            cause = f"It does not follow the edges of {self.photo.name}, and may be of {self.doubt}."
            cure = f"If it is right, start its name with {self.photo.path.name}."
            raise UnusableError(self.path, f"{cause} {cure}", Reason.AMBIGUOUS_MASK)
        return self._placed(chosen)

    def placements(self) -> list[Placement]:
        found = self.photo.placements(self.drawn_size()) if self.photo else []
        return found[:1] if len(found) > 1 and self.maker() else found  # ccbuild draws on the upright photo

    def fit(self) -> float:
        """Return how well it follows its photo's edges, in its best reading."""
        assert self.photo
        return max(edge_fit(self._marks(placement), self.photo.path) for placement in self.placements())

    @abstractmethod
    def drawn_size(self) -> Size | None:
        """Return the size in the file; None if that leaves it to the photo."""

    @abstractmethod
    def _draw(self, size: Size) -> Iterator[Mask]: ...

    def _required_size(self) -> Size:
        if size := self.drawn_size():
            return size
        raise UnreadableError(self.path, "It takes its size from its photo, which cannot be read.")

    def _placed(self, placement: Placement) -> Iterator[Mask]:
        for mask in self._draw(placement.drawn_size):
            yield placement.apply(mask) if isinstance(mask, np.ndarray) else mask

    def _marks(self, placement: Placement) -> np.ndarray:
        marks = np.zeros(placement.photo_size[::-1], np.uint8)
        for mask in self._placed(placement):
            if isinstance(mask, np.ndarray):
                marks ^= mask  # unlike a union, this keeps the outline of an object inside another
        return marks


@dataclass(frozen=True)
class MaskPicture(MaskSource):
    def content(self) -> str | None:
        return _checksum(self.path)

    def maker(self) -> Maker | None:
        return maker_of(self.path)

    def drawn_size(self) -> Size:
        return photo_size(self.path)

    def _draw(self, size: Size) -> Iterator[Mask]:
        return read_objects(self.path, black_may_mark=not self.maker())


@dataclass(frozen=True)
class MaskDrawing(MaskSource):
    """What an annotation file marks in one photo."""

    marked: MarkedPhoto
    file: PurePosixPath  # from MASKS
    has_own_file: bool

    @property
    def targets(self) -> list[PurePosixPath]:
        names = self.marked.photo, *self.marked.other_names
        return [self.file.parent / name.replace("\\", "/").lstrip("/") for name in names]

    def content(self) -> str:
        return digest(repr(self.marked), self.marked.picture and _checksum(self.marked.picture))

    def labels(self) -> list[MarkedObject]:
        return self.marked.objects

    def drawn_size(self) -> Size | None:
        return self.marked.size

    def _draw(self, size: Size) -> Iterator[Mask]:
        if not self.marked.objects:
            yield np.zeros(size[::-1], np.uint8)
        for marked in self.marked.objects:
            try:
                yield marked.draw(size)
            except FileError as error:
                yield UnreadableError(self.path, f"{error.path.name}: {error.cause}")
            except (OSError, *MALFORMED) as error:
                yield UnreadableError(self.path, f"The object's shape is malformed: {error}.")


def _checksum(path: Path) -> str | None:
    return checksum(path) if path.is_file() and os.access(path, os.R_OK) else None


def find_masks(masks: Path) -> tuple[list[MaskSource], list[Drop]]:
    """Return the masks in a folder or file, and the files and annotations that give none."""
    is_single = masks.is_file()
    paths = [masks] if is_single else find_files(masks, {*PICTURE_SUFFIXES, *PARSERS, *UNREAD_SUFFIXES})
    pictures: list[MaskSource] = []
    drawings: list[MaskDrawing] = []
    drops: list[Drop] = []
    for path in paths:
        name = path.name if is_single else path.relative_to(masks).as_posix()
        if path.suffix.lower() in PICTURE_SUFFIXES:
            pictures.append(MaskPicture(name, path))
        elif path.name not in NAME_LISTS:
            try:
                drawings += _drawings(path, name, drops)
            except InputError as error:
                if is_single:
                    raise
                cause = str(error).removeprefix(f"{path}: ")
                drops.append(Drop(name, Reason.UNREADABLE_MASK, f"The file {cause}"))
    sources = [*_without_photos(pictures, drawings), *drawings]
    if not sources:
        cause = f" {drops[0].name}: {drops[0].detail}" if drops else ""
        raise InputError(f"{masks}: holds no mask pictures, and no {FORMATS} masks.{cause}")
    return sources, drops


def _drawings(path: Path, name: str, drops: list[Drop]) -> list[MaskDrawing]:
    photos = (path.suffix.lower() in PARSERS and read_annotations(path)) or []
    drawn = [marked for marked in photos if marked.objects or not marked.unused]
    if not drawn and all(each.reason == Reason.NO_SHAPE for marked in photos for each in marked.unused):
        drops.append(Drop(name, Reason.NO_SHAPE, NO_MASKS))
        return []
    file = PurePosixPath(name)

    def name_of(marked: MarkedPhoto) -> str:
        return name if marked.photo == file.name else f"{name}: {marked.photo}"

    for marked in photos:
        drops += [
            Drop(f"{name_of(marked)}, {each.label}", each.reason, each.detail) for each in marked.unused
        ]
    return [
        MaskDrawing(
            name_of(marked),
            path,
            marked,
            file,
            has_own_file=len(photos) == 1,
            licence=marked.licence,
            licence_url=marked.licence_url,
            source=marked.source,
        )
        for marked in drawn
    ]


def _without_photos(pictures: list[MaskSource], drawings: list[MaskDrawing]) -> list[MaskSource]:
    """Labelling tools keep the photos beside their annotations, and a panoptic file's PNGs are its own."""
    if not pictures:
        return []
    names = {target.name for drawing in drawings for target in drawing.targets}
    stems = {drawing.file.stem for drawing in drawings if drawing.has_own_file}
    segments = {drawing.marked.picture for drawing in drawings}
    return [
        picture
        for picture in pictures
        if picture.path.name not in names and picture.path not in segments
        if picture.path.stem not in stems or picture.path.suffix.lower() == ".png"
    ]
