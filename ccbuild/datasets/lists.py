"""Read the lists of any iHarmony4 root, and note each way in which they would break a trainer."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ccbuild.datasets import layout
from ccbuild.datasets.faults import DatasetFault, Rule, fault_in
from ccbuild.datasets.layout import COMPOSITES, ListedPair, Split
from ccbuild.datasets.pairs import read_pair_records
from ccbuild.errors import InputError
from ccbuild.jobs.files import MAX_TEXT_BYTES

BYTE_ORDER_MARK = "\ufeff"
MAX_NAME_BYTES = 255  # what file systems allow

CURES = {
    Split.TRAIN: "Build the dataset from more scenes, or score it without training: `ccbuild score`.",
    Split.TEST: "There is nothing to score on. Build from more scenes, or with a larger --test-fraction.",
}

Entry = tuple[str, str]  # a subset's path from the root (empty if it is the root), and a composite's name


@dataclass
class Lists:
    """What the root's lists and its subsets' lists name. Either kind may be absent."""

    root: Path
    of_root: dict[Split, Path] = field(default_factory=dict)
    of_subsets: dict[Split, dict[str, Path]] = field(default_factory=lambda: {split: {} for split in Split})
    lines: dict[Path, set[Entry]] = field(default_factory=dict)  # of each list that can be read
    unusable: dict[Path, str] = field(default_factory=dict)  # why a list cannot be trained or scored on
    faults: list[DatasetFault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def entries(self, split: Split) -> set[Entry]:
        """Return all that any list of the split names inside the root."""
        paths = [self.of_root.get(split), *self.of_subsets[split].values()]
        return {e for path in paths if path for e in self.lines.get(path, ()) if _can_be_in_root(*e)}

    def pairs(self, split: Split, subsets: Collection[str] = ()) -> list[ListedPair]:
        """Return a split's pairs, sorted. The root's lists count, but for `subsets` that they lack."""
        own, lacking = self.of_subsets[split], self._lacking()
        paths = [
            path for name, path in own.items() if not self.of_root or (name in lacking and name in subsets)
        ]
        paths += [self.of_root[split]] if split in self.of_root else []
        files = defaultdict(set)
        for path in paths:
            if path in self.unusable:
                raise InputError(self.unusable[path])
            for subset, file in self.lines[path]:
                files[subset].add(file)
        names = {subset: self._name(subset) for subset in files}
        if unknown := [
            name for name in subsets if name not in names.values() and not (self.root / name).is_dir()
        ]:
            raise InputError(
                f"{self.root}: has no subset {unknown[0]}. It has: {', '.join(sorted(names.values()))}."
            )
        pairs = []
        for subset, name in names.items():
            if not subsets or name in subsets:
                folder = self.root / subset
                scenes = {pair.file: pair.scene for pair in read_pair_records(folder)}
                pairs += [ListedPair.named(folder, name, file, scenes.get(file)) for file in files[subset]]
        return sorted(pairs, key=lambda pair: pair.name)

    def some_pairs(self, split: Split, subsets: Collection[str] = ()) -> list[ListedPair]:
        """Return at least one of `pairs`."""
        if not (pairs := self.pairs(split, subsets)):
            cure = " ".join(self.left_out(subsets)) or CURES[split]
            raise InputError(f"{self.root}: the {split} list is empty or missing. {cure}")
        return pairs

    def left_out(self, subsets: Collection[str] = ()) -> list[str]:
        """Return a note on each subset that `pairs` passes over although the user may expect it."""
        return [
            f"The subset {name} is left out, because the lists of {self.root} lack it. "
            f"Add its lines to them, or name it with --subset."
            for name in ([] if subsets else self._lacking())
        ]

    def add_fault(self, path: Path, rule: Rule, detail: str) -> None:
        self.faults.append(fault_in(self.root, path, rule, detail))

    def _lacking(self) -> list[str]:
        rooted = {subset for path in self.of_root.values() for subset, _ in self.lines.get(path, ())}
        listed = {
            name for own in self.of_subsets.values() for name, path in own.items() if self.lines.get(path)
        }
        return sorted(listed - rooted) if self.of_root else []

    def _name(self, subset: str) -> str:
        return PurePosixPath(subset).name or self.root.resolve().name


def read_lists(root: Path) -> Lists:
    """`root` is a dataset's root or one subset's folder."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder. Give the root of a dataset in the iHarmony4 layout.")
    lists = Lists(root)
    for split in Split:
        if path := find_root_list(root, split):
            lists.of_root[split] = path
            _read(lists, path, None)
        for folder in subset_folders(root):
            if path := _subset_list(lists, folder, split):
                lists.of_subsets[split][_subset_of(root, folder)] = path
                _read(lists, path, _subset_of(root, folder))
    if not lists.of_root and not any(lists.of_subsets.values()):
        raise InputError(
            f"{root}: has neither IHD_train.txt, IHD_test.txt nor a subset with a list such as "
            "Name/Name_test.txt. Give the root of a dataset in the iHarmony4 layout."
        )
    return lists


def subset_folders(root: Path) -> list[Path]:
    folders = [root, *sorted(path for path in root.iterdir() if not path.name.startswith("."))]
    return [folder for folder in folders if (folder / COMPOSITES).is_dir() or _has_own_list(folder)]


def find_root_list(root: Path, split: Split) -> Path | None:
    """Return the root's list under its proper name, or else in another letter case."""
    proper = _root_list(root, split)
    namesakes = (path for path in sorted(root.iterdir()) if path.name.lower() == proper.name.lower())
    return next((path for path in (proper, *namesakes) if path.is_file()), None)


def parse_entry(line: str) -> tuple[str, str] | None:
    """Return the subset's path and the file name in a list's line; None if it names no composite."""
    subfolder, _, file = f"/{line.strip()}".replace("\\", "/").rpartition(f"/{COMPOSITES}/")
    file = file.removeprefix("/")
    if file.count("_") < 2 or "/" in file or not PurePosixPath(file).suffix:
        return None
    return subfolder.removeprefix("/"), file


def audit_lists(root: Path) -> Lists:
    """Read the lists, and also compare them with each other and with the folders."""
    lists = read_lists(root)
    for split in Split:
        _audit_split(lists, split)
    listed = {entry for split in Split for entry in lists.entries(split)}
    if not listed:
        lists.add_fault(next(iter(lists.lines | lists.unusable)), Rule.NO_PAIRS, "No list names a composite.")
    lists.notes += _unlisted(root, listed)
    return lists


def _audit_split(lists: Lists, split: Split) -> None:
    root_list, own = lists.of_root.get(split), lists.of_subsets[split]
    by_subset: dict[str, set[Entry]] = defaultdict(set)
    for entry in lists.lines.get(root_list, ()) if root_list else ():
        if _can_be_in_root(*entry):
            by_subset[entry[0]].add(entry)
    for subset, path in own.items():
        rooted = by_subset.pop(subset, set())
        if root_list and root_list in lists.lines and path in lists.lines:
            in_subset = {entry for entry in lists.lines[path] if _can_be_in_root(*entry)}
            _compare(lists, root_list, path, in_subset - rooted, whole=not rooted)
            _compare(lists, path, root_list, rooted - in_subset, whole=not in_subset)
    if not lists.entries(split):
        lists.notes.append(f"There are no {split} pairs.")
    elif not root_list and "" not in own:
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
        lists.add_fault(path, Rule.LISTS_DISAGREE, detail)


def _read(lists: Lists, path: Path, subset: str | None) -> None:
    """Take in a subset's list, or with no `subset` the root's."""
    if (lines := _lines(lists, path)) is None:
        return
    entries = lists.lines[path] = set()
    for number, line in enumerate(lines, 1):
        if not line.strip():
            lists.add_fault(path, Rule.BLANK_LINE, f"Line {number} is blank, and would be loaded as a pair.")
            continue
        parsed = parse_entry(line.removeprefix("./"))
        if not (is_inside := parsed and _can_be_in_root(*parsed)):
            lists.add_fault(path, Rule.BAD_LINE, f"Line {number}, '{line}', names no composite of this root.")
        if not parsed:
            cause = f"{path}, line {number}: '{line.strip()}' is not a composite, such as ID_1_1.jpg."
            lists.unusable.setdefault(path, cause)
            continue
        folder, file = parsed
        entry = (folder if subset is None else subset, file)
        proper = f"{folder}/{COMPOSITES}/{file}".lstrip("/") if subset is None else file
        # IIH reads bare names from a root that is its own subset.
        if is_inside and line.rstrip().removeprefix("./") not in (proper, proper if entry[0] else file):
            lists.add_fault(path, Rule.BAD_LINE, f"Line {number}, '{line}', should read '{proper}'.")
        if entry in entries:
            lists.add_fault(path, Rule.LISTED_TWICE, f"Line {number} repeats {file}.")
        entries.add(entry)


def _lines(lists: Lists, path: Path) -> list[str] | None:
    """Return the lines as trainers meet them, which a forgiving reader would hide."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{path}: is larger than the limit of {MAX_TEXT_BYTES // 2**20} MB.")
        text = path.read_text(encoding="utf-8")
    except (UnicodeDecodeError, OSError) as error:
        cause = f"cannot be read ({error.strerror})" if isinstance(error, OSError) else "is not UTF-8 text"
        lists.add_fault(path, Rule.UNREADABLE_LIST, f"It {cause}.")
        lists.unusable[path] = f"{path}: {cause}."
        return None
    if text.startswith(BYTE_ORDER_MARK):
        lists.add_fault(path, Rule.BAD_LINE, "Line 1 starts with a byte order mark. Save it as plain UTF-8.")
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
    """Return the list named after the folder, or else the likeliest; report others that iSSAM would take."""
    proper = _own_list(folder, split)
    found = sorted(
        (
            p
            for p in folder.iterdir()
            if p.name.lower().endswith(f"{split}.txt") and p != lists.of_root.get(split)
        ),
        key=lambda path: (path != proper, path.name.startswith("."), path.name),
    )
    likely = [path for path in found if re.fullmatch(rf"([^.].*[_-])?{split}", path.stem.lower())]
    named = [path for path in found if path.name.lower() == proper.name.lower()]
    chosen = next(iter(named or likely), None)
    if len(likely) > 1 and not named:
        lists.unusable[likely[0]] = (
            f"{folder}: has both {likely[0].name} and {likely[1].name}. Keep one {split} list."
        )
    for path in found:
        if path != chosen:
            detail = f"The iSSAM family takes any *{split}.txt for the {split} list. Rename or remove it."
            lists.add_fault(path, Rule.STRAY_LIST, detail)
    if chosen not in (proper, None):
        lists.notes.append(f"{folder.resolve().name} has no {proper.name}, the name that Harmonizer expects.")
    return chosen


def _subset_of(root: Path, folder: Path) -> str:
    return "" if folder == root else folder.name


def _unlisted(root: Path, listed: set[Entry]) -> Iterator[str]:
    for folder in subset_folders(root):
        subset = _subset_of(root, folder)
        names = sorted(
            path.name for path in (folder / COMPOSITES).glob("[!.]*") if (subset, path.name) not in listed
        )
        if names:
            yield f"No list names {len(names)} of {folder.resolve().name}'s composites, such as {names[0]}."
