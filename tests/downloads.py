"""Stand-ins for the NUS and Gehler downloads: rendered scenes through measured camera sensitivities."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import scipy.io

from ccbuild.lights.spectral import Capture, black_body, load_spectra
from ccbuild.samples.scenes import build_stage, shoot
from ccbuild.samples.shading import Beam, shade

SIZE = (480, 360)
BEAM = Beam(30, 40, 0.2)
GREY_FIRST = [*range(18, 24), *range(12, 18), *range(6, 12), *range(6)]


class BareSensor(Capture):
    """A camera that neither balances nor corrects. White gives 1 in green."""

    def expose(self, reflectances):
        spectra = load_spectra()
        power = spectra.lamps[self.lamp] if isinstance(self.lamp, str) else black_body(self.lamp)
        response = power[:, None] * spectra.cameras[self.camera]
        return reflectances @ response / response.sum(axis=0)[1]


@dataclass(frozen=True)
class Shot:
    light: np.ndarray  # (height, width, 3) as the sensor receives it
    centres: np.ndarray | None
    mask: np.ndarray
    neutral: np.ndarray  # the same scene as a finished photo in standard light

    def frame(self, black=2048, saturation=15303, exposure=0.4):
        """Return uint16 levels with shot noise and read noise, as the datasets' PNG files hold them."""
        rng = np.random.default_rng(0)
        signal = self.light * exposure
        noisy = signal + rng.normal(size=signal.shape) * np.sqrt(signal * 3e-5 + 2e-7)
        return np.rint(black + noisy * (saturation - black)).clip(0, saturation).astype(np.uint16)


@cache
def shot(seed, lamp="D65", camera="Nikon", chart="corner", size=SIZE):
    stage = _stage(seed, size, chart)
    scene = shoot(stage, Capture(), BEAM, np.random.default_rng(seed))
    light = cv2.GaussianBlur(shade(stage, BEAM, BareSensor(lamp, camera), scene.shadow), (3, 3), 0.65)
    return Shot(np.maximum(light, 0), scene.chart and scene.chart.centres, scene.masks[0], scene.photo)


@cache
def _stage(seed, size, chart):
    return build_stage(seed, size, chart)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    stored = pixels[..., ::-1] if pixels.ndim == 3 else pixels
    path.write_bytes(cv2.imencode(path.suffix.lower(), stored)[1])
    return path


def save_ground_truth(path, black, saturation):
    levels = {"darkness_level": np.uint16(black), "saturation_level": np.uint16(saturation)}
    scipy.io.savemat(path, levels | {"CC_coords": np.zeros((1, 4))})


def save_gehler_annotation(path, centres, size=SIZE):
    """Coordinates are those of a frame twice the photo's size."""
    board = centres[[0, 5, 18, 23]]
    points = [size, *board, *_squares(centres).reshape(-1, 2) + 0.5]
    _save_rows(path, [f"{2 * x:f} {2 * y:f}" for x, y in points])


def save_boxed_annotation(path, centres):
    squares = _squares(centres)[GREY_FIRST]
    origin = squares.min(axis=(0, 1)) - 5
    rows = [
        [*origin, *np.ptp(squares, axis=(0, 1)) + 10],
        *(squares - origin + 1).swapaxes(1, 2).reshape(-1, 4),
    ]
    _save_rows(path, [",".join(f"{value:g}" for value in row) for row in rows])


def _squares(centres):
    return centres[:, None] + np.array([[-2, -2], [2, -2], [2, 2], [-2, 2]])


def _save_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(rows))
