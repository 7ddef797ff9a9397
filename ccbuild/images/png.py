"""Quick ways into and out of PNG. libpng spends most of its time in zlib, and on a mask's empty pixels."""

import struct
from collections.abc import Iterator
from typing import Any

import cv2
import imagecodecs
import numpy as np

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER = struct.Struct(">IIBBBBB")  # width, height, bits, colour type, compression, filtering, interlacing
GREY, RGB, PALETTE = 0, 2, 3
CHANNELS = {GREY: 1, RGB: 3, PALETTE: 1, 4: 2, 6: 4}
NO_FILTER, UP_FILTER = 0, 2
LEVEL = 2  # zlib-ng's first level is no quicker on masks, and makes them six times as large
LARGE, SPARSE = 2**22, 20  # bytes, and compression: for a large photo the copies cost all that is gained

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


def decode_png(data: bytes) -> np.ndarray:
    """Return the samples that libpng gives. It gets the lines inflated, and without their blank margins."""
    parts = list(chunks(data))
    if [number for number, (kind, _) in enumerate(parts) if kind == b"IHDR"] != [0]:
        raise ValueError("its header is missing or repeated")  # the limits were checked on another one
    width, height, bits, colour, _, _, interlaced = HEADER.unpack(parts[0][1])
    if interlaced or bits < 8 or colour == PALETTE or any(kind == b"tRNS" for kind, _ in parts):
        return imagecodecs.png_decode(data)
    step = CHANNELS[colour] * bits // 8
    if len(data) > max(LARGE, height * width * step // SPARSE):
        return imagecodecs.png_decode(data)
    lines: Buffer = np.empty((height, 1 + width * step), np.uint8)
    try:
        coded = b"".join(content for kind, content in parts if kind == b"IDAT")
        is_whole = len(imagecodecs.deflate_decode(coded, out=lines.ravel())) == lines.size
    except imagecodecs.DeflateError:
        is_whole = False
    if not is_whole:
        return imagecodecs.png_decode(data)  # which forgives surplus data, and names any other fault

    # Every filter predicts zero from zeros. So the samples are zero above and left of the first bytes that
    # are not, and below and right of the last ones unless an object runs on to the edge.
    x, top, columns, rows = cv2.boundingRect(lines[:, 1:])
    left, right, bottom = x // step, min((x + columns) // step + 2, width), min(top + rows + 1, height)
    while True:
        part = _unfilter(lines[top:bottom], left, right, step, bits, colour)
        if right < width and part[:, -1].any():
            right = width
        elif bottom < height and part[-1].any():
            bottom = height
        else:
            break
    if part.shape[:2] == (height, width):
        return part
    samples = np.zeros((height, width, *part.shape[2:]), part.dtype)
    samples[top:bottom, left:right] = part
    return samples


def _unfilter(lines: Buffer, left: int, right: int, step: int, bits: int, colour: int) -> np.ndarray:
    if (right - left) * step < lines.shape[1] - 1:
        lines = np.hstack([lines[:, :1], lines[:, 1 + left * step : 1 + right * step]])
    header = HEADER.pack(right - left, len(lines), bits, colour, 0, 0, 0)
    stored = imagecodecs.deflate_encode(lines, level=0)
    return imagecodecs.png_decode(assemble([(b"IHDR", header), (b"IDAT", stored), (b"IEND", b"")]))
