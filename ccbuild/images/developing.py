"""Develop linear camera RGB into sRGB: levels, white balance, colour matrix, exposure and tone curve."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from ccbuild.images.pixels import LUMINANCE, linear_to_srgb

FULL = 65535
KNEE = 0.6  # linear level above which highlights roll off, to reach white where the sensor saturates

# The meter reads these quantiles of a scene: the middle of each tenth, then its highlights.
QUANTILES = (*np.arange(0.05, 1, 0.1), 0.99)
KEY = 0.12  # where a meter puts the average tone
HIGHLIGHTS = 0.9  # the most that they may reach, so that a lit subject survives a dark background
MAX_STOPS = 4.0  # beyond this a frame shows only noise
METER_SAMPLES = 2**16


class Development(NamedTuple):
    """How one frame is developed. Levels are shares of the file's range."""

    black: float = 0.0
    saturation: float = 1.0
    gains: tuple[float, ...] = (1.0, 1.0, 1.0)  # white balance; the least is 1
    matrix: tuple[float, ...] = (1, 0, 0, 0, 1, 0, 0, 0, 1)  # to linear sRGB, by rows; each sums to 1
    stops: float = 0.0  # never negative, which would turn saturated highlights grey

    @property
    def ceilings(self) -> np.ndarray:
        """(3,) the levels that are white after balancing. A channel left above its own would tint the sky."""
        return self.black + (self.saturation - self.black) / np.array(self.gains)

    @property
    def affine(self) -> np.ndarray:
        """(3, 4) from levels to linear sRGB before exposure."""
        linear = np.reshape(self.matrix, (3, 3)) / (self.ceilings - self.black)
        return np.column_stack([linear, -self.black * linear.sum(axis=1)])

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Development":
        return cls(**stored)._replace(gains=tuple(stored["gains"]), matrix=tuple(stored["matrix"]))


def develop(frame: np.ndarray, development: Development) -> np.ndarray:
    """Return (height, width, 3) uint8 sRGB for a linear frame, uint8 or uint16."""
    levels = frame if frame.dtype == np.uint16 else np.multiply(frame, FULL // 255, dtype=np.uint16)
    ceilings = np.ceil(development.ceilings * FULL).clip(0, FULL).astype(np.uint16)
    linear = np.minimum(levels, np.tile(ceilings, (frame.shape[1], 1)), order="C")  # whole rows vectorise
    np.maximum(linear, round(development.black * FULL), out=linear)
    cv2.transform(linear, development.affine * (1, 1, 1, FULL), dst=linear)
    curve = _tone_curve(np.linspace(0, 1, FULL + 1), development.stops)
    return cv2.LUT(linear, np.rint(curve * 255).astype(np.uint8))


def develop_colours(levels: np.ndarray, development: Development) -> np.ndarray:
    """Return the sRGB on 0-1 that `develop` gives (N, 3) levels on 0-1, before it rounds."""
    affine = development.affine
    linear = levels.clip(development.black, development.ceilings) @ affine[:, :3].T + affine[:, 3]
    return _tone_curve(linear.clip(0, 1), development.stops).clip(0, 1)


def meter_stride(frame: np.ndarray) -> int:
    """Return the step between the pixels that are enough to meter a frame."""
    return max(int((frame[..., 0].size / METER_SAMPLES) ** 0.5), 1)


def choose_stops(tones: np.ndarray) -> float:
    """Return the exposure for a scene, from the (QUANTILES, 3) of its balanced channels; saturation is 1."""
    *tenths, highlights = np.maximum(tones @ LUMINANCE, 1e-6)
    average = np.mean(np.sqrt(tenths)) ** 2  # as the eye averages; a log mean is ruled by the deepest shadows
    return float(np.log2(min(KEY / average, HIGHLIGHTS / highlights)).clip(0, MAX_STOPS))


def _tone_curve(linear: np.ndarray, stops: float) -> np.ndarray:
    """Expose, roll the highlights off by Reinhard's curve with a white point, and encode."""
    exposed = linear * 2**stops
    excess, white = np.maximum(exposed - KNEE, 0) / (1 - KNEE), (2**stops - KNEE) / (1 - KNEE)
    shoulder = excess * (1 + excess / white**2) / (1 + excess)
    return linear_to_srgb(np.minimum(exposed, KNEE) + (1 - KNEE) * shoulder)
