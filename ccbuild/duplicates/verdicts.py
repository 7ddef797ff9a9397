"""Decide from an alignment whether two photos show one scene, and whether one of them is enough."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import log
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ccbuild.duplicates.alignment import Alignment, align
from ccbuild.duplicates.fingerprints import Fingerprint, orientations

IndexPair = tuple[int, int]

COPY_HASH_BITS = 10
COPY_DIFFERENCE = 0.1  # RMS difference of two swatches, as a share of their contrast
COPY = Alignment(overlap=1.0, agreement=1.0)
FLIPPED_COPY = replace(COPY, mirrored=True)

FEWEST_INLIERS = 9  # unrelated photos give up to 8
SURE_INLIERS = 40  # different rooms with the same kinds of things in them give up to about 25
LEAST_AGREEMENT = 0.2  # photos that share only captions, or are taken from far apart, stay below
SURE_AGREEMENT, DUPLICATE_AGREEMENT = 0.4, 0.5
SCENE_SPREAD = 1 / 8  # matches in a smaller part of the frame are mostly one object in two scenes
SAME_FRAME = 0.9  # an overlap that a shared caption or watermark would give too
DUPLICATE_OVERLAP = 0.6
CERTAINTY = 1.5  # times the limits; cropping or compressing two photos does not gain them so much

CHANCE_COMPARISONS, UNKNOWN_CHANCE = 4, 6  # where there are fewer comparisons, assume photos furnished alike
FEWEST_PLACES = 4  # appearance alone links unrelated photos


@dataclass(frozen=True, slots=True)
class Match:
    """Two photos of one scene, by index, `first` < `second`."""

    first: int
    second: int
    near_duplicate: bool  # from a similar viewpoint too, and not mirrored
    overlap: float  # share of the frame that both show
    inliers: int  # features that line up; 0 for copies, which need none
    mirrored: bool = False
    certain: bool = False  # so clear that any other crop of the two, in any collection, is matched too

    @property
    def is_copy(self) -> bool:
        return self.inliers == 0 and self.overlap == 1


def compare(one: Fingerprint, other: Fingerprint, mirrored: bool = False) -> Alignment:
    """Align two photos. With `mirrored`, the second is flipped, unless it fits as it is."""
    if one.digest == other.digest:  # flat pictures must be equal
        return COPY
    same = look_the_same(one.swatch, orientations(other.swatch), COPY_DIFFERENCE)
    if same[0] and (one.picture_hash ^ other.picture_hash).bit_count() <= COPY_HASH_BITS:
        return COPY
    if same[1:].any():
        flipped = FLIPPED_COPY
    elif not mirrored:
        return align(one, other)
    elif not is_sure(flipped := replace(align(one, other.mirrored()), mirrored=True)):
        return flipped
    # A turned photo, or a symmetric scene, may be a near-duplicate without any mirror.
    return plain if _is_near_duplicate(plain := align(one, other)) else flipped


def look_the_same(one: np.ndarray, others: np.ndarray, tolerance: float, rounding: float = 0) -> np.ndarray:
    """Tell which `others` differ from `one` by under this share of its contrast, or `rounding` levels."""
    difference = np.square(one.astype(np.float32) - others).mean(axis=(-3, -2, -1))
    return difference < max(tolerance**2 * one.var(axis=(0, 1)).mean(), rounding**2)


def is_sure(alignment: Alignment, strictness: float = 1, agreement: float = SURE_AGREEMENT) -> bool:
    """Tell whether the alignment shows one scene, whatever else the collection holds."""
    inliers = alignment.inliers / strictness
    # A plain scene has few features, but its edges still agree.
    edges_agree = inliers >= FEWEST_INLIERS and alignment.agreement >= strictness * agreement
    features_agree = inliers >= SURE_INLIERS and alignment.spread >= SCENE_SPREAD
    only_captions = alignment.overlap >= SAME_FRAME and alignment.agreement < LEAST_AGREEMENT
    return alignment in (COPY, FLIPPED_COPY) or edges_agree or (features_agree and not only_captions)


def _is_near_duplicate(alignment: Alignment) -> bool:
    similar_view = alignment.overlap >= DUPLICATE_OVERLAP and alignment.agreement >= LEAST_AGREEMENT
    return similar_view and not alignment.mirrored and is_sure(alignment, agreement=DUPLICATE_AGREEMENT)


def as_match(pair: IndexPair, alignment: Alignment) -> Match:
    near_duplicate, certain = _is_near_duplicate(alignment), is_sure(alignment, CERTAINTY)
    overlap = round(float(alignment.overlap), 3)
    return Match(*pair, bool(near_duplicate), overlap, alignment.inliers, alignment.mirrored, bool(certain))


class Evidence(NamedTuple):
    """What speaks for a match that is not sure.

    A dozen inliers prove a scene among holiday photos, and nothing among a hundred rooms furnished alike. The
    photos' other comparisons tell which kind of collection this is.
    """

    places: float  # logarithm of the places that line up
    chance: float  # logarithm of the places that the two photos reach with other scenes
    spread: float  # logarithm
    agreement: float
    appearance: float  # see `alike_overall`

    @property
    def score(self) -> float:
        """Above 0 for a match."""
        return float(np.dot(self, WEIGHTS)) + BIAS


# From a logistic regression; `bench_duplicates fit` cross-validates the method.
WEIGHTS, BIAS = Evidence(places=3.0, chance=-6.6, spread=0.6, agreement=4.0, appearance=6.9), 0.6


def weigh(
    alignments: Mapping[IndexPair, Alignment], groups: np.ndarray, margins: Mapping[IndexPair, float]
) -> Iterator[tuple[IndexPair, Evidence]]:
    """Yield the evidence for each pair whose photos the sure matches leave in different `groups`."""
    labels = groups.tolist()
    doubtful = [pair for pair in alignments if labels[pair[0]] != labels[pair[1]]]
    tried: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for pair in doubtful:
        for photo, other in (pair, pair[::-1]):
            tried[photo].append((alignments[pair].consensus, labels[other]))
    usual = max(_chance([alignments[pair].consensus for pair in doubtful]), 2)
    for pair in (pair for pair in doubtful if alignments[pair].consensus >= FEWEST_PLACES):
        alignment, own = alignments[pair], [labels[photo] for photo in pair]
        others = [consensus for photo in pair for consensus, group in tried[photo] if group not in own]
        yield (
            pair,
            Evidence(
                places=log(max(alignment.consensus, alignment.inliers)),
                chance=log(max(_chance(others), usual)),
                spread=log(min(max(alignment.spread, 0.02), 0.3)),
                agreement=max(alignment.agreement, 0),
                appearance=margins.get(pair, 0),
            ),
        )


def _chance(consensuses: list[int]) -> float:
    """Return the mean without the highest quarter, which may be further views of the same scene."""
    known = sorted([*consensuses, 3, 3] + [UNKNOWN_CHANCE] * 2 * (CHANCE_COMPARISONS - len(consensuses)))
    return fmean(known[: len(known) - len(known) // 4])
