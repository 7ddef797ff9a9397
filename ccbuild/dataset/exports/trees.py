"""Exports that are folders: the iHarmony4 layout, with Harmonizer's or DiffHarmony's additions."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any

from ccbuild.dataset.exports.conversion import Conversion, Triple, convert, source_stamps
from ccbuild.dataset.exports.exported import Outcome, described
from ccbuild.dataset.iharmony import layout
from ccbuild.dataset.iharmony.layout import Split
from ccbuild.dataset.iharmony.naming import Named
from ccbuild.dataset.text.json_files import format_lines, format_manifest
from ccbuild.jobs.files import Content
from ccbuild.jobs.journal import Done
from ccbuild.jobs.output import Output


@dataclass(frozen=True)
class PhotoTask:
    """Writes the pairs of one real image."""

    pairs: Sequence[Named]
    conversion: Conversion

    def key(self) -> object:
        return source_stamps(self.pairs), asdict(self.conversion)

    def run(self, output: Output) -> Done:
        outcome, written = Outcome(), []
        for triple in outcome.keep(convert(self.pairs, self.conversion)):
            for name, content in _files(triple, with_harmonizer=self.conversion.with_png):
                if name not in written:
                    output.write(name, content)
                    written.append(name)
        return outcome.done(written)


def photo_tasks(pairs: Sequence[Named], conversion: Conversion) -> list[PhotoTask]:
    photos = groupby(pairs, key=lambda pair: (pair.subset, pair.photo))
    return [PhotoTask(list(sharing), conversion) for _, sharing in photos]


def tree_lists(pairs: Sequence[Named], options: dict[str, Any]) -> Iterator[tuple[str, Content]]:
    """Yield the name and text of every list and record of the iHarmony4 layout."""
    for subset, group in groupby(pairs, key=lambda pair: pair.subset):
        members = list(group)
        yield f"{subset}/{layout.MANIFEST}", format_manifest(layout.FORMAT, options=options)
        yield f"{subset}/{layout.PAIRS}", format_lines(record for _, record in described(members))
        for split in Split:
            names = (f"{pair.stem}.jpg\n" for pair in members if pair.split == split)
            yield f"{subset}/{layout.list_name(subset, split)}", "".join(names)
    for split in Split:
        lines = (f"{path}\n" for path in _composites(pairs, split))
        yield layout.list_name(layout.ROOT_LIST_PREFIX, split), "".join(lines)


def diffharmony_lists(pairs: Sequence[Named]) -> Iterator[tuple[str, Content]]:
    for split in Split:
        yield f"{split}.jsonl", format_lines({"file_name": p, "text": ""} for p in _composites(pairs, split))


def _composites(pairs: Sequence[Named], split: Split) -> Iterator[str]:
    return (f"{pair.subset}/{pair.files['composite']}" for pair in pairs if pair.split == split)


def _files(triple: Triple, *, with_harmonizer: bool) -> Iterator[tuple[str, bytes]]:
    pair = triple.pair
    contents = {"composite": triple.composite.jpeg, "mask": triple.mask, "real": triple.real.jpeg}
    for role, name in pair.files.items():
        yield f"{pair.subset}/{name}", contents[role]
    if with_harmonizer:
        # Its three folders need equal names, ending included, and only PNG keeps a mask binary.
        for folder, png in {
            "comp": triple.composite.png,
            "mask": triple.mask,
            "image": triple.real.png,
        }.items():
            yield f"{pair.subset}/{pair.split}/{folder}/{pair.stem}.png", png
