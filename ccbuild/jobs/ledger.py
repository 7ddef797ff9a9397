"""What ccbuild has written in an output folder, so that it can tell its own files from the user's."""

import json
import os
import platform
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ccbuild.jobs.files import PARTIAL_PREFIX, STATE_FOLDER, checksum, checksum_of, fold, write_atomically
from ccbuild.jobs.records import append_line, read_lines

LEDGER = "written.log"
USER_TEXT = "<!-- Your own text goes below this line, where reruns keep it. -->"  # ends a card
UNKNOWN = ""  # format 1 noted no checksums


def own_checksum(path: Path, name: str) -> str:
    """Return the checksum of ccbuild's part of the file that is to be called `name`."""
    if name.endswith(".md"):
        return checksum_of([path.read_bytes().replace(b"\r\n", b"\n").partition(USER_TEXT.encode())[0]])
    return checksum(path)


@dataclass(frozen=True)
class Ledger:
    folder: Path

    def note(self, name: str, content: str) -> None:
        """Note a file's checksum before it appears, so that a run after a kill knows it."""
        append_line(_log(self.folder, os.getpid()), json.dumps([name, content]))

    def names(self) -> Iterator[str]:
        """Yield each file that any run began to write here, perhaps more than once."""
        return (name for name, _ in self._entries())

    def audit(self) -> tuple[list[str], list[str]]:
        """Return the files that have changed since ccbuild wrote them, and those that it never wrote."""
        ledger = self.folder / STATE_FOLDER / LEDGER
        closed = ledger.stat() if ledger.exists() else None
        changed, foreign = [], []
        with self._table() as table:
            for name, path in self._files():
                noted, status = _checksums(table, name), path.stat()
                is_older = closed and status.st_mtime < closed.st_mtime and status.st_ctime < closed.st_ctime
                if not noted:
                    foreign.append(name)
                elif UNKNOWN in noted or (
                    is_older and any(c.startswith(f"{status.st_size:x}-") for c in noted)
                ):
                    continue
                elif own_checksum(path, name) not in noted:
                    changed.append(name)
        return sorted(changed), sorted(foreign)

    def keep_only(self, names: Iterable[str]) -> None:
        """Delete each file that any run wrote here and that is not among `names`, and close the ledger."""
        with self._table() as table:
            table.execute("CREATE TABLE kept (key TEXT, name TEXT, PRIMARY KEY (key, name)) WITHOUT ROWID")
            table.executemany("INSERT OR IGNORE INTO kept VALUES (?, ?)", map(_keyed, names))
            stale = "SELECT DISTINCT key, name FROM written EXCEPT SELECT key, name FROM kept"
            for key, name in table.execute(stale):
                path = self.folder / json.loads(name)
                namesakes = (
                    json.loads(n) for (n,) in table.execute("SELECT name FROM kept WHERE key = ?", [key])
                )
                with suppress(FileNotFoundError):
                    # On a disk that ignores letter case, the old name is that of a new file.
                    if not any(path.samefile(self.folder / other) for other in namesakes):
                        path.unlink()
            kept = (json.loads(name) for (name,) in table.execute("SELECT name FROM kept"))
            lines = (
                f"{json.dumps([name, self._present(table, name)])}\n"
                for name in kept
                if (self.folder / name).exists()
            )
            write_atomically(self.folder / STATE_FOLDER / LEDGER, lines)
        for log in (self.folder / STATE_FOLDER).glob("written-*.log"):
            log.unlink()
        for folder in reversed([folder for folder, _ in self._walk()][1:]):
            with suppress(OSError):  # only an empty folder goes
                folder.rmdir()

    def _present(self, table: sqlite3.Connection, name: str) -> str:
        noted = _checksums(table, name)
        return noted[0] if len(noted) == 1 and noted != [UNKNOWN] else own_checksum(self.folder / name, name)

    def _entries(self) -> Iterator[tuple[str, str]]:
        for log in list((self.folder / STATE_FOLDER).glob("written*.log")):
            for line in read_lines(log):
                name, content = (line, UNKNOWN) if isinstance(line, str) else line
                if not name.startswith("/") and ".." not in name.split("/"):
                    yield name, content

    @contextmanager
    def _table(self) -> Iterator[sqlite3.Connection]:
        """The entries in a temporary database, since a million of them would fill the memory."""
        with closing(sqlite3.connect("")) as table:
            table.execute(
                "CREATE TABLE written (key, name, checksum, PRIMARY KEY (key, name, checksum)) WITHOUT ROWID"
            )
            rows = ((*_keyed(name), content) for name, content in self._entries())
            table.executemany("INSERT OR IGNORE INTO written VALUES (?, ?, ?)", rows)
            yield table

    def _files(self) -> Iterator[tuple[str, Path]]:
        """Yield the visible files, and on the way delete what a kill left half written."""
        for partial in (self.folder / STATE_FOLDER).glob(f"{PARTIAL_PREFIX}*"):
            partial.unlink()
        for folder, files in self._walk():
            start = "" if folder == self.folder else f"{folder.relative_to(self.folder).as_posix()}/"
            for file in files:
                if file.startswith(PARTIAL_PREFIX):
                    (folder / file).unlink()
                elif (folder / file).exists():
                    yield start + file, folder / file

    def _walk(self) -> Iterator[tuple[Path, list[str]]]:
        """Walk the folder, but not the outputs inside it, which keep their own ledgers."""
        for folder, subfolders, files in os.walk(self.folder):
            subfolders[:] = [
                s for s in subfolders if s[0] != "." and not Path(folder, s, STATE_FOLDER).is_dir()
            ]
            yield Path(folder), files


@lru_cache(maxsize=4)
def _log(folder: Path, process: int) -> Path:
    """A log for each process, because appends from several machines to one file can interleave."""
    return folder / STATE_FOLDER / f"written-{platform.node()}-{process}.log"


def _keyed(name: str) -> tuple[str, str]:
    """JSON, because a name may hold bytes that are not UTF-8."""
    return json.dumps(fold(name)), json.dumps(name)


def _checksums(table: sqlite3.Connection, name: str) -> list[str]:
    found = table.execute("SELECT DISTINCT checksum FROM written WHERE key = ?", _keyed(name)[:1])
    return [content for (content,) in found]
