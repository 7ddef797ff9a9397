"""A list whose members are made when they are asked for, so that a large job's are never all in memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

Member = TypeVar("Member")


@dataclass(frozen=True)
class LazyList(Sequence[Member]):
    make: Callable[[Any], Member]
    sources: Sequence[Any]

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, index: int) -> Member:  # type: ignore[override]
        return self.make(self.sources[index])

    def __iter__(self) -> Iterator[Member]:
        return map(self.make, self.sources)
