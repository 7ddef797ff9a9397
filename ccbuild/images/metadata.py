"""Take the metadata out of a JPEG or PNG file without touching its coded pixels."""

import re

from ccbuild.images.splicing import START_OF_SCAN

MARKER, END_OF_IMAGE = re.compile(rb"\xff[^\x00\xff]"), re.compile(rb"\xff\xd9")
# Comments and application segments, but for JFIF's (0xE0) and Adobe's (0xEE), which tell the colour coding.
JPEG_METADATA = {0xFE, *range(0xE1, 0xEE), 0xEF}
PNG_SIGNATURE_BYTES = 8
PNG_PIXEL_CHUNKS = {b"IHDR", b"PLTE", b"IDAT", b"IEND"}


def bare_jpeg(data: bytes) -> bytes | None:
    """Return the file with its pixels alone, or None if it is cut short."""
    kept, position = [data[:2]], 2
    while found := MARKER.search(data, position):  # like libjpeg, pass over padding between segments
        start, marker = found.start(), found[0][1]
        if marker == START_OF_SCAN:
            end = END_OF_IMAGE.search(data, start)  # phones append previews and video after it
            return b"".join([*kept, memoryview(data)[start : end.end()]]) if end else None
        position = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        if marker not in JPEG_METADATA:
            kept.append(data[start:position])
    return None


def bare_png(data: bytes) -> bytes:
    """Return a sound PNG file with its pixels alone."""
    kept, position = [data[:PNG_SIGNATURE_BYTES]], PNG_SIGNATURE_BYTES
    while position < len(data):
        end = position + 12 + int.from_bytes(data[position : position + 4])  # length, type, content, checksum
        if data[position + 4 : position + 8] in PNG_PIXEL_CHUNKS:
            kept.append(data[position:end])
        position = end
    return b"".join(kept)
