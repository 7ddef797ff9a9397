"""Relight a NumPy picture: lay it out for the CPU kernel, and run that over bands of rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import prod

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ccbuild.images.arrays import as_picture, mask_levels
from ccbuild.images.pixels import to_float
from ccbuild.jobs.parallel import available_threads
from ccbuild.lights.kernel import LANES, RUN, build_kernel, working_type
from ccbuild.lights.light import Light
from ccbuild.lights.methods import Method, Target, method_named

BAND_PIXELS = 2**18  # about half a millisecond of work, and small enough for the second-level cache
KEPT_BYTES = 300 * 2**20  # holds 24 MP in standard light; a larger picture is mapped anew for each target

PIXELS_PER_BATCH = 2**24


class CpuRelighter:
    """The masked part of an (H, W, 3) picture under its source light, ready to be relit.

    Pixels are uint8, uint16, float32 or float64. With `planar`, each channel of the picture and of the
    output is a plane of its own, as in a tensor. With `reuse`, the first `relight` keeps the foreground in
    standard light for the later ones.
    """

    def __init__(
        self,
        image: np.ndarray,
        mask: np.ndarray | None,
        source: Light,
        method: Method,
        *,
        planar: bool = False,
        reuse: bool = False,
    ) -> None:
        height, width = self._shape = image.shape[:2]
        self._image, self._method, self._planar, self._masked = image, method, planar, mask is not None
        self._real = working_type(image.dtype)
        self._source = method.coefficients(source)[0].astype(self._real)

        weights, self._full = _weights(mask, self._shape)
        self._mask, (mask_step, _) = _flatten(weights, (1,))
        if planar:
            self._pixels, (plane_step, row_step, _) = _flatten(image.transpose(2, 0, 1), (1,))
        else:
            self._pixels, (row_step, _, plane_step) = _flatten(image, (3, 1))
        self._steps = row_step, plane_step, mask_step if self._masked else 0
        self._kernel = build_kernel(
            method.to_standard, method.from_standard, image.dtype, weights.dtype, planar
        )

        self._band_rows = max(BAND_PIXELS // max(width, 1), 1)
        kept_shape = height, 3 * (width + LANES)
        fits = reuse and prod(kept_shape) * self._source.itemsize <= KEPT_BYTES
        self._kept = np.empty(kept_shape, self._real) if fits else None
        self._fresh = True

    def relight(
        self, target: Target, out: np.ndarray, *, background: bool = True, threads: int | None = None
    ) -> None:
        """Fill `out`, a packed (H, W, 3) array or view of planes. It may have its `background` already."""
        coefficients = self._method.coefficients(target)[1].astype(self._real)
        flat = (out.transpose(2, 0, 1) if self._planar else out).reshape(-1)
        height, keep = self._shape[0], self._kept is not None

        def relight_band(top: int) -> None:
            rows = top, min(top + self._band_rows, height)
            if background and self._masked:
                out[rows[0] : rows[1]] = self._image[rows[0] : rows[1]]
            standard = (
                np.empty(3 * RUN, self._real) if self._kept is None else self._kept[slice(*rows)].ravel()
            )
            arrays = self._pixels, self._mask, flat, self._source, coefficients, standard
            self._kernel(
                *(array.ctypes.data for array in arrays),
                *(*self._shape, *self._steps, *rows, self._full),
                *(len(coefficients), len(standard) // 3, keep, self._fresh),
            )

        tops = range(0, height, self._band_rows)
        useful = len(tops) // 2  # a thread is worth starting for two bands
        run_in_threads(relight_band, tops, min(threads or available_threads(), useful) if useful > 1 else 1)
        self._fresh = not keep


def run_in_threads(work: Callable[[int], None], items: range, threads: int) -> None:
    """Do the work on threads of this call's own. A lasting pool would not survive a fork."""
    if threads > 1:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, items))
    else:
        for item in items:
            work(item)


def _weights(mask: np.ndarray | None, shape: tuple[int, ...]) -> tuple[np.ndarray, int]:
    """Return the mask as uint8 or float32, and its value for solid foreground. No mask is one solid row."""
    if mask is None:
        return np.ones((1, shape[1]), np.uint8), 1
    return mask_levels(mask, shape)


def _flatten(array: np.ndarray, inner_steps: tuple[int, ...]) -> tuple[np.ndarray, list[int]]:
    """Return a flat view of the memory that `array` spans, and the steps of its axes in elements.

    A crop of a larger array is not copied. Any array whose last axes lack `inner_steps` is.
    """
    steps = [stride // array.itemsize for stride in array.strides]
    in_order = min(steps) >= 0 and tuple(steps[-len(inner_steps) :]) == inner_steps
    if in_order and array.flags.aligned and not array.flags.c_contiguous:
        span = 1 + sum((size - 1) * step for size, step in zip(array.shape, steps, strict=True))
        return as_strided(array, (span,), (array.itemsize,)), steps
    packed = np.require(array, requirements=("C", "A"))
    return packed.reshape(-1), [prod(array.shape[axis + 1 :]) for axis in range(array.ndim)]


def relight(
    image: np.ndarray,
    source: Light,
    target: Target,
    mask: np.ndarray | None = None,
    method: str | Method = "default",
) -> np.ndarray:
    """Return a picture that was taken under `source` as it would look under `target`.

    `image` is (height, width, 3) sRGB: uint8, uint16, or floats on 0-1. The result is a new array of the
    same shape and type, clipped to that range. `mask` is (height, width): bool, 0-1, 0-255 or labels.
    Values in between blend, and pixels at 0 come back bit for bit. `method` is "default" or "paper".
    """
    image = as_picture(image)
    pixels = _supported(image)
    out = np.empty(pixels.shape, pixels.dtype)
    CpuRelighter(pixels, mask, source, method_named(method)).relight(target, out)
    return out.astype(image.dtype, copy=False)


def relight_each(
    image: np.ndarray,
    source: Light,
    targets: Iterable[Target],
    mask: np.ndarray | None = None,
    method: str | Method = "default",
) -> Iterator[np.ndarray]:
    """Yield what `relight` returns for each target, mapping the foreground to standard light only once.

    Each picture is read-only and is overwritten by the next: copy it to keep it.
    """
    image = as_picture(image)
    pixels = _supported(image)
    relighter = CpuRelighter(pixels, mask, source, method_named(method), reuse=True)
    out = np.empty(pixels.shape, pixels.dtype)
    for number, target in enumerate(targets):
        relighter.relight(target, out, background=number == 0)
        picture = out.view().astype(image.dtype, copy=False)
        picture.setflags(write=False)
        yield picture


def relight_on(
    device: str,
    image: np.ndarray,
    source: Light,
    targets: Sequence[Target],
    mask: np.ndarray,
    method: str | Method,
) -> Iterator[np.ndarray]:
    """Yield the picture under each target: by `relight_each` on "cpu", and else by `relight_batch`."""
    if device == "cpu":
        yield from relight_each(image, source, targets, mask, method)
        return
    import torch

    from ccbuild.lights.batch import relight_batch

    pixels = image if image.dtype == np.uint8 else to_float(image)  # torch has little for uint16
    images = torch.tensor(pixels, device=device).permute(2, 0, 1)[None]
    masks = torch.tensor(mask, device=device)[None, None]
    step = max(PIXELS_PER_BATCH // mask.size, 1)
    for start in range(0, len(targets), step):
        relit = relight_batch(images, [source], targets[start : start + step], masks, method)
        yield from relit.permute(0, 2, 3, 1).contiguous().cpu().numpy()


def _supported(image: np.ndarray) -> np.ndarray:
    """Return the picture in a type that the kernel has. numba lacks float16."""
    if image.dtype.kind == "f":
        return image.astype(np.float32 if image.itemsize <= 4 else np.float64, copy=False)
    return image
