"""Keep one photo that is too large for the memory at hand from ending a job."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import psutil

from ccbuild.errors import FileError
from ccbuild.images.pixels import Size

BYTES_PER_PIXEL = 8  # the least that a photo takes with its mask and one composite
ALWAYS_TRIED = 2**28  # bytes; asking the system takes longer than a small photo does
TOO_LARGE = "It is too large for the free memory. Reduce it, or use fewer --workers."


class OutOfMemoryError(FileError):
    def __init__(self, path: Path, cause: str = TOO_LARGE) -> None:
        super().__init__(path, cause)


@contextmanager
def within_memory(path: Path, size: Size | None = None) -> Iterator[None]:
    """Turn a failed allocation into an error that names the photo.

    Linux may grant memory that it lacks and then kill the process, so a photo's `size` is checked first.
    """
    needed = BYTES_PER_PIXEL * size[0] * size[1] if size else 0
    if needed > ALWAYS_TRIED and needed > _free_bytes():
        raise OutOfMemoryError(path)
    try:
        yield
    except (MemoryError, cv2.error) as error:
        if is_out_of_memory(error):
            raise OutOfMemoryError(path) from None
        raise


def _free_bytes() -> int:
    free, process = psutil.virtual_memory().available, psutil.Process()
    # Batch schedulers limit a job's address space; -1 is no limit.
    limit = process.rlimit(psutil.RLIMIT_AS)[0] if psutil.LINUX else -1
    return free if limit < 0 else min(free, limit - process.memory_info().vms)


def is_out_of_memory(error: Exception) -> bool:
    signs = ("insufficient memory", "bad_alloc", "out of memory")
    return isinstance(error, MemoryError) or any(sign in str(error).lower() for sign in signs)
