"""How each published trainer finds its files, restated from its loader, with nothing from ccbuild.

Each function returns the (composite, mask, real) paths of a split, and fails where the trainer would.
"""

import json
import os
from pathlib import Path

import cv2
import numpy as np
from PIL import Image


def dovenet(root, split):
    """RainNet's too."""
    return [_by_last_fields(f"{root}/{line}") for line in _lines(root / f"IHD_{split}.txt")]


def iih(root, split):
    """Harmonizer's scoring script too."""
    return [
        _by_last_fields(f"{subset}/composite_images/{line}")
        for subset in _subsets(root)
        for line in _lines(subset / f"{subset.name}_{split}.txt")
    ]


def issam(root, split):
    """PCT-Net's and DucoNet's too."""
    triples = []
    for subset in _subsets(root):
        (listing,) = (path for path in subset.glob("*.txt") if path.stem.endswith(split))
        for line in _lines(listing):
            mask, real = f"masks/{line.rsplit('_', 1)[0]}.png", f"real_images/{line.split('_')[0]}.jpg"
            triples.append((subset / "composite_images" / line, subset / mask, subset / real))
    return triples


def harmonizer_training(root, split):
    return [
        tuple(subset / split / folder / image.name for folder in ("comp", "mask", "image"))
        for subset in _subsets(root)
        for image in sorted((subset / split / "image").glob("*"))
    ]


def diffharmony(root, split):
    triples = []
    for line in _lines(root / f"{split}.jsonl"):
        composite = root / json.loads(line)["file_name"]
        assert "masks" not in os.path.relpath(composite, root)
        fields, subset = composite.name.split(".")[0].split("_"), composite.parents[1]
        triples.append(
            (
                composite,
                subset / f"masks/{fields[0]}_{fields[1]}.png",
                subset / f"real_images/{fields[0]}.jpg",
            )
        )
    return triples


IHARMONY4_LOADERS = [dovenet, iih, issam]


def load(composite, mask, real):
    """Return RGB, bool and RGB arrays, provided that the trainers' three ways to read a mask agree."""
    with Image.open(composite) as first, Image.open(mask) as second, Image.open(real) as third:
        assert first.size == second.size == third.size
        one_bit, last_channel = np.array(second.convert("1")), np.atleast_3d(second)[..., -1] / 255
        blue = cv2.imdecode(np.fromfile(mask, np.uint8), cv2.IMREAD_COLOR)[..., 0] / 255
        assert one_bit.any()
        assert np.array_equal(one_bit, last_channel)
        assert np.array_equal(one_bit, blue)
        return np.array(first.convert("RGB")), one_bit, np.array(third.convert("RGB"))


def _by_last_fields(path):
    mask = path.replace("composite_images", "masks").rsplit("_", 1)[0] + ".png"
    real = path.replace("composite_images", "real_images").rsplit("_", 2)[0] + ".jpg"
    return Path(path), Path(mask), Path(real)


def _lines(path):
    with path.open(encoding="utf-8") as lines:
        return [line.rstrip() for line in lines]


def _subsets(root):
    return sorted(folder.parent for folder in root.glob("*/composite_images"))
