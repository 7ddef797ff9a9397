"""SCENES: VIDIT's flat folder, or one folder of shots for each scene."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ccbuild.curation.side_files import find_side_files
from ccbuild.drops import Drop, Reason
from ccbuild.errors import InputError, cause_of
from ccbuild.images.folders import find_pictures
from ccbuild.names import assign_ids

_DIRECTION = "(?P<direction>[NS][EW]?|[EW])"
VIDIT_NAME = re.compile(rf"(?P<scene>.+)_(?P<kelvins>\d{{4}})K?_{_DIRECTION}", re.IGNORECASE)
# In any other name a number is as likely a frame or a year, so it needs a K or one of VIDIT's values.
KELVINS = re.compile(r"(?<![^\W_])(?P<kelvins>[2-6]500|\d{4,5}(?=K))K?(?![^\W_])", re.IGNORECASE)
DIRECTION = re.compile(rf"(?<![^\W_]){_DIRECTION}(?![^\W_])")


@dataclass(frozen=True)
class Shot:
    name: str  # path from SCENES
    id: str
    path: Path

    @property
    def light(self) -> dict[str, Any]:
        """What the file's name says of its light. Nothing is decided by it."""
        stem = self.path.stem
        named = VIDIT_NAME.fullmatch(stem)
        kelvins, direction = named or KELVINS.search(stem), named or DIRECTION.search(stem)
        return {
            "name": stem[named.start("kelvins") :] if named else stem,
            "kelvins": int(kelvins["kelvins"]) if kelvins else None,
            "direction": direction["direction"].upper() if direction else None,
        }

    def unreadable(self, error: Exception) -> Drop:
        return Drop(self.name, Reason.UNREADABLE, cause_of(error))


@dataclass(frozen=True)
class Scene:
    name: str
    shots: tuple[Shot, ...]


def find_scenes(root: Path, masks: Path, side_files: list[Drop] | None = None) -> list[Scene]:
    """Return the scenes below `root`, by name, and add to any `side_files`. MASKS may lie inside it."""
    paths = find_pictures(root, apart_from=masks)
    if not paths:
        raise InputError(
            f"{root}: holds no pictures. Give VIDIT's folder, or a folder with one for each scene."
        )
    names = [path.relative_to(root).as_posix() for path in paths]
    aside = find_side_files(root, names)
    if side_files is not None:
        side_files += aside.values()
    names = [name for name in names if name not in aside]
    folders = defaultdict(list)
    for shot in map(Shot, names, assign_ids(names), map(root.joinpath, names)):
        name = PurePosixPath(shot.name)
        folders[name if shot.path.is_dir() else name.parent].append(shot)  # see `find_files`
    scenes = defaultdict(list)
    for folder, shots in folders.items():
        alone = root.resolve().name if len(folders) == 1 else None
        for shot, scene in zip(shots, _scene_names(folder, shots, alone), strict=True):
            scenes[scene].append(shot)
    return [Scene(name, tuple(shots)) for name, shots in sorted(scenes.items())]


def mask_owners(scenes: Sequence[Scene]) -> dict[str, str]:
    """Return the scene for each name that a mask may carry: a scene's own, or any of its shots'."""
    owners = {}
    for scene in scenes:
        # The ending keeps a dot in the scene's name from being read as the start of an extension.
        owners[f"{scene.name}.scene"] = scene.name
        for shot in scene.shots:
            path = PurePosixPath(shot.name)
            named = VIDIT_NAME.fullmatch(path.stem)
            beside = path.with_name(f"{named['scene'] if named else PurePosixPath(scene.name).name}.scene")
            owners |= {shot.name: scene.name, str(beside): scene.name}
    return owners


def _scene_names(folder: PurePosixPath, shots: Sequence[Shot], root_name: str | None) -> list[str]:
    """Return each shot's scene. `root_name` is given when no other folder holds pictures."""
    prefixes = [named["scene"] if (named := VIDIT_NAME.fullmatch(shot.path.stem)) else None for shot in shots]
    distinct = set(filter(None, prefixes))
    if folder.parts and len(distinct) <= 1:
        return [str(folder)] * len(shots)
    if root_name and not distinct:
        return [root_name] * len(shots)
    return [str(folder / (prefix or shot.path.stem)) for prefix, shot in zip(prefixes, shots, strict=True)]
