"""A light, known by the colours that a ColorChecker has under it."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import compress, filterfalse
from math import isnan
from statistics import median
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ccbuild.errors import InputError
from ccbuild.images.pixels import LUMINANCE, linear_to_srgb, srgb_to_linear

# "ColorChecker 2005" in 8-bit sRGB, as the ccHarmony paper uses it: one line for each row of the chart.
_LEVELS = [
    [(116, 81, 67), (199, 147, 129), (91, 122, 156), (90, 108, 64), (130, 128, 176), (92, 190, 172)],
    [(224, 124, 47), (68, 91, 170), (198, 82, 97), (94, 58, 106), (159, 189, 63), (230, 162, 39)],
    [(35, 63, 147), (67, 149, 74), (180, 49, 57), (238, 198, 20), (193, 84, 151), (0, 136, 170)],
    [(245, 245, 243), (200, 202, 202), (161, 163, 163), (121, 121, 122), (82, 84, 86), (49, 49, 51)],
]

# (24, 3) sRGB on 0-1 in reading order: dark skin first, black last.
STANDARD_PATCHES = np.reshape(_LEVELS, (24, 3)) / 255
STANDARD_PATCHES.setflags(write=False)

GREYS = slice(18, 24)  # white to black

# A channel this near either end of the range may have been cut off by the camera.
FLOOR, CEILING = 2.5 / 255, 249.5 / 255
_STANDARD_LINEAR = srgb_to_linear(np.maximum(STANDARD_PATCHES, FLOOR))
_ROUNDING = 1e-3  # resampling and float32 arithmetic leave values a hair outside 0-1


def swap_row_order(patches: np.ndarray) -> np.ndarray:
    """Turn (24, ...) values from grey-first order into reading order, or back.

    The ccHarmony, Gehler and Rendered WB files list the chart's rows from the bottom, each left to right.
    """
    return patches.reshape(4, 6, *patches.shape[1:])[::-1].reshape(patches.shape)


@dataclass(frozen=True, eq=False)
class Light:
    """A light as one camera rendered it. Build one with `from_patches` or `standard`."""

    measured: np.ndarray  # (24, 3) sRGB on 0-1 in reading order, read-only; NaN rows are unusable
    stops: float = 0.0  # how much brighter than measured; see `exposed`

    @classmethod
    def from_patches(cls, colours: ArrayLike) -> Self:
        """Return the light that gives a chart these (24, 3) sRGB colours, on 0-1 and in reading order.

        A row with a NaN is an unusable patch.
        """
        try:
            patches = np.array(colours, dtype=np.float64, order="C")
        except (TypeError, ValueError) as error:
            raise InputError(f"Patch colours must be 24 rows of three numbers: {error}") from error
        if patches.shape != (24, 3):
            raise InputError(f"Patch colours must have shape (24, 3), not {patches.shape}.")
        unusable = np.isnan(patches).any(axis=1)
        if unusable.all():
            raise InputError("All 24 patches are NaN. A light needs usable patches.")
        patches[unusable] = np.nan
        low, high = patches[~unusable].min(), patches[~unusable].max()
        if low < -_ROUNDING or high > 1 + _ROUNDING:
            raise InputError(
                f"Patch colours must be sRGB on 0-1, but run from {low:g} to {high:g}. "
                "Divide 8-bit values by 255 and 16-bit values by 65535."
            )
        patches.clip(0, 1, out=patches).setflags(write=False)
        return cls(patches)

    @classmethod
    @cache
    def standard(cls) -> Self:
        """Return the light under which a chart shows its published colours."""
        return cls(STANDARD_PATCHES)

    def exposed(self, stops: float) -> Self:
        """Return the same light, `stops` brighter, or darker if negative."""
        if not np.isfinite(stops):
            raise InputError(f"An exposure change must be a finite number of stops, not {stops}.")
        return replace(self, stops=self.stops + float(stops))

    @cached_property
    def patches(self) -> np.ndarray:
        """(24, 3) sRGB in reading order, NaN where unusable. After `exposed`, values may pass 1."""
        if not self.stops:
            return self.measured
        return linear_to_srgb(srgb_to_linear(self.measured) * 2**self.stops)

    @property
    def clipped(self) -> np.ndarray:
        """(24, 3) bool: the channels that were measured at either end of the range."""
        return (self.measured < FLOOR) | (self.measured > CEILING)

    @property
    def exposure(self) -> float:
        """Stops brighter than standard light; negative is darker."""
        return float(self._channel_stops @ LUMINANCE) + self.stops

    @property
    def warmth(self) -> float:
        """Stops of red over blue, against standard light: positive is warmer, negative cooler."""
        return float(self._channel_stops[0] - self._channel_stops[2])

    @property
    def tint(self) -> float:
        """Stops of green over red and blue, against standard light."""
        return float(self._channel_stops @ (-0.5, 1, -0.5))

    @cached_property
    def _channel_stops(self) -> np.ndarray:
        """(3,) how many stops each channel lies above standard, read off the greys where they serve."""
        stops = np.log2(srgb_to_linear(np.maximum(self.measured, FLOOR)) / _STANDARD_LINEAR).T.tolist()
        whole = ((self.measured >= FLOOR) & (self.measured <= CEILING)).T.tolist()
        return np.array([_typical(*channel) for channel in zip(stops, whole, strict=True)])


def _typical(stops: list[float], whole: list[bool]) -> float:
    """Return the median over the unclipped greys, or else the unclipped patches, or else the usable ones."""
    return median(
        list(compress(stops[GREYS], whole[GREYS]))
        or list(compress(stops, whole))
        or list(filterfalse(isnan, stops))
    )
