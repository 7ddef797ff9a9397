"""The five metrics beside scikit-image, PairDataset beside Pillow, and how often `rank`'s intervals hold."""

import tempfile
import time
from collections import deque
from functools import partial
from itertools import combinations, product
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.special import expit
from skimage import metrics

import ccbuild
from ccbuild.evaluation.metrics import measure
from ccbuild.evaluation.ranking import fit
from ccbuild.images.jpeg import encode_jpeg, through_jpeg
from ccbuild.images.pixels import to_uint8
from ccbuild.samples.scenes import render_scene
from tests.benchmarks import plain_loops
from tests.benchmarks.timing import race, show

PEER = "scikit-image"


def with_scikit_image(result, real, mask):
    inside = mask > 0
    ssim, similarity = metrics.structural_similarity(
        result,
        real,
        channel_axis=2,
        data_range=255,
        gaussian_weights=True,
        use_sample_covariance=False,
        full=True,
    )
    mse, fmse = (
        metrics.mean_squared_error(result, real),
        metrics.mean_squared_error(result[inside], real[inside]),
    )
    return mse, fmse, 10 * np.log10(255**2 / mse), ssim, similarity[inside].mean()


def five_metrics(scene):
    for size, rounds in (((256, 256), 20), ((2000, 1500), 2)):
        photo = cv2.resize(to_uint8(scene.photo), size)
        mask = (cv2.resize(scene.masks[0], size) > 127).astype(np.float32)
        real = through_jpeg(photo, 95)
        composite = through_jpeg((photo * (1 - 0.3 * mask[..., None])).astype(np.uint8), 95)
        cases = {
            f"only the foreground ({mask.mean():.0%}) differs": composite,
            "every pixel differs": cv2.add(composite, (1, 1, 1, 0)),
        }
        for case, result in cases.items():
            predictors = {PEER: with_scikit_image, "ccbuild": measure}
            calls = {name: partial(function, result, real, mask) for name, function in predictors.items()}
            show(
                f"Five metrics at {size[0]} x {size[1]}, {case}", race(calls, rounds, time.process_time), PEER
            )


def serving(scene, folder):
    """One triple stands for all of iHarmony4's 65,742 training pairs, which only the list needs to name."""
    paths = [folder / name for name in ("composite_images/0_1_1.jpg", "masks/0_1.png", "real_images/0.jpg")]
    for path in paths:
        path.parent.mkdir(parents=True)
    (folder / f"{folder.name}_train.txt").write_text("".join(f"{n}_1_1.jpg\n" for n in range(65_742)))
    start = time.process_time()
    pairs = ccbuild.PairDataset(folder)
    print(f"\nPairDataset opens {len(pairs)} pairs in {time.process_time() - start:.2f} s")

    def with_pillow():
        for arrays in plain_loops.load([paths]):
            deque((torch.tensor(np.atleast_3d(a)).permute(2, 0, 1).contiguous() / 255 for a in arrays), 0)

    for size, rounds in (((640, 480), 20), ((4000, 3000), 3)):
        for path in paths[::2]:
            path.write_bytes(encode_jpeg(cv2.resize(scene.photo, size)))
        cv2.imwrite(paths[1], cv2.resize(scene.masks[0], size, interpolation=cv2.INTER_NEAREST))
        calls = {"Pillow": with_pillow, "ccbuild": lambda: pairs[0]}
        show(f"A training item from {size[0]} x {size[1]}", race(calls, rounds, time.process_time), "Pillow")


def coverage(path, raters, pictures, spread, studies=200):
    """Each rater and picture shifts each of four methods' log scores by a normal deviate of `spread`."""
    random, truth = np.random.default_rng(0), np.array([-0.6, -0.1, 0.2, 0.5])
    # What endless raters and pictures would give, which their disagreement draws together.
    shifts = random.normal(0, 2 * spread, 10**5)
    target = fit(expit(truth[:, None, None] - truth[:, None] + shifts).mean(2) * (1 - np.eye(4)))[0]
    trials = product(range(raters), range(pictures), combinations(range(4), 2))
    rater, picture, a, b = np.array([(r, p, *pair) for r, p, pair in trials]).T
    held = {"rater,picture": [], "trial_id,id": []}  # the second header hides both from `rank`
    for _ in range(studies):
        logs = truth + random.normal(0, spread, (raters, 1, 4)) + random.normal(0, spread, (pictures, 4))
        won = random.random(len(a)) < expit(logs[rater, picture, a] - logs[rater, picture, b])
        votes = np.column_stack([rater, picture, np.where(won, a, b), np.where(won, b, a)])
        for header, hits in held.items():
            np.savetxt(path, votes, "%d", ",", header=f"{header},winner,loser", comments="")
            for each in ccbuild.rank(path).ranks:
                hits.append(each.interval[0] < np.exp(target[int(each.method)]) < each.interval[1])
    resampled, independent = map(np.mean, held.values())
    print(f"  {raters} raters, spread {spread}: {resampled:.1%}; as independent {independent:.1%}")


def main():
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    scene = render_scene(1, chart=None)
    five_metrics(scene)
    with tempfile.TemporaryDirectory() as folder:
        serving(scene, Path(folder) / "Many")
        print("\nHow often the 95% intervals of `rank` hold the truth")
        for case in ((10, 20, 0), (10, 20, 0.7), (3, 20, 0.7)):
            coverage(Path(folder) / "votes.csv", *case)


if __name__ == "__main__":
    main()
