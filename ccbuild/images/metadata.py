"""Take the metadata out of a JPEG or PNG file without touching its coded pixels."""

import numpy as np

from ccbuild.images import png
from ccbuild.images.jpeg import START_OF_SCAN, segments

END_OF_IMAGE, BLOCK = 0xD9, 2**17
# Comments and application segments, but for JFIF's (0xE0) and Adobe's (0xEE), which tell the colour coding.
JPEG_METADATA = {0xFE, *range(0xE1, 0xEE), 0xEF}
PNG_PIXEL_CHUNKS = {b"IHDR", b"PLTE", b"IDAT", b"IEND"}


def bare_jpeg(data: bytes) -> bytes | None:
    """Return the file with its pixels alone, or None if it is cut short."""
    kept = [data[:2]]
    for marker, start, end in segments(data):
        if marker == START_OF_SCAN:
            last = _end_of_image(data, start)  # phones append previews and video after it
            return b"".join([*kept, memoryview(data)[start:last]]) if last else None
        if marker not in JPEG_METADATA:
            kept.append(data[start:end])
    return None


def _end_of_image(data: bytes, start: int) -> int | None:
    """Compares whole blocks, since a search would stop at each of the many 0xFF."""
    coded = np.frombuffer(data, np.uint8)
    for offset in range(start, len(data), BLOCK):
        block = coded[offset : offset + BLOCK + 1]
        if (found := (block[:-1] == 0xFF) & (block[1:] == END_OF_IMAGE)).any():
            return offset + int(found.argmax()) + 2
    return None


def bare_png(data: bytes) -> bytes:
    """Return a sound PNG file with its pixels alone."""
    return png.assemble([chunk for chunk in png.chunks(data) if chunk[0] in PNG_PIXEL_CHUNKS])
