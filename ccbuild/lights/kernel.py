"""The CPU back end: a method's formulas, compiled by numba into one vectorised pass over the pixels.

Each run of foreground pixels is loaded into a small buffer, taken to standard light, taken on to the target
and stored. Four short loops overlap in the processor better than one long loop does.
"""

import ctypes
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

from ccbuild.jobs.files import checksum
from ccbuild.lights import formulas
from ccbuild.lights.formulas import Formula

LANES = 16  # runs are padded to a multiple of this, so that the costly loops have no scalar tail
RUN = 512  # pixels in the buffer, which stays in the first-level cache
BLOCK = 32  # pixels that are skipped or relit together
# Fused multiply-adds but no approximations: a pixel's value must not depend on where in its row it lies.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract", "nsz"}, "error_model": "numpy", "_nrt": False}
_INLINED: Any = {**_OPTIONS, "forceinline": True}
# For helpers that must join the kernel before they are optimised: a loop vectorises only once its steps are
# known, and room on the stack must be the kernel's own.
_pasted = numba.njit(inline="always", **_OPTIONS)

# Unsigned, or numba tests each index for wrapping around and the loops stay scalar.
_at = np.uintp
_PROTOTYPE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 6, *[ctypes.c_ssize_t] * 12)
Pointer = Any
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
def _copy_to_stack(values: Pointer, count: int, real: type) -> Pointer:
    room: Pointer = _on_stack(real)  # type: ignore[call-arg]
    for x in range(count):
        room[x] = values[x]
    return room


@register_jitable(**_INLINED)
def _differs(mask: Pointer, start: int, count: int, level: Any) -> bool:
    found = False
    for x in range(count):
        found |= mask[_at(start + x)] != level
    return found


@register_jitable(**_INLINED)
def _run_length(mask: Pointer, start: int, available: int, none: Any) -> int:
    """Return how many pixels from `start` on, up to a run, lie in blocks that hold some foreground."""
    count = 0
    while count < RUN:
        if count + BLOCK > available:
            return available if _differs(mask, start + count, available - count, none) else count
        if not _differs(mask, start + count, BLOCK, none):
            break
        count += BLOCK
    return count


@register_jitable(**_INLINED)
def _index(place: Place, x: int, channel: int) -> np.uintp:
    return _at(place[0] + x * place[1] + channel * place[2])


@_pasted
def _load(run: Pointer, count: int, pixels: Pointer, read: Place, to_unit: Any) -> None:
    for x in range(count):
        for c in range(3):
            run[c * RUN + x] = pixels[_index(read, x, c)] * to_unit


@_pasted
def _store(run: Pointer, count: int, out: Pointer, write: Place, white: Any) -> None:
    for x in range(count):
        for c in range(3):
            _put(out, _index(write, x, c), run[c * RUN + x] * white, white)


@_pasted
def _store_blended(
    run: Pointer,
    count: int,
    out: Pointer,
    write: Place,
    white: Any,
    pixels: Pointer,
    read: Place,
    mask: Pointer,
    first: int,
    full: Any,
) -> None:
    for x in range(count):
        weight = mask[_at(first + x)] / full
        for c in range(3):
            old = pixels[_index(read, x, c)] * formulas.one_like(white)
            new = formulas.blend(old, run[c * RUN + x] * white, weight)
            _put(out, _index(write, x, c), new if white > 1 or weight else old, white)


@register_jitable(**_INLINED)
def _put(out: Pointer, at: np.uintp, value: Any, white: Any) -> None:
    if white > 1:
        out[at] = np.int32(value + np.float32(0.5))
    else:
        out[at] = value


def working_type(pixel: np.dtype) -> type[np.floating]:
    return np.float64 if pixel == np.float64 else np.float32


@cache
def build_kernel(
    to_standard: Formula, from_standard: Formula, pixel: np.dtype, weight: np.dtype, planar: bool
) -> Any:
    """Return the kernel for one method, pixel type, mask type and layout, which releases Python's lock.

    It relights the rows from `top` to `bottom`. Its arrays are flat, `out` is packed, and steps count
    elements. A mask value of `solid` is solid foreground. `standard` is three planes of `plane` elements.
    With `keep`, it collects every run, and a later call without `fresh` starts from there.
    """
    real, level = working_type(pixel), weight.type
    white = real(np.iinfo(pixel).max if pixel.kind == "u" else 1)
    to_unit = real(1 / white)
    step = 1 if planar else 3
    edition = checksum(Path(formulas.__file__))  # numba's cache watches this file and the closure alone

    def kernel(  # type: ignore[no-untyped-def]
        pixels, mask, out, source, target, standard,
        height, width, row_step, plane_step, mask_step, top, bottom, solid, terms, plane, keep, fresh,
    ):  # fmt: skip
        _ = edition
        there, back = _copy_to_stack(source, terms, real), _copy_to_stack(target, terms, real)
        run, full = _on_stack(real), real(solid)
        for x in range(3 * RUN):
            run[x] = 0
        red = 0
        for y in range(top, bottom):
            left = 0
            while left < width:
                first = y * mask_step + left
                count = _run_length(mask, first, width - left, level(0))
                if count == 0:
                    left += BLOCK
                    continue
                read = y * row_step + left * step, step, plane_step if planar else 1
                write = (y * width + left) * step, step, height * width if planar else 1
                padded = (count + LANES - 1) & -LANES
                green, blue = red + plane, red + 2 * plane
                if fresh:
                    _load(run, count, pixels, read, to_unit)
                    for x in range(padded):
                        r, g, b = to_standard(run[x], run[RUN + x], run[2 * RUN + x], there)
                        standard[_at(red + x)], standard[_at(green + x)], standard[_at(blue + x)] = r, g, b
                for x in range(padded):
                    r, g, b = standard[_at(red + x)], standard[_at(green + x)], standard[_at(blue + x)]
                    run[x], run[RUN + x], run[2 * RUN + x] = from_standard(r, g, b, back)
                if _differs(mask, first, count, level(solid)):
                    _store_blended(run, count, out, write, white, pixels, read, mask, first, full)
                else:
                    _store(run, count, out, write, white)
                left += count
                red += padded * keep

    stored, weights, number = (types.CPointer(numba.from_dtype(np.dtype(t))) for t in (pixel, weight, real))
    signature = types.void(stored, weights, stored, number, number, number, *[types.intp] * 12)
    compiled: Any = numba.cfunc(signature, cache=True, **_OPTIONS)(kernel)
    function: Any = _PROTOTYPE(compiled.address)
    function.owner = compiled  # which holds the machine code
    return function
