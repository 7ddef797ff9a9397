"""Relight a NumPy picture."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ccbuild.images.pixels import require_rgb, to_float
from ccbuild.lights.cpu import CpuRelighter
from ccbuild.lights.light import Light
from ccbuild.lights.methods import method_named

PIXELS_PER_BATCH = 2**26


def relight(
    image: np.ndarray, source: Light, target: Light, mask: np.ndarray | None = None, method: str = "default"
) -> np.ndarray:
    """Return a picture that was taken under `source` as it would look under `target`.

    `image` is (height, width, 3) sRGB: uint8, uint16, or floats on 0-1. The result is a new array of the
    same shape and type, clipped to that range. `mask` is (height, width): bool, 0-1 or 0-255. Values in
    between blend, and pixels at 0 come back bit for bit. `method` is "default" or "paper".
    """
    pixels = _supported(image)
    out = np.empty(pixels.shape, pixels.dtype)
    CpuRelighter(pixels, mask, source, method_named(method)).relight(target, out)
    return out.astype(image.dtype, copy=False)


def relight_each(
    image: np.ndarray,
    source: Light,
    targets: Iterable[Light],
    mask: np.ndarray | None = None,
    method: str = "default",
) -> Iterator[np.ndarray]:
    """Yield what `relight` returns for each target, mapping the foreground to standard light only once.

    Each picture is read-only and is overwritten by the next: copy it to keep it.
    """
    pixels = _supported(image)
    relighter = CpuRelighter(pixels, mask, source, method_named(method), reuse=True)
    out = np.empty(pixels.shape, pixels.dtype)
    for number, target in enumerate(targets):
        relighter.relight(target, out, background=number == 0)
        picture = out.view().astype(image.dtype, copy=False)
        picture.setflags(write=False)
        yield picture


def relight_on(
    device: str, image: np.ndarray, source: Light, targets: Sequence[Light], mask: np.ndarray, method: str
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
    require_rgb(image)
    if image.dtype.kind == "f":
        return image.astype(np.float32 if image.itemsize <= 4 else np.float64, copy=False)
    return image
