"""The relighting methods. Each goes through standard light: one formula there, and one on to the target."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ccbuild.errors import InputError, UnusableLightError
from ccbuild.lights.camera import Camera, fit_camera
from ccbuild.lights.formulas import Formula, develop, polynomial, polynomial_terms, render, undevelop
from ccbuild.lights.light import STANDARD_PATCHES, Light
from ccbuild.lights.rendering import Rendering

TERMS = 11

CACHED_FITS = 32768  # about 1.5 kB each
CACHED_CAMERAS = 1024

Target = Light | Rendering


def fit_polynomial(colours: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return the (3, 11) matrix that takes the terms of (n, 3) `colours` nearest to `wanted`."""
    terms = np.column_stack([*polynomial_terms(*colours.T), np.ones(len(colours))])
    return np.linalg.lstsq(terms, wanted)[0].T


def fit_paper(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (3, 11) matrices to and from standard light, for sRGB on 0-1.

    The paper works on 0-255. The fitted map is the same, and this scale is far better conditioned.
    """
    usable = ~np.isnan(patches[:, 0])
    if usable.sum() < TERMS:
        raise UnusableLightError(
            f"The paper's fit needs {TERMS} usable patches, and this chart has {usable.sum()}. "
            "Use the default method, which needs fewer."
        )
    seen, standard = patches[usable], STANDARD_PATCHES[usable]
    return fit_polynomial(seen, standard), fit_polynomial(standard, seen)


@dataclass(frozen=True, eq=False)
class Method:
    name: str
    to_standard: Formula
    from_standard: Formula
    fit: Callable[[Light], np.ndarray]  # (2, n): the coefficients of those two formulas

    def coefficients(self, light: Target) -> np.ndarray:
        """Return the read-only result of `fit`. Equal lights share one fit within a process."""
        if isinstance(light, Rendering):
            return light.coefficients
        if not isinstance(light, Light):
            raise InputError(
                f"Expected a Light, not {type(light).__name__}. Make one with Light.from_patches(colours)."
            )
        return _cached_fit(self, light.measured.tobytes(), light.stops)


def method_named(name: str | Method) -> Method:
    if isinstance(name, Method):
        return name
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
    "default": Method("default", undevelop, develop, _fit_default),
    "paper": Method("paper", polynomial, polynomial, _fit_paper),
}


RENDERING = Method("rendering", undevelop, render, _fit_default)  # whose targets are Renderings
