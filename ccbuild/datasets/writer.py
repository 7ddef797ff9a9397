"""Write the pictures of a subset, and record each pair. Both constructions write through here."""

from collections import Counter
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from ccbuild.datasets import layout
from ccbuild.datasets.pairs import Pair
from ccbuild.drops import Drops, Reason
from ccbuild.images.jpeg import encode_jpeg
from ccbuild.images.pixels import Box, Size, resize, size_of, to_uint8
from ccbuild.images.png import encode_png
from ccbuild.images.splicing import SplicedJpeg
from ccbuild.jobs.journal import Done
from ccbuild.jobs.output import Output
from ccbuild.masks.foregrounds import Foreground
from ccbuild.options.datasets import Encoding

PASSING = (Reason.UNREADABLE, Reason.UNREADABLE_MASK, Reason.CHANGED)  # a rerun tries these again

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


class PairWriter:
    """Writes one task's pairs, and gathers its drops. A real image or mask appears with its first pair."""

    def __init__(self, output: Output, encoding: Encoding, with_sheet: bool) -> None:
        self._output, self._quality, self._wants_sheet = output, encoding.quality, with_sheet
        self.pairs: list[Pair] = []
        self.drops = Drops()
        self._files: list[str] = []
        self._sheets: dict[str, Sheet] = {}
        self._masks: dict[Foreground, bytes] = {}  # a scene's shots share their masks

    def start(self, photo_id: str, real: np.ndarray) -> None:
        """Go on to the pairs of another real image."""
        self._id, self._real = photo_id, to_uint8(real)
        self._jpeg: SplicedJpeg | None = None
        self._composites: Counter[Foreground] = Counter()

    def add(self, pair: Pair, foreground: Foreground, pixels: np.ndarray) -> None:
        """Write a composite: `pixels` is its RGB inside the foreground's box, background included."""
        real, pixels = layout.real_name(self._id), to_uint8(pixels)
        if self._jpeg is None:
            self._jpeg = SplicedJpeg(self._real, self._quality)
            self.write(real, self._jpeg.data)
        self._composites[foreground] += 1
        number, mask_number = self._composites[foreground], list(self._composites).index(foreground) + 1
        mask, sheet = layout.mask_name(self._id, mask_number), layout.sheet_name(self._id, mask_number)
        if number == 1:
            self._masks[foreground] = self._masks.get(foreground) or encode_png(foreground.whole_mask())
            self.write(mask, self._masks[foreground])
        if self._wants_sheet and not self._sheets:
            self._sheets[sheet] = Sheet(self._real, foreground.box, foreground.mask)
        if sheet in self._sheets:
            self._sheets[sheet].add(pixels)
            pair = replace(pair, sheet=sheet)
        composite = layout.composite_name(self._id, mask_number, number)
        self.write(composite, self._jpeg.edited(foreground.box, foreground.mask, pixels))
        self.pairs.append(replace(pair, composite=composite, mask=mask, real=real))

    def write(self, name: str, content: bytes) -> None:
        self._output.write(name, content)
        self._files.append(name)

    def done(self, **more: Any) -> Done:
        for name, sheet in self._sheets.items():
            self.write(name, sheet.encode())
        drops = {kind: [vars(drop) for drop in dropped] for kind, dropped in self.drops.items()}
        may_pass = any(drop.reason in PASSING for dropped in self.drops.values() for drop in dropped)
        result = {"pairs": [pair.to_json() for pair in self.pairs], "drops": drops, **more}
        return Done(result, self._files, lasting=not may_pass)
