"""The iHarmony4 layout: where each file of a DATASET lies, and what it may be called."""

import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from ccbuild.errors import InputError

FORMAT = 1
COMPOSITES, MASKS, REALS = "composite_images", "masks", "real_images"
MANIFEST, PAIRS, DROPS, CARD, REPORT = (
    "dataset.json",
    "pairs.jsonl",
    "drops.jsonl",
    "README.md",
    "report.html",
)
SPLITS, REJECTED, RECIPE, ATTRIBUTION = "splits.jsonl", "rejected.csv", "recipe.toml", "attribution.csv"
ROOT_LIST_PREFIX = "IHD"
# Trainers find a mask by replacing these words anywhere in a path.
RESERVED_WORDS = (COMPOSITES, MASKS)


class Split(StrEnum):
    TRAIN = "train"
    TEST = "test"


def real_name(photo_id: str) -> str:
    return f"{REALS}/{photo_id}.jpg"


def mask_name(photo_id: str, mask: int) -> str:
    return f"{MASKS}/{photo_id}_{mask}.png"


def composite_name(photo_id: str, mask: int, composite: int) -> str:
    return f"{COMPOSITES}/{photo_id}_{mask}_{composite}.jpg"


def sheet_name(photo_id: str, mask: int) -> str:
    return f"sheets/{photo_id}_{mask}.jpg"


def list_name(prefix: str, split: Split) -> str:
    """The prefix is a subset's name, or ROOT_LIST_PREFIX."""
    return f"{prefix}_{split}.txt"


def check_subset_name(name: str) -> None:
    if not re.fullmatch(r"[^\W_][\w-]{0,63}", name) or any(word in name for word in RESERVED_WORDS):
        raise InputError(
            f"'{name}' cannot name a subset. Use up to 64 letters, digits, hyphens and underscores, "
            f"without {' or '.join(RESERVED_WORDS)}, which trainers look for in paths."
        )


def root_path_notes(root: Path) -> list[str]:
    return [
        f"The path of {root} holds '{word}', which misleads some trainers. Move it before you train."
        for word in RESERVED_WORDS
        if word in str(root.resolve())
    ]


@dataclass(frozen=True, slots=True)
class ListedPair:
    """Where the three files of a listed pair lie."""

    folder: Path  # of the subset
    subset: str
    file: str  # ID_m_n.jpg, where ID may hold underscores
    scene: str

    @classmethod
    def named(cls, folder: Path, subset: str, file: str, scene: str | None = None) -> "ListedPair":
        """Where no record tells the scene, a photo is one."""
        return cls(folder, subset, file, scene or f"{subset}/{_photo_id(file)}")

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


def _photo_id(file: str) -> str:
    return file.rsplit("_", 2)[0]
