"""Find the photos of one scene, and among them the near-duplicates, of which one is enough."""

import io
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from math import log
from tempfile import TemporaryFile

import numpy as np

from ccbuild.duplicates.alignment import Alignment
from ccbuild.duplicates.appearance import alike_overall
from ccbuild.duplicates.codes import CODE, MOST_PHOTOS, PHOTO_SHIFT, encode
from ccbuild.duplicates.fingerprints import Fingerprint, orientations, thumbnail_pixels
from ccbuild.duplicates.shortlist import Codes, shortlist
from ccbuild.duplicates.verdicts import (
    COPY,
    COPY_HASH_BITS,
    FEWEST_INLIERS,
    Evidence,
    IndexPair,
    Match,
    as_match,
    compare,
    is_sure,
    look_the_same,
    weigh,
)
from ccbuild.errors import InputError
from ccbuild.jobs.parallel import LazyList, run_tasks

THUMBNAIL_DIFFERENCE = 0.05  # as a share of the contrast; one scene under different light lies well above

FEWEST_FEATURES = 2 * FEWEST_INLIERS
FEWEST_VOTES, VOTES_IF_SURE, MANY_VOTES = 3, 6, 7
SHORTLIST_LENGTH = 6
MUTUAL_LENGTH = 6  # without many votes, each photo must have the other this high on its list
SIZE_PENALTY, MOST_PENALTY = 0.5, 4.0  # on a weak match's score, for the logarithm of the pairs that it joins
PAIRS_PER_TASK = 16
KEPT_TO_ASK = 8

Candidate = tuple[int, int, bool]  # two photos, and whether one seems to be mirrored


def match_photos(fingerprints: Sequence[Fingerprint], workers: int | None = None) -> list[Match]:
    """Return enough matches to link the photos of each scene, in order.

    Fingerprints are asked for a few at a time, so the sequence may read them from disk.
    """
    if len(fingerprints) < 2:
        return []
    alignments, groups, evidence = compare_photos(fingerprints, workers)
    weak = weak_links({pair: each.score for pair, each in evidence if each.score > 0}, groups)
    return [as_match(pair, alignments[pair]) for pair in sorted([*_sure(alignments), *weak])]


def match_across(fingerprints: Sequence[Fingerprint], sides: np.ndarray, workers: int | None) -> list[Match]:
    """Return the sure matches between photos whose `sides` differ, and the exact copies, in order."""
    with TemporaryFile() as file:
        hashes, codes = Codes(io.BytesIO()), Codes(file)
        alignments, _ = _index(fingerprints, hashes, codes)
        likely = _hashed_alike(hashes, sides) | likely_pairs(*shortlist(codes, sides, VOTES_IF_SURE))
    verify(fingerprints, likely, alignments, "Matching photos", workers)
    return [as_match(pair, alignments[pair]) for pair in sorted(_sure(alignments))]


def compare_photos(
    fingerprints: Sequence[Fingerprint], workers: int | None
) -> tuple[dict[IndexPair, Alignment], np.ndarray, Iterator[tuple[IndexPair, Evidence]]]:
    """Return the likely pairs' alignments, the groups that the sure ones make, and the others' evidence."""
    count = len(fingerprints)
    with TemporaryFile() as file:
        hashes, codes = Codes(io.BytesIO()), Codes(file)
        alignments, searched = _index(fingerprints, hashes, codes)
        groups = _labels(alignments, count)
        tried = _hashed_alike(hashes, groups) | likely_pairs(*shortlist(codes, groups, FEWEST_VOTES))
        verify(fingerprints, tried, alignments, "Matching photos", workers)
        # A photo's near-duplicates take all its votes, so each also looks beyond the scene that it joined.
        joined = sure_groups(alignments, count)
        further = likely_pairs(*shortlist(codes, joined, FEWEST_VOTES)) if (joined != groups).any() else set()
    margins = alike_overall(fingerprints, searched, joined)
    further |= {(*pair, False) for pair in margins}
    verify(fingerprints, further - tried, alignments, "Joining scenes", workers)
    groups = sure_groups(alignments, count)
    return alignments, groups, weigh(alignments, groups, margins)


def weak_links(scores: Mapping[IndexPair, float], groups: np.ndarray) -> Iterator[IndexPair]:
    """Yield the pairs that join `groups`, best first. Larger scenes need more, so that chains soon end."""
    scenes, sizes = groups.copy(), np.bincount(groups).tolist()
    for pair in sorted(scores, key=lambda pair: (-scores[pair], pair)):
        one, other = scenes[list(pair)]
        if one != other and scores[pair] > min(SIZE_PENALTY * log(sizes[one] * sizes[other]), MOST_PENALTY):
            scenes[scenes == other] = one
            sizes[one] += sizes[other]
            yield pair


def scene_groups(matches: Iterable[Match], count: int) -> list[list[int]]:
    """Return the groups that the matches link, lone photos included, in order of their first photo."""
    groups = defaultdict(list)
    for photo, label in enumerate(_labels(((each.first, each.second) for each in matches), count).tolist()):
        groups[label].append(photo)
    return list(groups.values())


def choose_duplicates(
    matches: Iterable[Match], preference: Iterable[int], fingerprints: Sequence[Fingerprint]
) -> dict[int, tuple[int, Match]]:
    """Return, for each photo to drop, the kept photo that it is a near-duplicate of, and their match.

    `preference` lists the photos to choose among, best first. The relation is not transitive: in a slow pan,
    a photo is kept once it has left the view of those kept before it.
    """
    known = {(match.first, match.second): match for match in matches}
    near = [pair for pair, match in known.items() if match.near_duplicate]
    twins = defaultdict(list)
    for first, second in near:
        twins[first].append(second)
        twins[second].append(first)
    bursts = _labels(near, len(fingerprints))
    kept: dict[int, int] = {}  # photo to rank
    kept_in_burst: dict[int, list[int]] = defaultdict(list)
    dropped = {}
    for rank, photo in enumerate(preference):
        matched = sorted((other for other in twins[photo] if other in kept), key=kept.__getitem__)
        # In a long burst, most pairs were on no shortlist and are compared only now.
        for other in matched or kept_in_burst[bursts[photo]][-KEPT_TO_ASK:]:
            pair = (min(photo, other), max(photo, other))
            found = known.get(pair) or as_match(pair, compare(fingerprints[pair[0]], fingerprints[pair[1]]))
            if found.near_duplicate:
                dropped[photo] = (other, found)
                break
        else:
            kept[photo] = rank
            kept_in_burst[bursts[photo]].append(photo)
    return dropped


def find_copies(photos: Mapping[str, str], among: Mapping[str, str]) -> dict[str, str]:
    """Return the name `among` others of each photo that is there, flipped or not. Both hold thumbnails."""
    from sklearn.neighbors import NearestNeighbors

    if not photos or not among:
        return {}
    known = np.concatenate([orientations(thumbnail_pixels(text)) for text in among.values()])
    names = [name for name in among for _ in range(len(known) // len(among))]
    wanted = np.array([thumbnail_pixels(text) for text in photos.values()])
    search = NearestNeighbors(n_neighbors=1).fit(known.reshape(len(known), -1).astype(np.float32))
    nearest = search.kneighbors(wanted.reshape(len(wanted), -1).astype(np.float32), return_distance=False)
    return {
        name: names[index]
        for name, pixels, (index,) in zip(photos, wanted, nearest, strict=True)
        if look_the_same(pixels, known[index], THUMBNAIL_DIFFERENCE, rounding=1)
    }


def _index(
    fingerprints: Sequence[Fingerprint], hashes: Codes, codes: Codes
) -> tuple[dict[IndexPair, Alignment], list[int]]:
    """Fill in the hashes and feature codes. Return the exact copies, and the photos that have codes."""
    if (count := len(fingerprints)) > MOST_PHOTOS:
        raise InputError(f"At most {MOST_PHOTOS:,} photos can be compared, not {count:,}. Split the folder.")
    originals: dict[bytes, int] = {}
    copies, searched = {}, []
    for photo in range(count):
        fingerprint = fingerprints[photo]
        if (original := originals.setdefault(fingerprint.digest, photo)) != photo:
            copies[original, photo] = COPY
            continue
        hashes.add(np.array([(each, photo << PHOTO_SHIFT) for each in fingerprint.hashes()], CODE))
        if len(fingerprint.features) >= FEWEST_FEATURES:
            codes.add(encode(fingerprint.features, photo))
            searched.append(photo)
    return copies, searched


def _hashed_alike(hashes: Codes, groups: np.ndarray) -> set[Candidate]:
    found, _ = shortlist(hashes, groups, fewest_votes=1, furthest=COPY_HASH_BITS)
    return set(found[["first", "second", "mirrored"]].tolist())


def likely_pairs(found: np.ndarray, places: np.ndarray) -> set[Candidate]:
    """Choose from what `ranks` returns."""
    likely = (found["votes"] >= MANY_VOTES) & (places.min(axis=0) < SHORTLIST_LENGTH)
    likely |= (places.max(axis=0) < MUTUAL_LENGTH) & (places.min(axis=0) < MUTUAL_LENGTH // 2)
    return set(found[likely][["first", "second", "mirrored"]].tolist())


Batch = tuple[list[Candidate], dict[int, Fingerprint]]  # a few pairs, with just their own fingerprints


def verify(
    fingerprints: Sequence[Fingerprint],
    candidates: Collection[Candidate],
    alignments: dict[IndexPair, Alignment],
    label: str,
    workers: int | None,
) -> None:
    """Align the candidates, and keep each pair's best in `alignments`."""
    ordered = sorted(candidates)

    def batch_from(start: int) -> Batch:
        some = ordered[start : start + PAIRS_PER_TASK]
        return some, {photo: fingerprints[photo] for photo in {photo for each in some for photo in each[:2]}}

    batches = LazyList(batch_from, range(0, len(ordered), PAIRS_PER_TASK))
    results = chain.from_iterable(run_tasks(_compare_batch, batches, label=label, workers=workers))
    distinct: dict[Alignment, Alignment] = {}  # most pairs do not fit, and can share a few records
    for (first, second, _), found in zip(ordered, results, strict=True):
        best = max(alignments.get((first, second), found), found, key=_merit)
        alignments[first, second] = distinct.setdefault(best, best)


def _compare_batch(batch: Batch) -> list[Alignment]:
    candidates, fingerprints = batch
    return [
        compare(fingerprints[first], fingerprints[second], mirrored) for first, second, mirrored in candidates
    ]


def _merit(alignment: Alignment) -> tuple[bool, int]:
    return is_sure(alignment), max(alignment.consensus, alignment.inliers)


def sure_groups(alignments: Mapping[IndexPair, Alignment], count: int) -> np.ndarray:
    return _labels(_sure(alignments), count)


def _sure(alignments: Mapping[IndexPair, Alignment]) -> list[IndexPair]:
    return [pair for pair, alignment in alignments.items() if is_sure(alignment)]


def _labels(pairs: Iterable[IndexPair], count: int) -> np.ndarray:
    """Return for each photo the first photo that a chain of pairs leads to."""
    from scipy.sparse import coo_array  # commands that link no photos are spared the import
    from scipy.sparse.csgraph import connected_components

    ends = np.array(list(pairs), np.int32).reshape(-1, 2).T
    links = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(count, count))
    components = connected_components(links, directed=False)[1]
    return np.unique(components, return_index=True)[1][components].astype(np.int32)
