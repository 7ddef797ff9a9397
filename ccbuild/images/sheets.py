"""Contact sheets: a real image, its mask and its composites side by side, made without decoding again."""

import cv2
import numpy as np

from ccbuild.images.boxes import Box
from ccbuild.images.jpeg import encode_jpeg
from ccbuild.images.pixels import Size, resize, size_of

CELL, COLUMNS, GAP = (216, 162), 6, 4
MAX_CELLS = 12
QUALITY = 88
SAMPLES_PER_PIXEL = 2  # along each side; averaging every pixel of a large photo would cost more than its JPEG


class Sheet:
    """Shows the foreground with its surroundings, since a small one is lost in the whole picture."""

    def __init__(self, real: np.ndarray, box: Box, mask: np.ndarray) -> None:
        """`real` is uint8 RGB, and `mask` has the size of the foreground's `box`."""
        view = _view(box, size_of(real))
        scale = min(CELL[0] / view.width, CELL[1] / view.height)
        self._size = max(round(view.width * scale), 1), max(round(view.height * scale), 1)
        rows, columns = (
            np.linspace(start, start + length - 1, small * SAMPLES_PER_PIXEL).round().astype(int)
            for start, length, small in (
                (view.y, view.height, self._size[1]),
                (view.x, view.width, self._size[0]),
            )
        )
        self._background = real[rows].take(columns, axis=1)  # `take` would first copy a crop whole
        top, bottom = np.searchsorted(rows, [box.y, box.y + box.height])
        left, right = np.searchsorted(columns, [box.x, box.x + box.width])
        self._inside = np.s_[top:bottom, left:right]
        self._rows, self._columns = rows[top:bottom] - box.y, columns[left:right] - box.x
        self._cells = [resize(self._background, self._size)]
        self._add(np.zeros_like(self._background), self._sampled(mask)[..., None])

    def add(self, pixels: np.ndarray) -> None:
        """Add a composite, given as uint8 RGB of the box's size."""
        if len(self._cells) < MAX_CELLS:
            self._add(self._background.copy(), self._sampled(pixels))

    def encode(self) -> bytes:
        width, height = CELL[0] + GAP, CELL[1] + GAP
        sheet = np.full((-(-len(self._cells) // COLUMNS) * height, COLUMNS * width, 3), 118, np.uint8)
        for number, cell in enumerate(self._cells):
            row, column = divmod(number, COLUMNS)
            x, y = column * width + (width - self._size[0]) // 2, row * height + (height - self._size[1]) // 2
            sheet[Box(x, y, *self._size).slices] = cell
        return encode_jpeg(sheet, QUALITY)

    def _sampled(self, pixels: np.ndarray) -> np.ndarray:
        return pixels[self._rows].take(self._columns, axis=1)

    def _add(self, canvas: np.ndarray, samples: np.ndarray) -> None:
        canvas[self._inside] = samples
        self._cells.append(cv2.resize(canvas, self._size, interpolation=cv2.INTER_AREA))


def _view(box: Box, size: Size) -> Box:
    """Return a box of the cell's shape, twice as large as `box` where the picture allows."""
    scale = max(2 * box.width / CELL[0], 2 * box.height / CELL[1], 1)
    width, height = min(round(CELL[0] * scale), size[0]), min(round(CELL[1] * scale), size[1])
    x = min(max(box.x + (box.width - width) // 2, 0), size[0] - width)
    y = min(max(box.y + (box.height - height) // 2, 0), size[1] - height)
    return Box(x, y, width, height)
