"""A MASKS folder that ccbuild adds to, beside the masks that others made."""

import os
from collections.abc import Mapping
from itertools import count
from pathlib import Path, PurePosixPath

import numpy as np

from ccbuild.errors import InputError
from ccbuild.images.folders import find_pictures
from ccbuild.images.png import encode_png
from ccbuild.jobs.files import cannot_write, checksum_of, write_atomically
from ccbuild.masks.labelling import Entry, Maker, maker_of, record_mask
from ccbuild.masks.sources import MaskPicture, MaskSource, match_masks
from ccbuild.names import NameIndex, without_suffix


class ForeignMaskError(InputError):
    """The mask is not as ccbuild wrote it, so replacing it takes consent."""


class MaskFolder:
    """`owners` and `photos` are as for `match_masks`."""

    def __init__(self, folder: Path, owners: Mapping[str, str], photos: Path) -> None:
        if folder.is_file():
            raise InputError(f"{folder}: is a file. Give a folder for the masks.")
        if photos.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{folder}: holds the photos. Give the masks a folder of their own.")
        self.folder, self._owners, self._photos = folder, owners, photos
        self._index = NameIndex(owners)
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

    def add(self, photo: str, mask: np.ndarray, maker: Maker) -> str:
        """Save a 0 and 255 mask of the photo's size under the first free name, and return that name."""
        name, owner = self._free_name(photo), self._owners[photo]
        self._write(name, photo, mask, maker)
        added = MaskPicture(name, self.folder / name)
        self.by_owner = {**self.by_owner, owner: [*self.by_owner.get(owner, []), added]}
        return name

    def replace(self, photo: str, name: str, mask: np.ndarray, maker: Maker, *, consent: bool) -> None:
        if self._picture(photo, name, consent).path.suffix.lower() != ".png":
            raise InputError(
                f"{name}: only a PNG mask can be replaced. Save a new mask, and delete this one."
            )
        self._write(name, photo, mask, maker)

    def remove(self, photo: str, name: str, *, consent: bool) -> None:
        picture, owner = self._picture(photo, name, consent), self._owners[photo]
        picture.path.unlink(missing_ok=True)
        left = {**self.by_owner, owner: [source for source in self.by_owner[owner] if source.name != name]}
        self.by_owner = {key: sources for key, sources in left.items() if sources}

    def find(self, photo: str, name: str) -> MaskSource:
        for source in self.by_owner.get(self._owners[photo], []):
            if source.name == name:
                return source
        raise InputError(f"{name}: is no mask of {photo}. Reload the page.")

    def _picture(self, photo: str, name: str, consent: bool) -> MaskPicture:
        source = self.find(photo, name)
        if not isinstance(source, MaskPicture):
            raise InputError(f"{name}: is part of an annotation file. Edit it in the tool that made it.")
        if not consent and source.path.exists() and maker_of(source.path) is None:
            raise ForeignMaskError(f"{name} was not made by ccbuild, or has been edited since.")
        return source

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

    def _write(self, name: str, photo: str, mask: np.ndarray, maker: Maker) -> None:
        content = encode_png(mask)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise cannot_write(self.folder, error) from error
        # Recorded first: a kill in between must not leave a model's mask that passes for a person's.
        record_mask(self.folder, Entry(name, photo, checksum_of([content]), maker))
        write_atomically(self.folder / name, content)
