"""Write files so that they appear whole or not at all, and tell when a file has changed."""

import hashlib
import json
import os
import threading
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ccbuild.errors import CcbuildError

PARTIAL_PREFIX = ".ccbuild-partial-"

Content = bytes | str | Iterable[str]  # a long text comes in pieces, so that it is never held whole


def write_atomically(path: Path, content: Content) -> None:
    """Write beside `path`, then rename. Text is UTF-8, and missing folders are made."""
    partial = path.with_name(f"{PARTIAL_PREFIX}{os.getpid()}-{threading.get_ident()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            if isinstance(content, bytes | bytearray):
                partial.write_bytes(content)
            else:
                with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                    file.writelines([content] if isinstance(content, str) else content)
            partial.replace(path)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise
    except OSError as error:
        raise cannot_write(path, error) from error


def cannot_write(path: Path, error: OSError) -> CcbuildError:
    return CcbuildError(
        f"{path}: cannot be written ({error.strerror}). Put that right and run the command again; "
        "finished work is kept."
    )


def stamp(path: Path) -> tuple[int, int] | None:
    """Return what changes when a file does, without reading it; None for a missing file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def checksum(path: Path) -> str:
    """Return a short name for a file's content, which survives copying and renaming."""
    with path.open("rb") as file:
        return checksum_of(iter(lambda: file.read(2**20), b""))


def checksum_of(blocks: Iterable[bytes]) -> str:
    length = crc = 0
    for block in blocks:
        length, crc = length + len(block), zlib.crc32(block, crc)
    return f"{length:x}-{crc:08x}"


def digest(*values: Any) -> str:
    """Return 16 hexadecimal digits that depend on the JSON-like values alone, in any process."""
    return hashlib.blake2b(json.dumps(values, sort_keys=True).encode(), digest_size=8).hexdigest()
