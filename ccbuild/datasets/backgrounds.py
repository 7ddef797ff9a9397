"""Tell whether a composite's background is its real image's, give or take what JPEG does to both.

The pictures are compared in cells of JPEG's own grid. Quantisation moves a cell's mean by at most a sixteenth
of the table's first step, however much noise it adds, so a shift of a few levels stands out at any quality.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from ccbuild.images.pixels import Box
from ccbuild.images.splicing import MCU, per_mcu
from ccbuild.images.stored import Header

EDGE = 3  # pixels beside the mask that blending or resizing may have mixed with the foreground
FEWEST_PIXELS = MCU * MCU // 4  # of background, to judge a cell by
ENLARGED_SIDE = 512  # a picture with a side this long may have been enlarged for training
# All that follows is in 8-bit levels.
ROUNDING = 1.25  # each picture is rounded to YCbCr and back
NOISE_IN_MEAN = 0.5  # the share of a cell's noise that clipping or an earlier JPEG can leave in its mean
BLEED = np.array([6, 12, 12])  # further allowance for Y, Cb and Cr beside the mask
EARLIER_NOISE = 8.0  # a file may have been a coarser JPEG before, which its tables do not show
CELLS_AT_ONCE = 128  # so that their arrays stay in the cache

TO_YCBCR = np.array([[0.299, 0.587, 0.114], [-0.1687, -0.3313, 0.5], [0.5, -0.4187, -0.0813]], np.float32)


@dataclass(frozen=True)
class Mismatch:
    share: float  # of the background's cells
    box: Box  # round all of them
    levels: float  # the largest RMS difference of a cell's RGB


@dataclass(frozen=True)
class Tolerance:
    shift: np.ndarray  # (3,) for a cell's mean Y, Cb and Cr
    noise: float  # for the standard deviation of its luma

    @classmethod
    @lru_cache(maxsize=16)
    def between(cls, *headers: Header) -> "Tolerance":
        jpegs = [header.steps for header in headers if header.steps]
        luma, chroma = (sum(steps[table][0] for steps in jpegs) / 16 for table in (0, -1))
        # Rounding to a step errs by up to half of it.
        noise = math.sqrt(sum(step**2 for steps in jpegs for step in steps[0]) / 64) / 2
        return cls(ROUNDING + np.array([luma, chroma, chroma]), math.hypot(noise, EARLIER_NOISE))


class Background:
    """The part of a real image that a mask leaves, ready to be compared with that mask's composites."""

    def __init__(self, real: np.ndarray, header: Header, mask: np.ndarray) -> None:
        """`real` is (height, width, 3) uint8 RGB, and `mask` (height, width) of 0 and 255."""
        self._real, self._header = real, header
        self._outside = cv2.bitwise_not(cv2.dilate(mask, np.ones((2 * EDGE + 1,) * 2, np.uint8)))
        self._counts = per_mcu(self._outside, np.add, np.uint16).ravel() // 255
        self._judged = self._counts >= FEWEST_PIXELS
        # The foreground bleeds into its own cells and the next, and further in a picture that was enlarged.
        reach = 1 if max(mask.shape) < ENLARGED_SIDE else 2
        self._loose = cv2.dilate(per_mcu(mask, np.maximum), np.ones((2 * reach + 1,) * 2, np.uint8)) > 0
        # Nor does the encoder keep the mean of a cell that the picture's edge cuts.
        self._loose[len(mask) // MCU :] = self._loose[:, mask.shape[1] // MCU :] = True

    def mismatch(self, composite: np.ndarray, header: Header) -> Mismatch | None:
        tolerance = Tolerance.between(self._header, header)
        # Most cells are the same in both, or nearly, and need no closer look.
        suspects = np.flatnonzero(self._judged & (self._peaks(composite).ravel() > tolerance.shift.min()))
        found = []
        for some in (
            np.split(suspects, range(CELLS_AT_ONCE, len(suspects), CELLS_AT_ONCE)) if len(suspects) else ()
        ):
            places = self._places(some)
            before, after = (each.reshape(-1, 3).take(places, axis=0) for each in (self._real, composite))
            found.append(self._differing(some, before, after, self._outside.take(places), tolerance))
        if not any(len(cells) for cells, _ in found):
            return None
        numbers, levels = map(np.concatenate, zip(*found, strict=True))
        cells = np.column_stack(np.divmod(numbers, self._loose.shape[1]))
        top, left = (cells.min(axis=0) * MCU).tolist()
        bottom, right = np.minimum((cells.max(axis=0) + 1) * MCU, self._outside.shape).tolist()
        box = Box(left, top, right - left, bottom - top)
        return Mismatch(len(cells) / int(self._judged.sum()), box, float(levels.max()))

    def is_kept(self, cells: np.ndarray, before: np.ndarray, after: np.ndarray) -> bool:
        """Judge a composite that has the real image's header, and differs from it in these cells at most."""
        tolerance, outside = Tolerance.between(self._header, self._header), self._outside_by_cell[cells]
        differences = cv2.absdiff(before, after) & outside
        # The sum of a cell's absolute differences bounds both its shift and its noise.
        sums = (
            TO_YCBCR.max()
            * cv2.reduce(differences.reshape(len(cells), -1), 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
        )
        strict = min(tolerance.shift.min(), tolerance.noise**2 / 255)
        harmless = np.where(self._loose.take(cells), (tolerance.shift + BLEED).min(), strict)
        some = np.flatnonzero(self._judged[cells] & (sums > harmless * self._counts[cells]))
        return not len(some) or not len(
            self._differing(cells[some], before[some], after[some], outside[some, :, 0], tolerance)[0]
        )

    @cached_property
    def _outside_by_cell(self) -> np.ndarray:
        """(cells, 256, 3), and 0 past the picture's edge."""
        rows, columns = self._loose.shape
        whole = np.pad(self._outside, [(0, -side % MCU) for side in self._outside.shape])
        cells = whole.reshape(rows, MCU, columns, MCU).swapaxes(1, 2).reshape(rows * columns, -1)
        return cv2.cvtColor(cells, cv2.COLOR_GRAY2RGB)

    def _peaks(self, composite: np.ndarray) -> np.ndarray:
        """Return each cell's largest difference in any channel."""
        # Strip by strip, so that the differences stay in the cache.
        strips = zip(_strips(self._real), _strips(composite), strict=True)
        return np.vstack([per_mcu(cv2.absdiff(real, other), np.maximum) for real, other in strips])

    def _places(self, cells: np.ndarray) -> np.ndarray:
        """Return the (n, 256) indices of the cells' pixels. Past the picture's edge, the last repeats."""
        height, width = self._outside.shape
        ys, xs = (each[:, None] * MCU + np.arange(MCU) for each in np.divmod(cells, self._loose.shape[1]))
        places = np.minimum(ys, height - 1)[:, :, None] * width + np.minimum(xs, width - 1)[:, None, :]
        return places.reshape(len(cells), -1)

    def _differing(
        self,
        cells: np.ndarray,
        before: np.ndarray,
        after: np.ndarray,
        outside: np.ndarray,
        tolerance: Tolerance,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return those of the cells that JPEG cannot explain, and their RMS difference."""
        weights = outside.astype(np.float32)[:, None, :]
        weights /= weights.sum(axis=2, keepdims=True)
        rgb = np.subtract(after, before, dtype=np.float32)
        ycbcr = cv2.transform(rgb, TO_YCBCR)
        mean = (weights @ ycbcr)[:, 0]
        noise = np.sqrt(np.maximum((weights @ ycbcr**2)[:, 0] - mean**2, 0))
        excess = np.abs(mean) - tolerance.shift - NOISE_IN_MEAN * noise
        differs = np.where(
            self._loose.take(cells),
            (excess > BLEED).any(axis=1),
            (excess.max(axis=1) > 0) | (noise[:, 0] > tolerance.noise),
        )
        return cells[differs], np.sqrt((weights[differs] @ rgb[differs] ** 2).mean(axis=(1, 2)))


def _strips(picture: np.ndarray) -> Iterator[np.ndarray]:
    rows = MCU * max(2**19 // (MCU * picture[0].size), 1)
    return (picture[top : top + rows] for top in range(0, len(picture), rows))
