"""One subset of a DATASET while it is built, and the lists that it shares with the others."""

import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from ccbuild.dataset.drops import Drop
from ccbuild.dataset.iharmony import layout
from ccbuild.dataset.iharmony.layout import Split
from ccbuild.dataset.text.json_files import format_lines, format_manifest, read_manifest, read_records
from ccbuild.dataset.text.tables import read_text
from ccbuild.errors import InputError
from ccbuild.jobs.files import Content, digest
from ccbuild.jobs.journal import Journal, SomeTask
from ccbuild.jobs.output import Output, claim_output

MAX_SHEETS = 24


@dataclass(frozen=True)
class Built:
    """What the tasks' batches hold, taken together."""

    journal: Journal[Any]
    splits: Mapping[str, Split] = field(default_factory=dict)  # by scene, where settled only afterwards

    def pairs(self) -> Iterator[dict[str, Any]]:
        """Yield the lines of pairs.jsonl."""
        for result in self.journal.results():
            for pair in result["pairs"]:
                yield pair | {"split": self.splits.get(pair["scene"], pair["split"])}

    def drops(self) -> dict[str, list[Drop]]:
        """Return the drops by kind of input."""
        drops: dict[str, list[Drop]] = defaultdict(list)
        for result in self.journal.results():
            for kind, rows in result["drops"].items():
                drops[kind] += map(Drop.from_json, rows)
        return dict(drops)


@dataclass(frozen=True)
class Subset:
    name: str
    root: Output
    output: Output

    def pairs_elsewhere(self) -> Iterator[dict[str, Any]]:
        """Yield the pairs of the root's other subsets, whose splits this one must agree with."""
        for path in sorted(self.root.folder.glob(f"*/{layout.PAIRS}")):
            if path.parent.name != self.name:
                yield from (pair | {"subset": path.parent.name} for pair in read_records(path, dict))

    def refuse_other_source(self, own: Collection[str | None], by: Sequence[str]) -> None:
        """Keep a forgotten --name from replacing a subset. A field `by` of some pair must be `own`."""
        listed = self.output.folder / layout.PAIRS
        strangers = False
        for pair in read_records(listed, dict) if listed.is_file() else ():
            if any(pair.get(key, "") in own for key in by):
                return
            strangers = True
        if strangers:
            raise InputError(
                f"{self.output.folder}: was built from other photos. Give this subset another --name, "
                "or delete that folder to replace it."
            )

    def build(
        self,
        tasks: Sequence[SomeTask],
        label: str,
        workers: int | None,
        still_holds: Callable[[SomeTask, Any], bool] = lambda task, result: True,
    ) -> Built:
        """Run the tasks that no earlier run finished. Each returns `Batch.done()`."""
        built = Built(Journal(self.output, "tasks", tasks, still_holds))
        listed = self.output.folder / layout.PAIRS
        if built.journal.is_complete or not listed.exists():
            built.journal.finish(label, workers)
            return built
        with tempfile.TemporaryDirectory() as scratch:
            earlier = Path(shutil.copy(listed, scratch))
            # Should this run stop midway, the lists must not name files that it was replacing.
            self._write_lists(built.pairs())
            built.journal.finish(label, workers)
            if not any(built.pairs()):  # nothing was replaced, so a mistaken option costs nothing
                self._write_lists(read_records(earlier, dict))
        return built

    def publish(
        self, built: Built, drops: dict[str, list[Drop]], options: dict[str, Any], pages: dict[str, str]
    ) -> None:
        """Write the lists, the records and the `pages`, then delete what earlier runs left over."""
        rows = ({"input": kind, **vars(drop)} for kind, dropped in drops.items() for drop in dropped)
        texts: dict[str, Content] = {
            layout.MANIFEST: format_manifest(layout.FORMAT, options=options),
            layout.DROPS: format_lines(rows),
            **pages,
        }
        for name, text in texts.items():
            self.output.write(name, text)
        self.output.keep_only(chain(built.journal.files(), texts, self._write_lists(built.pairs())))
        self.root.keep_only([layout.list_name(layout.ROOT_LIST_PREFIX, split) for split in Split])

    def _write_lists(self, pairs: Iterable[dict[str, Any]]) -> list[str]:
        lists = {split: bytearray() for split in Split}

        def listing(pair: dict[str, Any]) -> dict[str, Any]:
            lists[pair["split"]] += f"{pair['composite'].rpartition('/')[2]}\n".encode()
            return pair

        self.output.write(layout.PAIRS, format_lines(map(listing, pairs)))
        for split, names in lists.items():
            self.output.write(layout.list_name(self.name, split), bytes(names))
            self.root.write(layout.list_name(layout.ROOT_LIST_PREFIX, split), self._root_lines(split))
        return [layout.PAIRS, *(layout.list_name(self.name, split) for split in Split)]

    def _root_lines(self, split: Split) -> Iterator[str]:
        for folder in sorted(self.root.folder.iterdir()):
            if (listing := folder / layout.list_name(folder.name, split)).is_file():
                names = (found[0] for found in re.finditer(r"\S+", read_text(listing)))
                yield from (f"{folder.name}/{layout.COMPOSITES}/{name}\n" for name in names)


@contextmanager
def open_subset(root: Path, name: str) -> Iterator[Subset]:
    """Hold a DATASET, to write or update its subset `name`."""
    layout.check_subset_name(name)
    with claim_output(root, "DATASET") as root_output, claim_output(root / name, "DATASET subset") as output:
        if (manifest := output.folder / layout.MANIFEST).is_file():
            read_manifest(manifest, layout.FORMAT, dict)  # never write over a later format
        yield Subset(name, root_output, output)


def choose_for_sheets(names: Sequence[str]) -> set[str]:
    """Return the photos or scenes that the report shows: a random few, which adding others seldom changes."""
    return set(sorted(names, key=digest)[:MAX_SHEETS])
