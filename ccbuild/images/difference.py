"""How one rendering of some pixels differs from another."""

from dataclasses import dataclass

import numpy as np

from ccbuild.images.pixels import LUMINANCE, linear_to_lab, srgb_to_linear, to_uint8

LINEAR = srgb_to_linear(np.arange(256) / 255)
DARKEST = LINEAR[1]  # keeps the logarithm of black finite


@dataclass(frozen=True)
class Difference:
    delta_e: float  # mean distance in CIELAB
    brightness: float  # stops of mean luminance; positive is brighter
    warmth: float  # stops of red over blue; positive is warmer
    clipped: float  # share of the pixels that had room in a channel and have none left


class Original:
    """Some sRGB pixels, (height, width, 3), ready to be compared with other renderings of them."""

    def __init__(self, pixels: np.ndarray) -> None:
        self._levels = to_uint8(pixels).reshape(-1, 3)
        self._average = np.full(len(self._levels), 1 / len(self._levels))  # products are quicker than sums
        linear = LINEAR.take(self._levels)
        self._mean, self._lab = self._average @ linear + DARKEST, linear_to_lab(linear)

    def difference(self, pixels: np.ndarray) -> Difference:
        before, after = self._levels, to_uint8(pixels).reshape(-1, 3)
        linear = LINEAR.take(after)
        mean = self._average @ linear + DARKEST
        stops, moves = np.log2(mean / self._mean), linear_to_lab(linear) - self._lab
        clipped = ((after >= 254) & (before < 250)) | ((after <= 1) & (before > 10))
        return Difference(
            delta_e=round(float(np.sqrt(moves**2 @ np.ones(3)).mean()), 2),
            brightness=round(float(np.log2((mean @ LUMINANCE) / (self._mean @ LUMINANCE))), 3),
            warmth=round(float(stops[0] - stops[2]), 3),
            clipped=round(float((clipped[:, 0] | clipped[:, 1] | clipped[:, 2]).mean()), 3),
        )
