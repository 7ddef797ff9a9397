"""IHD_train.txt and IHD_test.txt, which all subsets share. A build changes only its own subset's lines."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from ccbuild.datasets import layout
from ccbuild.datasets.layout import Split
from ccbuild.datasets.lists import find_root_list, parse_entry, read_lists
from ccbuild.jobs.files import STATE_FOLDER, digest, fold, read_text, write_atomically
from ccbuild.jobs.output import refuse

LISTED = f"{STATE_FOLDER}/listed.json"  # for each subset that ccbuild has listed, digests of its lines


def refuse_edited_lines(root: Path, subset: str, overwrite: bool) -> None:
    for split in Split:
        written = _listed(root).get(subset, {}).get(split)
        own = [file for _, (owner, file) in _lines(root, split) if owner == subset]
        if written and own and digest(own) not in written:
            cure = f"Put the pairs that you removed in {subset}/{layout.REJECTED}"
            refuse(f"{find_root_list(root, split)}: its lines of {subset} have been changed", cure, overwrite)


def list_subset(root: Path, subset: str, files: Mapping[Split, Sequence[str]]) -> None:
    """Give a subset these lines. Those of a subset that ccbuild built, and that is gone, are taken out."""
    listed = _listed(root)
    if not listed and (root / STATE_FOLDER / "written.log").exists():  # in format 1 all lines are ccbuild's
        listed = {owner: {} for split in Split for _, (owner, _) in _lines(root, split)}
    gone = {name for name in listed if not (root / name).is_dir()}
    before, now = listed.get(subset, {}), {split: [digest(list(files[split]))] for split in Split}
    # Both versions count as ccbuild's while the two lists are being replaced.
    _store(root, listed | {subset: {split: now[split] + before.get(split, []) for split in Split}})
    listed = {name: lines for name, lines in listed.items() if name not in gone} | {subset: now}
    for split in Split:
        path = find_root_list(root, split)
        lines = _lines(root, split) if path else _own_lines(root, split)
        kept = [
            (owner, line) for line, (owner, _) in lines if fold(owner) != fold(subset) and owner not in gone
        ]
        kept += [(subset, _line(subset, file)) for file in files[split]]
        kept.sort(key=lambda each: each[0] if each[0] in listed else "")  # others' lines stay first, in order
        text = (line if line.endswith("\n") else f"{line}\n" for _, line in kept)
        write_atomically(path or root / layout.list_name(layout.ROOT_LIST_PREFIX, split), text)
    _store(root, listed)


def _lines(root: Path, split: Split) -> list[tuple[str, tuple[str, str]]]:
    """Return each line as it stands, with its subset and file."""
    if not (path := find_root_list(root, split)):
        return []
    read_text(path)  # refuses a list that cannot be read
    lines = path.read_bytes().decode().splitlines(keepends=True)
    return [(line, parse_entry(line.lstrip("\ufeff").removeprefix("./")) or ("", "")) for line in lines]


def _own_lines(root: Path, split: Split) -> list[tuple[str, tuple[str, str]]]:
    """A new root list would hide the subsets that it lacks, so it starts from their own lists."""
    return [(_line(*entry), entry) for entry in sorted(read_lists(root).entries(split))]


def _line(subset: str, file: str) -> str:
    return f"{subset}/{layout.COMPOSITES}/{file}\n".lstrip("/")


def _listed(root: Path) -> dict[str, dict[Split, list[str]]]:
    return json.loads((root / LISTED).read_bytes()) if (root / LISTED).is_file() else {}


def _store(root: Path, listed: dict[str, dict[Split, list[str]]]) -> None:
    write_atomically(root / LISTED, json.dumps(listed, sort_keys=True))
