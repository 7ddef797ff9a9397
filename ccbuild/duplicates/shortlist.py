"""Which photos are worth comparing, in time and memory that grow with the number of photos, not of pairs.

Each feature votes for the photo that holds the most similar code. Codes are searched by sorting them under
several rotations of their bits and looking a few places to either side.
"""

from collections.abc import Callable, Iterable, Iterator
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from ccbuild.duplicates.codes import (
    BITS,
    CODE,
    FURTHEST,
    NOBODY,
    PHOTO_SHIFT,
    ballots,
    count_votes,
    distances_between,
    ranks,
    rotated,
)

ROTATIONS = 16
WINDOW = 6
PART, MOST_PART_BITS = 1 << 17, 10  # codes sorted at a time; more are divided by their leading bits

_RECORD = np.dtype([*CODE.descr, ("nearest", np.uint32)])


def partition(
    batches: Iterable[np.ndarray], part_of: Callable[[np.ndarray], np.ndarray], parts: int
) -> Iterator[np.ndarray]:
    """Yield the records of each part that has any, in their order. There is at least one batch."""
    if parts == 1:
        yield np.concatenate(list(batches))
        return
    with TemporaryFile() as file:
        bounds = []  # for each batch, where its share of each part lies in the file
        for batch in batches:
            numbers = part_of(batch).astype(np.uint16)
            sizes = np.bincount(numbers, minlength=parts) * batch.itemsize
            bounds.append(np.cumsum([file.tell(), *sizes]))
            file.write(batch.take(np.argsort(numbers, kind="stable")).data)
        for part in range(parts):
            content = bytearray()
            for start, end in (each[part : part + 2] for each in bounds):
                file.seek(start)
                content += file.read(end - start)
            if content:
                yield np.frombuffer(content, batch.dtype)


class Codes:
    """The codes with their tags. In a file, since they outweigh all else."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, codes: np.ndarray) -> None:
        records = np.empty(len(codes), _RECORD)
        records["code"], records["tag"], records["nearest"] = codes["code"], codes["tag"], NOBODY
        self._file.write(records.tobytes())
        self._count += len(codes)

    def batches(self) -> Iterator[np.ndarray]:
        self._file.seek(0)
        while content := self._file.read(PART * _RECORD.itemsize):
            yield np.frombuffer(content, _RECORD)


def shortlist(
    codes: Codes, groups: np.ndarray, fewest_votes: int, furthest: int = FURTHEST
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `ranks` of the pairs of photos with alike codes. `groups` labels those not to be paired."""
    if not len(codes):
        return ranks([])
    bits, batches = min((len(codes) // PART).bit_length(), MOST_PART_BITS), codes.batches()
    for turn in range(0, BITS, BITS // ROTATIONS):
        batches = _searched(batches, turn, bits, groups)
    cast = (ballots(batch["tag"], batch["nearest"], furthest) for batch in batches)
    parts = partition(cast, lambda some: (some >> 32) % 2**bits, 2**bits)
    return ranks(count_votes(part, fewest_votes) for part in parts)


def _searched(
    batches: Iterable[np.ndarray], turn: int, bits: int, groups: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield the records, each with the nearest neighbour yet found in another group."""

    def leading(records: np.ndarray) -> np.ndarray:
        return rotated(records["code"], turn) >> np.uint64(BITS - bits)

    def search(part: np.ndarray) -> np.ndarray:
        records = part.take(_sorted_order(part["code"], turn))
        code, tags, nearest = (records[field].copy() for field in ("code", "tag", "nearest"))
        labels = groups.take(tags >> PHOTO_SHIFT)
        for step in range(1, WINDOW + 1):
            distances = distances_between(code[step:], code[:-step])
            distances[labels[step:] == labels[:-step]] = NOBODY
            np.minimum(nearest[step:], distances | tags[:-step], out=nearest[step:])
            np.minimum(nearest[:-step], distances | tags[step:], out=nearest[:-step])
        records["nearest"] = nearest
        return records

    return map(search, partition(batches, leading, 2**bits))


def _sorted_order(codes: np.ndarray, turn: int) -> np.ndarray:
    """Return the order of the codes by their leading bits, after rotating them left by `turn` bits."""
    # Sorting keys that carry their index is several times faster than argsort, and leaves no ties.
    index_mask = np.uint64((1 << len(codes).bit_length()) - 1)
    keys = rotated(codes, turn)
    keys &= ~index_mask
    keys |= np.arange(len(codes), dtype=np.uint64)
    keys.sort()
    keys &= index_mask
    return keys.view(np.int64)
