"""Write PNG, with a quicker deflate than libpng's."""

import struct
from collections.abc import Iterator
from typing import Any

import imagecodecs
import numpy as np

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER = struct.Struct(">IIBBBBB")  # width, height, bits, colour type, compression, filtering, interlacing
GREY, RGB = 0, 2
NO_FILTER, UP_FILTER = 0, 2
LEVEL = 2  # zlib-ng's first level is no quicker on masks, and makes them six times as large

Buffer = Any  # imagecodecs takes arrays and views too, although its types say otherwise
Chunk = tuple[bytes, Buffer]  # type and content


def chunks(data: bytes) -> Iterator[Chunk]:
    """Yield a PNG file's chunks, as far as it has any."""
    position = len(SIGNATURE)
    while position + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, position)
        yield kind, memoryview(data)[position + 8 : position + 8 + length]
        position += 12 + length


def assemble(parts: list[Chunk]) -> bytes:
    """Return the PNG file of these chunks."""
    pieces: list[Buffer] = [SIGNATURE]
    for kind, content in parts:
        check = imagecodecs.zlibng_crc32(content, imagecodecs.zlibng_crc32(kind))
        pieces += [len(content).to_bytes(4), kind, content, check.to_bytes(4)]
    return b"".join(pieces)


def encode_png(samples: np.ndarray) -> bytes:
    """Return the PNG of (height, width) grey or (height, width, 3) RGB, uint8 or uint16."""
    height, width = samples.shape[:2]
    rows = np.ascontiguousarray(samples, samples.dtype.newbyteorder(">")).reshape(height, -1).view(np.uint8)
    lines: Buffer = np.empty((height, 1 + rows.shape[1]), np.uint8)
    if samples.ndim == 2:  # a mask is long runs of one value, which no filter improves
        lines[:, 0], lines[:, 1:] = NO_FILTER, rows
        coded = imagecodecs.zlibng_encode(lines, level=LEVEL)
    else:
        lines[:, 0], lines[0, 1:] = UP_FILTER, rows[0]
        np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
        coded = imagecodecs.deflate_encode(lines, level=1)
    header = HEADER.pack(width, height, 8 * samples.itemsize, GREY if samples.ndim == 2 else RGB, 0, 0, 0)
    return assemble([(b"IHDR", header), (b"IDAT", coded), (b"IEND", b"")])
