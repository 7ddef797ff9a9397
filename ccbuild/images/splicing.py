"""Encode many edits of one picture for little more than the cost of the edited pixels.

A restart marker after every few of a JPEG's MCUs makes each such run independent of the others. So the
runs that an edit touches can be stacked into a strip, encoded alone, and spliced into the picture's own
JPEG. The bytes equal the edited picture's own `SplicedJpeg.data`.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ccbuild.images.jpeg import START_OF_FRAME, START_OF_SCAN, encode_bgr_jpeg, segments, to_bgr
from ccbuild.images.pixels import Box

MCU = 16  # the side of a minimum coded unit: JPEG codes a picture in such squares

RUN = 6  # MCUs; each marker costs about four bytes
RUNS_IN_STRIP = 256  # so that it stays in the cache
FIRST_RESTART, RESTART_CYCLE = 0xD0, 8


def per_mcu(picture: np.ndarray, combine: np.ufunc, dtype: type = np.uint8) -> np.ndarray:
    """Return (rows, columns): each MCU's pixels and channels combined. The last MCUs may be smaller."""
    flat = picture.reshape(len(picture), -1)
    whole = len(flat) // MCU * MCU
    rows = [combine.reduce(flat[:whole].reshape(-1, MCU, flat.shape[1]), axis=1, dtype=dtype)]
    if whole < len(flat):
        rows.append(combine.reduce(flat[whole:], axis=0, dtype=dtype, keepdims=True))
    starts = np.arange(0, flat.shape[1], MCU * picture[0, 0].size)
    return combine.reduceat(np.vstack(rows), starts, axis=1, dtype=dtype)


@dataclass(frozen=True, eq=False)
class _Strip:
    runs: np.ndarray  # (n,) their numbers in the picture, rising
    sources: np.ndarray  # (16 n, MCUs in a run): where each row of an MCU lies in the picture
    stretches: list[tuple[int, int]]  # of consecutive runs, as ranges in `runs`


class SplicedJpeg:
    """A picture's JPEG, as `.data`, and the JPEGs of its edits."""

    def __init__(self, rgb: np.ndarray, quality: int) -> None:
        """`rgb` is (height, width, 3) uint8, and must not change afterwards."""
        self._rgb, self._quality = rgb, quality
        height, width = rgb.shape[:2]
        self._mcus = -(-height // MCU), -(-width // MCU)
        # Filled out to whole MCUs, so that those at the edge can go into a strip like any other.
        self._bgr = np.empty((*(MCU * count for count in self._mcus), 3), np.uint8)
        self._paste(Box.whole((width, height)), rgb)
        coded = encode_bgr_jpeg(self._bgr, quality, RUN)
        frame = next(start for marker, start, _ in segments(coded.data) if marker == START_OF_FRAME)
        struct.pack_into(">HH", coded.data, frame + 5, height, width)
        self.data, self._markers = coded.tobytes(), _markers(coded)
        self._box, self._mask = Box(0, 0, 0, 0), np.empty((0, 0), np.uint8)
        self._strips: list[_Strip] = []

    def edited(self, box: Box, mask: np.ndarray, pixels: np.ndarray) -> bytes:
        """Return the JPEG with `pixels` in `box`. They are uint8 RGB, and differ only where `mask` is set."""
        if box != self._box or mask is not self._mask:
            if self._box.area:
                self._paste(self._box, self._rgb[self._box.slices])
            self._box, self._mask, self._strips = box, mask, list(self._strips_under(box, mask))
        self._paste(box, pixels)
        old, pieces, position = memoryview(self.data), [], 0
        for strip in self._strips:
            rows = self._bgr.reshape(-1, MCU * 3).take(strip.sources, axis=0)
            coded = encode_bgr_jpeg(rows.reshape(len(rows), -1, 3), self._quality, RUN)
            markers = _markers(coded)
            coded[markers[1:-1] + 1] = FIRST_RESTART + strip.runs[:-1] % RESTART_CYCLE
            for first, end in strip.stretches:
                pieces.append(old[position : self._markers[strip.runs[first]] + 2])
                pieces.append(coded.data[markers[first] + 2 : markers[end]])
                position = self._markers[strip.runs[end - 1] + 1]
        return b"".join([*pieces, old[position:]])

    def _paste(self, box: Box, pixels: np.ndarray) -> None:
        bgr, (height, width) = self._bgr, self._rgb.shape[:2]
        to_bgr(pixels, bgr[box.slices])
        if box.x + box.width == width:
            bgr[:, width:] = bgr[:, width - 1 : width]
        if box.y + box.height == height:
            bgr[height:] = bgr[height - 1]

    def _strips_under(self, box: Box, mask: np.ndarray) -> Iterator[_Strip]:
        across, count = self._mcus[1], self._mcus[0] * self._mcus[1]
        rows, columns = per_mcu(np.pad(mask, ((box.y % MCU, 0), (box.x % MCU, 0))), np.maximum).nonzero()
        runs = np.unique(((rows + box.y // MCU) * across + columns + box.x // MCU) // RUN)
        whole, short = np.split(runs, [np.searchsorted(runs, count // RUN)])
        for some in filter(len, [*np.split(whole, range(RUNS_IN_STRIP, len(whole), RUNS_IN_STRIP)), short]):
            row, column = np.divmod(RUN * some[:, None] + np.arange(min(RUN, count - RUN * some[0])), across)
            sources = (MCU * row[:, None] + np.arange(MCU)[:, None]) * across + column[:, None]
            breaks = (np.flatnonzero(np.diff(some) > 1) + 1).tolist()
            stretches = list(pairwise([0, *breaks, len(some)]))
            yield _Strip(some, sources.reshape(MCU * len(some), -1), stretches)


def _markers(jpeg: np.ndarray) -> np.ndarray:
    """Return offsets such that run `i` lies between `offsets[i] + 2` and `offsets[i + 1]`."""
    position = next(end for marker, _, end in segments(jpeg.data) if marker == START_OF_SCAN)
    scan = jpeg[position:]
    escapes = np.flatnonzero(scan == 0xFF)
    # In coded data 0xFF is followed by 0. What is left are the restarts and the end of the image.
    return np.concatenate([[-2], escapes[scan[escapes + 1] != 0]]) + position
