"""How often `check` faults a sound background, and how often it finds a changed one, on real photos."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image

from ccbuild.datasets.backgrounds import Background
from ccbuild.images.reading import read_photo
from ccbuild.images.stored import read_stored_rgb
from ccbuild.masks.pictures import read_mask, resize_mask
from tests.benchmarks.timing import SHARED

SPOT = 32


def main():
    masks = sorted((SHARED / "objects/masks").glob("*.png"))[1::8]
    if not masks:
        print("Skipped: needs the photos in ../shared/data/objects.")
        return
    photos = {path.stem: path for path in (SHARED / "objects/photos").iterdir()}
    faulted = Counter()
    with TemporaryDirectory() as scratch:
        for path in masks:
            photo = read_photo(photos.get(path.stem) or photos[path.stem.rpartition("_")[0]])
            # Off the photo's own JPEG grid, which would flatter the result.
            real, mask = photo[3:, 5:].copy(), read_mask(path)[3:, 5:].copy()
            for name, (first_file, second_file, fitting) in _cases(Path(scratch), real, mask):
                faulted[name] += bool(Background(*first_file, fitting).mismatch(*second_file))
    print(f"Pairs faulted, of {len(masks)}")
    for name, count in faulted.items():
        print(f"  {name:56}{count:5}")


def _cases(scratch, real, mask):
    def jpeg(pixels, quality, subsampling=2):
        Image.fromarray(pixels).save(scratch / "a.jpg", quality=quality, subsampling=subsampling)
        return read_stored_rgb(scratch / "a.jpg")

    def relit(pixels):
        return np.where(mask[..., None], cv2.multiply(pixels, (1.8, 0.9, 0.4, 0)), pixels)

    composite = relit(real)
    files = {quality: (jpeg(real, quality), jpeg(composite, quality)) for quality in (95, 60, 30)}
    for quality, pair in files.items():
        yield f"sound: both at quality {quality}", (*pair, mask)
    yield "sound: 95 and 60", (files[95][0], files[60][1], mask)
    yield "sound: 4:4:4 at 98, 4:2:0 at 75", (jpeg(real, 98, 0), jpeg(composite, 75), mask)
    coarse = jpeg(real, 75)
    derived = coarse, jpeg(relit(coarse[0]), 95)
    yield "sound: 95 made from 75", (*derived, mask)
    sources = {"both 95": files[95], "95 made from 75": derived, "both 60": files[60]}
    for label, pair in (sources | {"75 and 95": (coarse, files[95][1])}).items():
        for side in (256, 768):
            filter_ = cv2.INTER_AREA if side == 256 else cv2.INTER_CUBIC
            resized = (jpeg(cv2.resize(each, (side, side), interpolation=filter_), 95) for each, _ in pair)
            yield f"sound: {label}, resized to {side} at 95", (*resized, resize_mask(mask, (side, side)))
    for name, changed in _changes(composite, mask).items():
        for quality in (95, 60):
            yield f"changed: {name}, quality {quality}", (files[quality][0], jpeg(changed, quality), mask)


def _changes(composite, mask):
    outside = np.pad(~mask, 1)
    x, y = cv2.minMaxLoc(cv2.distanceTransform(outside, cv2.DIST_C, 3))[3]
    spot, place = composite.copy(), np.s_[max(y - SPOT // 2, 0) :, max(x - SPOT // 2, 0) :]
    patch = spot[place][:SPOT, :SPOT]
    patch[:] = np.clip(patch + np.where(patch.mean() < 128, 8, -8), 0, 255)
    return {
        "2 levels brighter": cv2.add(composite, (2, 2, 2, 0)),
        "3% brighter": cv2.convertScaleAbs(composite, alpha=1.03),
        "red up 4 levels, blue down 4": cv2.add(composite, (4, 0, -4, 0)),
        f"a {SPOT} px spot by 8 levels": spot,
        "shifted 2 px": np.roll(composite, 2, axis=1),
        "blurred": cv2.GaussianBlur(composite, (0, 0), 1.5),
    }


if __name__ == "__main__":
    main()
