"""How one rendering of some pixels differs from another."""

import math
from dataclasses import dataclass

import numba
import numpy as np

from ccbuild.images.pixels import _TO_XYZ as TO_XYZ
from ccbuild.images.pixels import srgb_to_linear, to_uint8

LINEAR = srgb_to_linear(np.arange(256) / 255)
FAINT = 3.0  # in CIELAB; added to a spread or a chroma, so that a flat or grey object's ratio means something
DARKEST = LINEAR[1]  # keeps the logarithm of black finite
FLOORS = (*[float(DARKEST)] * 4, FAINT, FAINT)
ROOT_STEPS = 4096
_STEPS = np.arange(ROOT_STEPS + 8) / ROOT_STEPS
ROOTS = np.where(_STEPS > 0.008856, np.cbrt(_STEPS), 7.787 * _STEPS + 16 / 116)


@dataclass(frozen=True)
class Difference:
    delta_e: float  # mean distance in CIELAB
    brightness: float  # stops of mean luminance; positive is brighter
    warmth: float  # stops of red over blue; positive is warmer
    clipped: float  # share of the pixels that had room in a channel and have none left
    contrast: float  # stops of the spread of lightness
    saturation: float  # stops of mean chroma
    hue_shift: float  # the mean part of `delta_e` that is a change of hue


class Original:
    """Some sRGB pixels, (height, width, 3), ready to be compared with other renderings of them."""

    def __init__(self, pixels: np.ndarray) -> None:
        self._levels = np.ascontiguousarray(to_uint8(pixels).reshape(-1, 3))
        self._lab = np.empty((len(self._levels), 4))
        self._figures = _measure(self._levels, self._levels, self._lab, LINEAR, TO_XYZ, True)

    def difference(self, pixels: np.ndarray) -> Difference:
        levels = np.ascontiguousarray(to_uint8(pixels).reshape(-1, 3))
        *after, delta_e, hue_shift, clipped = _measure(levels, self._levels, self._lab, LINEAR, TO_XYZ, False)
        red, _, blue, brightness, contrast, saturation = (
            math.log2((new + floor) / (old + floor))
            for new, old, floor in zip(after, self._figures, FLOORS, strict=False)
        )
        figures = brightness, red - blue, clipped, contrast, saturation
        return Difference(round(delta_e, 2), *(round(figure, 3) for figure in figures), round(hue_shift, 2))  # type: ignore[call-arg]


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _measure(
    levels: np.ndarray,
    original: np.ndarray,
    lab: np.ndarray,
    linear: np.ndarray,
    to_xyz: np.ndarray,
    is_original: bool,
) -> tuple[float, ...]:
    """Return the means behind a Difference, in one pass. The original's L, a, b and chroma go into `lab`."""
    red = green = blue = grey = sum_l = sum_ll = sum_c = delta_e = hue_shift = clipped = 0.0
    for n in range(len(levels)):
        r, g, b = linear[levels[n, 0]], linear[levels[n, 1]], linear[levels[n, 2]]
        luminance = to_xyz[1, 0] * r + to_xyz[1, 1] * g + to_xyz[1, 2] * b
        x = _compressed(to_xyz[0, 0] * r + to_xyz[0, 1] * g + to_xyz[0, 2] * b)
        y, z = _compressed(luminance), _compressed(to_xyz[2, 0] * r + to_xyz[2, 1] * g + to_xyz[2, 2] * b)
        lightness, across, up = 116 * y - 16, 500 * (x - y), 200 * (y - z)
        chroma = math.sqrt(across**2 + up**2)
        if is_original:
            lab[n] = lightness, across, up, chroma
        colour_shift = (across - lab[n, 1]) ** 2 + (up - lab[n, 2]) ** 2
        delta_e += math.sqrt(colour_shift + (lightness - lab[n, 0]) ** 2)
        hue_shift += math.sqrt(max(colour_shift - (chroma - lab[n, 3]) ** 2, 0))
        red, green, blue, grey = red + r, green + g, blue + b, grey + luminance
        sum_l, sum_ll, sum_c = sum_l + lightness, sum_ll + lightness**2, sum_c + chroma
        lost = False
        for c in range(3):
            lost |= (levels[n, c] >= 254) & (original[n, c] < 250) | (levels[n, c] <= 1) & (
                original[n, c] > 10
            )
        clipped += lost
    share = 1 / len(levels)
    spread = math.sqrt(max(sum_ll * share - (sum_l * share) ** 2, 0))
    means = red * share, green * share, blue * share, grey * share, spread, sum_c * share
    return (*means, delta_e * share, hue_shift * share, clipped * share)


@numba.njit(inline="always")
def _compressed(value: float) -> float:
    """CIELAB's curve. A table of cube roots is several times quicker than taking them."""
    place = value * ROOT_STEPS
    below = int(place)
    return ROOTS[below] + (ROOTS[below + 1] - ROOTS[below]) * (place - below)
