"""Pixel arrays: bit depth, size, colour encoding and boxes."""

from typing import NamedTuple

import cv2
import numpy as np

from ccbuild.errors import InputError

Size = tuple[int, int]  # width, height

LUMINANCE = np.array([0.2126, 0.7152, 0.0722])  # of linear sRGB
_TO_XYZ = np.array([[0.4339, 0.3762, 0.1899], LUMINANCE, [0.0177, 0.1095, 0.8728]])  # white is 1
_TO_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]])  # from the cube roots of XYZ


def white_level(image: np.ndarray) -> float:
    """Return the value of full intensity: 255 for uint8, 65535 for uint16, 1 for floats."""
    if image.dtype in (np.uint8, np.uint16):
        return float(np.iinfo(image.dtype).max)
    if image.dtype.kind == "f":
        return 1.0
    raise InputError(f"Pixels must be uint8, uint16 or float on 0-1, not {image.dtype}.")


def to_float(image: np.ndarray) -> np.ndarray:
    """Return a new float32 array on 0-1."""
    return np.divide(image, white_level(image), dtype=np.float32)


def to_uint8(image: np.ndarray) -> np.ndarray:
    """Return the picture clipped and rounded to 8 bits; a uint8 array comes back as it is."""
    if image.dtype == np.uint8:
        return image
    positive = image if image.dtype == np.uint16 else np.maximum(image, 0, dtype=np.float32)
    return cv2.convertScaleAbs(positive, alpha=255 / white_level(image))


def size_of(image: np.ndarray) -> Size:
    return image.shape[1], image.shape[0]


def fit_within(size: Size, longer_side: int | None) -> Size:
    """Return `size` scaled down, never up, so that neither side exceeds `longer_side`."""
    if longer_side is None or max(size) <= longer_side:
        return size
    scale = longer_side / max(size)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def scaling(source: Size, target: Size) -> np.ndarray:
    """Return the homography from a picture's pixels to those of a resized copy."""
    x, y = np.divide(target, source)
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def resize(image: np.ndarray, size: Size) -> np.ndarray:
    """Return the picture at `size`, averaged over areas when it shrinks."""
    # OpenCV's area filter is many times faster when it halves exactly, so get close that way.
    while _can_halve(image, size) and not any(side % 2 for side in image.shape[:2]):
        image = _halved(image)
    return image if size_of(image) == size else cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def resize_quickly(picture: np.ndarray, size: Size) -> np.ndarray:
    """Return the picture at `size`: one bilinear step, then halvings, which beat any other area filter."""
    factor = 2 ** max(int(np.log2(min(np.divide(size_of(picture), size)))), 0)
    larger = size[0] * factor, size[1] * factor
    return resize(picture if larger == size_of(picture) else cv2.resize(picture, larger), size)


def halve_towards(image: np.ndarray, size: Size) -> np.ndarray:
    """Halve a picture while it stays at least `size`: quick, but up to a pixel is lost right and below."""
    while _can_halve(image, size):
        image = _halved(image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2])
    return image


def _can_halve(image: np.ndarray, size: Size) -> bool:
    return image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]


def _halved(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def shrink(image: np.ndarray, longer_side: int | None) -> np.ndarray:
    """Return the picture with neither side above `longer_side`; a smaller one comes back as it is."""
    return resize(image, fit_within(size_of(image), longer_side))


def srgb_to_linear(srgb: np.ndarray) -> np.ndarray:
    """Return linear light for sRGB floats; white is 1."""
    return np.where(srgb <= 0.04045, srgb / 12.92, ((np.maximum(srgb, 0) + 0.055) / 1.055) ** 2.4)


def linear_to_srgb(linear: np.ndarray) -> np.ndarray:
    """Return sRGB floats for linear light. Values above 1 are not clipped."""
    return np.where(linear <= 0.0031308, linear * 12.92, 1.055 * np.maximum(linear, 0) ** (1 / 2.4) - 0.055)


def linear_to_lab(linear: np.ndarray) -> np.ndarray:
    """Return CIELAB for (..., 3) linear sRGB. OpenCV's builds a coarse table first, which takes long."""
    xyz = linear @ _TO_XYZ.T
    return np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116) @ _TO_LAB.T - (16, 0, 0)


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @classmethod
    def whole(cls, size: Size) -> "Box":
        return cls(0, 0, *size)

    @classmethod
    def around(cls, mask: np.ndarray) -> "Box":
        """Return the smallest box that holds every non-zero pixel of a uint8 mask."""
        return cls(*cv2.boundingRect(mask))

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        """Rows and columns, to index a picture with."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def grown(self, share: float, limit: Size) -> "Box":
        """Return the box with `share` of its longer side added all round, within the size `limit`."""
        margin = round(share * max(self.size))
        x, y = max(self.x - margin, 0), max(self.y - margin, 0)
        right, bottom = (
            min(self.x + self.width + margin, limit[0]),
            min(self.y + self.height + margin, limit[1]),
        )
        return Box(x, y, right - x, bottom - y)

    def shared_with(self, other: "Box") -> "Box":
        """Return the pixels of both boxes; a box of no area if there are none."""
        x, y = max(self.x, other.x), max(self.y, other.y)
        right, bottom = (
            min(self.x + self.width, other.x + other.width),
            min(self.y + self.height, other.y + other.height),
        )
        return Box(x, y, max(right - x, 0), max(bottom - y, 0))

    def within(self, outer: "Box") -> "Box":
        """Return the same pixels, counted from the corner of `outer`."""
        return self._replace(x=self.x - outer.x, y=self.y - outer.y)


def to_mask(selected: np.ndarray) -> np.ndarray:
    """Return 0 and 255 for a bool array."""
    return selected.view(np.uint8) * np.uint8(255)
