"""Changes that are any map of colours. Each is sampled on a grid, and looked up for every pixel."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Self

import numba
import numpy as np

from ccbuild.composites.edits import Change, Sample
from ccbuild.images.pixels import to_float, to_uint8
from ccbuild.masks.foregrounds import Foreground

if TYPE_CHECKING:
    from torch import Tensor

OWN_COLOURS = 250  # pixels that stand for a foreground's colour statistics
FIELD = 21  # bits: a node's three channels share one integer, so that one product weighs them all
NODE_STEPS, WEIGHT_STEPS = 16, 256  # to an 8-bit level; to a whole


class ColourChange(Change):
    nodes = 17  # along each side of the grid

    @abstractmethod
    def map_colours(self, colours: np.ndarray, original: np.ndarray) -> np.ndarray:
        """Return new (n, 3) float32 sRGB `colours`, on 0-1. `original` samples the foreground's own."""

    def table(self, original: np.ndarray) -> np.ndarray:
        """Return the new (nodes**3, 3) colours of `grid`."""
        return self.map_colours(grid(self.nodes), original).clip(0, 1)

    def packed_table(self, original: np.ndarray) -> np.ndarray:
        return packed(self.table(original))

    def apply(self, real: np.ndarray, foreground: Foreground) -> np.ndarray:
        return next(self.apply_each([self], real, foreground, "cpu"))

    def preview(self, real: np.ndarray, foreground: Foreground, sample: Sample) -> np.ndarray:
        colours = to_float(sample.pixels[0])
        return self.map_colours(colours, colours).clip(0, 1)[None]

    @classmethod
    def apply_each(
        cls, changes: Sequence[Self], real: np.ndarray, foreground: Foreground, device: str
    ) -> Iterator[np.ndarray]:
        original, box = colours_of(real, foreground), to_uint8(real[foreground.box.slices])
        for change in changes:
            look_up(pixels := box.copy(), foreground.mask, change.packed_table(original), change.nodes)
            yield pixels

    @classmethod
    def apply_batch(cls, changes: Sequence[Self], reals: "Tensor", masks: "Tensor", device: str) -> "Tensor":
        import torch

        if device == "cpu":
            return super().apply_batch(changes, reals, masks, device)
        tables = [
            change.table(colours_of(real.permute(1, 2, 0).numpy(), Foreground.of_mask("", mask[0].numpy())))
            for change, real, mask in zip(changes, reals, masks, strict=True)
        ]
        cubes = torch.from_numpy(np.stack(tables, dtype=np.float32)).unflatten(1, (changes[0].nodes,) * 3)
        return look_up_tensors(cubes.to(device), reals.to(device), masks.to(device))


@cache
def grid(nodes: int) -> np.ndarray:
    """Return the (nodes**3, 3) colours of an even grid, with blue changing fastest."""
    steps = np.linspace(0, 1, nodes, dtype=np.float32)
    return np.stack(np.meshgrid(steps, steps, steps, indexing="ij"), axis=-1).reshape(-1, 3)


def colours_of(real: np.ndarray, foreground: Foreground) -> np.ndarray:
    return to_float(Sample.of(real, foreground, OWN_COLOURS).pixels[0])


def look_up_tensors(cubes: "Tensor", reals: "Tensor", masks: "Tensor") -> "Tensor":
    """Return uint8 (B, 3, H, W) pictures with their masked pixels looked up in (B, R, G, B, 3) `cubes`."""
    import torch

    places = (reals.flip(1) / 127.5 - 1).permute(0, 2, 3, 1)[:, None]
    colours = torch.nn.functional.grid_sample(cubes.movedim(-1, 1), places, align_corners=True)[:, :, 0]
    return torch.where(masks > 0, (255 * colours).round().to(torch.uint8), reals)


def packed(table: np.ndarray) -> np.ndarray:
    levels = (table * (255 * NODE_STEPS) + 0.5).astype(np.int64)
    return levels[:, 0] | levels[:, 1] << FIELD | levels[:, 2] << 2 * FIELD


@numba.njit(cache=True, nogil=True)
def look_up(pixels: np.ndarray, mask: np.ndarray, table: np.ndarray, nodes: int) -> None:
    """Interpolate in place, among the four corners of the tetrahedron that holds each colour."""
    places = np.arange(256) * (nodes - 1) * WEIGHT_STEPS // 255
    cells = np.minimum(places // WEIGHT_STEPS, nodes - 2)
    shares = places - cells * WEIGHT_STEPS
    red, green, whole = nodes * nodes, nodes, NODE_STEPS * WEIGHT_STEPS
    half = (whole // 2) * (1 | 1 << FIELD | 1 << 2 * FIELD)
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            if mask[y, x]:
                r, g, b = pixels[y, x, 0], pixels[y, x, 1], pixels[y, x, 2]
                first = cells[r] * red + cells[g] * green + cells[b]
                last = first + red + green + 1
                # Each share carries its axis's step, so that ordering the shares needs no branch.
                one, two, three = shares[r] << 16 | red, shares[g] << 16 | green, shares[b] << 16 | 1
                high, low = max(one, two, three), min(one, two, three)
                most, middle, least = high >> 16, (one + two + three - high - low) >> 16, low >> 16
                mixed = half + table[np.uintp(first)] * (WEIGHT_STEPS - most) + table[np.uintp(last)] * least
                mixed += table[np.uintp(first + (high & 0xFFFF))] * (most - middle)
                mixed += table[np.uintp(last - (low & 0xFFFF))] * (middle - least)
                for channel in range(3):
                    pixels[y, x, channel] = (mixed >> channel * FIELD) // whole & 255
