"""Progress of long work. The library reports it; whoever listens decides how to show it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Update = Callable[[float], None]  # takes how much is done so far
Display = Callable[[str, float | None], AbstractContextManager[Update]]  # takes a label and the total

_display: ContextVar[Display | None] = ContextVar("display", default=None)


@contextmanager
def showing_progress(display: Display | None) -> Iterator[None]:
    """Send all progress inside the block to `display`."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


def progress(label: str, total: float | None = None) -> AbstractContextManager[Update]:
    """Open a progress bar; the block gets a function to call with the amount done so far."""
    display = _display.get()
    return display(label, total) if display else nullcontext(lambda done: None)


def track(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """Yield the items under a progress bar."""
    with progress(label, total) as update:
        for done, item in enumerate(items, 1):
            yield item
            update(done)
