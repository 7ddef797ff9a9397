"""How one rendering of some pixels differs from another."""

from dataclasses import dataclass

import numpy as np

from ccbuild.images.pixels import LUMINANCE, linear_to_lab, srgb_to_linear, to_uint8

LINEAR = srgb_to_linear(np.arange(256) / 255)
DARKEST = LINEAR[1]  # keeps the logarithm of black finite


@dataclass(frozen=True)
class Change:
    delta_e: float  # mean distance in CIELAB
    brightness: float  # stops of mean luminance; positive is brighter
    warmth: float  # stops of red over blue; positive is warmer
    clipped: float  # share of the pixels that had room in a channel and have none left


def measure_change(before: np.ndarray, after: np.ndarray) -> Change:
    """Compare two sRGB arrays of one shape, (height, width, 3), pixel by pixel."""
    before, after = (to_uint8(pixels).reshape(-1, 3) for pixels in (before, after))
    linear = LINEAR.take(np.stack([before, after]))
    # Sums over so short an axis are several times quicker as products.
    old, new = np.full(len(before), 1 / len(before)) @ linear + DARKEST
    stops, moves = np.log2(new / old), np.subtract(*linear_to_lab(linear))
    clipped = ((after >= 254) & (before < 250)) | ((after <= 1) & (before > 10))
    return Change(
        delta_e=round(float(np.sqrt(moves**2 @ np.ones(3)).mean()), 2),
        brightness=round(float(np.log2((new @ LUMINANCE) / (old @ LUMINANCE))), 3),
        warmth=round(float(stops[0] - stops[2]), 3),
        clipped=round(float((clipped[:, 0] | clipped[:, 1] | clipped[:, 2]).mean()), 3),
    )
