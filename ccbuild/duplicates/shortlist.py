"""Which photos are worth comparing, in time and memory that grow with the number of photos, not of pairs.

Each feature shrinks to a 64-bit code and votes for the photo that holds the most similar code; votes
count together if they agree on how the camera turned. Codes are searched by sorting them under several
rotations of their bits and looking a few places to either side.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from ccbuild.duplicates.features import DESCRIPTOR_LENGTH

BITS = 64
ROTATIONS = 16
WINDOW = 4
FURTHEST_VOTE = 20  # bits; unrelated codes differ in about 32
DIRECTIONS = 16
PART, MOST_PART_BITS = 1 << 17, 10  # codes sorted at a time; more are divided by their leading bits

_RECORD = np.dtype([("code", np.uint64), ("tag", np.uint32), ("nearest", np.uint32)])
_TAG_BITS = 25  # a photo's number and a direction; the distance takes the other 7
_NOBODY = np.uint32(127 << _TAG_BITS)
MOST_PHOTOS = (1 << _TAG_BITS) // DIRECTIONS

IndexPair = tuple[int, int]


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


@dataclass(frozen=True, eq=False)
class Coder:
    """Turns descriptors into 64-bit codes that differ in few bits where the descriptors are close."""

    centre: np.ndarray  # (DESCRIPTOR_LENGTH,)
    planes: np.ndarray  # (DESCRIPTOR_LENGTH, BITS)

    @classmethod
    def fit(cls, samples: Iterable[np.ndarray]) -> "Coder":
        """Return random planes within the main components of some (n, DESCRIPTOR_LENGTH) descriptors."""
        # The identity rows keep the fit defined for photos with no features.
        descriptors = np.vstack([np.eye(DESCRIPTOR_LENGTH, dtype=np.uint8), *samples]).astype(np.float64)
        # Sums of small whole numbers are exact, so the planes do not depend on the number of threads.
        centre = descriptors.mean(axis=0)
        components = np.linalg.eigh(
            descriptors.T @ descriptors / len(descriptors) - np.outer(centre, centre)
        )[1]
        rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(BITS, BITS)))[0]
        planes = np.rint(components[:, -BITS:] @ rotation * 256)
        return cls(np.rint(centre * 8).astype(np.float32) / 8, planes.astype(np.float32))

    def encode(self, descriptors: np.ndarray) -> np.ndarray:
        """Return one uint64 for each descriptor."""
        return np.packbits((descriptors - self.centre) @ self.planes > 0).view(np.uint64)


def tag(photo: int, axes: np.ndarray) -> np.ndarray:
    """Return for each of a photo's features a uint32 of the photo's number and the feature's direction."""
    directions = np.rint(np.angle(axes) * DIRECTIONS / (2 * np.pi)) % DIRECTIONS
    return directions.astype(np.uint32) + np.uint32(photo * DIRECTIONS)


class Codes:
    """The codes with their tags. In a file, since they outweigh all else."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, codes: np.ndarray, tags: np.ndarray) -> None:
        records = np.empty(len(codes), _RECORD)
        records["code"], records["tag"], records["nearest"] = codes, tags, _NOBODY
        self._file.write(records.tobytes())
        self._count += len(codes)

    def batches(self) -> Iterator[np.ndarray]:
        self._file.seek(0)
        while content := self._file.read(PART * _RECORD.itemsize):
            yield np.frombuffer(content, _RECORD)


def shortlist(codes: Codes, groups: np.ndarray, length: int, fewest_votes: int) -> set[IndexPair]:
    """Return each photo paired with up to `length` photos of other groups whose codes are most like its own.

    `groups` holds a label for each photo.
    """
    if not len(codes):
        return set()
    bits, batches = min((len(codes) // PART).bit_length(), MOST_PART_BITS), codes.batches()
    for turn in range(0, BITS, BITS // ROTATIONS):
        batches = _searched(batches, turn, bits, groups)
    numbers = list(range(len(groups)))  # so that the pairs share their integers
    pairs: set[IndexPair] = set()
    for part in partition(batches, lambda records: _photos(records) % 2**bits, 2**bits):
        part = part.take(np.argsort(part["tag"]))
        for records in np.split(part, np.flatnonzero(np.diff(_photos(part))) + 1):
            photo = numbers[_photos(records)[0]]
            candidates, votes = _count_votes(records["tag"], records["nearest"])
            best = np.argsort(-votes, kind="stable")[: min(length, (votes >= fewest_votes).sum())]
            others = (numbers[other] for other in candidates[best].tolist())
            pairs.update((min(photo, other), max(photo, other)) for other in others)
    return pairs


def _photos(records: np.ndarray) -> np.ndarray:
    return records["tag"] // DIRECTIONS


def _count_votes(tags: np.ndarray, nearest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the photos that one photo's features vote for, and the most votes that agree on a turn."""
    distances, found = np.divmod(nearest, 1 << _TAG_BITS)
    close = distances < FURTHEST_VOTE
    candidates, ballots = np.unique(found[close] // DIRECTIONS, return_inverse=True)
    turns = (found[close] - tags[close]) % DIRECTIONS
    votes = np.bincount(ballots * DIRECTIONS + turns, minlength=len(candidates) * DIRECTIONS).reshape(
        -1, DIRECTIONS
    )
    return candidates, (votes + np.roll(votes, 1, axis=1)).max(axis=1)


def _searched(
    batches: Iterable[np.ndarray], turn: int, bits: int, groups: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield the records, each with the distance and tag of the nearest code yet found in another group."""

    def leading(records: np.ndarray) -> np.ndarray:
        return _rotated(records["code"], turn) >> np.uint64(BITS - bits)

    def search(part: np.ndarray) -> np.ndarray:
        records = part.take(_sorted_order(part["code"], turn))
        code, tags, nearest = (records[field].copy() for field in ("code", "tag", "nearest"))
        records["nearest"] = _nearest_in_window(code, tags, groups, nearest)
        return records

    return map(search, partition(batches, leading, 2**bits))


def _rotated(codes: np.ndarray, turn: int) -> np.ndarray:
    return codes << np.uint64(turn) | codes >> np.uint64(-turn % BITS)


def _sorted_order(codes: np.ndarray, turn: int) -> np.ndarray:
    """Return the order of the codes by their leading bits, after rotating them left by `turn` bits."""
    # Sorting keys that carry their index is several times faster than argsort, and leaves no ties.
    index_mask = np.uint64((1 << len(codes).bit_length()) - 1)
    keys = _rotated(codes, turn)
    keys &= ~index_mask
    keys |= np.arange(len(codes), dtype=np.uint64)
    keys.sort()
    keys &= index_mask
    return keys.view(np.int64)


def _nearest_in_window(
    codes: np.ndarray, tags: np.ndarray, groups: np.ndarray, nearest: np.ndarray
) -> np.ndarray:
    labels = groups[tags // DIRECTIONS]
    for step in range(1, WINDOW + 1):
        distances = np.bitwise_count(codes[step:] ^ codes[:-step]).astype(np.uint32) << _TAG_BITS
        distances[labels[step:] == labels[:-step]] = _NOBODY
        np.minimum(nearest[step:], distances | tags[:-step], out=nearest[step:])
        np.minimum(nearest[:-step], distances | tags[step:], out=nearest[:-step])
    return nearest
