"""The headline: photos to finished dataset from the shell, beside a script of the paper's steps."""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from ccbuild.jobs.parallel import worker_count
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
    peer, work, dataset, common = (scratch / name for name in ("peer", "work", "dataset", "common"))

    def run(*command):
        subprocess.run(command, check=True, capture_output=True)

    def script():
        run(
            sys.executable,
            "-m",
            "tests.benchmarks.paper_script",
            photos,
            masks,
            peer,
            str(worker_count(None)),
        )

    def commands(masks):
        run(CCBUILD, "extract-checkers", photos, "-o", work)
        # The script has no splits, which would leave each photo fewer references.
        run(CCBUILD, "make-composites", work, "--masks", masks, "--test-fraction", "0", "-o", dataset)

    def clear():
        for output in (peer, work, dataset):
            fresh(output)

    # The script misses many charts. For equal work, ccbuild gets only the masks that the script uses.
    clear()
    script()
    made = {"script": sum(not (photos / path.name).exists() for path in peer.glob("*.jpg"))}
    fresh(common).mkdir()
    for path in peer.glob("*.png"):
        shutil.copy(masks / path.name, common)
    ours = {
        "ccbuild, the script's masks": partial(commands, common),
        "ccbuild, all masks": partial(commands, masks),
    }
    for name, build in ours.items():
        clear()
        build()
        made[name] = len(list(dataset.glob("*/composite_images/*")))
    seconds = race({"script": script, **ours}, before=clear)
    show(
        title,
        {f"{name}: {made[name]} pairs": taken for name, taken in seconds.items()},
        f"script: {made['script']} pairs",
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
