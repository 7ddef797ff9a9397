"""Decide from their alignment whether two photos show one scene, and whether from a similar viewpoint."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from ccbuild.curation.duplicates.alignment import Alignment, align
from ccbuild.curation.duplicates.fingerprints import Fingerprint
from ccbuild.curation.duplicates.shortlist import Couple

COPY_HASH_BITS = 10
COPY_DIFFERENCE = 0.1  # RMS difference of two swatches, as a share of their contrast

FEWEST_INLIERS = 9  # unrelated photos give up to 8
SURE_INLIERS = 40  # different rooms with the same kinds of things in them give up to about 25
LEAST_AGREEMENT = 0.2  # photos that share only captions, or are taken from far apart, stay below
SURE_AGREEMENT = 0.5
SCENE_SPREAD = 1 / 8  # matches in a smaller part of the frame are mostly one object in two scenes
SAME_FRAME = 0.9  # an overlap that a shared caption or watermark would give too
OVER_CHANCE = 1.5  # inliers wanted, over the square of the consensus that the photos reach with strangers
DUPLICATE_OVERLAP = 0.6

COPY = Alignment(overlap=1.0, agreement=1.0)


@dataclass(frozen=True, slots=True)
class Match:
    """Two photos of one scene, by index, `first` < `second`."""

    first: int
    second: int
    near_duplicate: bool  # from a similar viewpoint too
    overlap: float  # share of the frame that both show
    inliers: int  # features that line up; 0 for copies, which need none

    @property
    def is_copy(self) -> bool:
        return self.inliers == 0


def compare(one: Fingerprint, other: Fingerprint) -> Alignment:
    return COPY if _are_copies(one, other) else align(one, other)


def sure_match(pair: Couple, alignment: Alignment) -> Match | None:
    """Return the match if the alignment leaves no doubt, whatever else the collection holds."""
    similar_view = alignment.overlap >= DUPLICATE_OVERLAP and alignment.agreement >= LEAST_AGREEMENT
    # A plain scene has few features, but its edges still agree.
    edges_agree = (
        similar_view and alignment.agreement >= SURE_AGREEMENT and alignment.inliers >= FEWEST_INLIERS
    )
    features_agree = alignment.inliers >= SURE_INLIERS and alignment.spread >= SCENE_SPREAD
    only_captions = alignment.overlap >= SAME_FRAME and alignment.agreement < LEAST_AGREEMENT
    if alignment == COPY or edges_agree or (features_agree and not only_captions):
        return Match(*pair, similar_view, round(alignment.overlap, 3), alignment.inliers)
    return None


def judge(alignments: Mapping[Couple, Alignment]) -> Iterator[Match]:
    """Yield the sure matches, and the weaker ones that stand out from what their photos reach by chance.

    A dozen inliers prove a scene among holiday photos, and nothing among a hundred rooms furnished alike. The
    photos' other comparisons tell which kind of collection this is.
    """
    doubtful: dict[int, list[Couple]] = defaultdict(list)
    for pair, alignment in alignments.items():
        if match := sure_match(pair, alignment):
            yield match
        else:
            doubtful[pair[0]].append(pair)
            doubtful[pair[1]].append(pair)
    for pair in dict.fromkeys(pair for pairs in doubtful.values() for pair in pairs):
        alignment = alignments[pair]
        if alignment.inliers >= FEWEST_INLIERS and alignment.spread >= SCENE_SPREAD:
            others = [alignments[other].consensus for end in pair for other in doubtful[end] if other != pair]
            if others and alignment.inliers >= OVER_CHANCE * _chance(others) ** 2:
                yield Match(*pair, False, round(alignment.overlap, 3), alignment.inliers)


def _chance(consensuses: list[int]) -> float:
    """Return the mean without the highest quarter, which may be further views of the same scene."""
    return fmean(sorted(consensuses)[: len(consensuses) - len(consensuses) // 4])


def _are_copies(one: Fingerprint, other: Fingerprint) -> bool:
    """Tell whether two photos are one picture, perhaps resized or saved again. Flat ones must be equal."""
    if one.digest == other.digest:
        return True
    if (one.picture_hash ^ other.picture_hash).bit_count() > COPY_HASH_BITS:
        return False
    difference = np.mean((one.swatch.astype(float) - other.swatch) ** 2)
    return bool(difference < COPY_DIFFERENCE**2 * one.swatch.var(axis=(0, 1)).mean())
