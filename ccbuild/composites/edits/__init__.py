"""An edit is one way to change a foreground. It draws changes, and each change applies itself."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ccbuild.composites.photos import MaskedPhotos
from ccbuild.curation.work import Photo
from ccbuild.datasets.layout import Split
from ccbuild.datasets.splits import Splits
from ccbuild.drops import Drop
from ccbuild.jobs.files import digest
from ccbuild.masks.foregrounds import Foreground
from ccbuild.options.datasets import EditOptions

if TYPE_CHECKING:
    from torch import Tensor


SAMPLE_PIXELS = 2000


@dataclass(frozen=True, eq=False)
class Sample:
    """Some of a foreground's pixels, on which changes are tried before any is applied."""

    places: tuple[np.ndarray, ...]  # rows and columns in its box
    pixels: np.ndarray  # (1, n, 3)

    @classmethod
    def of(cls, real: np.ndarray, foreground: Foreground, count: int) -> "Sample":
        places = foreground.sample(count)
        return cls(places, real[foreground.box.slices][places][None])


class Change(ABC):
    """A small record of one change. Pictures are sRGB, uint8 or uint16, and masks 0 and 255."""

    @abstractmethod
    def record(self) -> dict[str, Any]:
        """Return its fields of a Pair: its `parameters`, and any `reference` that it used."""

    @abstractmethod
    def apply(self, real: np.ndarray, foreground: Foreground) -> np.ndarray:
        """Return the composite inside the foreground's box, unchanged outside its mask."""

    def preview(self, real: np.ndarray, foreground: Foreground, sample: Sample) -> np.ndarray:
        """Return (1, n, 3): the composite at the sample's places, for the filters to judge."""
        return self.apply(real, foreground)[sample.places][None]

    def key(self) -> object:
        """Return what changes whenever the composite would."""
        return self.record()

    @classmethod
    def apply_each(
        cls, changes: Sequence[Self], real: np.ndarray, foreground: Foreground, device: str
    ) -> Iterator[np.ndarray]:
        """Yield one foreground under several changes. Each result may overwrite the one before."""
        return (change.apply(real, foreground) for change in changes)

    @classmethod
    def apply_batch(cls, changes: Sequence[Self], reals: "Tensor", masks: "Tensor", device: str) -> "Tensor":
        """Return the composites of uint8 (B, 3, H, W) pictures and (B, 1, H, W) masks, on `device`."""
        import torch

        pictures = reals.permute(0, 2, 3, 1).numpy().copy()
        for change, picture, mask in zip(changes, pictures, masks[:, 0].numpy(), strict=True):
            foreground = Foreground.of_mask("", mask)
            picture[foreground.box.slices] = change.apply(picture, foreground)
        return torch.from_numpy(pictures).permute(0, 3, 1, 2).to(device)


@dataclass(frozen=True)
class EditInputs:
    """What an edit may draw on. It keeps only what it needs, since it travels to every worker."""

    photos: MaskedPhotos  # those that it will edit
    splits: Splits
    options: EditOptions
    drops: list[Drop]  # for the references that it cannot use


class Edit(ABC):
    """Made from `EditInputs` once for a dataset. Whatever it draws on must serve one split only."""

    goes_by_category = False  # whether `draw` looks at the foreground's category
    sample_pixels = SAMPLE_PIXELS  # on which the filters judge its changes

    @abstractmethod
    def draw(
        self, photo: Photo, split: Split, category: str | None, count: int, shuffle: int
    ) -> Sequence[Change]:
        """Return up to `count` changes to try in turn. They depend on the arguments and the seed alone."""

    def balances(self, photo: Photo) -> tuple[str, ...]:
        """Return the figures of a Pair that must rise as often as they fall, although one way clips more."""
        return ()

    @abstractmethod
    def describe(self) -> str:
        """Return what the dataset card says of it."""


def random_for(seed: int, photo: Photo, shuffle: int) -> np.random.Generator:
    return np.random.default_rng(int(digest(seed, photo.name, photo.checksum, shuffle), 16))


class Pool:
    """Named references in an order that is random for each photo.

    Each pair of photo and reference has its own rank, so a new reference leaves the others' order alone.
    """

    def __init__(self, references: Sequence[Any], seed: int) -> None:
        """Each reference has a `name` and a `scene`."""
        self.references, self._seed = references, seed
        self._hashes = np.array([int(digest(seed, r.name), 16) for r in references], np.uint64)
        self._scenes = np.array([r.scene for r in references], str)

    def draw(self, photo: Photo, count: int, shuffle: int) -> list[Any]:
        """Return up to `count` references of other scenes."""
        ranks = self._hashes ^ np.uint64(int(digest(self._seed, photo.name, shuffle), 16))
        for _ in range(2):
            ranks *= np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio: mixes the bits
            ranks ^= ranks >> np.uint64(32)
        others = np.flatnonzero(self._scenes != str(photo.scene))
        if len(others) > count:
            others = others[np.argpartition(ranks[others], count)[:count]]
        return [self.references[index] for index in others[np.argsort(ranks[others])].tolist()]
