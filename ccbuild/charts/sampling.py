"""Take a photo's values at arbitrary points, at its own bit depth."""

import cv2
import numpy as np

from ccbuild.images.pixels import require_rgb, size_of


def native(photo: np.ndarray) -> np.ndarray:
    """Return an RGB photo laid out as OpenCV reads it, which would otherwise copy it at every call."""
    require_rgb(photo)
    return np.ascontiguousarray(photo, photo.dtype if photo.dtype in ("u1", "u2", "f8") else np.float32)


def in_picture(points: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """Return which of (..., 2) points lie on the picture."""
    width, height = size_of(picture)
    x, y = points[..., 0], points[..., 1]
    return (x > -0.5) & (x < width - 0.5) & (y > -0.5) & (y < height - 0.5)


def sample(picture: np.ndarray, points: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    """Return (..., 3) float32 levels at (..., 2) points. Beyond the picture its edge repeats."""
    flat = points.reshape(-1, points.shape[-2], 2).astype(np.float32)
    if max(picture.shape) >= np.iinfo(np.int16).max:  # more than OpenCV can address
        x, y = flat.round().clip(0, np.subtract(size_of(picture), 1)).astype(int).transpose(2, 0, 1)
        values = picture[y, x]
    else:
        values = cv2.remap(picture, flat, np.empty(0), interpolation, borderMode=cv2.BORDER_REPLICATE)
    levels = values.astype(np.float32).reshape(*points.shape[:-1], 3)
    return np.nan_to_num(levels, posinf=1, neginf=0) if picture.dtype.kind == "f" else levels


def brightness(colours: np.ndarray) -> np.ndarray:
    """Return the mean of the three channels; several times faster than `mean` on so short an axis."""
    return (colours[..., 0] + colours[..., 1] + colours[..., 2]) / 3
