"""The ccHarmony paper's polynomial matching: two separate least-squares fits for each light."""

import numpy as np

from ccbuild.errors import InputError
from ccbuild.lights.formulas import polynomial_terms
from ccbuild.lights.standard import STANDARD_PATCHES

TERMS = 11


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
        raise InputError(
            f"The paper's fit needs {TERMS} usable patches, and this chart has {usable.sum()}. "
            "Use the default method, which needs fewer."
        )
    seen, standard = patches[usable], STANDARD_PATCHES[usable]
    return fit_polynomial(seen, standard), fit_polynomial(standard, seen)
