"""Stretch pictures and masks to squares, exactly as the field's loaders and scoring scripts do."""

from typing import Literal

import cv2
import numpy as np
from PIL import Image

Filter = Literal["bicubic", "bilinear", "aliased bilinear"]
OVERSAMPLING = 4  # a quick reduction to this many times the side stays within a quarter pixel of its mask


def square_picture(picture: np.ndarray, side: int | None, filter: Filter = "bicubic") -> np.ndarray:
    """Return a uint8 picture stretched to `side` x `side`, or as it is for no side."""
    if side is None or picture.shape[:2] == (side, side):
        return picture
    if filter == "aliased bilinear":
        return cv2.resize(picture, (side, side), interpolation=cv2.INTER_LINEAR)
    return np.array(Image.fromarray(picture).resize((side, side), Image.Resampling[filter.upper()]))


def square_mask(mask: np.ndarray, side: int | None, filter: Filter = "bicubic") -> np.ndarray:
    """Return a mask, in which nonzero is foreground, as float32 weights on 0-1 at `side` x `side`.

    A foreground so thin that resizing misses it keeps the pixels that it covers most.
    """
    marked = (mask > 0).view(np.uint8)
    if side is None or mask.shape == (side, side):
        return marked.astype(np.float32)
    if filter == "aliased bilinear":
        small = cv2.resize(marked.astype(np.float32), (side, side), interpolation=cv2.INTER_LINEAR)
    else:
        small = np.array(Image.fromarray(marked).resize((side, side), Image.Resampling.NEAREST), np.float32)
    if small.any():
        return small
    cover = cv2.resize(marked.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
    return (cover > cover.max() / 2).astype(np.float32)
