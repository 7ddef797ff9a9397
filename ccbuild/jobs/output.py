"""An output folder that one run holds at a time, and in which ccbuild deletes only what it wrote."""

import json
import os
import platform
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

from ccbuild.errors import CcbuildError, InputError
from ccbuild.jobs.files import PARTIAL_PREFIX, Content, cannot_write, write_atomically

STATE_FOLDER = ".ccbuild"
LEDGER, NEXT_LEDGER = "written.log", "kept.log"
LOCK_SECONDS = 1  # the workers of a killed run hold its lock until they notice


@dataclass(frozen=True)
class Output:
    """A claimed folder. It pickles, so that tasks write through it too."""

    folder: Path

    @property
    def state(self) -> Path:
        return self.folder / STATE_FOLDER

    def write(self, name: str, content: Content) -> Path:
        """Write the file `name`, a POSIX path from the folder, atomically."""
        # Noted first, so that a later run can tidy up after a kill. A log for each process, because
        # appends from several machines to one file can interleave.
        append_line(self.state / f"written-{platform.node()}-{os.getpid()}.log", json.dumps(name))
        write_atomically(self.folder / name, content)
        return self.folder / name

    def written(self) -> Iterator[str]:
        """Yield the name of each file that any run began to write here, perhaps more than once."""
        return (name for log in self._logs() for name in read_lines(log) if _is_inside(name))

    def keep_only(self, names: Iterable[str]) -> None:
        """Delete each file that any run wrote here and that is not among `names`."""
        ledger = self.state / NEXT_LEDGER
        write_atomically(ledger, (f"{json.dumps(name)}\n" for name in names))
        # Hashes take a tenth of the memory of the names.
        kept = np.sort(np.fromiter(map(hash, read_lines(ledger)), np.int64)).data
        folders = {"", STATE_FOLDER}
        for name in self.written():
            folders.add(name.rpartition("/")[0])
            if bisect_left(kept, hash(name)) == bisect_right(kept, hash(name)):
                (self.folder / name).unlink(missing_ok=True)
        for folder in sorted(folders, reverse=True):
            for partial in (self.folder / folder).glob(f"{PARTIAL_PREFIX}*"):
                partial.unlink(missing_ok=True)
            with suppress(OSError):  # only an empty folder goes
                (self.folder / folder).rmdir()
        ledger.replace(self.state / LEDGER)
        for log in self._logs():
            if log.name != LEDGER:
                log.unlink()

    def _logs(self) -> list[Path]:
        return list(self.state.glob("written*.log"))


def _is_inside(name: object) -> TypeGuard[str]:
    return isinstance(name, str) and not name.startswith("/") and ".." not in name.split("/")


@contextmanager
def claim_output(folder: Path, kind: str, tolerated: Collection[str] = ()) -> Iterator[Output]:
    """Hold `folder` for one run that writes a `kind` (WORK, DATASET, RUN, ...).

    It must be new, empty but for the `tolerated` names, or an earlier output of the same kind.
    """
    from filelock import FileLock, Timeout

    output = Output(folder)
    marker = output.state / "kind"
    lock = FileLock(output.state / "lock", timeout=LOCK_SECONDS)
    try:
        _refuse_foreign(folder, marker, kind, tolerated)
        output.state.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise CcbuildError(f"{folder}: another ccbuild run is writing here. Wait for it to end.") from error
    except OSError as error:
        raise cannot_write(folder, error) from error
    try:
        write_atomically(marker, kind)
        yield output
    finally:
        lock.release()


def _refuse_foreign(folder: Path, marker: Path, kind: str, tolerated: Collection[str]) -> None:
    if folder.is_file():
        raise InputError(f"{folder}: is a file. Give a folder as the output.")
    if marker.is_file():
        if (found := marker.read_text()) != kind:
            raise InputError(f"{folder}: holds a {found}, not a {kind}. Choose another output folder.")
    elif folder.is_dir():
        names = sorted(path.name for path in folder.iterdir())
        if foreign := [name for name in names if not name.startswith(".") and name not in tolerated]:
            raise InputError(
                f"{folder}: holds files that ccbuild did not write, such as {foreign[0]}. "
                "Choose a new or empty output folder."
            )


def append_line(path: Path, line: str) -> None:
    try:
        with path.open("a", encoding="utf-8") as file:
            file.write(f"\n{line}")  # the break comes first, in case a kill tore the line before
    except OSError as error:
        raise cannot_write(path, error) from error


def read_lines(path: Path) -> Iterator[Any]:
    """Yield the JSON value on each line of a log, but for lines that a kill has torn."""
    if path.is_file():
        with path.open("rb") as file:
            for line in file:
                with suppress(ValueError):
                    yield json.loads(line)
