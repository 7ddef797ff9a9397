"""A job like COCO's on one core: 580 real photos of 640 px, beside a loop that decodes and encodes."""

import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import cv2
import torch

import ccbuild
from tests.benchmarks import plain_loops as plain
from tests.benchmarks.bench_commands import files, use_one_core
from tests.benchmarks.bench_transfer import write_luts
from tests.benchmarks.timing import SHARED, fresh, race, show

PHOTOS, MASKS = SHARED / "objects/photos", SHARED / "objects/masks"
REFERENCES = 10


def plain_loop(output):
    masks = defaultdict(list)
    for path in files(MASKS):
        masks[path.stem.rpartition("_")[0]].append(path)
    output.mkdir()
    for path in files(PHOTOS):
        cv2.imwrite(output / path.name, photo := cv2.imread(path))
        for mask in masks[path.stem]:
            cv2.imwrite(output / mask.name, cv2.imread(mask, cv2.IMREAD_GRAYSCALE))
            for number in range(REFERENCES):
                cv2.imwrite(output / f"{mask.stem}_{number}.jpg", photo)


def building(work, dataset):
    def compose(**options):
        ccbuild.make_composites(work, dataset, masks=MASKS, **options)

    steps = {"loop": partial(plain_loop, dataset)}
    steps["extract_checkers"] = partial(ccbuild.extract_checkers, PHOTOS, work, assume_neutral=True)
    steps |= {edit: partial(compose, edits=edit) for edit in ("light", "transfer")}
    steps["lut"] = partial(compose, edits="lut", luts=write_luts(work.with_name("luts")))
    steps["camera"] = compose
    seconds = race(steps, rounds=1, before=partial(fresh, dataset))
    show("Selecting, and making composites with each edit", seconds, "loop")
    ratio = (seconds["extract_checkers"] + seconds["camera"]) / seconds["loop"]
    print(f"  photos to dataset takes {ratio:.1f} times as long as the loop")

    steps = {
        "decoding": partial(
            plain.decode, sorted(dataset.glob("*/*_images/*")) + sorted(dataset.glob("*/masks/*"))
        )
    }
    show("check", race(steps | {"check": partial(ccbuild.check, dataset)}, rounds=1), "decoding")


def serving(work):
    began = time.perf_counter()
    dataset = ccbuild.RelightingDataset(work, masks=MASKS)
    print(f"\nRelightingDataset starts in {time.perf_counter() - began:.1f} s")
    for epoch in ("first", "second", "third"):
        began = time.perf_counter()
        for batch in torch.utils.data.DataLoader(dataset, 16, shuffle=True):
            dataset.relight(batch)
        print(f"  {epoch} epoch: {len(dataset) / (time.perf_counter() - began):.0f} samples a second")


def main():
    if not SHARED.is_dir():
        print("objects: skipped, for want of the real photos")
        return
    use_one_core()
    with tempfile.TemporaryDirectory() as scratch:
        building(Path(scratch, "work"), Path(scratch, "dataset"))
        serving(Path(scratch, "work"))


if __name__ == "__main__":
    main()
