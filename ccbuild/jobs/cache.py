"""Keep what is slow to make, and the same for every job, in the user's cache folder."""

from collections.abc import Callable
from contextlib import suppress

from platformdirs import user_cache_path

from ccbuild.errors import CcbuildError
from ccbuild.jobs.files import checksum_of, digest, write_atomically


def cached(name: str, key: object, make: Callable[[], bytes]) -> bytes:
    """Return `make()`, which must depend on the JSON-like `key` alone.

    A cache that is damaged or cannot be written costs only time.
    """
    path = user_cache_path("ccbuild") / f"{name}-{digest(key)}"
    with suppress(OSError):
        seal, _, content = path.read_bytes().partition(b"\n")
        if seal == _seal(content):
            return content
    content = make()
    with suppress(CcbuildError):
        write_atomically(path, _seal(content) + b"\n" + content)
    return content


def _seal(content: bytes) -> bytes:
    return checksum_of([content]).encode()
