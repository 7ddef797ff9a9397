"""The five metrics of one pair, beside scikit-image, on one thread."""

import time
from functools import partial

import cv2
import numpy as np
from skimage import metrics

from ccbuild.evaluation.metrics import measure
from ccbuild.images.jpeg import through_jpeg
from ccbuild.images.pixels import to_uint8
from ccbuild.samples.scenes import render_scene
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


def main():
    cv2.setNumThreads(1)
    scene = render_scene(1, chart=None)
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


if __name__ == "__main__":
    main()
