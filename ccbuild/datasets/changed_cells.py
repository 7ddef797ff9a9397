"""Decode only what a composite's JPEG changes in its real image's.

ccbuild's JPEGs have restart markers, and a composite shares most of the runs between them with its real
image, byte for byte. Equal runs are equal pixels, so only the others need decoding.
"""

import re
import struct

import numpy as np
import simplejpeg

from ccbuild.images.jpeg import START_OF_FRAME, START_OF_SCAN, segments
from ccbuild.images.splicing import FIRST_RESTART, MCU, RESTART_CYCLE

RESTART_INTERVAL = 0xDD
SAMPLING = b"\x22\x11\x11"  # 4:2:0, whose MCU is a cell
MOST_CELLS = 4000  # in one column; JPEG allows no more
_BEFORE_MARKER = re.compile(rb"\xff(?=[\xd0-\xd7\xd9])")


class RealJpeg:
    """A real image's file, in runs. Raises ValueError if it has none."""

    def __init__(self, data: bytes) -> None:
        starts = {}
        for marker, start, end in segments(data):
            starts[marker] = start
            if marker == START_OF_SCAN:
                self._head = data[:end]
                break
        if not starts.keys() >= {START_OF_FRAME, RESTART_INTERVAL, START_OF_SCAN}:
            raise ValueError("It is no baseline JPEG with restart markers.")
        self._size_at = starts[START_OF_FRAME] + 5
        height, width = struct.unpack_from(">HH", data, self._size_at)
        (self._interval,) = struct.unpack_from(">H", data, starts[RESTART_INTERVAL] + 4)
        self._cells, self._runs = -(-height // MCU) * -(-width // MCU), self._split(data)
        is_usual = data[self._size_at + 6 : self._size_at + 13 : 3] == SAMPLING and self._interval > 0
        if not is_usual or len(self._runs) != -(-self._cells // self._interval) + 1:
            raise ValueError("Its runs are not rows of cells.")
        self._changed: list[int] = []
        self._before = np.empty(0)

    def changes_in(self, data: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the numbers of the cells that a composite may change, and their (n, 256, 3) pixels in both.

        Raises ValueError if the composite is coded differently, or is damaged.
        """
        if not data.startswith(self._head):
            raise ValueError("The headers differ.")
        runs = self._split(data)
        changed = [n for n, (ours, theirs) in enumerate(zip(self._runs, runs, strict=True)) if ours != theirs]
        cells = np.add.outer(np.array(changed, int) * self._interval, np.arange(self._interval)).ravel()
        cells = cells[cells < self._cells]
        is_sound = runs[-1] == self._runs[-1] and all(runs[n][0] == self._runs[n][0] for n in changed)
        if not is_sound or not 0 < len(cells) <= MOST_CELLS:
            raise ValueError("The markers differ, or the changes fit no column.")
        if changed != self._changed:  # the composites of one mask change the same runs
            self._changed, self._before = changed, self._column(self._runs, changed, len(cells))
        return cells, self._before, self._column(runs, changed, len(cells))

    def _split(self, data: bytes) -> list[bytes]:
        """Return the runs and the file's end, each after the second byte of its marker."""
        runs = _BEFORE_MARKER.split(memoryview(data)[len(self._head) :])
        return [b"\0" + runs[0], *runs[1:]]

    def _column(self, runs: list[bytes], chosen: list[int], cells: int) -> np.ndarray:
        """Decode the chosen runs as a picture one cell wide."""
        data = bytearray(self._head)
        struct.pack_into(">HH", data, self._size_at, cells * MCU, MCU)
        for place, run in enumerate(chosen):
            data += runs[run][1:] + bytes([0xFF, FIRST_RESTART + place % RESTART_CYCLE])
        data[-1:] = runs[-1][:1]
        # Smooth upsampling would mix the colours of cells that are no neighbours in the picture.
        return simplejpeg.decode_jpeg(data, fastupsample=True).reshape(cells, MCU * MCU, 3)
