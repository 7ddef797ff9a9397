"""The names that trainers can parse: find those that break their rules, and choose ones that do not."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ccbuild.datasets import layout
from ccbuild.datasets.faults import DatasetFault, Rule, fault_in
from ccbuild.datasets.layout import RESERVED_WORDS, ListedPair, Split
from ccbuild.names import assign_ids


@dataclass(frozen=True, slots=True)
class Named:
    """A pair under names that every trainer can parse."""

    source: ListedPair
    split: Split
    subset: str
    photo: str
    mask: str
    number: str

    @property
    def stem(self) -> str:
        return f"{self.photo}_{self.mask}_{self.number}"

    @property
    def key(self) -> str:
        return f"{self.subset}/{self.stem}"

    @property
    def files(self) -> dict[str, str]:
        """Paths from the subset's folder, as in pairs.jsonl."""
        return {
            "composite": f"{layout.COMPOSITES}/{self.stem}.jpg",
            "mask": f"{layout.MASKS}/{self.photo}_{self.mask}.png",
            "real": layout.real_name(self.photo),
        }

    @property
    def is_renamed(self) -> bool:
        return f"{self.key}.jpg" != self.source.name


def naming_faults(root: Path, pairs: Sequence[ListedPair]) -> Iterator[DatasetFault]:
    """Yield one fault for a subset's name, one for a photo's ID, and one for the rest of a file's name."""
    for folder in sorted({pair.folder for pair in pairs} - {root}):
        if word := _reserved_word(folder.name):
            yield fault_in(
                root, folder, Rule.BAD_NAME, f"Trainers are misled by '{word}' in a subset's name."
            )
    for pair in {pair.photo: pair for pair in pairs}.values():
        photo = _fields(pair)[0]
        if word := _reserved_word(photo) or next((mark for mark in "_." if mark in photo), None):
            detail = f"Its ID holds '{word}', so some trainers would look for other files. Use a hyphen."
            yield fault_in(root, pair.real, Rule.BAD_NAME, detail)
    for pair in pairs:
        if not re.fullmatch(r"(?s).+_[^_.]+_[^_.]+\.jpg", pair.file):
            detail = "Trainers expect ID_m_n.jpg, with no other dot or ending."
            yield fault_in(root, pair.composite, Rule.BAD_NAME, detail)


def name_pairs(splits: Mapping[Split, Sequence[ListedPair]]) -> list[Named]:
    """Give each pair sound names. Those that are sound already stay."""
    by_subset = defaultdict(list)
    for split, pairs in splits.items():
        for pair in pairs:
            by_subset[pair.subset].append((pair, split))
    subsets = _sound_names(by_subset, r"\w[\w-]*")
    named = []
    for subset, members in by_subset.items():
        sound = _sound_names((part for pair, _ in members for part in _fields(pair)), r"(?:[^\W_]|-)+")
        named += [
            Named(pair, split, subsets[subset], *(sound[f] for f in _fields(pair))) for pair, split in members
        ]
    return sorted(named, key=lambda each: (each.subset, each.photo, each.mask, each.number))


def _sound_names(names: Iterable[str], pattern: str) -> dict[str, str]:
    distinct = sorted(set(names))
    # The sound names take part, so that no new name collides with one.
    ids = assign_ids([f"{name}.jpg" for name in distinct])
    return {
        name: name if re.fullmatch(pattern, name) and not _reserved_word(name) else new
        for name, new in zip(distinct, ids, strict=True)
    }


def _fields(pair: ListedPair) -> list[str]:
    """Return ID, m and n."""
    return pair.file.rpartition(".")[0].rsplit("_", 2)


def _reserved_word(name: str) -> str | None:
    return next((word for word in RESERVED_WORDS if word in name), None)
