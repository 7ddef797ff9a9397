"""The headline: photos to finished dataset from the shell, beside a script of the paper's steps."""

import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from ccbuild.jobs.workers import worker_count
from tests.benchmarks.timing import CCBUILD, SHARED, fresh, race, show

MEGAPIXELS = 12


def enlarge(source, folder):
    """Write the photos and masks at a camera's size, with noise so that they compress as a camera's."""
    rng = np.random.default_rng(0)
    for kind in ("photos", "masks"):
        (folder / kind).mkdir(parents=True)
        for path in sorted((source / kind).iterdir()):
            picture = cv2.imread(path, cv2.IMREAD_COLOR if kind == "photos" else cv2.IMREAD_GRAYSCALE)
            scale = (MEGAPIXELS * 1e6 / picture.shape[0] / picture.shape[1]) ** 0.5
            smoothing = cv2.INTER_CUBIC if kind == "photos" else cv2.INTER_NEAREST
            picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=smoothing)
            if kind == "photos":
                picture = cv2.add(picture, rng.integers(-3, 4, picture.shape, np.int8), dtype=cv2.CV_8U)
            cv2.imwrite(folder / kind / path.name, picture)
    return folder


def compare(title, inputs, scratch):
    photos, masks = inputs / "photos", inputs / "masks"

    def script():
        program = [
            sys.executable,
            "-m",
            "tests.benchmarks.paper_script",
            photos,
            masks,
            fresh(scratch / "peer"),
        ]
        subprocess.run([*program, str(worker_count(None))], check=True, capture_output=True)

    def commands():
        work, dataset = fresh(scratch / "work"), fresh(scratch / "dataset")
        subprocess.run([CCBUILD, "extract-checkers", photos, "-o", work], check=True, capture_output=True)
        # The script has no splits, which would leave each photo fewer references.
        options = ["--masks", masks, "--test-fraction", "0", "-o", dataset]
        subprocess.run([CCBUILD, "make-composites", work, *options], check=True, capture_output=True)

    seconds = race({"script": script, "ccbuild": commands}, rounds=2)
    show(title, seconds, "script")
    made = {
        "script": sum(not (photos / path.name).exists() for path in scratch.glob("peer/*.jpg")),
        "ccbuild": len(list(scratch.glob("dataset/*/composite_images/*"))),
    }
    gain = seconds["script"] / made["script"] / (seconds["ccbuild"] / made["ccbuild"])
    print(
        f"  composites: {made['script']} by the script, {made['ccbuild']} by ccbuild; for each, {gain:.1f}x"
    )


def main():
    if not SHARED.is_dir():
        print("photos to dataset: skipped, for want of the real photos")
        return
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        compare("Photos to dataset, 22 photos of about 1 MP", SHARED / "starter", scratch)
        compare(f"The same at {MEGAPIXELS} MP", enlarge(SHARED / "starter", scratch / "large"), scratch)


if __name__ == "__main__":
    main()
