"""List the pairs of any dataset in the iHarmony4 layout, whoever wrote it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ccbuild.dataset.iharmony.layout import COMPOSITES, MASKS, REALS, Split
from ccbuild.dataset.iharmony.records import pair_records
from ccbuild.dataset.text.tables import read_text
from ccbuild.errors import InputError

CURES = {
    Split.TRAIN: "Build the dataset from more scenes, or score it without training: `ccbuild score`.",
    Split.TEST: "There is nothing to score on. Build from more scenes, or with a larger --test-fraction.",
}


@dataclass(frozen=True, slots=True)
class Pair:
    folder: Path  # of the subset
    subset: str
    file: str  # ID_m_n.jpg, where ID may hold underscores
    scene: str

    @property
    def name(self) -> str:
        return f"{self.subset}/{self.file}"

    @property
    def photo(self) -> str:
        return f"{self.subset}/{_photo_id(self.file)}"

    @property
    def composite(self) -> Path:
        return self.folder / COMPOSITES / self.file

    @property
    def mask(self) -> Path:
        return self.folder / MASKS / f"{self.file.rpartition('_')[0]}.png"

    @property
    def real(self) -> Path:
        """The real image: a JPEG, or in a lossless copy of a dataset a file of the composite's type."""
        jpeg = self.folder / REALS / f"{_photo_id(self.file)}.jpg"
        other = jpeg.with_suffix(Path(self.file).suffix)
        return other if other != jpeg and other.is_file() else jpeg


def read_pairs(root: Path, split: Split, subsets: Collection[str] = ()) -> list[Pair]:
    """Return a split's pairs as `list_pairs` does, but at least one."""
    if not (pairs := list_pairs(root, split, subsets)):
        raise InputError(f"{root}: the {split} list is empty or missing. {CURES[split]}")
    return pairs


def list_pairs(root: Path, split: Split, subsets: Collection[str] = ()) -> list[Pair]:
    """Return a split's pairs, sorted by name, from a root or from one subset's folder.

    The root's own lists count where it has them, and otherwise those of each subset.
    """
    if not root.is_dir():
        raise InputError(f"{root}: no such folder. Give the root of a dataset in the iHarmony4 layout.")
    folders = [root] if _has_lists(root) else sorted(f for f in root.iterdir() if (f / COMPOSITES).is_dir())
    if not any(map(_has_lists, folders)):
        raise InputError(
            f"{root}: has neither IHD_{split}.txt nor a subset with a list such as Name/Name_{split}.txt. "
            "Give the root of a dataset in the iHarmony4 layout."
        )
    listed: dict[Path, set[str]] = {}
    for folder in folders:
        for subfolder, file in _entries(folder, split):
            listed.setdefault(folder / subfolder, set()).add(file)
    names = {folder: root.resolve().name if folder == root else folder.name for folder in listed}
    if unknown := [name for name in subsets if name not in names.values() and not (root / name).is_dir()]:
        raise InputError(f"{root}: has no subset {unknown[0]}. It has: {', '.join(sorted(names.values()))}.")
    pairs = []
    for folder, subset in names.items():
        if not subsets or subset in subsets:
            scenes = {file: str(record.get("scene") or "") for file, record in pair_records(folder)}
            for file in listed[folder]:
                pairs.append(Pair(folder, subset, file, scenes.get(file) or f"{subset}/{_photo_id(file)}"))
    return sorted(pairs, key=lambda pair: pair.name)


def parse_entry(line: str) -> tuple[str, str] | None:
    """Return the subset's path and the file name in a list's line; None if it names no composite."""
    subfolder, _, file = f"/{line.strip()}".replace("\\", "/").rpartition(f"/{COMPOSITES}/")
    file = file.removeprefix("/")
    if file.count("_") < 2 or "/" in file or not PurePosixPath(file).suffix:
        return None
    return subfolder.removeprefix("/"), file


def _photo_id(file: str) -> str:
    return file.rsplit("_", 2)[0]


def _has_lists(folder: Path) -> bool:
    return any(_find_list(folder, split) for split in Split)


def _find_list(folder: Path, split: Split) -> Path | None:
    """Return IHD's list, the one named after the folder, or, in a renamed subset, the only one there is."""
    lists = {path.name.lower(): path for path in folder.iterdir() if not path.name.startswith(".")}
    for name in (f"ihd_{split}.txt", f"{folder.resolve().name.lower()}_{split}.txt"):
        if name in lists:
            return lists[name]
    found = sorted(path for name, path in lists.items() if name.endswith((f"_{split}.txt", f"-{split}.txt")))
    if not (folder / COMPOSITES).is_dir():
        return None
    if len(found) > 1:
        raise InputError(f"{folder}: has both {found[0].name} and {found[1].name}. Keep one {split} list.")
    return found[0] if found else lists.get(f"{split}.txt")


def _entries(folder: Path, split: Split) -> Iterable[tuple[str, str]]:
    """Yield each listed composite as its subset's path from `folder`, and its file name."""
    path = _find_list(folder, split)
    for number, line in enumerate(read_text(path).splitlines() if path else [], 1):
        if entry := line.strip():
            if not (parsed := parse_entry(entry)):
                raise InputError(f"{path}, line {number}: '{entry}' is not a composite, such as ID_1_1.jpg.")
            yield parsed
