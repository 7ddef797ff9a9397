"""One subset of a DATASET while it is built."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from ccbuild.datasets import layout
from ccbuild.datasets.layout import Split
from ccbuild.datasets.lists import read_lists, subset_folders
from ccbuild.datasets.pairs import Pair, read_pair_records
from ccbuild.datasets.rejections import Rejected, read_rejections
from ccbuild.datasets.root_lists import list_subset, refuse_edited_lines
from ccbuild.datasets.splits import StoredSplits
from ccbuild.drops import Drop, Drops
from ccbuild.errors import InputError
from ccbuild.jobs.files import STATE_FOLDER, Content, digest, write_atomically
from ccbuild.jobs.journal import Journal, SomeTask
from ccbuild.jobs.output import Output, Source, claim_output, lock_folder
from ccbuild.jobs.records import format_lines, format_manifest, read_manifest
from ccbuild.options.datasets import CompositeOptions, HviditOptions

MAX_SHEETS = 24


@dataclass(frozen=True)
class Built:
    """What the tasks have written and dropped, taken together."""

    journal: Journal[Any]
    settle: Callable[[Pair], Pair | None] = lambda pair: pair  # where splits are known only afterwards
    may_leave_out: bool = False  # whether `settle` can return None

    def pairs(self) -> Iterator[Pair]:
        return filter(None, map(self.settle, self._written()))

    def files(self) -> Iterator[str]:
        unused = {
            name
            for p in (self._written() if self.may_leave_out else ())
            if not self.settle(p)
            for name in (p.composite, p.mask, p.real, p.sheet)
        }
        return (name for name in self.journal.files() if name not in unused)

    def drops(self) -> Drops:
        drops = Drops()
        for result in self.journal.results():
            for kind, rows in result["drops"].items():
                drops[kind] += map(Drop.from_json, rows)
        return drops

    def _written(self) -> Iterator[Pair]:
        return (Pair.from_json(row) for result in self.journal.results() for row in result["pairs"])


@dataclass(frozen=True)
class Subset:
    options: CompositeOptions | HviditOptions
    output: Output
    stored_splits: StoredSplits
    rejected: Rejected

    @property
    def name(self) -> str:
        return self.options.name

    @property
    def root(self) -> Path:
        return self.options.output

    @property
    def workers(self) -> int | None:
        return self.options.workers

    def build(
        self,
        tasks: Sequence[SomeTask],
        label: str,
        still_holds: Callable[[SomeTask, Any], bool] = lambda task, result: True,
    ) -> Built:
        """Run the tasks that no earlier run finished. Each returns `PairWriter.done()`."""
        built = Built(Journal(self.output, "tasks", tasks, still_holds))
        listed = self.output.folder / layout.PAIRS
        if built.journal.is_complete or not listed.exists():
            built.journal.finish(label, self.workers)
            return built
        with tempfile.TemporaryDirectory() as scratch:
            earlier = Path(shutil.copy(listed, scratch)).parent
            if not (self.output.folder / layout.SPLITS).exists():  # they are about to lose their pairs
                self._store(self.stored_splits)
            # Should this run stop midway, the lists must not name files that it was replacing.
            lasting = {pair.real for pair in built.pairs()}
            self._write_lists(
                pair for pair in read_pair_records(earlier) if pair.real in lasting and self._exists(pair)
            )
            built.journal.finish(label, self.workers)
            if not any(built.pairs()):  # nothing was replaced, so a mistaken option costs nothing
                self._write_lists(read_pair_records(earlier))
        return built

    def publish(
        self,
        built: Built,
        splits: StoredSplits,
        drops: Drops,
        options: dict[str, Any],
        pages: Mapping[str, Content],
    ) -> list[str]:
        """Write the lists, records and `pages`, delete what earlier runs left over, and return notes."""
        self._store(splits)
        rows = ({"input": kind, **vars(drop)} for kind, dropped in drops.items() for drop in dropped)
        texts: dict[str, Content] = {
            layout.MANIFEST: format_manifest(layout.FORMAT, options=options),
            layout.DROPS: format_lines(rows),
            **pages,
        }
        for name, text in texts.items():
            self.output.write(name, text)
        self.output.keep_only(chain(built.files(), texts, [layout.SPLITS], self._write_lists(built.pairs())))
        return read_lists(self.root).left_out() if len(subset_folders(self.root)) > 1 else []

    def _exists(self, pair: Pair) -> bool:
        return (self.output.folder / pair.composite).is_file()

    def _store(self, splits: StoredSplits) -> None:
        self.output.write(layout.SPLITS, format_lines(splits.rows()))

    def _write_lists(self, pairs: Iterable[Pair]) -> list[str]:
        files: dict[Split, list[str]] = {split: [] for split in Split}

        def listing(pair: Pair) -> dict[str, Any]:
            files[pair.split or Split.TRAIN].append(pair.file)
            return pair.to_json()

        self.output.write(layout.PAIRS, format_lines(map(listing, pairs)))
        for split in Split:
            self.output.write(layout.list_name(self.name, split), (f"{file}\n" for file in files[split]))
        list_subset(self.root, self.name, files)
        return [layout.PAIRS, *(layout.list_name(self.name, split) for split in Split)]


@contextmanager
def open_subset(options: CompositeOptions | HviditOptions, *sources: Source) -> Iterator[Subset]:
    """Hold a DATASET, which may be anyone's iHarmony4 root, to write or update one subset from `sources`."""
    root, name, folder = options.output, options.name, options.output / options.name
    layout.check_subset_name(name)
    if options.compare:
        read_lists(options.compare)  # so that a mistake shows before the work
    subsets = subset_folders(root) if root.is_dir() else []
    if root in subsets:
        raise InputError(f"{root}: is a subset. Give the folder above it as the output.")
    if folder in subsets and not any((folder / own).exists() for own in (STATE_FOLDER, layout.MANIFEST)):
        raise InputError(f"{folder}: is a subset that ccbuild did not build. Give this one another --name.")
    if (manifest := folder / layout.MANIFEST).is_file():
        read_manifest(manifest, layout.FORMAT, dict)  # never write over a later format
    with (
        lock_folder(
            root, "DATASET", lambda entry: bool(subsets) or options.overwrite or entry.startswith("IHD_")
        ),
        claim_output(folder, "DATASET subset", options.overwrite, [layout.REJECTED]) as output,
    ):
        refuse_edited_lines(root, name, options.overwrite)
        is_own = output.claim_job(
            *sources,
            cure="Give this subset another --name",
            unrecorded=lambda: _shares_a_photo(folder, sources[0]),
        )
        stored = StoredSplits.read(folder)
        if options.overwrite and not (is_own and stored.were_made_with(options)):
            stored = StoredSplits()
        if options.splits_from:
            stored = _taken_from(options.splits_from, folder, stored)
        yield Subset(options, output, stored, read_rejections(folder))


def choose_for_sheets(names: Sequence[str]) -> set[str]:
    """Return the photos or scenes that the report shows: a random few, which adding others seldom changes."""
    return set(sorted(names, key=digest)[:MAX_SHEETS])


def _taken_from(earlier: Path, folder: Path, stored: StoredSplits) -> StoredSplits:
    """Give a subset an earlier one's rejected pairs and splits. What it stores itself comes first."""
    theirs = StoredSplits.read(earlier)
    if not theirs.assignments:
        raise InputError(f"{earlier}: is no subset that ccbuild built. Give one, such as DATASET/HChecker.")
    if (earlier / layout.REJECTED).is_file() and not (folder / layout.REJECTED).exists():
        write_atomically(folder / layout.REJECTED, (earlier / layout.REJECTED).read_bytes())
    new = (each for each in theirs.assignments if not stored.by_content(each.checksum))
    return StoredSplits([*stored.assignments, *new], stored.settings or theirs.settings)


def _shares_a_photo(folder: Path, photos: Source) -> bool:
    """Format 1 has checksums of photos, but only the names of shots."""
    known = {(pair.photo, pair.photo_checksum) for pair in read_pair_records(folder)}
    present = sum(
        content in photos.contents if content else (photos.place / name).is_file() for name, content in known
    )
    return 2 * present >= len(known)
