"""The ccHarmony paper's steps as a researcher would script them with the usual libraries.

It is written to be quick: a process for each core, and only foreground pixels are relit.

    python -m tests.benchmarks.paper_script PHOTOS MASKS OUTPUT WORKERS
"""

import random
import sys
import warnings
from multiprocessing import Pool
from pathlib import Path

import cv2
import imagehash
import numpy as np
from PIL import Image

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import colour
    from colour_checker_detection import detect_colour_checkers_segmentation

CHECKER = colour.CCS_COLOURCHECKERS["ColorChecker 2005"]
STANDARD = colour.XYZ_to_sRGB(colour.xyY_to_XYZ(list(CHECKER.data.values())), CHECKER.illuminant).clip(0, 1)
DETECTOR_WIDTH, HASH_BITS, REFERENCES = 1440, 8, 10


def analyse(path):
    """Return the photo's path, hash, chart colours and crop, or None if it is to be dropped."""
    photo = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
    charts = detect_colour_checkers_segmentation(photo / np.float32(255), additional_data=True)
    if not charts:
        return None
    height, width = photo.shape[:2]
    corners = charts[0].quadrilateral * max(width, height) / DETECTOR_WIDTH
    if width < height:
        corners = np.c_[corners[:, 1], height - corners[:, 0]]
    corners += 0.15 * (corners - corners.mean(axis=0))  # the board's frame
    (left, top), (right, bottom) = corners.min(axis=0).clip(0).astype(int), corners.max(axis=0).astype(int)
    crops = np.s_[:top, :], np.s_[bottom:, :], np.s_[:, :left], np.s_[:, right:]
    crop = max(crops, key=lambda crop: photo[crop].size)
    if photo[crop].size < photo.size / 2:
        return None
    return path, imagehash.phash(Image.fromarray(photo)), charts[0].swatch_colours, crop


def composite(path, colours, crop, references, masks, output):
    real = cv2.imread(path)[crop]
    cv2.imwrite(output / f"{path.stem}.jpg", real)
    for mask_path in masks.glob(f"{path.stem}[_.]*png"):
        mask = cv2.imread(mask_path, cv2.IMREAD_GRAYSCALE)[crop]
        cv2.imwrite(output / mask_path.name, mask)
        inside = mask > 127
        standard = colour.colour_correction(real[inside][:, ::-1] / 255, colours, STANDARD, terms=11).clip(
            0, 1
        )
        for number, reference in enumerate(references, 1):
            relit = colour.colour_correction(standard, STANDARD, reference, terms=11).clip(0, 1)
            picture = real.copy()
            picture[inside] = np.rint(relit[:, ::-1] * 255)
            cv2.imwrite(output / f"{mask_path.stem}_{number}.jpg", picture)


def main(photos, masks, output, workers):
    output.mkdir()
    with Pool(workers, cv2.setNumThreads, [1]) as pool:
        kept = []
        for found in filter(None, pool.map(analyse, sorted(photos.iterdir()), chunksize=1)):
            if all(found[1] - other[1] > HASH_BITS for other in kept):
                kept.append(found)
        jobs = []
        for path, _, colours, crop in kept:
            others = [other[2] for other in kept if other[0] != path]
            jobs.append(
                (
                    path,
                    colours,
                    crop,
                    random.Random(0).sample(others, min(REFERENCES, len(others))),
                    masks,
                    output,
                )
            )
        pool.starmap(composite, jobs, chunksize=1)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]), int(sys.argv[4]))
