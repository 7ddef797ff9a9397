"""The shapes that annotation files describe, and the pixels that they cover."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ccbuild.drops import Reason
from ccbuild.images.pixels import Box, Size, size_of, to_mask
from ccbuild.masks.pictures import decode_bitmap, read_segment_ids

# OpenCV fills every pixel that an outline touches. Drawing finer and sampling undoes that growth.
MAX_SUPERSAMPLING, MAX_SUPERSAMPLED_PIXELS = 7, 2**24
FRACTION_BITS = 4
# What a file of the right syntax and the wrong structure raises on its way through a reader.
MALFORMED = (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError)
FAR = 2**20  # a coordinate beyond any picture


@dataclass(frozen=True)
class Polygon:
    points: list[list[float]]  # x, y; a pixel's corner is at whole numbers
    in_shares: bool = False  # of the picture's width and height, in place of pixels

    def draw(self, canvas: np.ndarray) -> None:
        coordinates = np.array(self.points, float)
        if coordinates.size % 2:
            raise ValueError("a polygon has an odd number of coordinates")
        points = coordinates.reshape(-1, 2).clip(-FAR, FAR) * (size_of(canvas) if self.in_shares else 1)
        if len(points) < 3:
            return
        if np.isnan(points).any():
            raise ValueError("a polygon has a point that is not a number")
        low = np.floor(points.min(axis=0)).clip(0, canvas.shape[::-1]).astype(int)
        size = np.ceil(points.max(axis=0)).clip(0, canvas.shape[::-1]).astype(int) - low
        if size.all():
            scale = max(
                n
                for n in range(1, MAX_SUPERSAMPLING + 1, 2)
                if n == 1 or size.prod() * n * n <= MAX_SUPERSAMPLED_PIXELS
            )
            fine = np.zeros(size[::-1] * scale, np.uint8)
            corners = np.rint(((points - low) * scale - 0.5) * 2**FRACTION_BITS).astype(np.int32)
            cv2.fillPoly(fine, [corners], (255,), shift=FRACTION_BITS)
            _paste(canvas, fine[scale // 2 :: scale, scale // 2 :: scale], *low)

    @classmethod
    def ellipse(cls, x: float, y: float, x_radius: float, y_radius: float, degrees: float = 0) -> "Polygon":
        turn = np.linspace(0, 2 * np.pi, 128, endpoint=False)
        rim = (x_radius * np.cos(turn) + 1j * y_radius * np.sin(turn)) * np.exp(1j * np.radians(degrees))
        return cls(np.stack([x + rim.real, y + rim.imag], axis=1).tolist())


@dataclass(frozen=True)
class Runs:
    """Run lengths inside a box, background first."""

    counts: list[int] | str  # a string is COCO's compressed form
    box: Box
    down_columns: bool

    def draw(self, canvas: np.ndarray) -> None:
        counts = expand_counts(self.counts) if isinstance(self.counts, str) else self.counts
        if min(self.box.size) < 0 or self.box.area > 4 * canvas.size:
            raise ValueError(
                f"a run-length mask of {self.box.width} x {self.box.height} does not fit the picture"
            )
        if sum(counts) != self.box.area or min(counts, default=0) < 0:
            raise ValueError(f"run lengths add up to {sum(counts)}, not {self.box.area}")
        values = np.repeat(np.arange(len(counts)) % 2 == 1, np.array(counts, np.int64)).view(np.uint8) * 255
        pixels = values.reshape(self.box.height, self.box.width, order="F" if self.down_columns else "C")
        _paste(canvas, pixels, self.box.x, self.box.y)


@dataclass(frozen=True)
class Bitmap:
    png: str  # in base64
    x: int
    y: int

    def draw(self, canvas: np.ndarray) -> None:
        _paste(canvas, decode_bitmap(base64.b64decode(self.png)), self.x, self.y)


@dataclass(frozen=True)
class Segment:
    """One segment of a COCO panoptic PNG."""

    picture: Path = field(repr=False)  # a moved folder has the same content
    id: int

    def draw(self, canvas: np.ndarray) -> None:
        ids = read_segment_ids(self.picture)
        if ids.shape != canvas.shape:
            raise ValueError(f"{self.picture.name} is not of the size that the file states")
        canvas |= to_mask(ids == self.id)


@dataclass(frozen=True)
class Broken:
    """A shape that could not be read. It fails when it is drawn, and so costs its own object alone."""

    cause: str

    def draw(self, canvas: np.ndarray) -> None:
        raise ValueError(self.cause)


Shape = Polygon | Runs | Bitmap | Segment | Broken


def expand_counts(text: str) -> list[int]:
    """Return the run lengths in COCO's compressed form.

    Each character, less 48, holds five bits and a sixth that says "more follow". The numbers are signed,
    and from the fourth on each is the difference from the one two before.
    """
    counts: list[int] = []
    value = bits = 0
    for character in text:
        code = ord(character) - 48
        if not 0 <= code < 64 or bits > 60:
            raise ValueError("compressed run lengths are malformed")
        value, bits = value | (code & 0x1F) << bits, bits + 5
        if not code & 0x20:
            value -= (1 << bits) if code & 0x10 else 0
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = bits = 0
    return counts


def _paste(canvas: np.ndarray, pixels: np.ndarray, x: int, y: int) -> None:
    """Add `pixels` with their corner at (x, y), less what falls outside the canvas."""
    pixels = pixels[max(-y, 0) :, max(-x, 0) :]
    region = canvas[max(y, 0) :, max(x, 0) :][: pixels.shape[0], : pixels.shape[1]]
    region |= pixels[: region.shape[0], : region.shape[1]]


@dataclass(frozen=True)
class MarkedObject:
    shapes: list[Shape]
    hidden_by: list[Shape] = field(default_factory=list)
    category: str | None = None
    is_stuff: bool = False  # such as sky or grass, which is no object

    def draw(self, size: Size) -> np.ndarray:
        """Return the visible part as (height, width) uint8, 0 and 255."""
        mask = _draw(self.shapes, size)
        return (
            mask & ~_draw([s for s in self.hidden_by if not isinstance(s, Broken)], size)
            if self.hidden_by
            else mask
        )


@dataclass(frozen=True, slots=True)
class Unused:
    """An annotation that gives no mask."""

    label: str
    detail: str = "It is a box, a point, a line or a tag, and outlines nothing."
    reason: Reason = Reason.NO_SHAPE


@dataclass(frozen=True)
class MarkedPhoto:
    photo: str  # as the file names it
    size: Size | None  # None where the file leaves it to the photo
    objects: list[MarkedObject]
    unused: list[Unused] = field(default_factory=list)
    other_names: tuple[str, ...] = ()  # to try if no photo has the first
    picture: Path | None = field(default=None, repr=False)  # that holds its segments
    licence: str | None = None
    licence_url: str | None = None
    source: str | None = None  # the photo's address


def or_broken(read: Callable[[Any], Shape | None], entry: Any) -> Shape | None:
    try:
        return read(entry)
    except MALFORMED as error:
        return Broken(
            f"{error} is missing" if isinstance(error, KeyError) else "its coordinates cannot be read"
        )


def _draw(shapes: list[Shape], size: Size) -> np.ndarray:
    canvas = np.zeros(size[::-1], np.uint8)
    for shape in shapes:
        shape.draw(canvas)
    return canvas
