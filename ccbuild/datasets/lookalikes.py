"""Keep a scene in one split across a root, although another subset knows it by other photos.

Each other subset's real images are indexed once, in the root's own state folder. The index's files are named
after what they were made from, so one that is there is right, and one that is missing or damaged is remade.
"""

import io
import json
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile

import numpy as np

from ccbuild.datasets.layout import ListedPair, Split
from ccbuild.datasets.lists import read_lists, subset_folders
from ccbuild.duplicates.codes import codes_checksum
from ccbuild.duplicates.fingerprints import Fingerprint, fingerprint
from ccbuild.duplicates.lookup import Shard, look_up
from ccbuild.errors import CcbuildError, InputError, MissingExtraError
from ccbuild.images.reading import read_photo
from ccbuild.jobs.files import (
    PARTIAL_PREFIX,
    STATE_FOLDER,
    checksums,
    digest,
    source_checksum,
    stamp,
    write_atomically,
)
from ccbuild.jobs.parallel import LazyList, run_tasks

INDEX = f"{STATE_FOLDER}/index"
STAMPS = "stamps.json"  # spares reading the files that have not changed
SIDE = 800  # twice a fingerprint's

Reals = dict[Path, set[Split]]


def lookalike_splits(
    root: Path | None, subset: str | None, fingerprints: Sequence[Fingerprint], workers: int | None
) -> list[set[Split]]:
    """Return, for each fingerprint, the splits in which the root's subsets but `subset` show its scene."""
    nowhere: list[set[Split]] = [set() for _ in range(len(fingerprints))]
    if not root or not nowhere or not (others := _real_images(root, subset)):
        return nowhere
    for folder in (root / INDEX).glob("*"):
        if folder.name not in map(digest, [subset, *others]):
            shutil.rmtree(folder, ignore_errors=True)
    with TemporaryDirectory() as spare:
        indexes = [
            _Index(reals, root / INDEX / digest(name), Path(spare), workers) for name, reals in others.items()
        ]
        members = [(index, name) for index in indexes for shard in index.shards.values() for name in shard]
        if not members:
            return nowhere
        splits = [index.splits[name] for index, name in members]
        found = look_up(
            fingerprints,
            LazyList(lambda member: member[0].fingerprint(member[1]), members),
            lambda: (index.shard(name) for index in indexes for name in index.shards),
            np.array([Split.TEST in each for each in splits], int),
            workers,
        )
    return [{split for member in matched for split in splits[member]} for matched in found]


class _Index:
    """One subset's fingerprints, a file each, and their codes, in up to 16 shards."""

    def __init__(self, reals: Reals, folder: Path, spare: Path, workers: int | None) -> None:
        """What cannot be written to `folder` goes to `spare`."""
        self._folders = folder, spare
        self._sources: dict[str, Path] = {}  # by the name of the fingerprint, as are the splits
        self.splits: dict[str, set[Split]] = defaultdict(set)
        for path, content in self._checksums(list(reals)):
            name = f"{digest(content, source_checksum())}.bin"
            self._sources[name] = path
            self.splits[name] |= reals[path]
        present = {path.name for path in folder.glob("*")}
        missing = sorted(self._sources.keys() - present)
        paths = [self._sources[name] for name in missing]
        results = run_tasks(_fingerprint_file, paths, label="Indexing another subset", workers=workers)
        for name, stored in zip(missing, results, strict=True):
            if stored:
                self._write(name, stored)
            else:  # no trainer can read it either, and `check` names it
                del self._sources[name]
        groups = defaultdict(list)
        for name in sorted(self._sources):
            groups[name[0]].append(name)
        self.shards = {f"{digest(names, codes_checksum())}.npz": names for names in groups.values()}
        for name in present - {STAMPS, *self._sources, *self.shards}:
            if not name.startswith(PARTIAL_PREFIX):
                with suppress(OSError):
                    (folder / name).unlink()

    def fingerprint(self, name: str) -> Fingerprint:
        with suppress(ValueError):
            return Fingerprint.from_bytes(self._read(name))
        made = fingerprint(read_photo(self._sources[name], SIDE))
        self._write(name, made.to_bytes())
        return made

    def shard(self, name: str) -> Shard:
        with suppress(EOFError, ValueError, BadZipFile):
            return Shard(**np.load(io.BytesIO(self._read(name))))
        made, file = Shard.of(map(self.fingerprint, self.shards[name])), io.BytesIO()
        np.savez(file, **made._asdict())
        self._write(name, file.getvalue())
        return made

    def _checksums(self, paths: Sequence[Path]) -> Iterator[tuple[Path, str]]:
        """Yield each file that can be read, with its checksum."""
        earlier: dict[str, str] = {}
        with suppress(ValueError):
            earlier = json.loads(self._read(STAMPS))
        keys = {path: f"{path.name} {stamp(path)}" for path in paths}
        changed = [path for path, key in keys.items() if key not in earlier]
        known = earlier | {
            keys[path]: each for path, each in zip(changed, checksums(changed), strict=True) if each
        }
        if (now := {key: known[key] for key in keys.values() if key in known}) != earlier:
            self._write(STAMPS, json.dumps(now).encode())
        return ((path, now[key]) for path, key in keys.items() if key in now)

    def _read(self, name: str) -> bytes:
        for folder in self._folders:
            with suppress(OSError):
                return (folder / name).read_bytes()
        return b""

    def _write(self, name: str, content: bytes) -> None:
        try:
            write_atomically(self._folders[0] / name, content)
        except CcbuildError:
            write_atomically(self._folders[1] / name, content)


def _real_images(root: Path, subset: str | None) -> dict[str, Reals]:
    """Return each other subset's real images that any list names, with their splits."""
    if not any(
        folder.name != subset and any(folder.glob("*.txt")) for folder in [root, *subset_folders(root)]
    ):
        return {}
    lists, reals = read_lists(root), defaultdict[str, Reals](dict)
    for split in Split:
        # Paths are slow to make, so one pair stands for all those of its photo.
        photos = {
            (folder, ListedPair.named(root, folder, file).photo): file
            for folder, file in sorted(lists.entries(split))
        }
        for (folder, _), file in photos.items():
            if folder != subset:
                reals[folder].setdefault(ListedPair.named(root / folder, folder, file).real, set()).add(split)
    return dict(sorted(reals.items()))


def _fingerprint_file(path: Path) -> bytes | None:
    try:
        return fingerprint(read_photo(path, SIDE)).to_bytes()
    except (InputError, MissingExtraError):
        return None
