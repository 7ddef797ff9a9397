"""Relight a NumPy picture."""

from collections.abc import Iterable, Iterator

import numpy as np

from ccbuild.images.pixels import require_rgb
from ccbuild.lights.kernel import compile_kernel
from ccbuild.lights.light import Light
from ccbuild.lights.methods import method_named


def relight(
    image: np.ndarray, source: Light, target: Light, mask: np.ndarray | None = None, method: str = "default"
) -> np.ndarray:
    require_rgb(image)
    chosen = method_named(method)
    pixels = np.ascontiguousarray(image, np.float32 if image.dtype == np.float16 else None)
    height, width = image.shape[:2]
    if mask is None:
        weights, step, full, out = np.ones(width, np.uint8), 0, 1.0, np.empty_like(pixels)
    else:
        weights = np.ascontiguousarray(mask, np.float32 if mask.dtype.kind == "f" else np.uint8)
        step, full, out = width, 1 / 255 if weights.max() > 1 else 1.0, pixels.copy()
    k = chosen.coefficients(source, target).astype(np.float64 if image.dtype == np.float64 else np.float32)
    kernel = compile_kernel(chosen.formula, pixels.dtype, weights.dtype, False)
    kernel(pixels.ravel(), 3 * width, 1, out.ravel(), 1, weights.ravel(), step, full, width, 0, height, k)
    return out.astype(image.dtype, copy=False)


def relight_each(
    image: np.ndarray,
    source: Light,
    targets: Iterable[Light],
    mask: np.ndarray | None = None,
    method: str = "default",
) -> Iterator[np.ndarray]:
    for target in targets:
        yield relight(image, source, target, mask, method)
