"""make-composites on 12 MP JPEGs with ccHarmony's masks, beside a loop that only decodes and encodes."""

import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np

import ccbuild
from tests.benchmarks.timing import CCBUILD, SHARED, fresh, peak_memory, race, show

PHOTOS, SIZE, LARGE_SIZE = 24, (4000, 3000), (6000, 4000)
LIGHTS = SHARED / "ccharmony/patch_colors"


def write_inputs(folder, count, size):
    """Real photos, enlarged and given sensor noise so that they compress as a camera's do."""
    rng = np.random.default_rng(0)
    photos = rng.choice(sorted((SHARED / "objects/photos").iterdir()), count, replace=False)
    masks = rng.choice(sorted((SHARED / "ccharmony/foreground_masks").iterdir()), count, replace=False)
    noise = rng.normal(0, 2, (*size[::-1], 3)).round().astype(np.int8)
    for name in ("photos", "labels"):
        (folder / name).mkdir(parents=True)
    for number, (photo, mask) in enumerate(zip(photos, masks, strict=True)):
        large = cv2.resize(cv2.imread(photo), size, interpolation=cv2.INTER_CUBIC)
        cv2.imwrite(folder / f"photos/{number}.jpg", cv2.add(large, noise, dtype=cv2.CV_8U))
        grey = cv2.imread(mask, cv2.IMREAD_GRAYSCALE)
        cv2.imwrite(folder / f"labels/{number}.png", cv2.resize(grey, size, interpolation=cv2.INTER_NEAREST))
    ccbuild.extract_checkers(folder / "photos", folder / "work", assume_neutral=True)


def plain_loop(folder):
    output = fresh(folder / "plain")
    output.mkdir()
    for path in (folder / "photos").iterdir():
        photo = cv2.imread(path)
        cv2.imwrite(
            output / f"{path.stem}.png", cv2.imread(folder / f"labels/{path.stem}.png", cv2.IMREAD_GRAYSCALE)
        )
        for number in range(11):
            cv2.imwrite(output / f"{path.stem}_{number}.jpg", photo)


def make_composites(folder, **options):
    ccbuild.make_composites(
        folder / "work", fresh(folder / "dataset"), masks=folder / "labels", lights=LIGHTS, **options
    )


def command(folder, workers):
    arguments = [folder / "work", "--masks", folder / "labels", "--lights", LIGHTS, "--workers", str(workers)]
    return [
        CCBUILD,
        "make-composites",
        *arguments,
        "-o",
        fresh(folder / "dataset"),
    ]


def main():
    if not SHARED.is_dir():
        print("make-composites: skipped, for want of the real photos and masks")
        return
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "12"
        write_inputs(folder, PHOTOS, SIZE)
        predictors = {
            "OpenCV loop": lambda: plain_loop(folder),
            "ccbuild, 1 worker": lambda: make_composites(folder, workers=1),
            "ccbuild, 1 worker, --method paper": lambda: make_composites(folder, workers=1, method="paper"),
            "ccbuild, 1 worker, from the shell": lambda: subprocess.run(
                command(folder, 1), capture_output=True, check=True
            ),
            "ccbuild, 2 workers": lambda: make_composites(folder, workers=2),
        }
        show(
            f"make-composites, {PHOTOS} photos of 12 MP, 10 references",
            race(predictors, rounds=2),
            "OpenCV loop",
        )

        folder = Path(scratch) / "24"
        write_inputs(folder, 2, LARGE_SIZE)
        cv2.imwrite(
            folder / "labels/0.png",
            cv2.circle(np.zeros(LARGE_SIZE[::-1], np.uint8), (3000, 2000), 2400, 255, -1),
        )
        peak = peak_memory(command(folder, 1))
        print(f"  peak memory of one worker at 24 MP, with a mask over 70%: {peak / 2**20:.0f} MB")


if __name__ == "__main__":
    main()
