"""MSE, fMSE, PSNR, SSIM and fSSIM of one picture, under the conventions of each paper's scoring script."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import numpy as np

from ccbuild.images.squares import Filter

RADIUS = 5
WINDOW = cv2.getGaussianKernel(2 * RADIUS + 1, 1.5, cv2.CV_64F)
TILE = 128  # the float64 moments of a tile fit in the processor's cache
HIGHEST_PSNR = 100.0  # a perfect result would make every mean infinite

Region = tuple[slice, slice]


@dataclass(frozen=True)
class Preset:
    name: str
    summary: str
    filter: Filter = "bicubic"
    peak: Literal["255", "range of the result", "maximum of the real image"] = "255"
    epsilon: float = 0.0
    ssim_range: float = 255.0  # the range that SSIM's two constants are scaled to
    saved_as_jpeg: bool = False
    real_background: bool = False  # whether the result's background is replaced by the real image's
    ssim_border: int = 0  # pixels that SSIM's mean leaves out on each side

    def describe(self, side: int | None) -> str:
        """Return the sentence that goes with every result."""
        size = f"{side} x {side} px" if side else "full size"
        return f"Preset {self.name}: per-image means at {size}, RGB on 0-255; {self.summary}."


STANDARD = Preset("standard", "bicubic resizing, nearest for masks, peak 255, standard SSIM constants")
DOVENET = Preset(
    "dovenet",
    "bicubic resizing, nearest for masks, peak = the result's range, standard SSIM constants",
    peak="range of the result",
)
ISSAM = Preset(
    "issam",
    "bilinear resizing without antialiasing, soft masks, peak = the real image's maximum, "
    "standard SSIM constants",
    filter="aliased bilinear",
    peak="maximum of the real image",
    epsilon=1e-6,
)
PCTNET = Preset(
    "pctnet",
    "bilinear resizing without antialiasing, soft masks, errors in the background left out, peak 255, "
    "standard SSIM constants, SSIM without a 5 px border",
    filter="aliased bilinear",
    epsilon=1e-6,
    real_background=True,
    ssim_border=RADIUS,
)
IIH_COMPOSITES = Preset(
    "iih", "bicubic resizing, nearest for masks, peak 255, SSIM constants for 0-1 data", ssim_range=1.0
)
IIH_RESULTS = Preset(
    "iih",
    "bilinear resizing, nearest for masks, JPEG at quality 100, peak 255, SSIM constants for 0-1 data",
    filter="bilinear",
    ssim_range=1.0,
    saved_as_jpeg=True,
)


def find_preset(name: str, *, for_composites: bool) -> Preset:
    """Return the preset of that name. IIH's script treats composites and a model's results differently."""
    iih = IIH_COMPOSITES if for_composites else IIH_RESULTS
    presets = {preset.name: preset for preset in (STANDARD, DOVENET, ISSAM, PCTNET, iih)}
    return presets[name]


class Scores(NamedTuple):
    mse: float
    fmse: float
    psnr: float
    ssim: float
    fssim: float


def measure(result: np.ndarray, real: np.ndarray, mask: np.ndarray, preset: Preset = STANDARD) -> Scores:
    """Score a (height, width, 3) uint8 result against the real image; `mask` holds weights on 0-1."""
    if preset.real_background:
        result = cv2.copyTo(result, (mask > 0).view(np.uint8), real.copy())
    rows, columns = (_within_border(length, preset.ssim_border) for length in mask.shape)
    # Squared error and 1 - SSIM, each summed over the picture and over the foreground.
    sums = np.zeros((2, 2))
    for outer, inner in _tiles_that_differ(result, real):
        a, b = result[outer].astype(np.float64), real[outer].astype(np.float64)
        squares = (a - b) ** 2
        if preset.real_background:  # a soft mask blends the two
            a = b + mask[outer][..., None] * (a - b)
        inside = mask[outer][inner].astype(np.float64).ravel()
        counted = np.outer(rows[outer[0]][inner[0]], columns[outer[1]][inner[1]]).ravel()
        squares, losses = (x[inner].reshape(-1, 3) for x in (squares, 1 - ssim_map(a, b, preset.ssim_range)))
        sums[0] += (inside @ squares if preset.real_background else squares).sum(), (inside @ squares).sum()
        sums[1] += (counted @ losses).sum(), (inside @ losses).sum()
    foreground = 3 * float(mask.sum(dtype=np.float64)) + preset.epsilon
    counts = (real.size, foreground), (3 * rows.sum() * columns.sum(), foreground)
    (mse, fmse), (unlike, foreground_unlike) = (sums / counts).tolist()
    psnr = _psnr(mse + preset.epsilon, _peak(result, real, preset))
    return Scores(mse, fmse, psnr, 1 - unlike, 1 - foreground_unlike)


def ssim_map(a: np.ndarray, b: np.ndarray, value_range: float = 255.0) -> np.ndarray:
    """Return SSIM at each pixel and channel of two float64 pictures, with zeros beyond the border."""
    c1, c2 = (0.01 * value_range) ** 2, (0.03 * value_range) ** 2
    mean_a, mean_b = _local_mean(a), _local_mean(b)
    product, squares = 2 * mean_a * mean_b, mean_a * mean_a + mean_b * mean_b
    covariance = 2 * _local_mean(a * b) - product
    variance = _local_mean(a * a + b * b) - squares
    return (product + c1) * (covariance + c2) / ((squares + c1) * (variance + c2))


def _within_border(length: int, border: int) -> np.ndarray:
    """Return 1 for the rows or columns that count, which is all of them in a picture that is all border."""
    weights = np.ones(length)
    if length > 2 * border:
        weights[:border] = weights[length - border :] = 0
    return weights


def _local_mean(values: np.ndarray) -> np.ndarray:
    return cv2.sepFilter2D(values, -1, WINDOW, WINDOW, borderType=cv2.BORDER_CONSTANT)


def _tiles_that_differ(a: np.ndarray, b: np.ndarray) -> Iterator[tuple[Region, Region]]:
    """Yield the tiles that count, each as a region with the window's margin and as the tile inside that.

    Where the two pictures agree, the error is 0 and SSIM is 1, and most of a background agrees.
    """
    differs = cv2.absdiff(a, b).reshape(len(a), -1)
    x, y, width, height = cv2.boundingRect(differs)
    for rows, inner_rows in _spans(y, y + height, a.shape[0]):
        for columns, inner_columns in _spans(x // 3, (x + width + 2) // 3, a.shape[1]):
            if differs[rows, 3 * columns.start : 3 * columns.stop].any():
                yield (rows, columns), (inner_rows, inner_columns)


def _spans(first: int, end: int, length: int) -> Iterator[tuple[slice, slice]]:
    first, end = max(first - RADIUS, 0), min(end + RADIUS, length)
    for start in range(first, end, TILE):
        stop, margin = min(start + TILE, end), min(start, RADIUS)
        yield slice(start - margin, stop + RADIUS), slice(margin, margin + stop - start)


def _peak(result: np.ndarray, real: np.ndarray, preset: Preset) -> float:
    if preset.peak == "range of the result":
        return max(float(np.ptp(result)), 1.0)
    if preset.peak == "maximum of the real image":
        return max(float(real.max()), 1.0)
    return 255.0


def _psnr(mse: float, peak: float) -> float:
    return min(10 * math.log10(peak**2 / mse), HIGHEST_PSNR) if mse else HIGHEST_PSNR
