"""The one rule for outputs: a run may resume or update its own earlier job, and destroys nothing else.

Another job's result, and a file that the user has changed or added, are replaced only with `overwrite`.
"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from ccbuild.errors import CcbuildError, InputError
from ccbuild.jobs.files import (
    STATE_FOLDER,
    Content,
    cannot_write,
    checksum_of,
    fold,
    path_from,
    write_atomically,
)
from ccbuild.jobs.ledger import USER_TEXT, Ledger, own_checksum

LOCK_SECONDS = 1  # the workers of a killed run hold its lock until they notice
JOB = "job.json"
ELSEWHERE = "Choose another output"


@dataclass(frozen=True)
class Source:
    """One input of a job, by which a later run tells whether it is the same job."""

    noun: str  # plural
    place: Path
    contents: Collection[str]  # checksums
    revisable: bool = False  # whether its user may well redo all of it in place, as with masks


@dataclass(frozen=True)
class Output:
    """A claimed folder. It pickles, so that tasks write through it too."""

    folder: Path
    overwrite: bool = False
    foreign: frozenset[str] = frozenset()  # the folded names of the files that ccbuild did not write

    @property
    def state(self) -> Path:
        return self.folder / STATE_FOLDER

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.folder)

    def write(self, name: str, content: Content) -> Path:
        """Write the file `name`, a POSIX path from the folder, atomically. A card keeps the user's text."""
        self.refuse_foreign([name])
        path = self.folder / name
        if name.endswith(".md") and isinstance(content, str):
            content = _with_user_text(content, path)

        def note(partial: Path) -> None:
            is_plain = isinstance(content, bytes) and not name.endswith(".md")
            self.ledger.note(name, checksum_of([content]) if is_plain else own_checksum(partial, name))  # type: ignore[list-item]

        write_atomically(path, content, note)
        return path

    def keep_only(self, names: Iterable[str]) -> None:
        """Delete each file that any run wrote here and that is not among `names`."""
        self.ledger.keep_only(names)

    def refuse_foreign(self, names: Iterable[str]) -> None:
        """Refuse names under which the user keeps files here."""
        for name in names if self.foreign else ():
            if fold(name) in self.foreign and (self.folder / name).exists():
                refuse(f"{self.folder / name}: is not ccbuild's file", "Move it elsewhere", self.overwrite)

    def claim_job(
        self, *sources: Source, cure: str = ELSEWHERE, unrecorded: Callable[[], bool] = lambda: True
    ) -> bool:
        """Refuse to replace another job's result, record this job, and return whether it is the earlier one.

        For a result with no record, as in format 1, `unrecorded` says whether it is this job's.
        """
        record, other = self.state / JOB, None
        if any(self.ledger.names()):
            if record.is_file():
                earlier = json.loads(record.read_bytes())
                other = next(
                    (s for s in sources if not self._is_same(s, *earlier.get(s.noun, ("", [""])))), None
                )
            elif not unrecorded():
                other = sources[0]
        if other:
            refuse(f"{self.folder}: was built from other {other.noun}", cure, self.overwrite)
        job = {s.noun: (path_from(self.folder, s.place), sorted(set(s.contents))) for s in sources}
        write_atomically(record, json.dumps(job))
        return other is None

    def _is_same(self, source: Source, place: str, earlier: list[str]) -> bool:
        """It is if nothing would be lost, or if the folder, here or moved, is mostly unchanged."""
        shared, was_at = len(set(source.contents).intersection(earlier)), self.folder.resolve() / place
        if shared == len(earlier):
            return True
        in_place = was_at.exists() and was_at.samefile(source.place)
        mostly = shared > 0 and 2 * shared >= min(len(earlier), len(set(source.contents)))
        return (in_place and source.revisable) or ((in_place or not was_at.exists()) and mostly)


def refuse(fault: str, cure: str, overwrite: bool) -> None:
    """Stop before something is lost, unless the user has asked for that."""
    if not overwrite:
        raise InputError(f"{fault}. {cure}, or pass --overwrite to replace it.")


@contextmanager
def claim_output(
    folder: Path, kind: str, overwrite: bool = False, tolerated: Collection[str] = ()
) -> Iterator[Output]:
    """Hold `folder` for one run that writes a `kind` (WORK, RUN, ...), if the user has changed nothing there.

    It must be new, empty but for the `tolerated` names, or an earlier output of the same kind.
    """
    with lock_folder(folder, kind, lambda name: overwrite or name in tolerated):
        output = Output(folder, overwrite)
        changed, foreign = output.ledger.audit()
        if changed:
            more = f", as have {len(changed) - 1} more files" * (len(changed) > 1)
            cure = "Move your text below its last line" if changed[0].endswith(".md") else "Move it elsewhere"
            refuse(f"{folder / changed[0]}: has been changed since ccbuild wrote it{more}", cure, overwrite)
        for name in changed:
            if not name.endswith(".md"):  # so that no task takes it for its own result
                (folder / name).unlink()
        yield replace(output, foreign=frozenset(map(fold, foreign)))


@contextmanager
def lock_folder(folder: Path, kind: str, tolerates: Callable[[str], bool]) -> Iterator[None]:
    """Keep other runs out of a folder. In a new one, `tolerates` must accept every name."""
    marker = folder / STATE_FOLDER / "kind"
    lock = FileLock(marker.with_name("lock"), timeout=LOCK_SECONDS)
    try:
        _refuse_other_kind(folder, marker, kind, tolerates)
        marker.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise CcbuildError(f"{folder}: another ccbuild run is writing here. Wait for it to end.") from error
    except OSError as error:
        raise cannot_write(folder, error) from error
    try:
        write_atomically(marker, kind)
        yield
    finally:
        lock.release()


def _refuse_other_kind(folder: Path, marker: Path, kind: str, tolerates: Callable[[str], bool]) -> None:
    if folder.is_file():
        raise InputError(f"{folder}: is a file. Give a folder as the output.")
    if marker.is_file():
        if (found := marker.read_text()) != kind:
            raise InputError(f"{folder}: holds a {found}, not a {kind}. Choose another output folder.")
    elif folder.is_dir():
        names = sorted(path.name for path in folder.iterdir())
        if foreign := [name for name in names if not name.startswith(".") and not tolerates(name)]:
            raise InputError(
                f"{folder}: holds files that ccbuild did not write, such as {foreign[0]}. "
                "Choose a new or empty output folder."
            )


def _with_user_text(card: str, path: Path) -> bytes:
    _, marked, text = path.read_bytes().partition(USER_TEXT.encode()) if path.is_file() else (b"", b"", b"")
    if path.is_file() and not marked:  # there is no telling which of its lines are the user's
        write_atomically(path.with_suffix(".earlier.md"), path.read_bytes())
    return f"{card}\n{USER_TEXT}".encode(errors="backslashreplace") + (text or b"\n")
