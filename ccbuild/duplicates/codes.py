"""Shrink each feature to a 64-bit code that a mirror leaves alone, and count the votes of alike codes."""

from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np

from ccbuild.duplicates.features import LEVEL_RATIO, MIRRORED_ORDER, Features, find_features
from ccbuild.jobs.files import checksum_of

BITS = 64
DIRECTIONS = 16
WHITENING = 0.2  # 0 would leave the main components as they are, and 0.5 make them equal

# A tag is, from its highest bits: the photo, whether the feature was flipped, its direction and its level.
PHOTO_SHIFT, TAG_BITS = 8, 29
MOST_PHOTOS = 1 << (TAG_BITS - PHOTO_SHIFT)
CODE = np.dtype([("code", "<u8"), ("tag", "<u4")])

# A neighbour is a tag, with a third of the distance between the two codes in the three bits above it.
FURTHEST = 20  # bits; unrelated codes differ in about 32
NOBODY = np.uint32(7 << TAG_BITS)
CANDIDATE = np.dtype([("first", np.int32), ("second", np.int32), ("mirrored", bool), ("votes", np.int32)])


def encode(features: Features, photo: int) -> np.ndarray:
    """Return a CODE for each feature. Codes differ in few bits where the descriptors are close."""
    centre, planes, handedness = _planes()
    centred = features.descriptors - centre
    # Of a feature and its mirror image, the same one is always encoded, so one search finds both.
    flipped = centred @ handedness > 0
    codes = np.empty(len(features), CODE)
    codes["code"] = np.packbits(centred @ planes > 0).view("<u8") ^ flipped * _ODD_BITS
    directions = np.rint(np.angle(features.axes) * (DIRECTIONS / 2 / np.pi)).astype(int) % DIRECTIONS
    levels = np.rint(np.log(np.abs(features.axes)) / np.log(LEVEL_RATIO)).astype(int)
    codes["tag"] = photo << PHOTO_SHIFT | flipped << 7 | directions << 3 | levels
    return codes


_ODD_BITS = np.packbits(np.arange(BITS) % 2).view("<u8")


@cache
def _planes() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean descriptor, a plane for each bit, and the direction that a mirror changes most.

    The planes are random within the main components. A mirror keeps the even bits and inverts the odd ones.
    """
    rng = np.random.default_rng(0)
    sample = np.vstack([_disc_features(rng).descriptors for _ in range(2)]).astype(np.float64)
    centre = (sample + sample[:, MIRRORED_ORDER]).mean(axis=0) / 2
    sample -= centre
    halves = []
    for sign in (1, -1):
        part = sample + sign * sample[:, MIRRORED_ORDER]
        variances, components = (each[..., -BITS // 2 :] for each in np.linalg.eigh(part.T @ part))
        components *= np.sign(rng.normal(size=len(centre)) @ components)  # which LAPACK leaves open
        rotation = np.linalg.qr(rng.normal(size=(BITS // 2, BITS // 2)))[0]
        halves.append(components * (variances[-1] / variances) ** WHITENING @ rotation)
    # Sums of small whole numbers are exact, so the codes do not depend on the number of threads.
    planes, handedness = np.stack(halves, axis=2).reshape(-1, BITS), components[:, -1]
    return (
        np.rint(centre * 8).astype("f") / 8,
        np.rint(planes * 256).astype("f"),
        np.rint(handedness * 256).astype("f"),
    )


def codes_checksum() -> str:
    """Changes if codes would, as they may by a rounding on another machine."""
    return checksum_of(each.tobytes() for each in _planes())


def _disc_features(rng: np.random.Generator) -> Features:
    """Overlapping discs of all sizes have the statistics of a photo, so the codes suit any collection."""
    tones = np.full((300, 400), 100, np.float32)
    radii = np.sort(3 / rng.uniform(0.01, 1, 1200) ** 0.6)[::-1].astype(int).tolist()
    for radius, (x, y, tone) in zip(
        radii, rng.integers((0, 0, 40), (400, 300, 160), (1200, 3)).tolist(), strict=True
    ):
        cv2.circle(tones, (x, y), radius, [tone], -1)
    return find_features(tones, np.zeros(tones.shape, bool))


def rotated(codes: np.ndarray, bits: int) -> np.ndarray:
    return codes << np.uint64(bits) | codes >> np.uint64(-bits % BITS)


def distances_between(codes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the distance bits of a neighbour, to be joined with its tag."""
    return np.minimum(np.bitwise_count(codes ^ others) // 3, np.uint8(7)).astype(np.uint32) << TAG_BITS


def ballots(tags: np.ndarray, neighbours: np.ndarray, furthest: int = FURTHEST) -> np.ndarray:
    """Return a uint64 for each feature with a neighbour: the two photos, and how one lies over the other."""
    close = neighbours >> TAG_BITS <= furthest // 3
    tags, others = tags[close], neighbours[close] % (1 << TAG_BITS)
    low, high = np.minimum(tags, others).astype(np.int64), np.maximum(tags, others).astype(np.int64)
    mirrored = (low ^ high) >> 7 & 1
    turn = ((high >> 3) + (low >> 3) * (2 * mirrored - 1)) % DIRECTIONS
    zoom = (high & 7) - (low & 7) + 7
    return (low >> PHOTO_SHIFT) << 32 | (high >> PHOTO_SHIFT) << 9 | mirrored << 8 | zoom << 4 | turn


def count_votes(cast: np.ndarray, fewest: int) -> np.ndarray:
    """Return a CANDIDATE for two photos if at least `fewest` of their ballots agree on the turn and zoom."""
    # Each ballot also counts for the next turn and zoom, so that no boundary divides those that agree.
    turned = cast & ~(DIRECTIONS - 1) | (cast + 1) % DIRECTIONS
    cells, votes = np.unique(np.concatenate([cast, turned, cast + 16, turned + 16]), return_counts=True)
    cells, votes = cells[votes >= fewest] >> 8, votes[votes >= fewest]
    pairs, starts = np.unique(cells, return_index=True)
    found = np.empty(len(pairs), CANDIDATE)
    found["first"], found["second"], found["mirrored"] = pairs >> 24, pairs >> 1 & MOST_PHOTOS - 1, pairs & 1
    found["votes"] = np.maximum.reduceat(votes, starts)
    return found


def ranks(parts: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the candidates, and their (2, n) places in the lists of their first and second photos."""
    found = np.concatenate([np.empty(0, CANDIDATE), *parts])
    found = found[np.lexsort([found[key] for key in ("mirrored", "second", "first")])]
    photos = np.stack([found["first"], found["second"]], axis=1).ravel()
    order = np.lexsort([-found["votes"].repeat(2), photos])
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) - np.searchsorted(photos[order], photos[order])
    return found, places.reshape(-1, 2).T
