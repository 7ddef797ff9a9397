"""`find-duplicates` against RootSIFT with RANSAC over all pairs, and its growth with the number of photos.

All run on one core and are timed in CPU seconds. Name `baseline`, `growth`, `fit`, `index` or `tiny` to run
that part; the last three run only when named.
"""

import json
import resource
import sys
import time
from functools import partial
from itertools import combinations, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import ccbuild
from ccbuild.datasets.lookalikes import lookalike_splits
from ccbuild.duplicates.fingerprints import fingerprint, temporary_fingerprints
from ccbuild.duplicates.matches import compare_photos, match_photos, weak_links
from ccbuild.duplicates.verdicts import Evidence
from ccbuild.images.folders import find_pictures
from ccbuild.images.pixels import shrink
from ccbuild.images.reading import read_photo
from ccbuild.samples.scenes import render_scene
from tests.benchmarks.timing import SHARED, race, show

LABELLED = SHARED / "neardup"
WANTED_PRECISION = 0.98
GROWTH_FROM = 116
FOLDS, LEAST_ODDS = 5, -1.5
INDEXED = 2900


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
    """Yield real photos, then their negatives, which match none of the others."""
    for change in (np.asarray, np.invert):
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


def collections():
    """Yield a name, fingerprints and each one's scene."""

    def of(paths):
        return [fingerprint(read_photo(path)) for path in paths]

    truth = json.loads((LABELLED / "groups.json").read_text()).values()
    scenes = dict(sorted((name, scene) for scene, group in enumerate(truth) for name in group))
    yield "neardup", of(LABELLED / "photos" / name for name in scenes), np.array(list(scenes.values()))
    objects = find_pictures(SHARED / "objects/photos")
    yield "objects", of(objects), np.arange(len(objects))
    rooms = (render_scene(seed, (480, 360)) for seed in range(80))
    yield "rooms", [fingerprint(room.photo, [room.chart.outline]) for room in rooms], np.arange(80)
    webcams = [
        path for folder in sorted(SHARED.glob("multilight/day2night/*")) for path in find_pictures(folder)[:3]
    ]
    yield "webcams", of(webcams), np.unique([path.parent.name for path in webcams], return_inverse=True)[1]


def fit():
    """Fit the score of weak matches, and judge each pair by a fit without its first photo's scene."""
    sets = {}
    for name, fingerprints, scenes in collections():
        _, groups, evidence = compare_photos(fingerprints, 1)
        pairs, figures = zip(*evidence, strict=True)
        first, second = scenes[np.transpose(pairs)]
        sets[name] = np.array(figures), first == second, first % FOLDS, pairs, groups, scenes
    figures, same, folds = (np.concatenate([each[part] for each in sets.values()]) for part in range(3))
    *models, whole = (
        LogisticRegression(C=30).fit(figures[folds != fold], same[folds != fold]) for fold in range(FOLDS + 1)
    )
    print(Evidence(*whole.coef_[0].round(1).tolist()), f"bias {whole.intercept_[0] - LEAST_ODDS:.1f}")
    for name, (figures, _, folds, pairs, groups, scenes) in sets.items():
        scores = np.choose(folds, [model.decision_function(figures) for model in models]) - LEAST_ODDS
        links = [*enumerate(groups), *weak_links(dict(zip(pairs, scores, strict=True)), groups)]
        labels = connected_components(
            coo_array((np.ones(len(links)), np.transpose(links)), (len(groups),) * 2)
        )[1]
        found, true = (np.triu(each[:, None] == each, 1) for each in (labels, scenes))
        print(f"  {name:10}{(found & true).sum()} of {true.sum()} true pairs, {(found & ~true).sum()} others")


def index():
    """Look up the labelled photos, and 58 mirrored crops of its own, in a root of real photos and mosaics."""
    photos = [read_photo(path) for path in find_pictures(SHARED / "objects/photos")]
    own = [fingerprint(read_photo(path)) for path in find_pictures(LABELLED / "photos")]
    own += [fingerprint(photo[40:, :60:-1].copy()) for photo in photos[::10]]
    rng = np.random.default_rng(0)

    def add(number):
        tiles = (~cv2.resize(photos[each], (320, 240)) for each in rng.integers(len(photos), size=4))
        picture = (
            photos[number]
            if number < len(photos)
            else np.vstack([np.hstack([next(tiles), next(tiles)]) for _ in range(2)])
        )
        cv2.imwrite(root / f"Other/real_images/{number}.jpg", picture[..., ::-1])
        with (root / f"IHD_{'train' if number % 20 else 'test'}.txt").open("a") as file:
            file.writelines(f"Other/composite_images/{number}_1_{n}.jpg\n" for n in range(3))

    with TemporaryDirectory() as folder:
        (root := Path(folder)).joinpath("Other/real_images").mkdir(parents=True)
        for step, new in {"first run": range(INDEXED), "again": (), "one more real image": [INDEXED]}.items():
            for number in new:
                add(number)
            start = time.process_time()
            found = [bool(each) for each in lookalike_splits(root, "New", own, 1)]
            seconds = time.process_time() - start
            print(f"  {step:22}{seconds:6.1f} s, {sum(found[-58:])} of 58 found, {sum(found[:-58])} others")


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
            {"baseline": baseline, "growth": growth, "fit": fit, "index": index, "tiny": tiny}[part]()


if __name__ == "__main__":
    main()
