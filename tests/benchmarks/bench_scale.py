"""Large jobs: reruns, two workers against one, and ten times the photos."""

import os
import tempfile
from pathlib import Path

import cv2
import numpy as np

from ccbuild.samples.scenes import render_scene
from tests.benchmarks.timing import CCBUILD, fresh, peak_memory, show

LARGE, LARGE_SIZE = 200, (4000, 3000)
SMALL, SMALL_SIZE = (1000, 10_000), (256, 192)
STAGES = 40


def write_photos(folder, count, size):
    """A few rendered charts and objects, each on a random backdrop of its own, so that all scenes differ."""
    rendered = [render_scene(seed, (640, 480) if size == LARGE_SIZE else size) for seed in range(STAGES)]
    rng = np.random.default_rng(0)
    noise = rng.integers(-3, 4, (*size[::-1], 3), np.int8)
    for kind in ("photos", "labels"):
        (folder / kind).mkdir(parents=True)
    for number in range(count):
        scene = rendered[number % STAGES]
        shape = scene.photo.shape[1::-1]
        blobs = cv2.resize(
            rng.uniform(0.55, 1.1, (24, 32, 3)).astype(np.float32), shape, interpolation=cv2.INTER_CUBIC
        )
        photo = cv2.convertScaleAbs(np.percentile(scene.photo, 75, axis=(0, 1)) * blobs)
        board = cv2.fillConvexPoly(
            np.zeros(shape[::-1], np.uint8), scene.chart.outline.round().astype(np.int32), 1
        )
        cv2.copyTo(scene.photo, board, photo)
        photo = cv2.add(cv2.resize(photo, size), noise, dtype=cv2.CV_8U)
        cv2.imwrite(folder / f"photos/{number}.jpg", cv2.cvtColor(photo, cv2.COLOR_RGB2BGR))
        cv2.imwrite(
            folder / f"labels/{number}.png", cv2.resize(scene.masks[0], size, interpolation=cv2.INTER_NEAREST)
        )
    return folder


def commands(folder):
    work, dataset = folder / "work", folder / "dataset"
    return {
        work: [CCBUILD, "extract-checkers", folder / "photos", "-o", work],
        dataset: [CCBUILD, "make-composites", work, "--masks", folder / "labels", "-o", dataset],
    }


def reruns_and_workers(folder):
    for output, command in commands(folder).items():
        seconds = {}
        for name, options in (("1 worker", ["--workers=1"]), ("2 workers", ["--workers=2"])):
            fresh(output)
            os.sync()  # or this run would pay for the last one's writes
            seconds[name] = measure([*command, *options])[0]
        seconds["rerun, nothing changed"] = measure(command)[0]
        show(f"{command[1]}, {LARGE} photos of 12 MP", seconds, "1 worker")
        share = seconds["rerun, nothing changed"] / seconds["2 workers"]
        print(f"  the rerun takes {share:.3f} of the first run")


def measure(command):
    """Return the wall time, the CPU time of all its processes, and the megabytes of the largest."""
    before = os.times()
    peak = peak_memory(command)
    after = os.times()
    return after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4]), peak / 2**20


def growth(scratch):
    costs = {}
    for count in SMALL:
        for command in commands(write_photos(scratch / str(count), count, SMALL_SIZE)).values():
            costs.setdefault(command[1], []).append(measure(command))
        pairs = len(list(scratch.glob(f"{count}/dataset/*/composite_images/*")))
        print(f"\n{count} photos of {SMALL_SIZE[0]} px gave {pairs} pairs")
    for name, (few, many) in costs.items():
        print(f"\n{name}")
        for what, small, large in zip(("seconds", "CPU seconds", "MB"), few, many, strict=True):
            print(f"  {what:12}{small:8.1f}{large:8.1f}{large / small:8.2f}x")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        reruns_and_workers(write_photos(Path(scratch), LARGE, LARGE_SIZE))
    with tempfile.TemporaryDirectory() as scratch:
        growth(Path(scratch))


if __name__ == "__main__":
    main()
