"""Colour maps: a cubic tone curve for each channel, with cross-talk between the channels.

A map is a (3, 13) matrix from a colour's terms to the *change* of that colour, so zeros change nothing.
Colours are sRGB on 0-1 and channels first, (..., 3, N), which is the order that vectorises.
"""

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


def like(colours: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """Return floats, clipped to 0-1, in the picture's type."""
    levels = colours.clip(0, 1) * white_level(picture)
    return (levels if picture.dtype.kind == "f" else np.rint(levels, out=levels)).astype(picture.dtype)


def recolour_foreground(picture: np.ndarray, mask: np.ndarray, colour_map: Tensor) -> np.ndarray:
    """Return a copy of a picture whose foreground has passed through a map."""
    result, marked = picture.copy(), (mask > 0).view(np.uint8)
    whole = Box.around(marked)
    rows = max(PIXELS_AT_ONCE // max(whole.width, 1), 1)
    for top in range(whole.y, whole.y + whole.height, rows):
        box = Box.around(marked[top : top + rows])
        if box.area:
            band = box._replace(y=top + box.y).slices
            planes = np.divide(
                picture[band].transpose(2, 0, 1), white_level(picture), dtype=np.float32, order="C"
            )
            changed = recolour(torch.from_numpy(planes).flatten(1), colour_map).numpy().reshape(planes.shape)
            np.copyto(result[band].transpose(2, 0, 1), like(changed, picture), where=marked[band].view(bool))
    return result
