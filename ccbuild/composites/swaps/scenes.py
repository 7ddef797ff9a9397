"""Bring scenes and masks together, and set aside the scenes that cannot give a pair."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ccbuild.curation.scenes import Scene, Shot, find_scenes, mask_owners
from ccbuild.curation.side_files import is_map, side_file
from ccbuild.drops import Drop, Drops, Reason
from ccbuild.errors import CcbuildError, InputError, MissingExtraError
from ccbuild.images.folders import is_raw
from ccbuild.images.pixels import Size
from ccbuild.images.reading import NO_PERMISSION, photo_size
from ccbuild.images.stored import read_header
from ccbuild.jobs.progress import track
from ccbuild.masks.files import MaskDrawing
from ccbuild.masks.sources import MaskSource, match_masks
from ccbuild.names import NameIndex, without_suffix

MAX_SIZE_GAP = 0.06  # the share by which a side may differ from the usual one, as after aligning shots


@dataclass(frozen=True)
class MaskedScene(Scene):
    """Two or more shots of nearly one size, and at least one mask."""

    size: Size  # of the middle part that all shots have
    sizes: dict[str, Size]  # by shot
    masks: tuple[MaskSource, ...]

    def shot_of(self, foreground: str) -> str | None:
        """Return the shot that a foreground's mask is named after; None if it is named after the scene."""
        mask = max(
            (mask for mask in self.masks if foreground.startswith(mask.name)), key=lambda m: len(m.name)
        )
        index = NameIndex(shot.name for shot in self.shots)
        return next(iter(index.owners(mask.targets[0], exact=isinstance(mask, MaskDrawing))), None)


def find_masked_scenes(
    root: Path, masks: Path, categories: Sequence[str] = ()
) -> tuple[list[MaskedScene], Drops]:
    drops = Drops()
    scenes = find_scenes(root, masks, drops["files"])
    matched = match_masks(masks, mask_owners(scenes), root, categories)
    kept = []
    drops["masks"] += matched.drops
    for scene in track(scenes, "Listing scenes", len(scenes)):
        own = tuple(matched.by_owner.get(scene.name, ()))
        checked = _check(scene, own, drops)
        if isinstance(checked, Drop):
            drops["scenes"].append(checked)
            drops["masks"] += [scene_dropped(mask.name, scene.name) for mask in own]
        else:
            kept.append(checked)
    return kept, Drops({kind: dropped for kind, dropped in drops.items() if dropped or kind != "files"})


def scene_dropped(mask: str, scene: str) -> Drop:
    return Drop(mask, Reason.PHOTO_DROPPED, f"Its scene, {scene}, is dropped.")


def _check(scene: Scene, masks: tuple[MaskSource, ...], drops: Drops) -> MaskedScene | Drop:
    if scene.shots[0].path.is_dir():
        return Drop(scene.name, Reason.UNREADABLE, NO_PERMISSION)
    if len(scene.shots) < 2:
        return Drop(
            scene.name,
            Reason.ONE_SHOT,
            "It has one shot, and a swap needs two. Keep a scene's shots in one folder.",
            1,
        )
    if not masks:
        return Drop(scene.name, Reason.NO_MASK, "No mask is named after it or after one of its shots.")
    sizes = {}
    for shot in _one_file_a_shot(_without_maps(scene.shots, drops), masks, drops):
        try:
            sizes[shot] = photo_size(shot.path)
        except (InputError, MissingExtraError) as error:
            drops["swaps"].append(shot.unreadable(error))
    if len(sizes) < 2:
        return Drop(
            scene.name, Reason.ONE_SHOT, "Fewer than two of its files are readable shots.", len(sizes)
        )
    counts = Counter(sizes.values())
    usual = max(
        counts, key=lambda one: (sum(n for s, n in counts.items() if _are_near(s, one)), counts[one], one)
    )
    others = "{} x {}".format(*usual)
    near = {shot: size for shot, size in sizes.items() if _are_near(size, usual)}
    odd = [
        Drop(shot.name, Reason.DIFFERENT_SIZES, f"{shot.path.name} is {x} x {y}, and another shot {others}.")
        for shot, (x, y) in sizes.items()
        if shot not in near
    ]
    if len(near) < 2:
        return Drop(scene.name, Reason.DIFFERENT_SIZES, f"{odd[0].detail} Crop them alike.", len(counts))
    drops["files"] += odd
    width, height = map(min, zip(*near.values(), strict=True))
    return MaskedScene(
        scene.name, tuple(near), (width, height), {s.name: size for s, size in near.items()}, masks
    )


def _are_near(size: Size, usual: Size) -> bool:
    return all(abs(side - other) <= MAX_SIZE_GAP * other for side, other in zip(size, usual, strict=True))


def _without_maps(shots: Sequence[Shot], drops: Drops) -> list[Shot]:
    """A label picture or depth map of any name differs from most shots by its format and few colours."""
    formats = {shot: _format(shot) for shot in shots}
    usual, count = Counter(formats.values()).most_common(1)[0]
    maps = [shot for shot in shots if count > 1 and formats[shot] != usual and is_map(shot.path)]
    drops["files"] += [side_file(shot.name, "a label picture or depth map") for shot in maps]
    return [shot for shot in shots if shot not in maps]


def _format(shot: Shot) -> tuple[str, str] | None:
    try:
        header = read_header(shot.path)
    except CcbuildError:
        return None
    return header.format, header.mode


def _one_file_a_shot(shots: Sequence[Shot], masks: Sequence[MaskSource], drops: Drops) -> list[Shot]:
    """Of RAW files and their JPEGs, keep the JPEGs, unless the masks fit only the RAW files."""
    wants_raw = all(mask.photo and is_raw(mask.photo.path) for mask in masks)
    best = {without_suffix(shot.name): shot for shot in shots if is_raw(shot.path) == wants_raw}
    kept = []
    for shot in shots:
        if is_raw(shot.path) != wants_raw and (twin := best.get(without_suffix(shot.name))):
            drops["files"].append(Drop(shot.name, Reason.DUPLICATE, f"It is the same shot as {twin.name}."))
        else:
            kept.append(shot)
    return kept
