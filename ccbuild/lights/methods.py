"""The relighting methods. Each goes through standard light: one formula there, and one on to the target."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ccbuild.errors import InputError
from ccbuild.lights.camera import Camera, fit_camera
from ccbuild.lights.formulas import Formula, develop, polynomial, undevelop
from ccbuild.lights.light import Light
from ccbuild.lights.paper import fit_paper

CACHED_FITS = 32768  # about 1.5 kB each
CACHED_CAMERAS = 1024


@dataclass(frozen=True, eq=False)
class Method:
    to_standard: Formula
    from_standard: Formula
    fit: Callable[[Light], np.ndarray]  # (2, n): the coefficients of those two formulas

    def coefficients(self, light: Light) -> np.ndarray:
        """Return the read-only result of `fit`. Equal lights share one fit within a process."""
        if not isinstance(light, Light):
            raise InputError(
                f"Expected a Light, not {type(light).__name__}. Make one with Light.from_patches(colours)."
            )
        return _cached_fit(self, light.measured.tobytes(), light.stops)


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose from: {', '.join(METHODS)}.")
    return METHODS[name]


@lru_cache(maxsize=CACHED_FITS)
def _cached_fit(method: Method, measured: bytes, stops: float) -> np.ndarray:
    coefficients = method.fit(Light(_patches_in(measured), stops))
    coefficients.setflags(write=False)
    return coefficients


@lru_cache(maxsize=CACHED_CAMERAS)
def _cached_camera(measured: bytes) -> Camera:
    """Every exposure of a light shares this fit."""
    return fit_camera(_patches_in(measured))


def _patches_in(measured: bytes) -> np.ndarray:
    return np.frombuffer(measured).reshape(24, 3)


def _fit_default(light: Light) -> np.ndarray:
    camera = _cached_camera(light.measured.tobytes())
    if light.stops:
        camera = camera.exposed(light.stops)
    return np.stack([camera.undevelop_coefficients(), camera.develop_coefficients()])


def _fit_paper(light: Light) -> np.ndarray:
    return np.reshape(fit_paper(light.patches), (2, -1))


METHODS = {
    "default": Method(undevelop, develop, _fit_default),
    "paper": Method(polynomial, polynomial, _fit_paper),
}
