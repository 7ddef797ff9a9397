"""Take the metadata out of a JPEG or PNG file without touching its coded pixels."""

import re

from ccbuild.images import png
from ccbuild.images.jpeg import START_OF_SCAN, segments

END_OF_IMAGE = re.compile(rb"\xff\xd9")
# Comments and application segments, but for JFIF's (0xE0) and Adobe's (0xEE), which tell the colour coding.
JPEG_METADATA = {0xFE, *range(0xE1, 0xEE), 0xEF}
PNG_PIXEL_CHUNKS = {b"IHDR", b"PLTE", b"IDAT", b"IEND"}


def bare_jpeg(data: bytes) -> bytes | None:
    """Return the file with its pixels alone, or None if it is cut short."""
    kept = [data[:2]]
    for marker, start, end in segments(data):
        if marker == START_OF_SCAN:
            last = END_OF_IMAGE.search(data, start)  # phones append previews and video after it
            return b"".join([*kept, memoryview(data)[start : last.end()]]) if last else None
        if marker not in JPEG_METADATA:
            kept.append(data[start:end])
    return None


def bare_png(data: bytes) -> bytes:
    """Return a sound PNG file with its pixels alone."""
    return png.assemble([chunk for chunk in png.chunks(data) if chunk[0] in PNG_PIXEL_CHUNKS])
