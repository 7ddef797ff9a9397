"""Run tasks resumably: a finished task is remembered under a key made of all that it depends on."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from ccbuild import __version__
from ccbuild.jobs.files import digest, stamp, write_atomically
from ccbuild.jobs.output import Output, append_line, read_lines
from ccbuild.jobs.parallel import run_tasks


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
        self._path: Path = output.state / f"{name}.jsonl"
        self._keys = [digest(__version__, task.key()) for task in tasks]
        earlier = {entry["key"]: entry for entry in read_lines(self._path) if isinstance(entry, dict)}
        self._entries: dict[str, dict[str, Any]] = {}
        self._pending: dict[str, SomeTask] = {}
        for key, task in zip(self._keys, tasks, strict=True):
            entry = earlier.get(key)
            if entry and entry["lasting"] and self._is_intact(entry) and still_holds(task, entry["result"]):
                self._entries[key] = entry
            else:
                self._pending[key] = task
        self.reused = len(self._entries)

    @property
    def results(self) -> list[Any]:
        """The results of the finished tasks, in the tasks' order."""
        return [self._entries[key]["result"] for key in self._keys if key in self._entries]

    @property
    def files(self) -> list[str]:
        return [name for entry in self._entries.values() for name in entry["files"]]

    @property
    def is_complete(self) -> bool:
        return not self._pending

    def finish(self, label: str, workers: int | None) -> list[Any]:
        """Run the tasks that are left, and return the results of all."""
        tasks = list(self._pending.values())
        return self._record(run_tasks(partial(_run, self._output), tasks, label=label, workers=workers))

    def finish_here(self) -> list[Any]:
        """The same, one by one, for tasks that spread their own work over the cores."""
        return self._record(_run(self._output, task) for task in self._pending.values())

    def _record(self, entries: Iterator[dict[str, Any]]) -> list[Any]:
        # Outdated entries are forgotten first, because the tasks overwrite their files.
        self._save()
        for key, entry in zip(self._pending, entries, strict=True):
            line = json.dumps({"key": key, **entry})
            append_line(self._path, line)
            self._entries[key] = json.loads(line)  # as a later run will see it
        if self._pending:
            self._pending = {}
            self._save()
        return self.results

    def _is_intact(self, entry: dict[str, Any]) -> bool:
        return all(_size(self._output.folder / name) == size for name, size in entry["files"].items())

    def _save(self) -> None:
        entries = (self._entries[key] for key in self._keys if key in self._entries)
        write_atomically(self._path, "\n".join(map(json.dumps, entries)))


def _run(output: Output, task: Task) -> dict[str, Any]:
    done = task.run(output)
    sizes = {name: _size(output.folder / name) for name in done.files}
    return {"result": done.result, "files": sizes, "lasting": done.lasting}


def _size(path: Path) -> int | None:
    return found[0] if (found := stamp(path)) else None
