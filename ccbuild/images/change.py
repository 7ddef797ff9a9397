"""How one rendering of some pixels differs from another."""

from dataclasses import dataclass

import numpy as np

from ccbuild.images.pixels import LUMINANCE, srgb_to_linear, to_lab, to_uint8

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
    before, after = to_uint8(before), to_uint8(after)
    old, new = (LINEAR[pixels].reshape(-1, 3).mean(axis=0) + DARKEST for pixels in (before, after))
    stops = np.log2(new / old)
    clipped = ((after >= 254) & (before < 250)) | ((after <= 1) & (before > 10))
    return Change(
        delta_e=round(float(np.linalg.norm(to_lab(after) - to_lab(before), axis=-1).mean()), 2),
        brightness=round(float(np.log2((new @ LUMINANCE) / (old @ LUMINANCE))), 3),
        warmth=round(float(stops[0] - stops[2]), 3),
        clipped=round(float(clipped.any(axis=-1).mean()), 3),
    )
