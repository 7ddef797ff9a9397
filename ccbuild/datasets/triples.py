"""Decode pairs as training and scoring see them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from ccbuild.datasets.layout import ListedPair
from ccbuild.drops import Drop, drop_for
from ccbuild.errors import InputError
from ccbuild.images.pixels import Size, size_of, to_uint8
from ccbuild.images.reading import photo_size, read_photo
from ccbuild.images.squares import OVERSAMPLING, Filter, square_mask, square_picture
from ccbuild.jobs.parallel import run_tasks
from ccbuild.masks.pictures import read_fitting_mask, require_same_size

PAIRS_IN_A_TASK = 10


@dataclass(frozen=True, eq=False)
class Truth:
    """What the pairs of one mask share."""

    real: np.ndarray  # (height, width, 3) uint8
    mask: np.ndarray  # (height, width) float32 weights
    size: Size  # of the real image's file, before any resizing

    @property
    def share(self) -> float:
        return float(np.mean(self.mask > 0.5))


@dataclass(frozen=True, eq=False)
class Triples:
    truth: Truth
    composites: dict[ListedPair, np.ndarray]


def by_foreground(pairs: Iterable[ListedPair]) -> list[list[ListedPair]]:
    """Group sorted pairs by mask, so that it and the real image are decoded once."""
    groups = [list(group) for _, group in groupby(pairs, lambda pair: pair.name.rpartition("_")[0])]
    return [g[start : start + PAIRS_IN_A_TASK] for g in groups for start in range(0, len(g), PAIRS_IN_A_TASK)]


def read_truth(
    pair: ListedPair, side: int | None, filter: Filter = "bicubic", *, exact: bool = True
) -> Truth:
    """Scores need `exact` pixels. Otherwise a large JPEG is decoded reduced, which is far quicker."""
    real, size = _read_square(pair.real, side, filter, exact)
    return Truth(real, square_mask(read_fitting_mask(pair.mask, size), side, filter), size)


def read_composite(
    pair: ListedPair, truth: Truth, side: int | None, filter: Filter = "bicubic", *, exact: bool = True
) -> np.ndarray:
    composite, size = _read_square(pair.composite, side, filter, exact)
    require_same_size(pair.composite, size, truth.size)
    return composite


def _read_square(path: Path, side: int | None, filter: Filter, exact: bool) -> tuple[np.ndarray, Size]:
    picture, size = read_reduced(path, None if exact else side)
    return square_picture(picture, side, filter), size


def read_reduced(path: Path, side: int | None) -> tuple[np.ndarray, Size]:
    """Return a uint8 picture with detail enough for a square of `side`, and its size in the file."""
    at_least = None if side is None else OVERSAMPLING * side
    picture = to_uint8(read_photo(path, at_least))
    may_be_reduced = at_least and max(size_of(picture)) >= at_least
    return picture, photo_size(path) if may_be_reduced else size_of(picture)


def stream_triples(
    pairs: Sequence[ListedPair],
    side: int,
    dropped: list[Drop],
    *,
    exact: bool,
    label: str,
    workers: int | None,
) -> Iterator[Triples]:
    """Yield the pairs at `side` x `side`, decoded in parallel, and add the unusable ones to `dropped`."""
    read = partial(_read_triples, side=side, exact=exact)
    for triples, drops in run_tasks(read, by_foreground(pairs), label=label, workers=workers):
        dropped += drops
        if triples and triples.composites:
            yield triples


def _read_triples(pairs: list[ListedPair], side: int, exact: bool) -> tuple[Triples | None, list[Drop]]:
    try:
        truth = read_truth(pairs[0], side, exact=exact)
    except InputError as error:
        return None, [drop_for(pair.name, error) for pair in pairs]
    composites, drops = {}, []
    for pair in pairs:
        try:
            composites[pair] = read_composite(pair, truth, side, exact=exact)
        except InputError as error:
            drops.append(drop_for(pair.name, error))
    return Triples(truth, composites), drops
