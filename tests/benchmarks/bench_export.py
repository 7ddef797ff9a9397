"""`check` and `export` beside the plain loops that a user would write, each on one core."""

import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
from PIL import Image

import ccbuild
from ccbuild.samples.folders import write_sample_photos
from tests import trainers
from tests.benchmarks.timing import race, show

SIDE = 256
SETS = {(1024, 768): 6, (4000, 3000): 4}  # photos of each size


def main():
    cv2.setNumThreads(1)
    for size, count in SETS.items():
        with TemporaryDirectory() as scratch:
            compare(build(Path(scratch), size, count), Path(scratch, "out"), size)


def build(folder, size, count):
    """Rendering is slow, so larger photos are enlarged ones, with grain added to cost what real ones do."""
    photos, masks = write_sample_photos(folder, count, size=(1024, 768))
    for path in [*photos.iterdir(), *masks.iterdir()]:
        picture = Image.open(path).resize(size)
        if path.parent == photos:
            picture = Image.blend(picture, Image.effect_noise(size, 64).convert("RGB"), 0.04)
        picture.save(path, quality=95)
    ccbuild.extract_checkers(photos, folder / "work")
    options = {"masks": masks, "lights": "spectral", "max_foregrounds": 1}
    ccbuild.make_composites(folder / "work", folder / "data", **options)
    return folder / "data"


def compare(root, out, size):
    triples = trainers.dovenet(root, "train") + trainers.dovenet(root, "test")
    files = sorted({path for triple in triples for path in triple})
    title = f"{len(triples)} pairs from {size[0]}x{size[1]} photos, CPU time"

    def fresh(write):
        def run():
            shutil.rmtree(out, ignore_errors=True)
            out.mkdir()
            write()

        return run

    def export(kind, **options):
        return fresh(lambda: ccbuild.export(root, out, format=kind, workers=1, **options))

    checks = {
        "Pillow, decoding each pair's three files": lambda: decode(p for triple in triples for p in triple),
        "Pillow, decoding each file once": lambda: decode(files),
        "ccbuild check": lambda: ccbuild.check(root, workers=1),
    }
    resizes = {
        "Pillow, each file once": fresh(lambda: resize_with_pillow(files, out)),
        "OpenCV, each file once": fresh(lambda: resize_with_opencv(files, out)),
        **{f"ccbuild {kind}": export(kind, size=SIDE) for kind in ccbuild.defaults.EXPORT_FORMATS},
    }
    copies = {
        "shutil.copytree": fresh(lambda: shutil.copytree(root, out, dirs_exist_ok=True)),
        **{f"ccbuild {kind}": export(kind) for kind in ("diffharmony", "webdataset", "parquet")},
    }
    for job, contenders in {"check": checks, f"export --size {SIDE}": resizes, "export": copies}.items():
        show(f"{job}: {title}", race(contenders, 2, time.process_time), next(iter(contenders)))


def decode(paths):
    for path in paths:
        with Image.open(path) as picture:
            picture.load()


def resize_with_pillow(files, out):
    for path in files:
        method = Image.Resampling.NEAREST if path.suffix == ".png" else Image.Resampling.BICUBIC
        with Image.open(path) as picture:
            picture.resize((SIDE, SIDE), method).save(out / path.name, quality=95)


def resize_with_opencv(files, out):
    for path in files:
        method = cv2.INTER_NEAREST if path.suffix == ".png" else cv2.INTER_AREA
        picture = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        cv2.imwrite(str(out / path.name), cv2.resize(picture, (SIDE, SIDE), interpolation=method))


if __name__ == "__main__":
    main()
