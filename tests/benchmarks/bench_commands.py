"""Each command on small and large inputs, from Python and from the shell, beside a plain loop. One core."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections import deque
from functools import partial
from pathlib import Path

import cv2
import torch
from threadpoolctl import threadpool_limits

import ccbuild
from tests import trainers
from tests.benchmarks import plain_loops as plain
from tests.benchmarks.inputs import write_photos, write_scenes
from tests.benchmarks.timing import CCBUILD, fresh, race

SMALL, LARGE = (256, 192), (7760, 5820)
SETS = {  # photos, size, file type, the mask's share
    "10 of 256 px": (10, SMALL, ".jpg", None),
    "2,000 of 256 px": (2000, SMALL, ".jpg", None),
    "45 MP JPEG, tiny masks": (4, LARGE, ".jpg", 0.003),
    "45 MP JPEG, full masks": (4, LARGE, ".jpg", 0.65),
    "45 MP PNG": (4, LARGE, ".png", None),
    "45 MP 16-bit TIFF": (4, LARGE, ".tif", None),
}
REFERENCES, SHOTS, STEPS = 3, 3, 20
HARMONIZED = {SMALL: 2000, LARGE: 4}  # pictures at most


def files(folder, pattern="*"):
    return sorted(path for path in folder.rglob(pattern) if path.is_file())


def contents(dataset):
    """Return how many pictures of each kind a dataset has, and one of them."""
    kinds = {
        kind: sorted(dataset.glob(f"*/{kind}/*")) for kind in ("real_images", "masks", "composite_images")
    }
    return [(kind, len(paths), cv2.imread(paths[0], cv2.IMREAD_UNCHANGED)) for kind, paths in kinds.items()]


def jobs(folder, size):
    """Yield each command's arguments and options, and its loop. Later jobs read what earlier ones wrote."""
    photos, masks, scenes, work, data, out = (
        folder / name for name in ("photos", "labels", "scenes", "work", "data", "out")
    )
    yield "extract_checkers", [photos], {"output": work}, partial(plain.decode, files(photos))
    yield "find_duplicates", [photos], {}, partial(plain.decode, files(photos))

    shape = {"masks": masks, "max_foreground": 1.0, "test_fraction": 0.5}
    building = shape | {"output": data, "references": REFERENCES, "lights": "spectral"}
    ccbuild.make_composites(work, **building)
    loop = partial(plain.recode, files(photos) + files(masks), contents(data), out)
    yield "make_composites", [work], building, loop

    swapping = shape | {"output": folder / "swapped"}
    ccbuild.make_hvidit(scenes, **swapping)
    loop = partial(plain.recode, files(scenes) + files(masks), contents(folder / "swapped"), out)
    yield "make_hvidit", [scenes], swapping, loop
    if files(photos)[0].suffix != ".jpg":
        return  # the dataset holds JPEGs whatever the photos were

    test, train = trainers.dovenet(data, "test"), trainers.dovenet(data, "train")
    pictures = sorted({path for triple in train + test for path in triple})
    yield "check", [data], {}, partial(plain.decode, pictures)
    for kind in ("diffharmony", "webdataset", "parquet"):
        yield "export", [data], {"output": out, "format": kind}, partial(plain.copy, data, out)
    resizing = {"output": out, "format": "diffharmony", "size": plain.SIDE}
    yield "export", [data], resizing, partial(plain.reduce, pictures, out)
    yield "score", [data], {}, partial(plain.score, test)
    training = {"output": folder / "run", "steps": STEPS}
    yield "validate", [data], training, lambda: (deque(plain.load(train), 0), plain.score(test))

    chosen = test[: HARMONIZED[size]]
    (folder / "chosen").mkdir()
    for composite, _, _ in chosen:
        shutil.copy(composite, folder / "chosen")
    arguments = [folder / "run", folder / "chosen", chosen[0][1].parent]
    yield "harmonize", arguments, {"output": out}, partial(plain.copy_as_png, chosen, out)


def compare(folder, command, arguments, options, loop):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]

    def prepare():
        fresh(options.get("output", folder / "out"))
        fresh(folder / "out").mkdir()

    predictors = {
        "loop": loop,
        "shell": lambda: subprocess.run(
            [CCBUILD, command.replace("_", "-"), *arguments, *flags],
            capture_output=True,
            check=command != "check",
        ),
        "python": lambda: getattr(ccbuild, command)(*arguments, **options),
    }
    seconds = race(predictors, rounds=3, before=prepare, patience=4)
    detail = " ".join(str(options[name]) for name in ("format", "size") if name in options)
    figures = "".join(f"{seconds[name]:10.3f}" for name in ("loop", "python", "shell"))
    print(f"  {f'{command} {detail}':28}{figures}{seconds['python'] / seconds['loop']:10.2f}")


def use_one_core():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    threadpool_limits(1)


def main(chosen):
    use_one_core()
    for name, (count, size, suffix, share) in SETS.items():
        if all(word in name for word in chosen):
            print(f"\n{name:30}{'loop, s':>10}{'Python':>10}{'shell':>10}{'of loop':>10}")
            with tempfile.TemporaryDirectory() as scratch:
                folder = write_scenes(write_photos(Path(scratch), count, size, suffix, share), SHOTS)
                for job in jobs(folder, size):
                    compare(folder, *job)


if __name__ == "__main__":
    main(sys.argv[1:])
