"""The CPU back end: a formula compiled by numba into one vectorised pass over a band of rows."""

import inspect
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numba
import numpy as np
from numba import types
from numba.extending import overload, register_jitable

from ccbuild.lights import formulas
from ccbuild.lights.formulas import Colour, Value, clip

BLOCK = 64  # pixels skipped or relit together: one cache line of an 8-bit mask

# Fused multiply-adds, but no approximations: a pixel's value must not depend on where in a row it lies.
_OPTIONS = {"fastmath": {"contract", "nsz"}, "error_model": "numpy"}
_INLINED = {**_OPTIONS, "forceinline": True, "_nrt": False}


@overload(formulas.clip, jit_options=_INLINED)
def _scalar_clip(x, low, high):  # type: ignore[no-untyped-def]
    same_type = x

    def scalar_clip(x, low, high):  # type: ignore[no-untyped-def]
        x = x if x > same_type(low) else same_type(low)
        return x if x < same_type(high) else same_type(high)

    return scalar_clip


@overload(formulas.root, jit_options=_INLINED)
def _scalar_root(x):  # type: ignore[no-untyped-def]
    return lambda x: np.sqrt(x)


for _, _function in inspect.getmembers(formulas, inspect.isfunction):
    if _function not in (formulas.clip, formulas.root):
        register_jitable(**_INLINED)(_function)


@register_jitable(**_INLINED)
def _block_is_empty(weights: np.ndarray, start: int) -> bool:
    found = False
    block = weights[start : start + BLOCK]
    for x in range(len(block)):
        found |= block[x] != 0
    return not found


@cache
def compile_kernel(
    formula: Callable[..., Colour], pixel: np.dtype, weight: np.dtype, planar: bool
) -> Callable:
    """Return the kernel for one formula, pixel type, mask type and layout."""
    real = np.float64 if pixel == np.float64 else np.float32
    whole = pixel.kind == "u"
    white = real(np.iinfo(pixel).max if whole else 1)
    to_unit, half = real(1 / white), real(0.5)
    stored = np.int32 if whole else real
    index = np.uintp  # unsigned, or numba tests each index for wrapping and the loop stays scalar
    step = index(1 if planar else 3)

    def kernel(
        pixels, row_step, plane_step, out, out_plane_step, mask, mask_step, full, width, top, bottom, k
    ):  # type: ignore[no-untyped-def]
        green, out_green = (index(plane_step), index(out_plane_step)) if planar else (index(1), index(1))
        blue, out_blue = green + green, out_green + out_green
        for y in range(top, bottom):
            weights = mask[y * mask_step : y * mask_step + width]
            start = 0
            while start < width:
                end = start
                while end < width and not _block_is_empty(weights, end):
                    end += BLOCK
                for x in range(index(start), index(min(end, width))):
                    i, o = index(y * row_step) + x * step, (index(y * width) + x) * step
                    r, g, b = real(pixels[i]), real(pixels[i + green]), real(pixels[i + blue])
                    lit = formula(r * to_unit, g * to_unit, b * to_unit, k)
                    w = real(weights[x]) * full
                    if whole:
                        keep = real(1) - w
                        w *= white
                        out[o] = stored(w * lit[0] + (keep * r + half))
                        out[o + out_green] = stored(w * lit[1] + (keep * g + half))
                        out[o + out_blue] = stored(w * lit[2] + (keep * b + half))
                    else:
                        keep = real(1) - w
                        out[o] = w * lit[0] + keep * r if w else r
                        out[o + out_green] = w * lit[1] + keep * g if w else g
                        out[o + out_blue] = w * lit[2] + keep * b if w else b
                start = end + BLOCK

    def flat(dtype, readonly=True):
        return types.Array(numba.from_dtype(np.dtype(dtype)), 1, "C", readonly=readonly)

    n = types.intp
    signature = types.void(
        flat(pixel), n, n, flat(pixel, False), n, flat(weight), n, numba.from_dtype(real), n, n, n, flat(real)
    )
    digest = zlib.crc32(Path(formulas.__file__).read_bytes())
    kernel.__qualname__ = f"{formula.__name__}_{pixel}_{weight}_{planar:d}_{digest:08x}"
    return numba.njit(signature, nogil=True, cache=True, _nrt=False, **_OPTIONS)(kernel)
