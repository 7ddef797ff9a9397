"""Each public function on a small and a large picture, beside its peer or its floor. One core."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch

import ccbuild
from ccbuild.models.harmonizer import Architecture
from tests.benchmarks.bench_commands import LARGE, SMALL, use_one_core
from tests.benchmarks.inputs import ellipse, write_photos
from tests.benchmarks.timing import CCBUILD, race

TINY, FULL = 0.003, 0.65
RELIGHT_ONCE = """
import numpy, ccbuild
light = ccbuild.Light.standard()
ccbuild.relight(numpy.zeros((192, 256, 3), "uint8"), light, light.exposed(1))
"""


def row(name, ours, beside, floor):
    seconds = race({"ours": ours, "floor": floor}, rounds=20, patience=1.5)
    print(f"  {name:36}{1000 * seconds['ours']:10.2f}{1000 * seconds['floor']:10.2f}  {beside}")


def reading(folder, size):
    for suffix in (".jpg", ".png", ".tif"):
        path = write_photos(folder / suffix[1:], 1, size, suffix) / f"photos/0{suffix}"
        opencv = partial(cv2.imread, path, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
        row(f"read_photo, {suffix}", partial(ccbuild.read_photo, path), "cv2.imread", opencv)
    for share in (TINY, FULL):
        cv2.imwrite(path := folder / "mask.png", ellipse(size, share))
        opencv = partial(cv2.imread, path, cv2.IMREAD_GRAYSCALE)
        row(f"read_mask, {share:.1%}", partial(ccbuild.read_mask, path), "cv2.imread", opencv)


def on_arrays(photo):
    size, chart = photo.shape[1::-1], ccbuild.find_charts(photo)[0]
    here, there, model = chart.light, ccbuild.Light.standard(), Architecture().build()
    row("find_charts", partial(ccbuild.find_charts, photo), "copy", photo.copy)
    row("read_chart", partial(ccbuild.read_chart, photo, chart.centres), "copy", photo.copy)
    for share in (TINY, FULL):
        mask = ellipse(size, share)
        for pixels in (photo, photo * np.uint16(257), photo / np.float32(255)):
            relight = partial(ccbuild.relight, pixels, here, there, mask)
            row(f"relight, {pixels.dtype}, {share:.1%}", relight, "copy", pixels.copy)
        images, masks = torch.from_numpy(photo).permute(2, 0, 1)[None].contiguous(), torch.from_numpy(mask)
        batch = partial(ccbuild.relight_batch, images, here, there, masks)
        row(f"relight_batch, {share:.1%}", batch, "copy", images.clone)
        row(f"model.harmonize, {share:.1%}", partial(model.harmonize, photo, mask), "copy", photo.copy)


def whatever_the_size(folder):
    write_photos(folder, 40, (640, 480))
    ccbuild.extract_checkers(folder / "photos", folder / "work")
    dataset = ccbuild.RelightingDataset(folder / "work", masks=folder / "labels")
    loader = torch.utils.data.DataLoader(dataset, batch_size=len(dataset))
    ccbuild.make_composites(
        folder / "work", folder / "data", masks=folder / "labels", references=1, max_size=256
    )
    files = [
        sorted(folder.glob(f"data/*/{kind}/*"))[: len(dataset)]
        for kind in ("composite_images", "masks", "real_images")
    ]

    def from_files():
        return [
            torch.from_numpy(cv2.resize(cv2.imread(path), (256, 256))) / 255
            for kind in files
            for path in kind
        ]

    row(
        f"RelightingDataset, {len(dataset)} samples",
        lambda: list(map(dataset.relight, loader)),
        "from files",
        from_files,
    )
    ccbuild.validate(folder / "data", folder / "run", steps=1)
    row("load_model", partial(ccbuild.load_model, folder / "run"), "building it", Architecture().build)
    votes = np.random.default_rng(0).permuted(np.tile(np.arange(20), (100_000, 1)), axis=1)[:, :2]
    np.savetxt(path := folder / "votes.csv", votes, "m%d", ",", header="winner,loser", comments="")
    row(
        "rank, 100,000 votes",
        partial(ccbuild.rank, path),
        "np.loadtxt",
        partial(np.loadtxt, path, str, delimiter=","),
    )


def cold_starts(folder):
    def python(code, **environment):
        return partial(subprocess.run, [sys.executable, "-c", code], env=os.environ | environment, check=True)

    libraries = "importing NumPy and OpenCV", python("import numpy, cv2")
    row("import ccbuild", python("import ccbuild"), "Python", python("pass"))
    row(
        "ccbuild --help",
        partial(subprocess.run, [CCBUILD, "--help"], capture_output=True),
        "Python",
        python("pass"),
    )
    row("import and relight", python(RELIGHT_ONCE), *libraries)
    row(
        "the first time on a machine",
        lambda: python(RELIGHT_ONCE, XDG_CACHE_HOME=tempfile.mkdtemp(dir=folder))(),
        *libraries,
    )


def main():
    use_one_core()
    with tempfile.TemporaryDirectory() as scratch:
        for size in (SMALL, LARGE):
            print(f"\n{'{} x {}'.format(*size):38}{'ms':>10}{'beside':>10}")
            reading(folder := Path(scratch, str(size[0])), size)
            on_arrays(ccbuild.read_photo(folder / "jpg/photos/0.jpg"))
        print("\nOthers, and cold starts")
        whatever_the_size(Path(scratch, "others"))
        cold_starts(scratch)


if __name__ == "__main__":
    main()
