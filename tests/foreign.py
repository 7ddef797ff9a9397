"""A small dataset in the iHarmony4 layout as someone else would write it: with Pillow, and by hand."""

from functools import cache

import cv2
import numpy as np
from PIL import Image

from tests import files

WIDTH, HEIGHT = 250, 180
FOREGROUND = np.s_[61:123, 90:155]
PHOTOS = {"a": "train", "b": "train", "c": "test"}


@cache
def photo(seed):
    """Coloured shapes with grain; no two seeds look alike."""
    random = np.random.default_rng(list(seed.encode()))
    picture = np.full((HEIGHT, WIDTH, 3), 120, np.uint8)
    for _ in range(70):
        corners = random.integers(0, (WIDTH, HEIGHT)) + random.integers(-35, 35, (4, 2))
        cv2.fillPoly(picture, [corners.astype(np.int32)], random.integers(30, 200, 3).tolist(), cv2.LINE_AA)
    return np.clip(picture + random.normal(0, 3, (HEIGHT, WIDTH, 1)), 0, 255).astype(np.uint8)


def mask():
    pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
    pixels[FOREGROUND] = 255
    return pixels


def composite(real, gains=(1.5, 0.9, 0.4)):
    pixels = real.copy()
    pixels[FOREGROUND] = np.clip(real[FOREGROUND] * gains, 0, 255)
    return pixels


def save(path, pixels, **settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **{"quality": 95} | settings)


def add_photo(root, name, split, real=None, subset="Set"):
    """Write a real image, a mask and two composites, and list them."""
    real, folder = photo(name) if real is None else real, root / subset
    save(folder / f"real_images/{name}.jpg", real)
    save(folder / f"masks/{name}_1.png", mask())
    for number, gains in enumerate([(1.5, 0.9, 0.4), (0.5, 0.7, 1.2)], 1):
        file = f"{name}_1_{number}.jpg"
        save(folder / "composite_images" / file, composite(real, gains))
        add_to_lists(root, file, split, subset)


def add_to_lists(root, file, split, subset="Set"):
    append(root / subset / f"{subset}_{split}.txt", f"{file}\n")
    append(root / f"IHD_{split}.txt", f"{subset}/composite_images/{file}\n")


def append(path, text):
    with path.open("a", encoding="utf-8") as file:
        file.write(text)


def write_dataset(root):
    for name, split in PHOTOS.items():
        add_photo(root, name, split)
    return root


def contents(folder):
    """Return the bytes of every file but ccbuild's own notes."""
    return {name: data for name, data in files.contents(folder).items() if ".ccbuild" not in name}
