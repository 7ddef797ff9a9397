"""Read every list of a dataset, and name each way in which they would break a trainer."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ccbuild.dataset.iharmony import layout
from ccbuild.dataset.iharmony.faults import DatasetFault, Rule, fault_in
from ccbuild.dataset.iharmony.layout import COMPOSITES, Split
from ccbuild.dataset.iharmony.pairs import parse_entry
from ccbuild.dataset.text.tables import MAX_TEXT_BYTES
from ccbuild.errors import InputError

BYTE_ORDER_MARK = "\ufeff"
MAX_NAME_BYTES = 255  # what file systems allow

Entry = tuple[str, str]  # a subset's path from the root (empty if it is the root), and a composite's name


@dataclass
class Lists:
    """What the root's lists and its subsets' lists name between them."""

    root: Path
    entries: dict[Split, set[Entry]] = field(default_factory=lambda: {split: set() for split in Split})
    faults: list[DatasetFault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def blame(self, path: Path, rule: Rule, detail: str) -> None:
        self.faults.append(fault_in(self.root, path, rule, detail))


def audit_lists(root: Path) -> Lists:
    """`root` is a dataset's root or one subset's folder. Either kind of list may be absent."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder. Give the root of a dataset in the iHarmony4 layout.")
    lists = Lists(root)
    folders = [root, *sorted(path for path in root.iterdir() if not path.name.startswith("."))]
    subsets = [folder for folder in folders if (folder / COMPOSITES).is_dir() or _has_own_list(folder)]
    shared = {split: path for split in Split if (path := _root_list(root, split)).is_file()}
    own = {
        (folder, split): listing
        for folder in subsets
        for split in Split
        if (listing := _subset_list(lists, folder, split))
    }
    if not shared and not own:
        raise InputError(
            f"{root}: has neither IHD_train.txt, IHD_test.txt nor a subset with a list such as "
            "Name/Name_test.txt. Give the root of a dataset in the iHarmony4 layout."
        )
    for split in Split:
        _audit_split(
            lists, split, shared.get(split), {f: own[f, split] for f in subsets if (f, split) in own}
        )
    if not any(lists.entries.values()):
        lists.blame(next(iter((shared | own).values())), Rule.NO_PAIRS, "No list names a composite.")
    lists.notes += _unlisted(lists, subsets)
    return lists


def _audit_split(lists: Lists, split: Split, root_list: Path | None, own: dict[Path, Path]) -> None:
    in_root = _read(lists, root_list, None) if root_list else None
    by_subset: dict[str, set[Entry]] = defaultdict(set)
    for entry in in_root or ():
        by_subset[entry[0]].add(entry)
    lists.entries[split].update(in_root or ())
    for folder, path in own.items():
        subset = _subset_of(lists.root, folder)
        in_subset, rooted = _read(lists, path, subset), by_subset.pop(subset, set())
        lists.entries[split].update(in_subset or ())
        if root_list and in_root is not None and in_subset is not None:
            _compare(lists, root_list, path, in_subset - rooted, whole=not rooted)
            _compare(lists, path, root_list, rooted - in_subset, whole=not in_subset)
    if not lists.entries[split]:
        lists.notes.append(f"There are no {split} pairs.")
    elif not root_list and lists.root not in own:
        lists.notes.append(f"There is no IHD_{split}.txt, which DoveNet and RainNet read.")
    lists.notes += [
        f"{subset} has no {split} list of its own, which IIH, iSSAM and Harmonizer read."
        for subset in sorted(by_subset)
        if subset
    ]


def _compare(lists: Lists, path: Path, other: Path, lacking: set[Entry], *, whole: bool) -> None:
    """`whole` says that the list lacks the entire subset, which is one fault."""
    names = [f"all {len(lacking)} pairs"] if whole and len(lacking) > 1 else sorted(n for _, n in lacking)
    for name in names:
        detail = f"It lacks {name}, which {other.relative_to(lists.root).as_posix()} names."
        lists.blame(path, Rule.LISTS_DISAGREE, detail)


def _read(lists: Lists, path: Path, subset: str | None) -> set[Entry] | None:
    """Return the entries of a subset's list, or with no `subset` of the root's; None if it is unreadable."""
    lines = _lines(lists, path)
    if lines is None:
        return None
    entries: set[Entry] = set()
    for number, line in enumerate(lines, 1):
        if not line.strip():
            lists.blame(path, Rule.BLANK_LINE, f"Line {number} is blank, and would be loaded as a pair.")
        elif not (parsed := parse_entry(line.removeprefix("./"))) or not _can_be_in_root(*parsed):
            lists.blame(path, Rule.BAD_LINE, f"Line {number}, '{line}', names no composite of this root.")
        else:
            folder, file = parsed
            entry = (folder if subset is None else subset, file)
            proper = f"{folder}/{COMPOSITES}/{file}".lstrip("/") if subset is None else file
            # IIH reads bare names from a root that is its own subset.
            if line.rstrip().removeprefix("./") not in (proper, proper if entry[0] else file):
                lists.blame(path, Rule.BAD_LINE, f"Line {number}, '{line}', should read '{proper}'.")
            if entry in entries:
                lists.blame(path, Rule.LISTED_TWICE, f"Line {number} repeats {file}.")
            entries.add(entry)
    return entries


def _lines(lists: Lists, path: Path) -> list[str] | None:
    """Return the lines as trainers meet them, which a forgiving reader would hide."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{path}: is larger than the limit of {MAX_TEXT_BYTES // 2**20} MB.")
        text = path.read_text(encoding="utf-8")
    except (UnicodeDecodeError, OSError) as error:
        cause = f"cannot be read ({error.strerror})" if isinstance(error, OSError) else "is not UTF-8 text"
        lists.blame(path, Rule.UNREADABLE_LIST, f"It {cause}.")
        return None
    if text.startswith(BYTE_ORDER_MARK):
        lists.blame(path, Rule.BAD_LINE, "Line 1 starts with a byte order mark. Save it as plain UTF-8.")
    *lines, last = text.removeprefix(BYTE_ORDER_MARK).split("\n")
    if last:
        lists.notes.append(f"{path.name} does not end with a newline, so joining lists would garble it.")
    return [*lines, last] if last else lines


def _can_be_in_root(subset: str, file: str) -> bool:
    names = [*subset.split("/"), file]
    is_path = all(len(name.encode()) <= MAX_NAME_BYTES and "\0" not in name for name in names)
    return is_path and not subset.startswith("/") and ".." not in names


def _root_list(root: Path, split: Split) -> Path:
    return root / layout.list_name(layout.ROOT_LIST_PREFIX, split)


def _own_list(folder: Path, split: Split) -> Path:
    return folder / layout.list_name(folder.resolve().name, split)


def _has_own_list(folder: Path) -> bool:
    return any(_own_list(folder, split).is_file() for split in Split)


def _subset_list(lists: Lists, folder: Path, split: Split) -> Path | None:
    """Return the list named after the folder, or else the likeliest; blame others that iSSAM would take."""
    proper = _own_list(folder, split)
    found = sorted(
        (path for path in folder.glob(f"*{split}.txt") if path != _root_list(lists.root, split)),
        key=lambda path: (path != proper, path.name.startswith("."), path.name),
    )
    chosen = next((path for path in found if re.fullmatch(rf"([^.].*[_-])?{split}", path.stem)), None)
    chosen = proper if proper in found else chosen
    for path in found:
        if path != chosen:
            detail = f"The iSSAM family takes any *{split}.txt for the {split} list. Rename or remove it."
            lists.blame(path, Rule.STRAY_LIST, detail)
    if chosen not in (proper, None):
        lists.notes.append(f"{folder.resolve().name} has no {proper.name}, the name that Harmonizer expects.")
    return chosen


def _subset_of(root: Path, folder: Path) -> str:
    return "" if folder == root else folder.name


def _unlisted(lists: Lists, subsets: list[Path]) -> Iterator[str]:
    for folder in subsets:
        subset = _subset_of(lists.root, folder)
        names = sorted(
            path.name
            for path in (folder / COMPOSITES).glob("[!.]*")
            if not any((subset, path.name) in entries for entries in lists.entries.values())
        )
        if names:
            yield f"No list names {len(names)} of {folder.resolve().name}'s composites, such as {names[0]}."
