"""One subset of a DATASET while it is built, and the lists that it shares with the others."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ccbuild.dataset import layout
from ccbuild.dataset.drops import Drop
from ccbuild.dataset.layout import Split
from ccbuild.dataset.stored import format_lines, format_manifest, read_manifest, read_records
from ccbuild.dataset.tables import read_text
from ccbuild.jobs.files import digest
from ccbuild.jobs.journal import Journal, SomeTask
from ccbuild.jobs.output import Output, claim_output

MAX_SHEETS = 24


@dataclass(frozen=True)
class Built:
    """What the tasks' batches hold, taken together."""

    pairs: list[dict[str, Any]]  # the lines of pairs.jsonl
    drops: dict[str, list[Drop]]
    sheets: list[str]
    files: list[str]
    reused: int  # tasks that an earlier run had finished


@dataclass(frozen=True)
class Subset:
    name: str
    root: Output
    output: Output

    def pairs_elsewhere(self) -> Iterator[dict[str, Any]]:
        """Yield the pairs of the root's other subsets, whose splits this one must agree with."""
        for path in sorted(self.root.folder.glob(f"*/{layout.PAIRS}")):
            if path.parent.name != self.name:
                yield from read_records(path, dict)

    def build(
        self,
        tasks: Sequence[SomeTask],
        label: str,
        workers: int | None,
        still_holds: Callable[[SomeTask, Any], bool] = lambda task, result: True,
    ) -> Built:
        """Run the tasks that no earlier run finished. Each returns `Batch.done()`."""
        journal = Journal(self.output, "tasks", tasks, still_holds)
        listed = self.output.folder / layout.PAIRS
        earlier = read_records(listed, dict) if listed.exists() and not journal.is_complete else []
        if earlier:
            # Should this run stop midway, the lists must not name files that it was replacing.
            self._write_lists([pair for result in journal.results for pair in result["pairs"]])
        results = journal.finish(label, workers)
        drops: dict[str, list[Drop]] = {}
        for result in results:
            for kind, rows in result["drops"].items():
                drops.setdefault(kind, []).extend(map(Drop.from_json, rows))
        pairs, sheets = ([item for result in results for item in result[key]] for key in ("pairs", "sheets"))
        if earlier and not pairs:  # nothing was replaced, so a mistaken option costs nothing
            self._write_lists(earlier)
        return Built(pairs, drops, sheets, journal.files, journal.reused)

    def publish(
        self, built: Built, drops: dict[str, list[Drop]], options: dict[str, Any], pages: dict[str, str]
    ) -> None:
        """Write the lists, the records and the `pages`, then delete what earlier runs left over."""
        rows = ({"input": kind, **vars(drop)} for kind, dropped in drops.items() for drop in dropped)
        texts = {
            layout.MANIFEST: format_manifest(layout.FORMAT, options=options),
            layout.DROPS: format_lines(rows),
            **pages,
        }
        for name, text in texts.items():
            self.output.write(name, text)
        self.output.keep_only([*built.files, *texts, *self._write_lists(built.pairs)])
        self.root.keep_only([layout.list_name(layout.ROOT_LIST_PREFIX, split) for split in Split])

    def _write_lists(self, pairs: list[dict[str, Any]]) -> list[str]:
        self.output.write(layout.PAIRS, format_lines(pairs))
        for split in Split:
            names = (PurePosixPath(pair["composite"]).name for pair in pairs if pair["split"] == split)
            self.output.write(layout.list_name(self.name, split), "".join(f"{name}\n" for name in names))
            self.root.write(
                layout.list_name(layout.ROOT_LIST_PREFIX, split), "".join(self._root_lines(split))
            )
        return [layout.PAIRS, *(layout.list_name(self.name, split) for split in Split)]

    def _root_lines(self, split: Split) -> Iterator[str]:
        for folder in sorted(self.root.folder.iterdir()):
            if (listing := folder / layout.list_name(folder.name, split)).is_file():
                yield from (
                    f"{folder.name}/{layout.COMPOSITES}/{name}\n" for name in read_text(listing).split()
                )


@contextmanager
def open_subset(root: Path, name: str) -> Iterator[Subset]:
    """Hold a DATASET, to write or update its subset `name`."""
    layout.check_subset_name(name)
    with claim_output(root, "DATASET") as root_output, claim_output(root / name, "DATASET subset") as output:
        if (manifest := output.folder / layout.MANIFEST).is_file():
            read_manifest(manifest, layout.FORMAT)  # never write over a later format
        yield Subset(name, root_output, output)


def choose_for_sheets(names: Sequence[str]) -> set[str]:
    """Return the photos or scenes that the report shows: a random few, which adding others seldom changes."""
    return set(sorted(names, key=digest)[:MAX_SHEETS])
