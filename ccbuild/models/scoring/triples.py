"""Decode pairs as training and scoring see them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ccbuild.dataset.drops import Drop, Reason
from ccbuild.dataset.iharmony.pairs import Pair
from ccbuild.errors import InputError
from ccbuild.images.masks import read_mask
from ccbuild.images.pixels import size_of, to_uint8
from ccbuild.images.reading import read_photo
from ccbuild.jobs.parallel import run_tasks
from ccbuild.models.scoring.presets import Filter, square_mask, square_picture

PAIRS_IN_A_TASK = 10


@dataclass(frozen=True, eq=False)
class Foreground:
    """What the pairs of one mask share."""

    real: np.ndarray  # (height, width, 3) uint8
    mask: np.ndarray  # (height, width) float32 weights
    shape: tuple[int, ...]  # of the real image's file, before any resizing

    @property
    def share(self) -> float:
        return float(np.mean(self.mask > 0.5))


@dataclass(frozen=True, eq=False)
class Triples:
    foreground: Foreground
    composites: dict[Pair, np.ndarray]


class UnusablePairError(InputError):
    def __init__(self, message: str, reason: Reason = Reason.UNREADABLE) -> None:
        super().__init__(message)
        self.reason = reason


def by_foreground(pairs: Iterable[Pair]) -> list[list[Pair]]:
    """Group sorted pairs by mask, so that it and the real image are decoded once."""
    groups = [list(group) for _, group in groupby(pairs, lambda pair: pair.name.rpartition("_")[0])]
    return [g[start : start + PAIRS_IN_A_TASK] for g in groups for start in range(0, len(g), PAIRS_IN_A_TASK)]


def read_foreground(pair: Pair, side: int | None, filter: Filter = "bicubic") -> Foreground:
    real, mask = to_uint8(read_photo(pair.real)), read_mask(pair.mask)
    require_same_size(pair.mask, mask, real.shape)
    if not mask.any():
        raise UnusablePairError(
            f"{pair.mask}: marks nothing. Take its pairs off the list.", Reason.EMPTY_MASK
        )
    return Foreground(square_picture(real, side, filter), square_mask(mask, side, filter), real.shape)


def read_composite(
    pair: Pair, foreground: Foreground, side: int | None, filter: Filter = "bicubic"
) -> np.ndarray:
    composite = to_uint8(read_photo(pair.composite))
    require_same_size(pair.composite, composite, foreground.shape)
    return square_picture(composite, side, filter)


def require_same_size(path: object, picture: np.ndarray, shape: tuple[int, ...]) -> None:
    if picture.shape[:2] != shape[:2]:
        width, height = size_of(picture)
        raise UnusablePairError(
            f"{path}: is {width}x{height}, but its picture is {shape[1]}x{shape[0]}. Save them at one size.",
            Reason.WRONG_SIZE,
        )


def stream_triples(
    pairs: Sequence[Pair], side: int, dropped: list[Drop], *, label: str, workers: int | None
) -> Iterator[Triples]:
    """Yield the pairs at `side` x `side`, decoded in parallel, and add the unusable ones to `dropped`."""
    tasks = [(group, side) for group in by_foreground(pairs)]
    for triples, drops in run_tasks(_read_triples, tasks, label=label, workers=workers):
        dropped += drops
        if triples and triples.composites:
            yield triples


def _read_triples(task: tuple[list[Pair], int]) -> tuple[Triples | None, list[Drop]]:
    pairs, side = task
    try:
        foreground = read_foreground(pairs[0], side)
    except InputError as error:
        return None, [drop_for(pair.name, error) for pair in pairs]
    composites, drops = {}, []
    for pair in pairs:
        try:
            composites[pair] = read_composite(pair, foreground, side)
        except InputError as error:
            drops.append(drop_for(pair.name, error))
    return Triples(foreground, composites), drops


def drop_for(name: str, error: InputError) -> Drop:
    return Drop(name, error.reason if isinstance(error, UnusablePairError) else Reason.UNREADABLE, str(error))
