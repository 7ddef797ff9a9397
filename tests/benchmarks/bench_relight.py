"""`relight` beside colour-science applied twice, and `relight_batch` beside eager torch."""

import os
import time
import warnings
from collections import deque
from functools import partial
from unittest.mock import patch

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from ccbuild import relight, relight_batch
from ccbuild.jobs.parallel import available_threads
from ccbuild.lights.batch import relight_tensors, tensor_arguments
from ccbuild.lights.camera import fit_camera
from ccbuild.lights.light import STANDARD_PATCHES
from ccbuild.lights.methods import METHODS, fit_paper
from ccbuild.lights.relighting import relight_each
from tests.benchmarks.timing import race, show
from tests.lights.cameras import COOL, WARM, random_light

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    from colour import characterisation

PEER = "colour-science, Cheung2004 twice"
TARGETS = [random_light(seed) for seed in range(32)]


def noise(*shape):
    """The kernels take the same time whatever the pixels hold."""
    return np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)


def colour_science(source, target):
    """Return the paper's method as a colour-science user would write it, with the fits done."""
    fit = partial(characterisation.matrix_colour_correction_Cheung2004, terms=11)
    apply = partial(characterisation.apply_matrix_colour_correction_Cheung2004, terms=11)
    standard = 255 * STANDARD_PATCHES
    there, back = fit(255 * source.patches, standard), fit(standard, 255 * target.patches)
    return lambda photo: apply(apply(photo, there).clip(0, 255), back).clip(0, 255).astype(np.uint8)


def warm_race(predictors, rounds, clock):
    for name, run in predictors.items():
        if name != PEER:
            run()  # compiles
    return race(predictors, rounds, clock)


def one_picture(title, photo, rounds, clock):
    predictors = {PEER: partial(colour_science(WARM, COOL), photo)}
    predictors |= {f"relight, {m}": partial(relight, photo, WARM, COOL, method=m) for m in METHODS}
    predictors["a plain copy"] = photo.copy
    show(title, warm_race(predictors, rounds, clock), PEER)


def ten_lights(photo, clock):
    predictors = {
        "relight ten times": lambda: deque((relight(photo, WARM, t) for t in TARGETS[:10]), maxlen=0),
        "relight_each": lambda: deque(relight_each(photo, WARM, TARGETS[:10]), maxlen=0),
    }
    show("12 MP uint8 under ten lights, one thread", warm_race(predictors, 3, clock), "relight ten times")


def fits(clock):
    patches = [light.patches for light in TARGETS]
    predictors = {"paper": lambda: [*map(fit_paper, patches)], "default": lambda: [*map(fit_camera, patches)]}
    seconds = {name: taken / len(patches) for name, taken in race(predictors, 3, clock).items()}
    show("Fitting one light", seconds, "paper")


def batch_race(title, images, clock):
    """Time 32 outputs with soft masks, for the images as given and for the first alone."""
    masks = torch.from_numpy(noise(len(images), *images.shape[2:])).to(images.device)
    for kind, count in (("32 images", 32), ("one image to 32 lights", 1)):
        given = images[:count], TARGETS[::-1][:count], TARGETS, masks[:count]
        predictors = {
            "eager torch": lambda given=given: relight_tensors(*tensor_arguments(*given, METHODS["default"])),
            "relight_batch": partial(relight_batch, *given),
        }
        seconds = warm_race(predictors, 5, clock)
        show(f"{title}, {kind}", seconds, "eager torch")
        print(f"  {masks.numel() / seconds['relight_batch'] / 1e9:.2f} G output pixels a second")


def cuda_clock():
    torch.cuda.synchronize()
    return time.perf_counter()


def cuda():
    if not torch.cuda.is_available():
        print("\nNo CUDA device: relight_batch on a GPU is not measured.")
        return
    images = torch.from_numpy(noise(32, 3, 1536, 2048)).cuda()
    for dtype in (torch.uint8, torch.float16, torch.float32):
        typed = images if dtype == torch.uint8 else images.to(dtype) / 255
        batch_race(f"{torch.cuda.get_device_name()}, 3 MP {dtype}", typed, cuda_clock)


def main():
    photo, threads = noise(3000, 4000, 3), available_threads()
    with patch.dict(os.environ, NUMBA_NUM_THREADS="1"), threadpool_limits(1):
        one_picture("12 MP uint8, one thread", photo, 3, time.process_time)
        one_picture("256 px uint8, one thread", noise(256, 256, 3), 30, time.process_time)
        ten_lights(photo, time.process_time)
        fits(time.process_time)
    if threads > 1:
        one_picture(f"12 MP uint8, {threads} threads", photo, 2, time.perf_counter)
    batch_race("CPU tensors, 256 px uint8", torch.from_numpy(noise(32, 3, 256, 256)), time.perf_counter)
    cuda()


if __name__ == "__main__":
    main()
