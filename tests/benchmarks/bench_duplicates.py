"""`find-duplicates` against RootSIFT with RANSAC over all pairs, and its growth with the number of photos.

Both run on one core and are timed in CPU seconds. Name `baseline`, `growth` or `tiny` to run that part;
the last runs only when named.
"""

import json
import resource
import sys
import time
from functools import partial
from itertools import combinations, islice
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from threadpoolctl import threadpool_limits

import ccbuild
from ccbuild.duplicates.fingerprints import fingerprint, temporary_fingerprints
from ccbuild.duplicates.matches import match_photos
from ccbuild.images.folders import find_pictures
from ccbuild.images.pixels import shrink
from ccbuild.images.reading import read_photo
from tests.benchmarks.timing import SHARED, race, show

LABELLED = SHARED / "neardup"
WANTED_PRECISION = 0.98
GROWTH_FROM = 150


def root_sift(path):
    grey = shrink(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), 640)
    keypoints, descriptors = cv2.SIFT_create(1000).detectAndCompute(grey, None)
    if len(keypoints) < 4:
        return None
    return cv2.KeyPoint_convert(keypoints), np.sqrt(descriptors / descriptors.sum(axis=1, keepdims=True))


def ransac_inliers(first, second):
    """Lowe's ratio test and a cross check on one matrix product, which is quicker than OpenCV's matcher."""
    if first is None or second is None:
        return 0
    similarity = first[1] @ second[1].T
    rows, nearest = np.arange(len(similarity)), similarity.argmax(axis=1)
    best = similarity[rows, nearest]
    mutual = best >= similarity.max(axis=0)[nearest]
    similarity[rows, nearest] = 0
    good = mutual & (1 - best < 0.8**2 * (1 - similarity.max(axis=1)))
    if good.sum() < 8:
        return 0
    _, inliers = cv2.findHomography(first[0][good], second[0][nearest[good]], cv2.RANSAC, 5, maxIters=500)
    return 0 if inliers is None else int(inliers.sum())


def all_pairs(paths):
    features = [root_sift(path) for path in paths]
    inliers = np.zeros((len(paths), len(paths)), int)
    for first, second in combinations(range(len(paths)), 2):
        inliers[first, second] = ransac_inliers(features[first], features[second])
    return inliers


def precision_and_recall(groups, truth):
    found, true = (
        {pair for each in side for pair in combinations(sorted(each), 2)} for side in (groups, truth)
    )
    return len(found & true) / max(len(found), 1), len(found & true) / len(true)


def at_best_threshold(inliers, names, truth):
    """Give the baseline the benefit of hindsight: the threshold of best recall at the wanted precision."""
    scores = []
    for threshold in range(6, 60):
        count, labels = connected_components(coo_array(inliers >= threshold), directed=False)
        scores.append(precision_and_recall([np.array(names)[labels == n] for n in range(count)], truth))
    return max(scores, key=lambda score: (score[0] >= WANTED_PRECISION, score[1]))


def baseline():
    root = LABELLED / "photos"
    paths = find_pictures(root)
    truth = json.loads((LABELLED / "groups.json").read_text()).values()
    found = {}
    predictors = {
        "RootSIFT + RANSAC, all pairs": lambda: found.update(peer=all_pairs(paths)),
        "find-duplicates, chart search included": lambda: found.update(
            ours=ccbuild.find_duplicates(root, workers=1)
        ),
    }
    show(f"{len(paths)} labelled photos", race(predictors, 1, time.process_time), next(iter(predictors)))
    names = [path.relative_to(root).as_posix() for path in paths]
    scores = at_best_threshold(found["peer"], names, truth), precision_and_recall(found["ours"].groups, truth)
    for name, (precision, recall) in zip(predictors, scores, strict=True):
        print(f"  {name:44}precision {precision:.3f}, recall {recall:.3f}")


def distinct_pictures():
    """Yield real photos, then their mirror images and negatives, which match none of the others."""
    for change in (np.asarray, np.fliplr, np.invert):
        for path in find_pictures(SHARED / "objects" / "photos"):
            yield np.ascontiguousarray(change(read_photo(path)))


def group(count):
    with temporary_fingerprints() as fingerprints:
        for picture in islice(distinct_pictures(), count):
            fingerprints.add(fingerprint(picture).to_bytes())
        match_photos(fingerprints, workers=1)


def growth():
    print("\nDecoding, fingerprints and matching")
    for count in (GROWTH_FROM, 10 * GROWTH_FROM):
        seconds = race({"": partial(group, count)}, 1, time.process_time)[""]
        print(f"  {count:6} photos{seconds:8.1f} s{seconds / count * 1000:8.1f} ms a photo")


def tiny():
    """Run the whole command on 60,000 small files with three planted copies. Takes some minutes."""
    rng = np.random.default_rng(0)
    with TemporaryDirectory() as folder:
        for number in range(60_000):
            picture = cv2.resize(rng.integers(256, size=(8, 8, 3), dtype=np.uint8), (32, 32))
            for name in ("photo", "copy")[: 1 if number % 20_000 else 2]:
                cv2.imwrite(f"{folder}/{name}-{number}.png", picture)
        start = time.process_time()
        groups = ccbuild.find_duplicates(folder, workers=1).groups
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"\n60,000 tiny images: {time.process_time() - start:.0f} s, peak memory {peak:.0f} MiB, {groups}")


def main():
    if not LABELLED.is_dir():
        print(f"Skipped: the real photos are not in {SHARED}.")
        return
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for part in sys.argv[1:] or ["baseline", "growth"]:
            {"baseline": baseline, "growth": growth, "tiny": tiny}[part]()


if __name__ == "__main__":
    main()
