"""Give each mask to the photo or scene that it is named after."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ccbuild.dataset.drops import Drop, Reason
from ccbuild.dataset.masks.labelling import photo_of
from ccbuild.dataset.masks.sources import MaskDrawing, MaskSource, find_masks
from ccbuild.dataset.names import NameIndex, without_suffix


@dataclass(frozen=True)
class MatchedMasks:
    by_owner: dict[str, list[MaskSource]]
    drops: list[Drop]
    among_photos: set[str]  # the masks that lie among the photos, by their paths from there


def match_masks(masks: Path, owners: Mapping[str, str], photos: Path) -> MatchedMasks:
    """Match MASKS to `owners`, which gives the owner for each name that a mask may carry.

    Those names are paths from the folder `photos`. A photo owns itself; a scene owns all its shots.
    """
    sources, drops = find_masks(masks)
    index = NameIndex(owners)
    masks_folder, photos = (masks if masks.is_dir() else masks.parent).resolve(), photos.resolve()
    by_owner, among_photos = defaultdict(list), set()
    for source in sources:
        # MASKS may lie among the photos, and no picture is its own mask.
        itself = masks_folder / source.name
        name = itself.relative_to(photos).as_posix() if itself.is_relative_to(photos) else None
        named = index.owners(source.target, exact=isinstance(source, MaskDrawing), other_than=name)
        if name and not _is_png(name):  # of cat.jpg and cat.png side by side, the PNG is the mask
            named = [p for p in named if not (_is_png(p) and without_suffix(p) == without_suffix(name))]
        if len(named) > 1 and (recorded := photo_of(source.path)) in named:
            named = [recorded]
        found = sorted({owners[photo] for photo in named})
        if len(found) == 1:
            by_owner[found[0]].append(source)
            among_photos.update([name] if name else [])
        elif found:
            cure = "Mirror the photo's subfolder, or start with the photo's whole file name."
            drops.append(
                Drop(source.name, Reason.AMBIGUOUS_MASK, f"The name fits {' and '.join(found[:3])}. {cure}")
            )
        elif name not in owners:
            drops.append(Drop(source.name, Reason.NO_PHOTO, "No photo has this name."))
    return MatchedMasks(dict(by_owner), drops, among_photos)


def _is_png(name: str) -> bool:
    return name.lower().endswith(".png")
