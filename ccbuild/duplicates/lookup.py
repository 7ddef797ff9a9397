"""Match some photos against a large collection whose codes are stored, without comparing it with itself.

The photos' codes go into hash tables, and the collection's stream past them, so memory stays flat.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ccbuild.duplicates.alignment import Alignment
from ccbuild.duplicates.codes import (
    BITS,
    CODE,
    NOBODY,
    PHOTO_SHIFT,
    ballots,
    count_votes,
    distances_between,
    encode,
    ranks,
    rotated,
)
from ccbuild.duplicates.fingerprints import Fingerprint
from ccbuild.duplicates.matches import FEWEST_VOTES, Candidate, likely_pairs, sure_groups, verify
from ccbuild.duplicates.verdicts import COPY_HASH_BITS, IndexPair, is_sure, weigh
from ccbuild.jobs.parallel import LazyList

PHOTOS_AT_ONCE = 750  # about half a million codes
KEY_BITS = (14, 20)  # at least and at most; two codes meet if so many adjacent bits are equal
ROTATIONS = range(0, BITS, 4)
FURTHEST = 14  # bits
CODES_AT_ONCE = 1 << 15  # so that their arrays stay in the cache
HASHES_TO_ASK = 4
LEAST_SCORE = 2  # more than within one collection, since a false link here can cost a photo


class Shard(NamedTuple):
    """What is searched of some photos, which are numbered from 0."""

    codes: np.ndarray
    hashes: np.ndarray  # one for each photo

    @classmethod
    def of(cls, fingerprints: Iterable[Fingerprint]) -> "Shard":
        codes, hashes = [np.empty(0, CODE)], []
        for photo, each in enumerate(fingerprints):
            codes.append(encode(each.features, photo))
            hashes.append(each.picture_hash)
        return cls(np.concatenate(codes), np.array(hashes, np.uint64))


def look_up(
    photos: Sequence[Fingerprint],
    collection: Sequence[Fingerprint],
    shards: Callable[[], Iterable[Shard]],
    classes: np.ndarray,
    workers: int | None,
) -> list[set[int]]:
    """Return, for each photo, members of the collection that show its scene.

    `shards` gives the collection in order. Its `classes`, numbered from 0, are searched apart, so that a
    photo's many matches in one do not hide a match in another.
    """
    found: list[set[int]] = []
    for start in range(0, len(photos), PHOTOS_AT_ONCE):
        some = LazyList(photos.__getitem__, range(start, min(start + PHOTOS_AT_ONCE, len(photos))))
        found += _judged(some, collection, _candidates(some, shards(), classes), workers)
    return found


def _judged(
    photos: Sequence[Fingerprint],
    collection: Sequence[Fingerprint],
    candidates: set[Candidate],
    workers: int | None,
) -> list[set[int]]:
    count, alignments = len(photos), dict[IndexPair, Alignment]()
    both = LazyList(
        lambda n: photos[n] if n < count else collection[n - count], range(count + len(collection))
    )
    verify(both, candidates, alignments, "Matching other subsets", workers)
    sure, weak = ([set[int]() for _ in range(count)] for _ in range(2))
    for (photo, other), alignment in alignments.items():
        if is_sure(alignment):
            sure[photo].add(other - count)
    for (photo, other), evidence in weigh(alignments, sure_groups(alignments, len(both)), {}):
        if evidence.score > LEAST_SCORE:
            weak[photo].add(other - count)
    return [one or other for one, other in zip(sure, weak, strict=True)]


def _candidates(
    photos: Sequence[Fingerprint], shards: Iterable[Shard], classes: np.ndarray
) -> set[Candidate]:
    """Return the pairs worth aligning. The collection's photos are numbered after `photos`."""
    own = Shard.of(photos).codes
    codes, tables = own["code"].copy(), _tables(own["code"])
    nearest = np.full((classes.max() + 1, len(own)), NOBODY)
    hashes, first = [], 0
    for shard in shards:
        for ours, theirs in _meetings(codes, tables, shard.codes["code"]):
            met = shard.codes[theirs]
            tags = met["tag"] + np.uint32(len(photos) + first << PHOTO_SHIFT)
            places = classes[first + (met["tag"] >> PHOTO_SHIFT)] * len(own) + ours
            np.minimum.at(nearest.ravel(), places, distances_between(codes[ours], met["code"]) | tags)
        hashes.append(shard.hashes)
        first += len(shard.hashes)
    candidates = set(_hashed_alike(photos, np.concatenate(hashes)))
    for neighbours in nearest:
        candidates |= likely_pairs(*ranks([count_votes(ballots(own["tag"], neighbours), FEWEST_VOTES + 1)]))
    return candidates


def _tables(codes: np.ndarray) -> np.ndarray:
    """Return, for each rotation, the index of one code for each value of the leading bits, or else 0."""
    bits = int(np.clip(len(codes).bit_length() + 1, *KEY_BITS))
    tables, rng = np.zeros((len(ROTATIONS), 1 << bits), np.int32), np.random.default_rng(0)
    for table, turn in zip(tables, ROTATIONS, strict=True):
        order = rng.permutation(len(codes))  # copies compete for the same places, and each must win some
        table[_keys(codes[order], turn, table)] = order
    return tables


def _keys(codes: np.ndarray, turn: int, table: np.ndarray) -> np.ndarray:
    return (rotated(codes, turn) & np.uint64(len(table) - 1)).view(np.int64)


def _meetings(
    ours: np.ndarray, tables: np.ndarray, theirs: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the indices of close codes, ours and theirs."""
    theirs = np.ascontiguousarray(theirs)
    for table, turn in zip(tables, ROTATIONS, strict=True) if len(ours) else ():
        for start in range(0, len(theirs), CODES_AT_ONCE):
            some = theirs[start : start + CODES_AT_ONCE]
            met = table.take(_keys(some, turn, table)).astype(np.intp)
            close = np.flatnonzero(np.bitwise_count(ours.take(met) ^ some) <= FURTHEST)
            yield met[close], start + close


def _hashed_alike(photos: Sequence[Fingerprint], hashes: np.ndarray) -> Iterator[Candidate]:
    for photo, fingerprint in enumerate(photos):
        distances = np.bitwise_count(np.array(fingerprint.hashes(), np.uint64)[:, None] ^ hashes).min(axis=0)
        close = np.flatnonzero(distances <= COPY_HASH_BITS)
        for other in close[np.argsort(distances[close], kind="stable")[:HASHES_TO_ASK]].tolist():
            yield photo, len(photos) + other, False
