"""Regroup more records than should be held in memory."""

from collections.abc import Callable, Iterable, Iterator
from tempfile import TemporaryFile

import numpy as np


def partition(
    batches: Iterable[np.ndarray], part_of: Callable[[np.ndarray], np.ndarray], parts: int
) -> Iterator[np.ndarray]:
    """Yield the records of each part that has any, in their order. There is at least one batch."""
    if parts == 1:
        yield np.concatenate(list(batches))
        return
    with TemporaryFile() as file:
        bounds = []  # for each batch, where its share of each part lies in the file
        for batch in batches:
            numbers = part_of(batch).astype(np.uint16)
            sizes = np.bincount(numbers, minlength=parts) * batch.itemsize
            bounds.append(np.cumsum([file.tell(), *sizes]))
            file.write(batch.take(np.argsort(numbers, kind="stable")).data)
        for part in range(parts):
            content = bytearray()
            for start, end in (each[part : part + 2] for each in bounds):
                file.seek(start)
                content += file.read(end - start)
            if content:
                yield np.frombuffer(content, batch.dtype)
