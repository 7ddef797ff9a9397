"""export: write any dataset in the iHarmony4 layout in the form that another trainer wants."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ccbuild.datasets import layout
from ccbuild.datasets.conversion import Conversion, Outcome, described
from ccbuild.datasets.credits import Attribution
from ccbuild.datasets.exports import (
    PACKERS,
    diffharmony_lists,
    import_parquet,
    photo_tasks,
    shard_tasks,
    tree_lists,
)
from ccbuild.datasets.layout import Split
from ccbuild.datasets.lists import Lists, read_lists
from ccbuild.datasets.naming import Named, name_pairs
from ccbuild.drops import Drop, Reason, Summary, Tally
from ccbuild.errors import InputError
from ccbuild.jobs.files import Content, checksums
from ccbuild.jobs.journal import Journal, Task
from ccbuild.jobs.output import Source, claim_output
from ccbuild.options import takes
from ccbuild.options.datasets import Encoding, ExportOptions
from ccbuild.reports.dataset import export_card


@takes(ExportOptions)
def export(options: ExportOptions) -> Summary:
    """Write a self-contained copy of a root, or of one subset's folder. A rerun redoes only what changed.

    `format` is "harmonizer", "diffharmony", "webdataset" or "parquet".
    """
    root, folder, format = options.dataset, options.output, options.format
    _check_request(root, folder, format)
    conversion = Conversion(options.part(Encoding), options.size, with_png=format == "harmonizer")
    lists = read_lists(root)
    pairs, repeats = _read_source(lists, options.subsets)
    tasks: Sequence[Task] = (
        shard_tasks(pairs, conversion, format, options.shard_size)
        if format in PACKERS
        else photo_tasks(pairs, conversion)
    )

    with claim_output(folder, f"{format} export", options.overwrite) as claimed:
        claimed.claim_job(Source("pairs", root, _contents(pairs), revisable=True))
        journal = Journal(claimed, "tasks", tasks)
        if not journal.is_complete:
            # Should this run stop midway, no list or shard of an earlier one may pass for its result.
            claimed.write(layout.CARD, "This export is unfinished. Run its command again.\n")
            claimed.keep_only([*journal.files(), layout.CARD])
        journal.finish("Exporting", options.workers)
        outcome = Outcome.of_results(list(journal.results()))
        dropped = {drop.name for drop in outcome.drops}
        kept = [pair for pair in pairs if pair.source.name not in dropped]
        if not kept:
            example = outcome.drops[0].detail
            raise InputError(
                f"{root}: no pair could be exported. {example} `ccbuild check` names each fault."
            )

        written = {f"{split} pairs": sum(pair.split == split for pair in kept) for split in Split}
        written |= {"shards": len(list(journal.files()))} if format in PACKERS else {}
        notes = list(_notes(kept, outcome, is_resized=bool(options.size or options.max_size)))
        summary = Summary({"pairs": Tally(len(kept), repeats + outcome.drops)}, written, notes)
        recorded = {key: getattr(options, key) for key in ("format", "max_size", "size", "quality")}
        names = list(journal.files())
        for name, text in _texts(kept, recorded, summary):
            claimed.write(name, text)
            names.append(name)
        claimed.keep_only(names)
    # Where the folder lies is no part of the export, so the card does not mention it.
    notes = notes if format in PACKERS else notes + layout.root_path_notes(folder)
    return replace(summary, notes=notes + lists.left_out(options.subsets), report=folder / layout.CARD)


def _check_request(root: Path, folder: Path, kind: str) -> None:
    source, target = root.resolve(), folder.resolve()
    if target.is_relative_to(source) or source.is_relative_to(target):
        raise InputError(f"{folder}: overlaps {root}, which is never written to. Choose a folder beside it.")
    if kind == "parquet":
        import_parquet()


def _read_source(lists: Lists, subsets: Sequence[str]) -> tuple[list[Named], list[Drop]]:
    """Return the pairs to write, and the listings that would be written over another's files."""
    listed = name_pairs({split: lists.pairs(split, subsets) for split in Split})
    if not listed:
        raise InputError(f"{lists.root}: its lists name no pair. Build the dataset first.")
    pairs: dict[str, Named] = {}
    repeats = []
    for pair in listed:
        if (first := pairs.setdefault(pair.key, pair)) is not pair:
            detail = f"It is in the {pair.split} list, but {first.source.file} is exported for {first.split}."
            repeats.append(Drop(pair.source.name, Reason.DUPLICATE, detail))
    return list(pairs.values()), repeats


def _contents(pairs: Sequence[Named]) -> list[str]:
    """One composite of each real image tells a dataset from another, also from one of the same photos."""
    firsts = {pair.source.photo: pair.source.composite for pair in pairs}
    return [content for content in checksums(list(firsts.values())) if content]


def _notes(pairs: Sequence[Named], outcome: Outcome, *, is_resized: bool) -> Iterator[str]:
    if renamed := [pair for pair in pairs if pair.is_renamed]:
        example = f"{renamed[0].source.name} is now {renamed[0].key}.jpg"
        yield f"{len(renamed)} pairs had names that trainers cannot parse: {example}."
    if not is_resized and (encoded := len(pairs) - outcome.copied):
        yield f"{encoded} pairs were encoded again, since not all their pictures were upright RGB JPEGs."


def _texts(
    pairs: Sequence[Named], options: dict[str, Any], summary: Summary
) -> Iterator[tuple[str, Content]]:
    if options["format"] not in PACKERS:
        yield from tree_lists(pairs, {"command": "export", **options})
    if options["format"] == "diffharmony":
        yield from diffharmony_lists(pairs)
    attribution = Attribution()
    for pair, record in described(pairs):
        attribution.add(record, pair.subset)
    if attribution:
        yield layout.ATTRIBUTION, attribution.table()
    yield layout.CARD, export_card(pairs, options, summary, attribution)
