"""Colour maps: a cubic tone curve for each channel, with cross-talk between the channels.

A map is a (3, 13) matrix from a colour's terms to the *change* of that colour, so zeros change nothing.
Colours are sRGB on 0-1 and channels first, (..., 3, N), which is the order that vectorises.
"""

from collections.abc import Iterator

import cv2
import numpy as np
import torch
from torch import Tensor

from ccbuild.images.pixels import Box, white_level

TERMS = 13
PIXELS_AT_ONCE = 1 << 14  # keeps the terms in cache, whatever the picture's size


def terms(colours: Tensor) -> Tensor:
    """Return the (..., 13, N) terms of colours: r, g, b, 1, then the products of centred channels."""
    centred = colours - 0.5
    squares = centred * centred
    crossed = centred * centred.roll(1, -2)
    return torch.cat([colours, torch.ones_like(colours[..., :1, :]), squares, crossed, squares * centred], -2)


def recolour(colours: Tensor, maps: Tensor) -> Tensor:
    """Return the colours under (..., 3, 13) maps, not clipped."""
    return colours + maps @ terms(colours)


def gain_map(gains: Tensor) -> Tensor:
    """Return the (..., 3, 13) maps that multiply the channels by (..., 3) gains."""
    return torch.nn.functional.pad(torch.diag_embed(gains - 1), (0, TERMS - 3))


def moments(source: Tensor, target: Tensor) -> Tensor:
    """Return the (..., 16, 13) means from which `solve` fits a map from `source` to `target` colours.

    The mean of several pictures' moments gives the one map that is best for them all.
    """
    inputs = terms(source)
    return torch.cat([inputs, target - source], -2) @ inputs.mT / source.shape[-1]


def solve(means: Tensor, ridge: float = 1e-6) -> Tensor:
    """Return the least-squares maps for `moments`.

    Colours that were not seen follow the best gain for each channel, as they would under a change of light.
    """
    gram, change = means.split([TERMS, 3], -2)
    gains = 1 + change.diagonal(0, -2, -1) / (gram.diagonal(0, -2, -1)[..., :3] + ridge)
    penalty = ridge * torch.eye(TERMS, dtype=means.dtype, device=means.device)
    home = "cpu" if means.device.type == "mps" else means.device  # older torch has no solver for MPS
    sides = (gram + penalty).to(home), (change + ridge * gain_map(gains)).to(home)
    return torch.linalg.solve(*sides, left=False).to(means.device)


def recolour_foreground(
    picture: np.ndarray, mask: np.ndarray, colour_map: Tensor, gains: np.ndarray | None = None
) -> np.ndarray:
    """Return a copy of a picture whose foreground has passed through a map.

    Any (3, side, side) `gains` are stretched over the whole picture and multiply the result.
    """
    result, marked, white = picture.copy(), (mask > 0).view(np.uint8), white_level(picture)
    if gains is not None:
        eye = np.eye(gains.shape[1], dtype=np.float32)
        down, across = (cv2.resize(eye, (len(eye), length)) for length in marked.shape)
        gains = gains @ across.T
    in_levels = white * (colour_map.numpy() + np.eye(3, TERMS, dtype=np.float32))
    for band in _bands(marked):
        planes = _terms_of_pixels(picture[band], white)
        changed = (in_levels @ planes.reshape(TERMS, -1)).reshape(3, *planes.shape[1:])
        if gains is not None:
            changed *= down[band[0]] @ gains[..., band[1]]
        changed.clip(0, white, out=changed)
        if picture.dtype.kind != "f":
            changed += 0.5
        pixels = cv2.merge(list(changed.astype(np.float32 if white == 1 else picture.dtype)))
        np.copyto(result[band], pixels, where=cv2.merge([marked[band]] * 3).view(bool))
    return result


def _bands(marked: np.ndarray) -> Iterator[tuple[slice, slice]]:
    """Yield a few rows at a time, cut to the foreground."""
    whole = Box.around(marked)
    rows = max(PIXELS_AT_ONCE // max(whole.width, 1), 1)
    for top in range(whole.y, whole.y + whole.height, rows):
        if (box := Box.around(marked[top : top + rows])).area:
            yield box._replace(y=top + box.y).slices


def _terms_of_pixels(pixels: np.ndarray, white: float) -> np.ndarray:
    """Return the (13, H, W) `terms` of (H, W, 3) pixels, with no copies or gradients."""
    planes = np.empty((TERMS, *pixels.shape[:2]), np.float32)
    colours, ones, squares, crossed, cubes = planes[:3], planes[3], planes[4:7], planes[7:10], planes[10:]
    for levels, plane in zip(
        cv2.split(pixels if white > 1 else pixels.astype(np.float32)), colours, strict=True
    ):
        np.multiply(levels, np.float32(1 / white), out=plane)
    ones[:] = 1
    centred = np.subtract(colours, 0.5, out=cubes)
    np.square(centred, out=squares)
    for channel in range(3):
        np.multiply(centred[channel], centred[channel - 1], out=crossed[channel])
    cubes *= squares
    return planes
