"""Bring scenes and masks together, and set aside the scenes that cannot give a pair. Nothing is decoded."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ccbuild.curation.scenes import Scene, find_scenes, mask_owners
from ccbuild.drops import Drop, Drops, Reason
from ccbuild.errors import InputError, MissingExtraError
from ccbuild.images.pixels import Size
from ccbuild.images.reading import NO_PERMISSION, photo_size
from ccbuild.jobs.progress import track
from ccbuild.masks.sources import MaskDrawing, MaskSource, match_masks
from ccbuild.names import NameIndex


@dataclass(frozen=True)
class MaskedScene(Scene):
    """Two or more shots of one size, and at least one mask."""

    size: Size
    masks: tuple[MaskSource, ...]

    def shot_of(self, foreground: str) -> str | None:
        """Return the shot that a foreground's mask is named after; None if it is named after the scene."""
        mask = max(
            (mask for mask in self.masks if foreground.startswith(mask.name)), key=lambda m: len(m.name)
        )
        index = NameIndex(shot.name for shot in self.shots)
        return next(iter(index.owners(mask.target, exact=isinstance(mask, MaskDrawing))), None)


def find_masked_scenes(root: Path, masks: Path) -> tuple[list[MaskedScene], Drops]:
    scenes = find_scenes(root, masks)
    matched = match_masks(masks, mask_owners(scenes), root)
    kept = []
    drops = Drops(masks=matched.drops)
    for scene in track(scenes, "Listing scenes", len(scenes)):
        own = tuple(matched.by_owner.get(scene.name, ()))
        checked = _check(scene, own, drops["swaps"])
        if isinstance(checked, Drop):
            drops["scenes"].append(checked)
            drops["masks"] += [scene_dropped(mask.name, scene.name) for mask in own]
        else:
            kept.append(checked)
    return kept, drops


def scene_dropped(mask: str, scene: str) -> Drop:
    return Drop(mask, Reason.PHOTO_DROPPED, f"Its scene, {scene}, is dropped.")


def _check(scene: Scene, masks: tuple[MaskSource, ...], unreadable: list[Drop]) -> MaskedScene | Drop:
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
    for shot in scene.shots:
        try:
            sizes[shot] = photo_size(shot.path)
        except (InputError, MissingExtraError) as error:
            unreadable.append(shot.unreadable(error))
    if len(sizes) < 2:
        return Drop(scene.name, Reason.ONE_SHOT, "Fewer than two of its shots can be read.", len(sizes))
    counts = Counter(sizes.values())
    usual = counts.most_common(1)[0][0]
    for shot, size in sizes.items():
        if size != usual:
            detail = f"{shot.path.name} is {size[0]} x {size[1]}, and another shot {usual[0]} x {usual[1]}."
            return Drop(
                scene.name, Reason.DIFFERENT_SIZES, f"{detail} Remove it or crop them alike.", len(counts)
            )
    return MaskedScene(scene.name, tuple(sizes), usual, masks)
