"""As many photos as COCO has, with one annotation file, from a recipe to a dataset."""

import json
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from tests.benchmarks.bench_scale import measure
from tests.benchmarks.timing import CCBUILD

PHOTOS, SIZE = 100_000, (128, 96)
RECIPE = 'photos = "photos"\nmasks = "instances.json"\nassume_neutral = true\nreferences = 2\n'
SERVE = "import ccbuild, sys; ccbuild.RelightingDataset(sys.argv[1], masks=sys.argv[2])[0]"


def write_inputs(folder, count):
    """Random textures, each with one polygon."""
    rng, (width, height) = np.random.default_rng(0), SIZE
    (folder / "photos").mkdir(parents=True)
    images, shapes = [], []
    for number in range(count):
        texture = rng.uniform(0.4, 1, (12, 16, 1)) * rng.uniform(90, 230, (1, 1, 3)) + rng.normal(
            0, 3, (12, 16, 3)
        )
        photo = cv2.resize(texture.astype(np.uint8), SIZE, interpolation=cv2.INTER_CUBIC)
        cv2.imwrite(folder / f"photos/{number}.jpg", photo)
        x, y = rng.integers(5, 45, 2).tolist()
        images.append({"id": number, "file_name": f"{number}.jpg", "width": width, "height": height})
        shapes.append(
            {
                "id": number,
                "image_id": number,
                "segmentation": [[x, y, x + 50, y + 5, x + 40, y + 45, x, y + 40]],
            }
        )
    (folder / "instances.json").write_text(json.dumps({"images": images, "annotations": shapes}))
    (folder / "recipe.toml").write_text(RECIPE)


def main(count=PHOTOS):
    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(folder := Path(scratch), count)
        commands = {
            "build": [
                CCBUILD,
                "build",
                folder / "recipe.toml",
                "-o",
                folder / "dataset",
                "--work",
                folder / "work",
            ],
            "RelightingDataset's start": [
                sys.executable,
                "-c",
                SERVE,
                folder / "work/HChecker",
                folder / "instances.json",
            ],
        }
        for name, command in commands.items():
            seconds, _, megabytes = measure(command)
            print(
                f"{name}, {count} photos: {seconds:.0f} s, {megabytes:.0f} MB in the largest process",
                flush=True,
            )
        print(f"{len(list(folder.glob('dataset/*/composite_images/*')))} pairs")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
