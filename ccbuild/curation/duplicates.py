"""Find the photos of one scene, and among them the near-duplicates, of which one is enough."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ccbuild.curation.alignment import Alignment, align
from ccbuild.curation.fingerprints import Fingerprint
from ccbuild.curation.shortlist import Coder, Pair, shortlist
from ccbuild.jobs.parallel import run_tasks

SCENE_INLIERS = 9  # chance gives up to 8
SCENE_SPREAD = 1 / 8  # matches in a smaller part of the frame are mostly one object in two scenes
FRAMED_ALIKE = 0.8  # the overlap from which edges can vouch for a scene in place of spread
SCENE_AGREEMENT = 0.15
DUPLICATE_OVERLAP = 0.6
DUPLICATE_INLIERS = 2 * SCENE_INLIERS  # dropping a photo takes more evidence than grouping it
COPY_HASH_BITS = 10
COPY_DIFFERENCE = 0.1  # RMS difference of two swatches, as a share of their contrast

SHORTLIST_LENGTH = 8
SECOND_SHORTLIST_LENGTH = 2
CODER_PHOTOS = 64
PAIRS_PER_TASK = 16
KEPT_TO_ASK = 8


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


def match_photos(fingerprints: Sequence[Fingerprint], workers: int | None = None) -> list[Match]:
    """Return enough matches to link the photos of each scene, in order.

    Fingerprints are asked for a few at a time, so the sequence may read them from disk.
    """
    count = len(fingerprints)
    if count < 2:
        return []
    matches, hashes, codes, owners = _index(fingerprints)
    everyone = np.arange(count)
    hashed_alike = {
        (first, second)
        for first, second in shortlist(hashes, everyone, _labels(matches, count), 1)
        if np.bitwise_count(hashes[first] ^ hashes[second]) <= COPY_HASH_BITS
    }
    likely = hashed_alike | shortlist(codes, owners, everyone, SHORTLIST_LENGTH)
    matches += _verify(fingerprints, likely, "Matching photos", workers)
    # A burst of shots fills its own shortlists, so each photo also looks beyond the scene that it has joined.
    further = shortlist(codes, owners, _labels(matches, count), SECOND_SHORTLIST_LENGTH) - likely
    matches += _verify(fingerprints, further, "Joining scenes", workers)
    return sorted(matches, key=lambda match: (match.first, match.second))


def scenes(matches: Iterable[Match], count: int) -> list[list[int]]:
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
            first, second = sorted((photo, other))
            found = known.get((first, second)) or compare(first, second, fingerprints)
            if found and found.near_duplicate:
                dropped[photo] = (other, found)
                break
        else:
            kept[photo] = rank
            kept_in_burst[bursts[photo]].append(photo)
    return dropped


def compare(
    first: int, second: int, fingerprints: Sequence[Fingerprint] | dict[int, Fingerprint]
) -> Match | None:
    """Return the match between two photos, or None if they show different scenes."""
    one, other = fingerprints[first], fingerprints[second]
    if _are_copies(one, other):
        return _copy_match(first, second)
    alignment = align(one, other)
    if alignment is None or not _is_one_scene(alignment):
        return None
    near_duplicate = alignment.overlap >= DUPLICATE_OVERLAP and alignment.inliers >= DUPLICATE_INLIERS
    return Match(first, second, near_duplicate, round(alignment.overlap, 3), alignment.inliers)


def _is_one_scene(alignment: Alignment) -> bool:
    same_view = alignment.overlap >= FRAMED_ALIKE and alignment.agreement >= SCENE_AGREEMENT
    return alignment.inliers >= SCENE_INLIERS and (alignment.spread >= SCENE_SPREAD or same_view)


def _are_copies(one: Fingerprint, other: Fingerprint) -> bool:
    """Tell whether two photos are one picture, perhaps resized or saved again. Flat ones must be equal."""
    if one.digest == other.digest:
        return True
    if (one.picture_hash ^ other.picture_hash).bit_count() > COPY_HASH_BITS:
        return False
    difference = np.mean((one.swatch.astype(float) - other.swatch) ** 2)
    return bool(difference < COPY_DIFFERENCE**2 * one.swatch.var(axis=(0, 1)).mean())


def _copy_match(first: int, second: int) -> Match:
    return Match(first, second, near_duplicate=True, overlap=1.0, inliers=0)


def _index(fingerprints: Sequence[Fingerprint]) -> tuple[list[Match], np.ndarray, np.ndarray, np.ndarray]:
    """Return the exact copies, each photo's hash, and the other photos' feature codes with their owners."""
    count = len(fingerprints)
    sample = range(0, count, -(-count // CODER_PHOTOS))
    coder = Coder.fit(fingerprints[photo].features.descriptors[::2] for photo in sample)
    originals: dict[bytes, int] = {}
    copies, hashes, codes = [], [], []
    for photo in range(count):
        fingerprint = fingerprints[photo]
        original = originals.setdefault(fingerprint.digest, photo)
        if original != photo:
            copies.append(_copy_match(original, photo))
        searchable = original == photo and len(fingerprint.features) >= DUPLICATE_INLIERS
        hashes.append(fingerprint.picture_hash)
        codes.append(coder.encode(fingerprint.features.descriptors[: None if searchable else 0]))
    owners = np.repeat(np.arange(count, dtype=np.int32), [len(each) for each in codes])
    return copies, np.array(hashes, np.uint64), np.concatenate(codes), owners


Batch = tuple[list[Pair], dict[int, Fingerprint]]


@dataclass(frozen=True)
class _Batches(Sequence[Batch]):
    """Pairs in small batches, each with just its own fingerprints, fetched when its turn comes."""

    pairs: list[Pair]
    fingerprints: Sequence[Fingerprint]

    def __len__(self) -> int:
        return -(-len(self.pairs) // PAIRS_PER_TASK)

    def __getitem__(self, index: int) -> Batch:  # type: ignore[override]
        start = range(0, len(self.pairs), PAIRS_PER_TASK)[index]
        pairs = self.pairs[start : start + PAIRS_PER_TASK]
        return pairs, {photo: self.fingerprints[photo] for photo in set().union(*pairs)}


def _verify(
    fingerprints: Sequence[Fingerprint], pairs: set[Pair], label: str, workers: int | None
) -> Iterator[Match]:
    for matches in run_tasks(
        _compare_batch, _Batches(sorted(pairs), fingerprints), label=label, workers=workers
    ):
        yield from matches


def _compare_batch(batch: Batch) -> list[Match]:
    pairs, fingerprints = batch
    return [match for first, second in pairs if (match := compare(first, second, fingerprints))]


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
