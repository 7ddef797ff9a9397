"""Which photos are worth comparing, in time and memory that grow with the number of photos, not of pairs.

Each feature shrinks to a 64-bit code and votes for the photo that holds the most similar code; votes
count together if they agree on how the camera turned. Codes are searched by sorting them under several
rotations of their bits and looking a few places to either side.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise, product
from typing import IO

import numpy as np

from ccbuild.curation.duplicates.features import DESCRIPTOR_LENGTH

BITS = 64
ROTATIONS = 16
WINDOW = 4
FURTHEST_VOTE = 20  # bits; unrelated codes differ in about 32
CHUNK = 1 << 16  # codes compared at a time, to stay in the cache
DIRECTIONS = 16
# Codes sorted at a time. More are divided by their leading bits, and each part costs a pass over them all.
PART, MOST_PART_BITS = 1 << 19, 4

_RECORD = np.dtype([("code", np.uint64), ("tag", np.uint32)])
_TAG_BITS = 25  # a photo's number and a direction; the distance takes the other 7
_NOBODY = np.uint32(127 << _TAG_BITS)
MOST_PHOTOS = (1 << _TAG_BITS) // DIRECTIONS

Couple = tuple[int, int]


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
    """The codes with their tags, in the order of the photos. In a file, since they outweigh all else."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.bounds = [0]  # photo n has the codes from bounds[n] to bounds[n + 1]

    def __len__(self) -> int:
        return self.bounds[-1]

    def add(self, codes: np.ndarray, tags: np.ndarray) -> None:
        """Add the next photo's."""
        records = np.empty(len(codes), _RECORD)
        records["code"], records["tag"] = codes, tags
        self._file.write(records.tobytes())
        self.bounds.append(len(self) + len(codes))

    def read(self, start: int, stop: int) -> np.ndarray:
        self._file.seek(start * _RECORD.itemsize)
        return np.frombuffer(self._file.read((stop - start) * _RECORD.itemsize), _RECORD)


def shortlist(codes: Codes, groups: np.ndarray, length: int, fewest_votes: int) -> set[Couple]:
    """Return each photo paired with up to `length` photos of other groups whose codes are most like its own.

    `groups` holds a label for each photo.
    """
    nearest = _nearest_elsewhere(codes, groups)
    numbers = list(range(len(groups)))  # so that the pairs share their integers
    pairs: set[Couple] = set()
    for photo, (start, stop) in zip(numbers, pairwise(codes.bounds), strict=True):
        if start < stop:
            candidates, votes = _count_votes(codes.read(start, stop)["tag"], nearest[start:stop])
            best = np.argsort(-votes, kind="stable")[: min(length, (votes >= fewest_votes).sum())]
            others = (numbers[other] for other in candidates[best].tolist())
            pairs.update((min(photo, other), max(photo, other)) for other in others)
    return pairs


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


def _nearest_elsewhere(codes: Codes, groups: np.ndarray) -> np.ndarray:
    """Return for each code the nearest one found in another group, as its distance followed by its tag."""
    nearest = np.full(len(codes), _NOBODY)
    part_bits = min((len(codes) // PART).bit_length(), MOST_PART_BITS)
    for turn, part in product(range(0, BITS, BITS // ROTATIONS), range(2**part_bits) if len(codes) else []):
        places, records = _part(codes, turn, part_bits, part)
        order = _sorted_order(records["code"], turn)
        for start in range(0, len(order), CHUNK):
            chunk = order[start : start + CHUNK + WINDOW]
            at = places[chunk]
            nearest[at] = _nearest_in_window(
                records["code"][chunk], records["tag"][chunk], groups, nearest[at]
            )
    return nearest


def _part(codes: Codes, turn: int, bits: int, part: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the places and records of the codes whose leading `bits`, after the turn, spell `part`."""
    shift = np.uint64(BITS - turn - max(bits, 1))
    places, chosen = [], []
    for start in range(0, len(codes), CHUNK):
        records = codes.read(start, start + CHUNK)
        inside = np.flatnonzero((records["code"] >> shift) & np.uint64(2**bits - 1) == part)
        places.append(inside + start)
        chosen.append(records.take(inside))
    return np.concatenate(places), np.concatenate(chosen)


def _sorted_order(codes: np.ndarray, turn: int) -> np.ndarray:
    """Return the order of the codes by their leading bits, after rotating them left by `turn` bits."""
    # Sorting keys that carry their index is several times faster than argsort, and leaves no ties.
    index_mask = np.uint64((1 << len(codes).bit_length()) - 1)
    keys = codes << np.uint64(turn) | codes >> np.uint64(-turn % BITS)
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
