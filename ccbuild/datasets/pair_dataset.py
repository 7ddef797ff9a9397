"""Serve any dataset in the iHarmony4 layout to a training loop."""

import warnings
from collections.abc import Collection
from os import PathLike, fsdecode, fsencode
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import Dataset

from ccbuild.datasets.layout import ListedPair, Split
from ccbuild.datasets.lists import read_lists
from ccbuild.datasets.triples import read_reduced
from ccbuild.errors import InputError
from ccbuild.images.pixels import Size
from ccbuild.images.squares import square_mask, square_picture
from ccbuild.masks.pictures import read_fitting_mask, require_same_size
from ccbuild.options import SIDE
from ccbuild.options.evaluation import side_of

MOST_SKIPS = 100  # in a row; by then it is not the odd bad file


class PairDataset(Dataset[dict[str, torch.Tensor]]):
    """The pairs of one split of a root or a subset's folder, sorted by name and read as they are fetched.

    An item holds `composite` and `real` (3, size, size) and `mask` (1, size, size), float32 on 0-1.
    `size="full"` keeps each picture's own size. A pair that cannot be read raises an InputError; with
    `skip_unreadable` it gives a warning, and the next pair is served in its place.
    """

    def __init__(
        self,
        dataset: str | PathLike[str],
        split: str = "train",
        size: int | str | None = SIDE,
        *,
        subsets: str | Collection[str] = (),
        skip_unreadable: bool = False,
    ) -> None:
        if split not in tuple(Split):
            raise InputError(f"There is no split {split!r}. Choose from: {', '.join(Split)}.")
        self.split, self.side, self.skip_unreadable = Split(split), side_of(size), skip_unreadable
        lists, subsets = read_lists(Path(dataset)), [subsets] if isinstance(subsets, str) else subsets or ()
        pairs, self.notes = lists.some_pairs(self.split, subsets), lists.left_out(subsets)
        for note in self.notes:
            warnings.warn(note, stacklevel=2)
        # One array, since each worker would come to hold its own copy of a list of Python objects.
        self._names = np.array([fsencode(pair.name) for pair in pairs])
        folders = {pair.subset: pair.folder for pair in pairs}
        self._folders = {subset: folder.absolute() for subset, folder in folders.items()}

    def __len__(self) -> int:
        return len(self._names)

    def name(self, index: int) -> str:
        """Return a pair's subset and file, as in "HCOCO/c1_1_1.jpg", under which `score` finds its result."""
        return fsdecode(self._names[index])

    def __getitem__(self, index: int) -> dict[str, torch.Tensor]:
        name, skips = self.name(index), min(MOST_SKIPS, len(self) - 1) if self.skip_unreadable else 0
        while True:
            try:
                return self._read(name)
            except InputError as error:
                if not skips:  # a DataLoader can pass on only an error that is built from one message
                    raise InputError(f"{error} `ccbuild check` lists every bad pair.") from error
                warnings.warn(f"{name} is skipped. {error}", stacklevel=2)
            index, skips = (index + 1) % len(self), skips - 1
            name = self.name(index)

    def _read(self, name: str) -> dict[str, torch.Tensor]:
        subset, _, file = name.partition("/")
        pair = ListedPair.named(self._folders[subset], subset, file)
        (composite, found), (real, size) = self._picture(pair.composite), self._picture(pair.real)
        require_same_size(pair.composite, found, size)
        mask = square_mask(read_fitting_mask(pair.mask, size), self.side)
        return {"composite": composite, "mask": torch.from_numpy(mask[None]), "real": real}

    def _picture(self, path: Path) -> tuple[torch.Tensor, Size]:
        """The test split has the very pixels that `score` sees. Training takes a quicker way to them."""
        quick = self.split == Split.TRAIN and self.side is not None
        picture, size = read_reduced(path, self.side if quick else None)
        pixels = torch.from_numpy(picture if quick else square_picture(picture, self.side))[None].movedim(
            3, 1
        )
        if quick:  # Pillow's filter, vectorised
            pixels = torch.nn.functional.interpolate(pixels, self.side, mode="bicubic", antialias=True)
        return pixels[0].contiguous().float().div_(255), size
