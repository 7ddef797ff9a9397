"""The floors and peers of `bench_commands`: what a user would write with OpenCV, Pillow and scikit-image."""

import shutil

import cv2
import numpy as np
from PIL import Image
from skimage.metrics import structural_similarity

SIDE = 256


def decode(paths):
    for path in paths:
        cv2.imread(path, cv2.IMREAD_UNCHANGED)


def recode(reads, dataset, output):
    """Decode the inputs, and encode as many pictures as the dataset has, each of its size."""
    decode(reads)
    for kind, count, picture in dataset:
        for number in range(count):
            cv2.imwrite(output / f"{kind}-{number}{'.png' if picture.ndim == 2 else '.jpg'}", picture)


def copy(root, output):
    shutil.copytree(root, output, dirs_exist_ok=True)


def reduce(paths, output):
    for path in paths:
        method = cv2.INTER_NEAREST if path.suffix == ".png" else cv2.INTER_AREA
        picture = cv2.imread(path, cv2.IMREAD_UNCHANGED)
        cv2.imwrite(output / path.name, cv2.resize(picture, (SIDE, SIDE), interpolation=method))


def load(triples):
    """As the field's loaders do."""
    filters = Image.Resampling.BICUBIC, Image.Resampling.NEAREST, Image.Resampling.BICUBIC
    for triple in triples:
        yield [
            np.asarray(Image.open(p).resize((SIDE, SIDE), f)) for p, f in zip(triple, filters, strict=True)
        ]


def score(triples):
    for composite, mask, real in load(triples):
        squares = (composite.astype(float) - real) ** 2
        _, ssim = structural_similarity(composite, real, channel_axis=2, gaussian_weights=True, full=True)
        squares.mean(), squares[mask > 0].mean(), ssim[mask > 0].mean()


def copy_as_png(triples, output):
    for composite, mask, _ in triples:
        cv2.imread(mask, cv2.IMREAD_GRAYSCALE)
        cv2.imwrite(output / f"{composite.stem}.png", cv2.imread(composite))
