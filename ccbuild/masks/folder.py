"""A MASKS folder that ccbuild adds to, beside the masks that others made."""

import base64
import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from itertools import count
from pathlib import Path, PurePosixPath

import numpy as np

from ccbuild.curation.work import MaskOwners
from ccbuild.errors import InputError
from ccbuild.images.folders import find_pictures
from ccbuild.images.pixels import shrink, to_mask
from ccbuild.images.png import encode_png
from ccbuild.jobs.files import cannot_write, checksum_of, digest, write_atomically
from ccbuild.masks.labelling import Labelling, Maker, add_to_record, is_accepted, read_record
from ccbuild.masks.pictures import decode_bitmap, read_mask
from ccbuild.masks.readings import Target
from ccbuild.masks.sources import MaskPicture, MaskSource, match_masks
from ccbuild.names import NameIndex, without_suffix

REPLACED = ".replaced"  # holds each mask as it was before the review page changed or deleted it
THUMBNAIL_SIDE = 128


class ForeignMaskError(InputError):
    """The mask is not as ccbuild wrote it, so replacing it takes consent."""


@dataclass(frozen=True)
class MaskState:
    """What stands under one name in the folder."""

    name: str
    content: str | None = None  # its checksum; None if there is no such mask
    accepted: bool = False

    @classmethod
    def of(cls, source: MaskSource) -> "MaskState":
        return cls(source.name, content := source.content(), is_accepted(source.path, content))


def thumbnail_of(mask: np.ndarray) -> np.ndarray:
    """Return enough of a mask to know it again by. Thin parts stay."""
    return to_mask(shrink(mask, THUMBNAIL_SIDE) > 32)


class MaskFolder:
    """`owners` and `photos` are as for `match_masks`."""

    def __init__(self, folder: Path, owners: Mapping[str, str], photos: Path) -> None:
        if folder.is_file():
            raise InputError(f"{folder}: is a file. Give a folder for the masks.")
        if photos.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{folder}: holds the photos. Give the masks a folder of their own.")
        self.folder, self._owners, self._photos = folder, owners, photos
        self._index = NameIndex(owners)
        self._owned = defaultdict(list)
        for photo, owner in owners.items():
            self._owned[owner].append(photo)
        self.by_owner: dict[str, list[MaskSource]] = {}
        self.scan()

    def scan(self) -> None:
        """Find the masks that are there now."""
        try:
            self.by_owner = match_masks(self.folder, self._owners, self._photos).by_owner
        except InputError:
            if self.folder.is_dir() and find_pictures(self.folder):
                raise
            self.by_owner = {}  # no masks yet, which is no fault here

    def of(self, photo: str) -> list[MaskSource]:
        return self.by_owner.get(self._owners.get(photo, photo), [])

    def find(self, photo: str, name: str, content: str | None) -> MaskSource:
        """Return a mask, if it still has the content that its caller saw."""
        source = self._named(photo, name)
        if not source or source.content() != content:
            raise _changed(name)
        return source

    def add(self, photo: str, mask: np.ndarray, maker: Maker) -> MaskState:
        """Save a 0 and 255 mask of the photo's size under the first free name."""
        return self._write(photo, self._free_name(photo), mask, maker)

    def overwrite(
        self, photo: str, was: MaskState, mask: np.ndarray, maker: Maker, *, consent: bool
    ) -> MaskState:
        source = self.find(photo, was.name, was.content)
        if source.path.suffix.lower() != ".png":
            raise InputError(f"{was.name}: only a PNG mask can be edited. Save a new one, and delete this.")
        self._set_aside(photo, source, consent)
        return self._write(photo, was.name, mask, maker)

    def change(self, photo: str, was: MaskState, wanted: MaskState, *, consent: bool = False) -> MaskState:
        """Accept, delete or bring back a mask, and return the state that it really had.

        It is refused if the mask has neither content: someone else has changed it.
        """
        name, source = was.name, self._named(photo, was.name)
        found = MaskState.of(source) if source else MaskState(name)
        if found.content != wanted.content:
            if found.content != was.content or (not source and os.path.lexists(self.folder / name)):
                raise _changed(name)
            copy = self._copy_path(photo, wanted)
            if wanted.content and not copy.is_file():
                raise InputError(f"{name}: its earlier state is no longer in {self.folder / REPLACED}.")
            if source and found.content:
                self._set_aside(photo, source, consent)
            if wanted.content:
                self._place(photo, name, copy.read_bytes())
            elif source:
                self._delete(photo, source)
        if wanted.content and (now := self._named(photo, name)):
            self._accept(photo, now, wanted.accepted)
        return found

    def withdraw(self, photo: str, proposal: MaskSource) -> None:
        """Delete a proposal without its counting as rejected."""
        content = proposal.content() or ""
        for each in self._owned[self._owners[photo]]:
            if content in read_record(self.folder).proposals.get(each, {}):
                add_to_record(self.folder, proposal.name, each, content, proposed=None)
        self._delete(photo, proposal)

    def rejected(self, owner: str) -> list[np.ndarray]:
        """Return the thumbnails of the proposals that are gone, whether by a key or by a file manager."""
        proposals = read_record(self.folder).proposals
        present = {source.content() for source in self.of(owner)}
        return [
            decode_bitmap(base64.b64decode(thumbnail))
            for photo in self._owned[self._owners.get(owner, owner)]
            for content, thumbnail in proposals.get(photo, {}).items()
            if thumbnail and content not in present
        ]

    def _named(self, photo: str, name: str) -> MaskSource | None:
        return next((source for source in self.of(photo) if source.name == name), None)

    def _accept(self, photo: str, source: MaskSource, accepted: bool) -> None:
        if (state := MaskState.of(source)).accepted != accepted and state.content:
            file = source.path.relative_to(self.folder).as_posix()
            add_to_record(self.folder, file, photo, state.content, accepted=accepted)

    def _set_aside(self, photo: str, source: MaskSource, consent: bool) -> None:
        if not isinstance(source, MaskPicture):
            raise InputError(f"{source.name}: is part of an annotation file. Edit it in its own tool.")
        if not (maker := source.maker()) and not consent:
            raise ForeignMaskError(f"{source.name} was not made by ccbuild, or has been edited since.")
        state = MaskState.of(source)
        write_atomically(self._copy_path(photo, state), source.path.read_bytes())
        self._accept(photo, source, False)
        is_noted = read_record(self.folder).proposals.get(photo, {}).get(state.content or "")
        if maker and maker.labelling == Labelling.PROPOSED and not is_noted:  # by an earlier release
            self._note_proposal(photo, state, read_mask(source.path))

    def _copy_path(self, photo: str, state: MaskState) -> Path:
        """The name is part of the digest, so a mask can only return to where it was."""
        ending = digest(self._owners[photo], state.name, state.content)
        return self.folder / REPLACED / f"{PurePosixPath(state.name).name[-50:]}.{ending}"

    def _note_proposal(self, photo: str, state: MaskState, mask: np.ndarray) -> None:
        thumbnail = base64.b64encode(encode_png(thumbnail_of(mask))).decode()
        add_to_record(self.folder, state.name, photo, state.content or "", proposed=thumbnail)

    def _free_name(self, photo: str) -> str:
        """`<stem>_<n>.png`, or `<file name>_<n>.png` where the stem could mean another photo."""
        for number in count(1):
            names = [f"{start}_{number}.png" for start in (without_suffix(photo), photo)]
            fits = {name: self._index.owners(PurePosixPath(name)) for name in names}
            # Where no name is clear, the record settles the tie.
            usable = [name for name in names if self._owners[photo] in map(self._owners.get, fits[name])]
            best = min(usable, key=lambda name: len({self._owners[fit] for fit in fits[name]}), default=None)
            if best and not os.path.lexists(self.folder / best):
                return best
        raise AssertionError

    def _write(self, photo: str, name: str, mask: np.ndarray, maker: Maker) -> MaskState:
        png = encode_png(mask)
        state = MaskState(name, content := checksum_of([png]))
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise cannot_write(self.folder, error) from error
        # Recorded first: a kill in between must not leave a model's mask that passes for a person's.
        add_to_record(self.folder, name, photo, content, **asdict(maker))
        source, by_hand = self._place(photo, name, png), maker.labelling != Labelling.PROPOSED
        self._accept(photo, source, by_hand)  # whoever saves a mask has looked at it
        if not by_hand:  # last, or a kill would make it a rejected one
            self._note_proposal(photo, state, mask)
        return replace(state, accepted=by_hand)

    def _place(self, photo: str, name: str, content: bytes) -> MaskSource:
        write_atomically(self.folder / name, content)
        known = self._owners.photos.get(photo) if isinstance(self._owners, MaskOwners) else None
        facts = (known.size, known.crop, known.written_crops) if known else ()
        source = MaskPicture(name, self.folder / name, photo=Target(photo, self._photos / photo, *facts))
        sources = {each.name: each for each in self.of(photo)} | {name: source}
        self.by_owner = {**self.by_owner, self._owners[photo]: list(sources.values())}
        return source

    def _delete(self, photo: str, source: MaskSource) -> None:
        source.path.unlink(missing_ok=True)
        left = {**self.by_owner, self._owners[photo]: [each for each in self.of(photo) if each is not source]}
        self.by_owner = {owner: sources for owner, sources in left.items() if sources}


def _changed(name: str) -> InputError:
    return InputError(f"{name} has been changed elsewhere, so it was left alone. Look at it again.")
