"""Run tasks resumably: a finished task is remembered under a key made of all that it depends on."""

import json
import pickle
import uuid
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import cloudpickle

from ccbuild.jobs.files import PARTIAL_PREFIX, digest, source_checksum, stamp, write_atomically
from ccbuild.jobs.output import Output
from ccbuild.jobs.parallel import LazyList, run_tasks
from ccbuild.jobs.records import append_line, read_lines


@dataclass(frozen=True)
class Done:
    """What a task leaves: a JSON-like result, and the files that it wrote through the output."""

    result: Any
    files: Sequence[str] = ()
    lasting: bool = True  # False after a failure that may pass, such as a read error


class Task(Protocol):
    def key(self) -> Any:
        """Return JSON-like values that change whenever the task's result would."""

    def run(self, output: Output) -> Done: ...


SomeTask = TypeVar("SomeTask", bound=Task)
Value = TypeVar("Value")


@dataclass(frozen=True)
class Shared(Generic[Value]):
    """A large value that many tasks need. It reaches each worker once, through a file."""

    path: Path
    held: Value | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Shared, (self.path,)

    @property
    def value(self) -> Value:
        return self.held or _unpickled(self.path)


@contextmanager
def sharing(value: Value, output: Output) -> Iterator[Shared[Value]]:
    path = output.state / f"{PARTIAL_PREFIX}{uuid.uuid4().hex}"
    write_atomically(path, cloudpickle.dumps(value))
    try:
        yield Shared(path, value)
    finally:
        path.unlink()


@lru_cache(maxsize=1)
def _unpickled(path: Path) -> Any:
    return pickle.loads(path.read_bytes())


class Journal(Generic[SomeTask]):
    """A list of tasks, and which of them earlier runs have finished."""

    def __init__(
        self,
        output: Output,
        name: str,
        tasks: Sequence[SomeTask],
        still_holds: Callable[[SomeTask, Any], bool] = lambda task, result: True,
    ) -> None:
        """`still_holds` can reject a remembered result, for inputs that a task uses only in part."""
        self._output = output
        self._tasks = tasks
        self._path: Path = output.state / f"{name}.jsonl"
        self._keys = [digest(source_checksum(), task.key()) for task in tasks]
        self._pending = {key: number for number, key in enumerate(self._keys)}
        self._entries: dict[str, bytes] = {}  # compressed JSON: as objects they take twenty times the memory
        for entry in read_lines(self._path):
            number = self._pending.get(entry["key"]) if isinstance(entry, dict) else None
            if number is not None and self._is_intact(entry) and still_holds(tasks[number], entry["result"]):
                self._entries[entry["key"]] = _pack(json.dumps(entry))
                del self._pending[entry["key"]]

    def results(self) -> Iterator[Any]:
        """Yield the results of the finished tasks, in the tasks' order."""
        return (json.loads(line)["result"] for line in self._lines())

    def files(self) -> Iterator[str]:
        return (name for line in self._lines() for name in json.loads(line)["files"])

    @property
    def is_complete(self) -> bool:
        return not self._pending

    def finish(self, label: str, workers: int | None) -> None:
        """Run the tasks that are left."""
        tasks = LazyList(self._tasks.__getitem__, list(self._pending.values()))
        self._record(run_tasks(partial(_run, self._output), tasks, label=label, workers=workers))

    def finish_here(self) -> None:
        """The same, one by one, for tasks that spread their own work over the cores."""
        self._record(_run(self._output, self._tasks[number]) for number in self._pending.values())

    def _record(self, entries: Iterator[dict[str, Any]]) -> None:
        # Outdated entries are forgotten first, because the tasks overwrite their files.
        write_atomically(self._path, self._lines())
        for key, entry in zip(self._pending, entries, strict=True):
            line = json.dumps({"key": key, **entry})
            append_line(self._path, line)
            self._entries[key] = _pack(line)
        if self._pending:
            self._pending = {}
            write_atomically(self._path, self._lines())

    def _is_intact(self, entry: dict[str, Any]) -> bool:
        sizes = entry["files"].items()
        return entry["lasting"] and all(_size(self._output.folder / name) == size for name, size in sizes)

    def _lines(self) -> Iterator[str]:
        return (zlib.decompress(self._entries[key]).decode() for key in self._keys if key in self._entries)


def _pack(line: str) -> bytes:
    return zlib.compress(f"{line}\n".encode(), level=1)


def _run(output: Output, task: Task) -> dict[str, Any]:
    done = task.run(output)
    sizes = {name: _size(output.folder / name) for name in done.files}
    return {"result": done.result, "files": sizes, "lasting": done.lasting}


def _size(path: Path) -> int | None:
    return found[0] if (found := stamp(path)) else None
