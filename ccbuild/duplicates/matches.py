"""Find the photos of one scene, and among them the near-duplicates, of which one is enough."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import fmean
from tempfile import TemporaryFile

import numpy as np

from ccbuild.duplicates.alignment import Alignment, align
from ccbuild.duplicates.fingerprints import Fingerprint, thumbnail_pixels
from ccbuild.duplicates.shortlist import DIRECTIONS, MOST_PHOTOS, Coder, Codes, IndexPair, shortlist, tag
from ccbuild.errors import InputError
from ccbuild.jobs.parallel import LazyList, run_tasks

COPY_HASH_BITS = 10
COPY_DIFFERENCE = 0.1  # RMS difference of two swatches, as a share of their contrast
THUMBNAIL_DIFFERENCE = 0.05  # likewise; two shots of one scene under different light lie well above

FEWEST_INLIERS = 9  # unrelated photos give up to 8
SURE_INLIERS = 40  # different rooms with the same kinds of things in them give up to about 25
LEAST_AGREEMENT = 0.2  # photos that share only captions, or are taken from far apart, stay below
SURE_AGREEMENT = 0.5
SCENE_SPREAD = 1 / 8  # matches in a smaller part of the frame are mostly one object in two scenes
SAME_FRAME = 0.9  # an overlap that a shared caption or watermark would give too
OVER_CHANCE = 1.5  # inliers wanted, over the square of the consensus that the photos reach with strangers
DUPLICATE_OVERLAP = 0.6

COPY = Alignment(overlap=1.0, agreement=1.0)

SHORTLIST_LENGTH = 8
SECOND_SHORTLIST_LENGTH = 2
FEWEST_VOTES = 2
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


def compare(one: Fingerprint, other: Fingerprint) -> Alignment:
    return COPY if _are_copies(one, other) else align(one, other)


def sure_match(pair: IndexPair, alignment: Alignment) -> Match | None:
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


def judge(alignments: Mapping[IndexPair, Alignment]) -> Iterator[Match]:
    """Yield the sure matches, and the weaker ones that stand out from what their photos reach by chance.

    A dozen inliers prove a scene among holiday photos, and nothing among a hundred rooms furnished alike. The
    photos' other comparisons tell which kind of collection this is.
    """
    doubtful: dict[int, list[IndexPair]] = defaultdict(list)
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
    return _look_the_same(one.swatch, other.swatch, COPY_DIFFERENCE)


def _look_the_same(one: np.ndarray, other: np.ndarray, tolerance: float, rounding: float = 0) -> bool:
    """Whether two tiny pictures differ by less than this share of their contrast, or by `rounding` levels."""
    difference = np.mean((one.astype(float) - other) ** 2)
    return bool(difference < max(tolerance**2 * one.var(axis=(0, 1)).mean(), rounding**2))


def find_copies(photos: Mapping[str, str], among: Mapping[str, str]) -> dict[str, str]:
    """Return the name `among` others of each photo that is there, also mirrored. Both hold thumbnails."""
    from sklearn.neighbors import NearestNeighbors

    if not photos or not among:
        return {}
    known = np.array([thumbnail_pixels(text) for text in among.values()])
    known, names = np.concatenate([known, known[:, :, ::-1]]), 2 * list(among)
    wanted = np.array([thumbnail_pixels(text) for text in photos.values()])
    search = NearestNeighbors(n_neighbors=1).fit(known.reshape(len(known), -1).astype(np.float32))
    nearest = search.kneighbors(wanted.reshape(len(wanted), -1).astype(np.float32), return_distance=False)[
        :, 0
    ]
    return {
        name: names[index]
        for name, pixels, index in zip(photos, wanted, nearest, strict=True)
        if _look_the_same(pixels, known[index], THUMBNAIL_DIFFERENCE, rounding=1)
    }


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


def _index(fingerprints: Sequence[Fingerprint], hashes: Codes, codes: Codes) -> dict[IndexPair, Alignment]:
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


def _hashed_alike(hashes: Codes, groups: np.ndarray) -> set[IndexPair]:
    values = np.concatenate(list(hashes.batches()))["code"]
    pairs = shortlist(hashes, groups, length=1, fewest_votes=1)
    return {pair for pair in pairs if np.bitwise_count(values[pair[0]] ^ values[pair[1]]) <= COPY_HASH_BITS}


Batch = tuple[list[IndexPair], dict[int, Fingerprint]]  # a few pairs, with just their own fingerprints


def _verify(
    fingerprints: Sequence[Fingerprint], pairs: set[IndexPair], label: str, workers: int | None
) -> dict[IndexPair, Alignment]:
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
