"""The one check for the pictures and masks that users hand to a public function."""

from math import isqrt
from typing import Any

import numpy as np
from PIL import Image

from ccbuild.errors import InputError
from ccbuild.images.pixels import white_level

SAMPLES = 2**10  # pixels that are enough to tell a float picture's range
STRAY_SHARE = 0.02  # highlights and ringing may leave 0-1 in this share of them


def as_picture(image: Any) -> np.ndarray:
    """Return (height, width, 3) RGB as uint8, uint16 or floats on 0-1, or raise an InputError.

    Such an array comes back as it is. A Pillow image is converted.
    """
    if isinstance(image, Image.Image):
        image = np.array(image) if image.mode.startswith(("I", "F")) else np.array(image.convert("RGB"))
    if not isinstance(image, np.ndarray) or image.ndim != 3 or image.shape[2] != 3:
        found = image.shape if isinstance(image, np.ndarray) else type(image).__name__
        raise InputError(f"Expected an RGB array of shape (height, width, 3), not {found}.")
    if white_level(image) == 1:
        step = sampling_step(*image.shape[:2])
        require_unit_range(image[::step, ::step])
    return image


def sampling_step(height: int, width: int) -> int:
    return max(isqrt(height * width // SAMPLES), 1)


def require_unit_range(sample: np.ndarray) -> None:
    """Raise if float pixels are on another scale than 0-1, such as 0-255 or -1 to 1."""
    values = sample[np.isfinite(sample)]
    strays = np.count_nonzero((values > 2) | (values < -0.25))
    if strays > STRAY_SHARE * values.size or values.max(initial=0) > 32:
        raise InputError(
            f"A float picture must be on 0-1, but this one runs from {values.min():.3g} to "
            f"{values.max():.3g}. Scale it to 0-1, or pass 8-bit values as uint8."
        )


def as_mask(mask: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Return (height, width) float32 weights on 0-1 for a picture of this `shape`, or raise an InputError.

    The mask is an array or a Pillow image: boolean, on 0-1, 0-255 or 0-65535, or of label numbers.
    """
    levels, full = mask_levels(mask, shape)
    return np.divide(levels, full, dtype=np.float32)


def mask_levels(mask: Any, shape: tuple[int, ...]) -> tuple[np.ndarray, int]:
    """`as_mask` without its copy: return uint8 or float32 levels, and the level of solid foreground."""
    mask, shape = np.asarray(mask), tuple(shape[:2])
    if mask.dtype.kind not in "buif":
        raise InputError(f"A mask must hold booleans or numbers, not {mask.dtype}.")
    if mask.shape == (*shape, 3) and (mask == mask[..., :1]).all():  # grey, as cv2.imread returns it
        mask = mask[..., 0]
    if mask.shape not in (shape, (*shape, 1)):
        raise InputError(f"The mask must have the picture's shape, {shape}, not {mask.shape}.")
    mask = mask.reshape(shape)
    if mask.dtype == bool:
        mask = mask.view(np.uint8)  # true is usually 1, but 255 in Pillow's arrays
    peak = float(mask.max(initial=0))
    if not np.isfinite(peak):
        raise InputError("The mask holds NaN or infinity. Use 0 for background and 1 or 255 for foreground.")
    full = full_level(peak, mask.dtype.kind != "f")
    if mask.dtype == np.uint8:
        return mask if peak <= full else np.minimum(mask, full), full
    if mask.dtype == np.float32 and peak <= full and mask.min(initial=0) >= 0:
        return mask, full
    return mask.astype(np.float32).clip(0, full), full


def full_level(peak: Any, whole: bool) -> Any:
    """Return what solid foreground is in a mask whose largest value is `peak`, a number or a tensor.

    It is 255 or 65535 where the peak lies in the upper half of that range. Other masks are on 0-1 or hold
    label numbers, and are solid from 1. Floats may pass 255, since they overshoot when resampled.
    """
    if not whole:
        return 1 + 254 * (peak >= 128)
    return 1 + 254 * ((peak >= 128) & (peak <= 255)) + 65534 * (peak >= 2**15)
