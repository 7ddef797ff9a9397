"""export: write any dataset in the iHarmony4 layout in the form that another trainer wants."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from ccbuild import defaults
from ccbuild.dataset.drops import Drop, Reason
from ccbuild.dataset.exports.conversion import Conversion
from ccbuild.dataset.exports.exported import Outcome
from ccbuild.dataset.exports.shards import PACKERS, import_parquet, shard_tasks
from ccbuild.dataset.exports.trees import diffharmony_lists, photo_tasks, tree_lists
from ccbuild.dataset.iharmony import layout
from ccbuild.dataset.iharmony.layout import Split
from ccbuild.dataset.iharmony.naming import Named, name_pairs
from ccbuild.dataset.iharmony.pairs import list_pairs
from ccbuild.dataset.iharmony.writer import Encoding
from ccbuild.dataset.summary import Summary, Tally
from ccbuild.errors import InputError
from ccbuild.jobs.files import Content
from ccbuild.jobs.journal import Journal, Task
from ccbuild.jobs.output import claim_output
from ccbuild.jobs.workers import worker_count
from ccbuild.reports.export import export_card


def export(
    dataset: str | PathLike[str],
    output: str | PathLike[str],
    *,
    format: str,
    max_size: int | None = None,
    size: int | None = None,
    quality: int = defaults.QUALITY,
    shard_size: int = defaults.SHARD_SIZE,
    subsets: str | Sequence[str] = (),
    workers: int | None = None,
) -> Summary:
    """Write a self-contained copy of a root, or of one subset's folder. A rerun redoes only what changed.

    `format` is "harmonizer", "diffharmony", "webdataset" or "parquet".
    """
    root, folder, workers = Path(dataset), Path(output), worker_count(workers)
    _check_request(root, folder, format, shard_size)
    conversion = Conversion(Encoding(quality, max_size), size, with_png=format == "harmonizer")
    pairs, repeats = _read_source(root, [subsets] if isinstance(subsets, str) else subsets)
    tasks: Sequence[Task] = (
        shard_tasks(pairs, conversion, format, shard_size)
        if format in PACKERS
        else photo_tasks(pairs, conversion)
    )

    with claim_output(folder, f"{format} export") as claimed:
        journal = Journal(claimed, "tasks", tasks)
        if not journal.is_complete:
            # Should this run stop midway, no list or shard of an earlier one may pass for its result.
            claimed.keep_only(journal.files())
        journal.finish("Exporting", workers)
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
        notes = list(_notes(kept, outcome, is_resized=bool(size or max_size)))
        summary = Summary({"pairs": Tally(len(kept), repeats + outcome.drops)}, written, notes)
        options = {"format": format, "max_size": max_size, "size": size, "quality": quality}
        names = list(journal.files())
        for name, text in _texts(kept, options, summary):
            claimed.write(name, text)
            names.append(name)
        claimed.keep_only(names)
    # Where the folder lies is no part of the export, so the card does not mention it.
    notes = notes if format in PACKERS else notes + layout.root_path_notes(folder)
    return replace(summary, notes=notes, report=folder / layout.CARD)


def _check_request(root: Path, folder: Path, kind: str, shard_size: int) -> None:
    if kind not in defaults.EXPORT_FORMATS:
        raise InputError(f"There is no format {kind!r}. Choose from: {', '.join(defaults.EXPORT_FORMATS)}.")
    if shard_size < 1:
        raise InputError(f"--shard-size must be 1 or more, not {shard_size}.")
    source, target = root.resolve(), folder.resolve()
    if target.is_relative_to(source) or source.is_relative_to(target):
        raise InputError(f"{folder}: overlaps {root}, which is never written to. Choose a folder beside it.")
    if kind == "parquet":
        import_parquet()


def _read_source(root: Path, subsets: Sequence[str]) -> tuple[list[Named], list[Drop]]:
    """Return the pairs to write, and the listings that would be written over another's files."""
    listed = name_pairs({split: list_pairs(root, split, subsets) for split in Split})
    if not listed:
        raise InputError(f"{root}: its lists name no pair. Build the dataset first.")
    pairs: dict[str, Named] = {}
    repeats = []
    for pair in listed:
        if (first := pairs.setdefault(pair.key, pair)) is not pair:
            detail = f"It is in the {pair.split} list, but {first.source.file} is exported for {first.split}."
            repeats.append(Drop(pair.source.name, Reason.DUPLICATE, detail))
    return list(pairs.values()), repeats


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
    yield layout.CARD, export_card(pairs, options, summary)
