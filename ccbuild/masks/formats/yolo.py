"""YOLO's text files: one for each photo, with a line for each object and points in shares of the picture."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from ccbuild.errors import InputError
from ccbuild.jobs.files import read_text, stamp
from ccbuild.masks.shapes import Broken, MarkedObject, MarkedPhoto, Polygon, Shape, Unused, or_broken

NAME_LISTS = ("classes.txt", "obj.names")
USUAL_NAMES = ("data.yaml", "dataset.yaml", *NAME_LISTS)  # any other YAML file may be about something else
LEVELS_UP = 3  # from labels/train/ to the folder of data.yaml
MAX_OVERHANG = 0.5  # a point further outside the picture is in pixels, or no point at all


class Lines(dict[int, list[str]]):
    """The words of each line that is not blank or a comment, by line number."""


def parse(text: str) -> Lines:
    numbered = enumerate((line.partition("#")[0].split() for line in text.splitlines()), 1)
    return Lines((number, words) for number, words in numbered if words)


def read(content: Any, path: Path) -> list[MarkedPhoto] | None:
    if not isinstance(content, Lines) or not any(map(_is_label, content.values())):
        return None
    described = _description(path.parent.absolute())
    objects, unused = [], []
    for number, words in content.items():
        if not _is_label(words):
            unused.append(Unused(f"line {number}", "It does not hold a class number and points."))
        elif len(words) < 7 or "kpt_shape" in described:
            unused.append(Unused(f"line {number}"))
        elif shape := or_broken(_polygon, words[1:]):
            index = int(float(words[0]))
            objects.append(MarkedObject([shape], category=described["names"].get(str(index), str(index))))
    return [MarkedPhoto(path.name, None, objects, unused)]


def _is_label(words: list[str]) -> bool:
    return len(words) >= 5 and words[0].replace(".", "", 1).isdecimal()


def _polygon(words: list[str]) -> Shape:
    numbers = [float(word) for word in words[: len(words) // 2 * 2]]  # a prediction ends in its confidence
    if not all(-MAX_OVERHANG <= number <= 1 + MAX_OVERHANG for number in numbers):
        return Broken("its points are not shares of the picture's size")
    return Polygon([numbers], in_shares=True)


def _description(folder: Path) -> dict[str, Any]:
    """Return the nearest data.yaml or list of classes, with its `names` by class number."""
    for above in [folder, *folder.parents][:LEVELS_UP]:
        for path in _candidates(above, stamp(above)):
            if found := _read_description(path, stamp(path)):
                return found
    return {"names": {}}


@lru_cache(maxsize=16)
def _candidates(folder: Path, _stamp: object) -> list[Path]:
    return sorted(folder.glob("*.y*ml")) + [folder / name for name in NAME_LISTS if (folder / name).is_file()]


@lru_cache(maxsize=16)
def _read_description(path: Path, _stamp: object) -> dict[str, Any] | None:
    try:
        text = read_text(path)
        # BaseLoader leaves all values text, so that a class may be called "no" or "007".
        found = (
            {"names": text.strip().splitlines()}
            if path.name in NAME_LISTS
            else yaml.load(text, yaml.BaseLoader)
        )
    except (InputError, yaml.YAMLError, RecursionError):
        found = None
    if not isinstance(found, dict) or not isinstance(names := found.get("names"), list | dict):
        if path.name in USUAL_NAMES and path.stat().st_size:
            raise ValueError(f"the class names in {path.name} cannot be read as UTF-8 text or YAML")
        return None
    numbered = names.items() if isinstance(names, dict) else enumerate(names)
    return found | {
        "names": {str(index): " ".join(name.split()) for index, name in numbered if isinstance(name, str)}
    }
