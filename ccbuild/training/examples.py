"""The training split, decoded once and kept in a temporary file, so that memory does not grow with it."""

import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import torch
from torch import Tensor

from ccbuild.datasets.layout import ListedPair
from ccbuild.datasets.triples import Triples, stream_triples
from ccbuild.drops import Drop
from ccbuild.duplicates.fingerprints import thumbnail
from ccbuild.errors import CcbuildError, InputError
from ccbuild.jobs.files import digest
from ccbuild.models.colour_map import moments, solve
from ccbuild.models.harmonizer import Harmonizer
from ccbuild.models.points import spread
from ccbuild.training.distributed import DistributedContext

FEWEST_HELD_OUT = 2  # scenes
FEWEST_TO_SPARE = 8  # scenes; a smaller set needs them all for training
MOST_HELD_OUT = 1000  # pairs
CONSTANT_SAMPLE = 512  # foreground pixels of each pair that the constant correction is fitted to


class Store:
    """Equally shaped uint8 examples in a file. The system's page cache holds as many as memory allows."""

    def __init__(self, file: BinaryIO, shape: tuple[int, ...]) -> None:
        self.file, self.shape, self.count = file, shape, 0

    def add(self, examples: np.ndarray) -> range:
        self.file.write(examples.tobytes())
        self.count += len(examples)
        return range(self.count - len(examples), self.count)

    def read(self, numbers: Sequence[int] | np.ndarray) -> Tensor:
        examples = np.empty((len(numbers), *self.shape), np.uint8)
        for number, example in zip(numbers, examples, strict=True):
            self.file.seek(int(number) * example.nbytes)
            self.file.readinto(example)  # type: ignore[attr-defined]
        return torch.from_numpy(examples)


@dataclass(frozen=True, eq=False)
class Examples:
    """One process's share of the examples, and what is known of the whole split."""

    store: Store
    training: np.ndarray  # numbers in the store
    held_out: np.ndarray
    counts: tuple[int, int]  # of pairs, training and held out
    dropped: list[Drop]
    constant: Tensor  # the best single colour map
    photos: dict[str, str]  # thumbnails


def held_out_scenes(pairs: Iterable[ListedPair], share: float, seed: int) -> set[str]:
    """Return the scenes of the training split that are kept back to choose the checkpoint."""
    sizes = Counter(pair.scene for pair in pairs)
    if not share or len(sizes) < FEWEST_TO_SPARE:
        return set()
    scenes = sorted(sizes, key=lambda scene: digest("held out", seed, scene))
    affordable = int(np.searchsorted(np.cumsum([sizes[scene] for scene in scenes]), MOST_HELD_OUT))
    return set(scenes[: max(min(round(share * len(scenes)), affordable), FEWEST_HELD_OUT)])


def load_examples(
    pairs: Sequence[ListedPair],
    scenes: set[str],
    model: Harmonizer,
    file: BinaryIO,
    context: DistributedContext,
    workers: int | None,
) -> Examples:
    """Decode this process's share of `pairs` into `file`, holding out `scenes`."""
    store = Store(file, example_shape(model))
    # Taken in turn, so that each process gets as many pairs of every subset.
    kinds = (
        [pair for pair in pairs if pair.scene not in scenes],
        [pair for pair in pairs if pair.scene in scenes],
    )
    mine = sorted(
        (pair for kind in kinds for pair in kind[context.rank :: context.size]), key=lambda pair: pair.name
    )
    training: list[int] = []
    held_out: list[int] = []
    dropped: list[Drop] = []
    photos, sums = {}, torch.zeros(())
    for triples in stream_triples(
        mine, model.side, dropped, exact=False, label="Reading training pairs", workers=workers
    ):
        pictures = _stack(triples)
        for pair, number in zip(triples.composites, store.add(model.examples(pictures)), strict=True):
            (held_out if pair.scene in scenes else training).append(number)
        photos[pair.photo] = thumbnail(triples.truth.real)
        sums = sums + _moments(pictures)

    counts, drops, all_sums, all_photos = zip(
        *context.gather(((len(training), len(held_out)), dropped, sums, photos)), strict=True
    )
    if not all(count for count, _ in counts):
        cause = next((drop.detail for part in drops for drop in part), "Start fewer processes.")
        raise InputError(f"{pairs[0].folder}: has too few usable training pairs. {cause}")
    trained, held = np.sum(counts, 0).tolist()
    return Examples(
        store,
        np.array(training),
        np.array(held_out, int),
        (trained, held),
        [drop for part in drops for drop in part],
        solve(torch.stack(all_sums).sum(0) / (trained + held)).float(),
        {name: text for part in all_photos for name, text in part.items()},
    )


def example_shape(model: Harmonizer) -> tuple[int, ...]:
    return model.examples(np.zeros((1, model.side, model.side, 7), np.uint8)).shape[1:]


def require_room(folder: Path, model: Harmonizer, pairs: int) -> None:
    needed, free = pairs * int(np.prod(example_shape(model))), shutil.disk_usage(folder).free
    if needed > free:
        raise CcbuildError(
            f"{folder}: the decoded training pairs need {needed / 1e9:.1f} GB here while training lasts, and "
            f"{free / 1e9:.1f} GB are free. Choose an output folder on a larger disk, or a smaller --size."
        )


def _stack(triples: Triples) -> np.ndarray:
    """Return (N, side, side, 7) pictures: composite, real image and mask."""
    real, mask = triples.truth.real, (255 * triples.truth.mask).astype(np.uint8)
    return np.stack([cv2.merge([composite, real, mask]) for composite in triples.composites.values()])


def _moments(pictures: np.ndarray) -> Tensor:
    places = spread(pictures[0, ..., 6] > 0, CONSTANT_SAMPLE)
    colours = torch.from_numpy(pictures.reshape(len(pictures), -1, 7).take(places, axis=1) / 255).mT
    return moments(colours[:, :3], colours[:, 3:6]).sum(0)
