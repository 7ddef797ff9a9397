"""Encode many edits of one picture for little more than the cost of the edited pixels.

A JPEG is coded in units of 16 x 16 pixels. A restart marker after every few units makes each such
run independent of the others, so the runs that an edit touches can be encoded alone and spliced into
the picture's own JPEG. The bytes equal those of encoding the whole edited picture.
"""

import numpy as np

from ccbuild.images.boxes import Box
from ccbuild.images.writing import encode_bgr_jpeg, to_bgr

UNIT = 16
SHORTEST_RUN = 5  # in units; each marker costs about four bytes
START_OF_SCAN, FIRST_RESTART, RESTART_CYCLE = 0xDA, 0xD0, 8


class SplicedJpeg:
    """A picture's JPEG, as `.data`, and the JPEGs of its edits."""

    def __init__(self, rgb: np.ndarray, quality: int) -> None:
        """`rgb` is (height, width, 3) uint8, and must not change afterwards."""
        self._bgr, self._quality = to_bgr(rgb), quality
        self._rgb, self._edited = rgb, Box(0, 0, 0, 0)
        units = _ceil(rgb.shape[1], UNIT)
        # A run that divides the row never wraps round to the next, so that runs form a grid.
        self.run = next((n for n in range(SHORTEST_RUN, units) if units % n == 0), units)
        self._runs_per_row = units // self.run
        coded = encode_bgr_jpeg(self._bgr, quality, self.run)
        self.data, self._markers = coded.tobytes(), _markers(coded)

    def edited(self, box: Box, pixels: np.ndarray) -> bytes:
        """Return the JPEG of the picture with `pixels`, uint8 RGB of the box's size, in place of `box`."""
        run_width = self.run * UNIT
        left, right = box.x // run_width, _ceil(box.x + box.width, run_width)
        top, bottom = box.y // UNIT, _ceil(box.y + box.height, UNIT)
        tile = Box(left * run_width, top * UNIT, (right - left) * run_width, (bottom - top) * UNIT)
        # Edits go into one buffer, since fresh memory costs as much as the copy into it.
        if self._edited != box and self._edited.area:
            to_bgr(self._rgb[self._edited.slices], self._bgr[self._edited.slices])
        to_bgr(pixels, self._bgr[box.slices])
        self._edited = box
        coded = encode_bgr_jpeg(self._bgr[tile.slices], self._quality, self.run)
        markers = _markers(coded)

        # Restart markers count the runs of the whole picture, modulo 8.
        runs = np.arange(top, bottom)[:, None] * self._runs_per_row + np.arange(left, right)
        coded[markers[1:-1] + 1] = FIRST_RESTART + runs.ravel()[:-1] % RESTART_CYCLE

        old, new = memoryview(self.data), coded.data
        row_markers = markers[:: right - left].tolist()
        starts, ends = self._markers[runs[:, 0]].tolist(), self._markers[runs[:, -1] + 1].tolist()
        pieces, position = [], 0
        for row, (start, end) in enumerate(zip(starts, ends, strict=True)):
            pieces += [old[position : start + 2], new[row_markers[row] + 2 : row_markers[row + 1]]]
            position = end
        return b"".join([*pieces, old[position:]])


def _markers(jpeg: np.ndarray) -> np.ndarray:
    """Return offsets such that run `i` lies between `offsets[i] + 2` and `offsets[i + 1]`."""
    position, marker = 2, 0
    while marker != START_OF_SCAN:
        marker = jpeg[position + 1]
        position += 2 + int.from_bytes(jpeg[position + 2 : position + 4].tobytes())
    scan = jpeg[position:]
    escapes = np.flatnonzero(scan == 0xFF)
    # In coded data 0xFF is followed by 0. What is left are the restarts and the end of the image.
    return np.concatenate([[-2], escapes[scan[escapes + 1] != 0]]) + position


def _ceil(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)
