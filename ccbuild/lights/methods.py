"""The relighting methods: each is a per-pixel formula and a way to find its coefficients."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ccbuild.errors import InputError
from ccbuild.lights.formulas import Colour, default_formula, paper_formula
from ccbuild.lights.light import Light
from ccbuild.lights.paper import fit_paper
from ccbuild.lights.standard import STANDARD_PATCHES


@dataclass(frozen=True)
class Method:
    formula: Callable[..., Colour]
    coefficients: Callable[[Light, Light], np.ndarray]


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose from: {', '.join(METHODS)}.")
    return METHODS[name]


@lru_cache(maxsize=16384)
def _fitted(fit: Callable, patches: bytes):
    return fit(np.frombuffer(patches).reshape(24, 3))


def _paper(source: Light, target: Light) -> np.ndarray:
    forward, reverse = (
        _fitted(fit_paper, source.patches.tobytes())[0],
        _fitted(fit_paper, target.patches.tobytes())[1],
    )
    return np.concatenate([forward, reverse]).ravel()


def _matrix(patches: np.ndarray) -> np.ndarray:
    usable = ~np.isnan(patches[:, 0])
    if usable.sum() < 6:
        raise InputError("Too few usable patches.")
    return np.linalg.lstsq(STANDARD_PATCHES[usable] ** 2, patches[usable] ** 2)[0].T + 1e-6 * np.eye(3)


def _default(source: Light, target: Light) -> np.ndarray:
    a, b = (_fitted(_matrix, light.patches.tobytes()) for light in (source, target))
    return (b @ np.linalg.inv(a)).ravel()


METHODS = {"default": Method(default_formula, _default), "paper": Method(paper_formula, _paper)}
