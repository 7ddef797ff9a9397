"""Find the photos of one scene, and among them the near-duplicates, of which one is enough."""

import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from tempfile import TemporaryFile

import numpy as np

from ccbuild.curation.duplicates.alignment import Alignment
from ccbuild.curation.duplicates.fingerprints import Fingerprint
from ccbuild.curation.duplicates.matches import (
    COPY,
    COPY_HASH_BITS,
    FEWEST_INLIERS,
    Match,
    compare,
    judge,
    sure_match,
)
from ccbuild.curation.duplicates.shortlist import (
    DIRECTIONS,
    MOST_PHOTOS,
    Coder,
    Codes,
    Couple,
    shortlist,
    tag,
)
from ccbuild.errors import InputError
from ccbuild.jobs.lazy import LazyList
from ccbuild.jobs.parallel import run_tasks

SHORTLIST_LENGTH = 8
SECOND_SHORTLIST_LENGTH = 2
FEWEST_VOTES = 2
CODER_PHOTOS = 64
PAIRS_PER_TASK = 16
KEPT_TO_ASK = 8


def match_photos(fingerprints: Sequence[Fingerprint], workers: int | None = None) -> list[Match]:
    """Return enough matches to link the photos of each scene, in order.

    Fingerprints are asked for a few at a time, so the sequence may read them from disk.
    """
    count = len(fingerprints)
    if count < 2:
        return []
    if count > MOST_PHOTOS:
        raise InputError(f"At most {MOST_PHOTOS:,} photos can be compared, not {count:,}. Split the folder.")
    with TemporaryFile() as file:
        hashes, codes = Codes(io.BytesIO()), Codes(file)
        alignments = _index(fingerprints, hashes, codes)
        likely = _hashed_alike(hashes, _labels(judge(alignments), count))
        likely |= shortlist(codes, np.arange(count, dtype=np.uint32), SHORTLIST_LENGTH, FEWEST_VOTES)
        alignments |= _verify(fingerprints, likely, "Matching photos", workers)
        # A burst of shots fills its own shortlists, so each photo also looks beyond the scene that it joined.
        del likely  # its pairs are now the keys of `alignments`
        further = shortlist(codes, _labels(judge(alignments), count), SECOND_SHORTLIST_LENGTH, FEWEST_VOTES)
    alignments |= _verify(fingerprints, further.difference(alignments), "Joining scenes", workers)
    return sorted(judge(alignments), key=lambda match: (match.first, match.second))


def scene_groups(matches: Iterable[Match], count: int) -> list[list[int]]:
    """Return the groups that the matches link, lone photos included, in order of their first photo."""
    groups = defaultdict(list)
    for photo, label in enumerate(_labels(matches, count).tolist()):
        groups[label].append(photo)
    return list(groups.values())


def choose_duplicates(
    matches: Iterable[Match], preference: Iterable[int], fingerprints: Sequence[Fingerprint]
) -> dict[int, tuple[int, Match]]:
    """Return, for each photo to drop, the kept photo that it is a near-duplicate of, and their match.

    `preference` lists the photos to choose among, best first. Likeness is not passed along: in a slow pan, a
    photo is kept once it has left the view of those kept before it.
    """
    known = {(match.first, match.second): match for match in matches}
    twins = defaultdict(list)
    for match in known.values():
        if match.near_duplicate:
            twins[match.first].append(match.second)
            twins[match.second].append(match.first)
    bursts = _labels((match for match in known.values() if match.near_duplicate), len(fingerprints))
    kept: dict[int, int] = {}  # photo to rank
    kept_in_burst: dict[int, list[int]] = defaultdict(list)
    dropped = {}
    for rank, photo in enumerate(preference):
        matched = sorted((other for other in twins[photo] if other in kept), key=kept.__getitem__)
        # In a long burst, most pairs were on no shortlist and are compared only now.
        for other in matched or kept_in_burst[bursts[photo]][-KEPT_TO_ASK:]:
            pair = (min(photo, other), max(photo, other))
            found = known.get(pair) or sure_match(pair, compare(fingerprints[pair[0]], fingerprints[pair[1]]))
            if found and found.near_duplicate:
                dropped[photo] = (other, found)
                break
        else:
            kept[photo] = rank
            kept_in_burst[bursts[photo]].append(photo)
    return dropped


def _index(fingerprints: Sequence[Fingerprint], hashes: Codes, codes: Codes) -> dict[Couple, Alignment]:
    """Fill in each photo's hash and, unless it is an exact copy, its feature codes. Return the copies."""
    count = len(fingerprints)
    sample = range(0, count, -(-count // CODER_PHOTOS))
    coder = Coder.fit(fingerprints[photo].features.descriptors[::2] for photo in sample)
    originals: dict[bytes, int] = {}
    copies = {}
    for photo in range(count):
        fingerprint = fingerprints[photo]
        original = originals.setdefault(fingerprint.digest, photo)
        if original != photo:
            copies[original, photo] = COPY
        hashes.add(np.array([fingerprint.picture_hash], np.uint64), np.array([photo * DIRECTIONS]))
        features = fingerprint.features
        searched = slice(None if original == photo and len(features) >= 2 * FEWEST_INLIERS else 0)
        codes.add(coder.encode(features.descriptors[searched]), tag(photo, features.axes[searched]))
    return copies


def _hashed_alike(hashes: Codes, groups: np.ndarray) -> set[Couple]:
    values = np.concatenate(list(hashes.batches()))["code"]
    pairs = shortlist(hashes, groups, length=1, fewest_votes=1)
    return {pair for pair in pairs if np.bitwise_count(values[pair[0]] ^ values[pair[1]]) <= COPY_HASH_BITS}


Batch = tuple[list[Couple], dict[int, Fingerprint]]  # a few pairs, with just their own fingerprints


def _verify(
    fingerprints: Sequence[Fingerprint], pairs: set[Couple], label: str, workers: int | None
) -> dict[Couple, Alignment]:
    ordered = sorted(pairs)

    def batch_from(start: int) -> Batch:
        some = ordered[start : start + PAIRS_PER_TASK]
        return some, {photo: fingerprints[photo] for photo in set().union(*some)}

    batches = LazyList(batch_from, range(0, len(ordered), PAIRS_PER_TASK))
    results = chain.from_iterable(run_tasks(_compare_batch, batches, label=label, workers=workers))
    distinct: dict[Alignment, Alignment] = {}  # most pairs do not fit, and can share a few records
    return {pair: distinct.setdefault(each, each) for pair, each in zip(ordered, results, strict=True)}


def _compare_batch(batch: Batch) -> list[Alignment]:
    pairs, fingerprints = batch
    return [compare(fingerprints[first], fingerprints[second]) for first, second in pairs]


def _labels(matches: Iterable[Match], count: int) -> np.ndarray:
    """Return for each photo the first photo that a chain of matches leads to."""
    parents = list(range(count))

    def root(photo: int) -> int:
        while parents[photo] != photo:
            parents[photo] = photo = parents[parents[photo]]
        return photo

    for match in matches:
        low, high = sorted((root(match.first), root(match.second)))
        parents[high] = low
    return np.array([root(photo) for photo in range(count)], np.int32)
