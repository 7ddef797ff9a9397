"""The CPU back end: a method's formulas, compiled by numba into one vectorised pass over the pixels.

Each run of foreground pixels is loaded into a small buffer, taken to standard light, taken on to the target
and stored. Four short loops overlap in the processor better than one long loop does.
"""

import inspect
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

from ccbuild.lights import formulas
from ccbuild.lights.formulas import Formula

BLOCK = 32  # pixels that are skipped or relit together
LANES = 16  # runs are padded to a multiple of this, so that the costly loops have no scalar tail
RUN = 512  # pixels in the buffer, which stays in the first-level cache

# Fused multiply-adds but no approximations: a pixel's value must not depend on where in its row it lies.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract", "nsz"}, "error_model": "numpy", "_nrt": False}
_INLINED: Any = {**_OPTIONS, "forceinline": True}
# For helpers that must join the kernel before they are optimised: a loop vectorises only once its steps are
# known, and room on the stack must be the kernel's own.
_pasted = numba.njit(inline="always", **_OPTIONS)

# Unsigned, or numba tests each index for wrapping around and the loops stay scalar.
_at = np.uintp
Place = tuple[int, int, int]  # in a flat array: a run's start, the step between pixels and between channels


def _teach_numba_the_formulas() -> None:
    """Give numba a scalar version of each primitive, and every other formula as it is written."""

    def one_like(x: Any) -> Callable:
        real = x
        return lambda x: real(1)

    def clip(x: Any) -> Callable:
        real = x
        return lambda x: min(max(real(0), x), real(1))

    def lesser(x: Any, y: Any) -> Callable:
        return lambda x, y: min(x, y)

    def positive_part(x: Any) -> Callable:
        real = x
        return lambda x: max(real(0), x)

    def root(x: Any) -> Callable:
        return lambda x: np.sqrt(x)

    def with_sign_of(x: Any, other: Any) -> Callable:
        return lambda x, other: -x if other < 0 else x

    primitives: dict[str, Callable] = {
        f.__name__: f for f in (one_like, clip, lesser, positive_part, root, with_sign_of)
    }
    for name, function in inspect.getmembers(formulas, inspect.isfunction):
        if name in primitives:
            overload(function, jit_options=_INLINED, strict=False)(primitives[name])
        else:
            register_jitable(**_INLINED)(function)


_teach_numba_the_formulas()


@intrinsic
def _on_stack(_context: Any, real: Any) -> tuple:
    """Return a pointer to room for a run. The compiler knows that it overlaps nothing, and checks nothing."""

    def allocate(context: Any, builder: Any, *_: Any) -> Any:
        room = cgutils.alloca_once(builder, context.get_data_type(real.dtype), size=3 * RUN)
        room.align = 64
        return room

    return types.CPointer(real.dtype)(real), allocate


@_pasted
def _copy_to_stack(values: np.ndarray) -> Any:
    room: Any = _on_stack(values.dtype)  # type: ignore[call-arg]
    for x in range(len(values)):
        room[x] = values[x]
    return room


@register_jitable(**_INLINED)
def _differs(mask: np.ndarray, start: int, count: int, level: Any) -> bool:
    found = False
    for x in range(count):
        found |= mask[_at(start + x)] != mask.dtype.type(level)
    return found


@register_jitable(**_INLINED)
def _run_length(mask: np.ndarray, start: int, available: int) -> int:
    """Return how many pixels from `start` on, up to a run, lie in blocks that hold some foreground."""
    count = 0
    while count < RUN:
        if count + BLOCK > available:
            return available if _differs(mask, start + count, available - count, 0) else count
        if not _differs(mask, start + count, BLOCK, 0):
            break
        count += BLOCK
    return count


@register_jitable(**_INLINED)
def _index(place: Place, x: int, channel: int) -> np.uintp:
    return _at(place[0] + x * place[1] + channel * place[2])


@_pasted
def _load(run: Any, count: int, pixels: np.ndarray, read: Place, to_unit: Any) -> None:
    for x in range(count):
        for c in range(3):
            run[c * RUN + x] = pixels[_index(read, x, c)] * to_unit


@_pasted
def _store(run: Any, count: int, out: np.ndarray, write: Place, white: Any) -> None:
    for x in range(count):
        for c in range(3):
            _put(out, _index(write, x, c), run[c * RUN + x] * white, white)


@_pasted
def _store_blended(
    run: Any,
    count: int,
    out: np.ndarray,
    write: Place,
    white: Any,
    pixels: np.ndarray,
    read: Place,
    mask: np.ndarray,
    full: Any,
) -> None:
    for x in range(count):
        weight = mask[x] / full
        for c in range(3):
            old = pixels[_index(read, x, c)] * formulas.one_like(white)
            new = formulas.blend(old, run[c * RUN + x] * white, weight)
            _put(out, _index(write, x, c), new if white > 1 or weight else old, white)


@register_jitable(**_INLINED)
def _put(out: np.ndarray, at: np.uintp, value: Any, white: Any) -> None:
    if white > 1:
        out[at] = np.int32(value + np.float32(0.5))
    else:
        out[at] = value


@cache
def compile_kernel(
    to_standard: Formula, from_standard: Formula, pixel: np.dtype, weight: np.dtype, planar: bool
) -> Callable[..., None]:
    """Return the kernel for one method, pixel type, mask type and layout. It releases Python's lock.

    Its arrays are flat, and `steps` counts the elements between rows of `pixels`, planes of `pixels`, and
    rows of `mask`. `out` is packed. A mask value of `full` is solid foreground. `standard` is three planes.
    With `keep`, it collects every run, and a later call with an empty `source` starts from there.
    """
    real = working_type(pixel)
    white = real(np.iinfo(pixel).max if pixel.kind == "u" else 1)
    to_unit = real(1 / white)
    step = 1 if planar else 3

    def kernel(pixels, mask, out, shape, steps, rows, full, source, target, standard, keep):  # type: ignore[no-untyped-def]
        height, width = shape
        there, back = _copy_to_stack(source), _copy_to_stack(target)
        run = _on_stack(real)
        for x in range(3 * RUN):
            run[x] = 0
        red, plane = 0, len(standard) // 3
        for y in range(rows[0], rows[1]):
            left = 0
            while left < width:
                first = y * steps[2] + left
                count = _run_length(mask, first, width - left)
                if count == 0:
                    left += BLOCK
                    continue
                read = y * steps[0] + left * step, step, steps[1] if planar else 1
                write = (y * width + left) * step, step, height * width if planar else 1
                padded = (count + LANES - 1) & -LANES
                green, blue = red + plane, red + 2 * plane
                if len(source):
                    _load(run, count, pixels, read, to_unit)
                    for x in range(padded):
                        r, g, b = to_standard(run[x], run[RUN + x], run[2 * RUN + x], there)
                        standard[_at(red + x)], standard[_at(green + x)], standard[_at(blue + x)] = r, g, b
                for x in range(padded):
                    r, g, b = standard[_at(red + x)], standard[_at(green + x)], standard[_at(blue + x)]
                    run[x], run[RUN + x], run[2 * RUN + x] = from_standard(r, g, b, back)
                if _differs(mask, first, count, full):
                    _store_blended(run, count, out, write, white, pixels, read, mask[first:], full)
                else:
                    _store(run, count, out, write, white)
                left += count
                red += padded * keep

    # numba's disk cache watches this file alone, and processes race when variants share an entry. So the
    # name tells the variants apart, and changes with the formulas.
    digest = zlib.crc32(inspect.getsource(formulas).encode())
    kernel.__qualname__ = f"{to_standard.__name__}_{pixel}_{weight}_{planar:d}_{digest:08x}"
    compiled = partial(numba.njit, _signature(pixel, weight), nogil=True, **_OPTIONS)
    with suppress(RuntimeError, OSError):  # nowhere to write the cache
        return compiled(cache=True)(kernel)
    return compiled()(kernel)


def working_type(pixel: np.dtype) -> type[np.floating]:
    return np.float64 if pixel == np.float64 else np.float32


def _signature(pixel: np.dtype, weight: np.dtype) -> Any:
    """Declare the inputs read-only, so that one compilation serves read-only and writable arrays."""
    stored, level, real = (numba.from_dtype(np.dtype(t)) for t in (pixel, weight, working_type(pixel)))
    pixels, mask, coefficients = (types.Array(t, 1, "C", readonly=True) for t in (stored, level, real))
    pair, triple = types.UniTuple(types.intp, 2), types.UniTuple(types.intp, 3)
    return types.void(
        pixels,
        mask,
        stored[::1],
        pair,
        triple,
        pair,
        real,
        coefficients,
        coefficients,
        real[::1],
        types.boolean,
    )
