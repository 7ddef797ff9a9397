"""Find how far the camera shifted between shots of one scene, whatever their light."""

from collections.abc import Sequence

import cv2
import numpy as np

from ccbuild.images.pixels import Box, resize

NOISE_FLOOR = 10  # 8-bit levels added before the log, so that noise in the dark is no edge
FAINT_SLOPE = 0.03  # log brightness a pixel; slopes below this count for little
_LOGS = np.log(np.arange(256, dtype=np.float32) + NOISE_FLOOR)

Offset = tuple[int, int]  # pixels right and down

SIDE = 256  # shots are compared at about this size first
DETAIL_SIDE = 128  # and then, if they seem shifted, on a piece of this size at full resolution
MIN_PEAK = 7.0  # standard deviations of the correlation; chance reaches about 5
MIN_GAIN = 1.25  # a shift must match this much better than none
STILL_GAIN = 4.0  # and this much if part of the picture stood still: then an object or a shadow moved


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


class Registrar:
    """Measures shots, uint8 RGB of one size, against the one with the most edges among the first few."""

    def __init__(self, shots: Sequence[np.ndarray]) -> None:
        self._step = max(round(max(shots[0].shape[:2]) / SIDE), 1)
        fields = [self._coarse_field(shot) for shot in shots]
        best = int(np.argmax([cv2.norm(field) for field in fields]))
        self.reference, self._spectrum = shots[best], _spectrum(fields[best])
        reach = (max(DETAIL_SIDE // self._step, 1),) * 2
        busyness = cv2.blur(cv2.magnitude(*cv2.split(fields[best])), reach, borderType=cv2.BORDER_CONSTANT)
        x, y = (at * self._step - DETAIL_SIDE // 2 for at in cv2.minMaxLoc(busyness)[3])
        self._detail = Box(x, y, DETAIL_SIDE, DETAIL_SIDE)
        self.offsets = [self._offset(shot, field) for shot, field in zip(shots, fields, strict=True)]

    def offset(self, shot: np.ndarray) -> Offset:
        """Return how much further on the reference's content lies in another shot."""
        return self._offset(shot, self._coarse_field(shot))

    def _offset(self, shot: np.ndarray, field: np.ndarray) -> Offset:
        x, y = np.rint(_shift(self._spectrum, _spectrum(field)) * self._step).astype(int).tolist()
        if (x or y) and self._step > 2:
            pieces = cut(self.reference, self._detail), cut(shot, self._detail, (x, y))
            fine = _shift(*(_spectrum(_field(cv2.cvtColor(piece, cv2.COLOR_RGB2GRAY))) for piece in pieces))
            if np.abs(fine).max() < (self._step + 1) / 2:
                return x + round(fine[0]), y + round(fine[1])
        return x, y

    def _coarse_field(self, shot: np.ndarray) -> np.ndarray:
        width, height = (max(side // self._step, 1) for side in shot.shape[1::-1])
        grey = cv2.cvtColor(shot[: height * self._step, : width * self._step], cv2.COLOR_RGB2GRAY)
        return _field(resize(grey, (width, height)))


def cut(pixels: np.ndarray, box: Box, offset: Offset = (0, 0)) -> np.ndarray:
    """Return the pixels of `box` moved by `offset`, repeating the outermost ones where it overhangs."""
    left, top, (width, height) = box.x + offset[0], box.y + offset[1], box.size
    rows, columns = pixels.shape[:2]
    if left >= 0 and top >= 0 and left + width <= columns and top + height <= rows:
        return pixels[top : top + height, left : left + width]
    move = np.array([[1, 0, -left], [0, 1, -top]], np.float64)
    return cv2.warpAffine(
        pixels, move, (width, height), flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
    )


def _field(grey: np.ndarray) -> np.ndarray:
    return orientations(*slopes(log_levels(grey)))


def _spectrum(field: np.ndarray) -> np.ndarray:
    height, width = field.shape[:2]
    padded = np.zeros((cv2.getOptimalDFTSize(height), cv2.getOptimalDFTSize(width), 2), np.float32)
    padded[1 : height - 1, 1 : width - 1] = field[
        1:-1, 1:-1
    ]  # the frame's own edge would pull the peak to zero
    return cv2.dft(padded)


def _shift(reference: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return the (x, y) peak of two spectra's correlation, to part of a pixel; zero if it is doubtful."""
    match = cv2.extractChannel(cv2.idft(cv2.mulSpectrums(other, reference, 0, conjB=True)), 0)
    _, best, _, (x, y) = cv2.minMaxLoc(match)
    chance = MIN_PEAK * cv2.meanStdDev(match)[1].item()
    if best <= chance:
        return np.zeros(2)
    still = match[0, 0]
    has_own_peak = still > max(chance, best / STILL_GAIN) and still >= np.max(_neighbours(match, 0, 0))
    if has_own_peak or best < MIN_GAIN * still:
        x = y = 0
    before, after = _neighbours(match, x, y)
    fraction = (after - before) / np.maximum(2 * (2 * match[y, x] - before - after), 1e-9)
    size = np.array(match.shape[::-1])
    return ((x, y) + size // 2) % size - size // 2 + fraction.clip(-0.49, 0.49)


def _neighbours(match: np.ndarray, x: int, y: int) -> np.ndarray:
    """Return the values to the left and above, then to the right and below; a correlation wraps round."""
    height, width = match.shape
    return np.array([[match[y, (x + step) % width], match[(y + step) % height, x]] for step in (-1, 1)])
