"""Edges as they survive a change of light: slopes of log brightness, and their orientations."""

import cv2
import numpy as np

NOISE_FLOOR = 10  # 8-bit levels added before the log, so that noise in the dark is no edge
FAINT_SLOPE = 0.03  # log brightness a pixel; slopes below this count for little
_LOGS = np.log(np.arange(256, dtype=np.float32) + NOISE_FLOOR)


def log_levels(pixels: np.ndarray) -> np.ndarray:
    """Return float32 logs of uint8 sRGB, in which a surface's colour and the light on it add up."""
    return cv2.LUT(pixels, _LOGS)


def slopes(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the change for each pixel along x and along y."""
    return cv2.Sobel(logs, -1, 1, 0, scale=1 / 8), cv2.Sobel(logs, -1, 0, 1, scale=1 / 8)


def orientations(along_x: np.ndarray, along_y: np.ndarray) -> np.ndarray:
    """Return (height, width, 2) vectors at twice each edge's angle, of length about 1.

    Doubling makes light-on-dark equal dark-on-light, and the length hardly depends on contrast. The local
    mean is taken out, and smooth shading goes with it.
    """
    xx, yy = along_x * along_x, along_y * along_y
    weight = 1 / (xx + yy + FAINT_SLOPE**2)
    field = cv2.merge([(xx - yy) * weight, 2 * along_x * along_y * weight])
    return cv2.subtract(field, cv2.blur(field, (7, 7)))
