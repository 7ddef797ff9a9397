"""Read text, write files so that they appear whole or not at all, and tell when a file has changed."""

import hashlib
import json
import os
import threading
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import imagecodecs

from ccbuild.errors import CcbuildError, InputError

STATE_FOLDER = ".ccbuild"  # the bookkeeping of an output
PARTIAL_PREFIX = ".ccbuild-partial-"

Content = bytes | str | Iterable[str]  # a long text comes in pieces, so that it is never held whole

FILES_AT_ONCE = 16
MAX_TEXT_BYTES = 64 * 2**20


def write_atomically(path: Path, content: Content, check: Callable[[Path], None] | None = None) -> None:
    """Write beside `path`, then rename. Text is UTF-8, and missing folders are made.

    `check` sees the finished file just before the rename.
    """
    partial = path.with_name(f"{PARTIAL_PREFIX}{os.getpid()}-{threading.get_ident()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            if isinstance(content, bytes | bytearray):
                partial.write_bytes(content)
            else:
                with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                    file.writelines([content] if isinstance(content, str) else content)
            if check:
                check(partial)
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


def stamp(path: Path) -> tuple[int, ...] | None:
    """Return what changes when a file does, without reading it; None for a missing file."""
    try:
        status = path.stat()
    except OSError:
        return None
    # Unpacking and copying give many files one modification time; they cannot set the other two.
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def checksum(path: Path) -> str:
    """Return a short name for a file's content, which survives copying and renaming."""
    with path.open("rb") as file:
        return checksum_of(iter(lambda: file.read(2**20), b""))


def checksums(paths: Sequence[Path]) -> list[str | None]:
    """Return each file's checksum, or None if it cannot be read."""

    def of_some(start: int) -> list[str | None]:
        found: list[str | None] = []
        for path in paths[start : start + FILES_AT_ONCE]:
            found.append(None)
            with suppress(OSError):
                found[-1] = checksum(path) if path.is_file() else None
        return found

    with ThreadPoolExecutor() as pool:
        return [each for some in pool.map(of_some, range(0, len(paths), FILES_AT_ONCE)) for each in some]


@cache
def source_checksum() -> str:
    """Changes with any line of ccbuild, and so with any threshold behind a stored result."""
    return checksum_of(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))


def checksum_of(blocks: Iterable[bytes]) -> str:
    length = crc = 0
    for block in blocks:
        length, crc = length + len(block), imagecodecs.zlibng_crc32(block, crc)
    return f"{length:x}-{crc:08x}"


def digest(*values: Any) -> str:
    """Return 16 hexadecimal digits that depend on the JSON-like values alone, in any process."""
    return hashlib.blake2b(json.dumps(values, sort_keys=True).encode(), digest_size=8).hexdigest()


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """Return a UTF-8 file's text."""
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path}: is larger than the limit of {max_bytes // 2**20} MB.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from error


def fold(name: str) -> str:
    """Return the form in which names compare equal across letter case and operating systems."""
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/")


def path_from(folder: Path, path: Path) -> str:
    """Return the POSIX path that leads from `folder` to `path`; an absolute one if they are on two drives."""
    start, end = folder.resolve(), path.resolve()
    return Path(os.path.relpath(end, start) if start.drive == end.drive else end).as_posix()
