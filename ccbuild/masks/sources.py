"""Find the photo or scene that each mask belongs to: by name, then by size, and last by the photo's edges."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from ccbuild.curation.side_files import is_side_ending
from ccbuild.curation.work import MaskOwners
from ccbuild.drops import Drop, Reason
from ccbuild.errors import CcbuildError, cause_of
from ccbuild.images.folders import is_raw
from ccbuild.masks.categories import require_categories
from ccbuild.masks.edges import clear_winner
from ccbuild.masks.files import MaskDrawing, MaskPicture, MaskSource, find_masks
from ccbuild.masks.labelling import photo_of
from ccbuild.masks.pictures import looks_like_photo
from ccbuild.masks.readings import Target
from ccbuild.names import ROBOFLOW, NameIndex, stems_of, without_suffix

__all__ = ["MaskPicture", "MaskSource", "MatchedMasks", "find_masks", "match_masks"]

MOST_COMPARED = 8  # photos that one mask is tried on
RARE = 4  # a way of naming masks counts once one photo in this many has it
Fits = list[tuple[int, list[str]]]  # photos, by the number of endings that the mask's name adds to theirs


@dataclass(frozen=True)
class MatchedMasks:
    by_owner: dict[str, list[MaskSource]]
    drops: list[Drop]
    among_photos: set[str]  # the masks that lie among the photos, by their paths from there


def match_masks(
    masks: Path, owners: Mapping[str, str], photos: Path, categories: Sequence[str] = ()
) -> MatchedMasks:
    """Match MASKS to `owners`, which gives the owner for each name that a mask may carry.

    Those names are paths from the folder `photos`. A photo owns itself; a scene owns all its shots. No
    photo is opened for a mask whose name fits only one. Each of the `categories` must occur in MASKS.
    """
    sources, drops = find_masks(masks)
    if categories:
        require_categories(
            categories, {each.category for s in sources for each in s.labels() if each.category}
        )
    matcher = _Matcher(owners, photos.resolve(), (masks if masks.is_dir() else masks.parent).resolve())
    named = [(source, matcher.fits(source)) for source in sources]
    habit = _Habit([(source, fits[0]) for source, fits in named if len(fits) == 1])
    by_owner, among_photos = defaultdict(list), set()
    for source, fits in named:
        itself = matcher.among_photos(source)
        if not fits:
            if itself not in owners:
                drops.append(Drop(source.name, Reason.NO_PHOTO, "No photo has this name."))
            continue
        among_photos.update([itself] if itself else [])
        endings = {photo: n for n, found in fits if n == fits[0][0] or habit.allows(n) for photo in found}
        chosen = matcher.choose(source, list(endings))
        if isinstance(chosen, Drop):
            drops.append(chosen)
            continue
        owner, target = chosen
        added = endings.get(target.name, min(endings.values()))  # a scene's mask may name none of its shots
        doubt = habit.doubt(source, target.name, added)
        by_owner[owner].append(replace(source, photo=target, doubt=doubt))
    return MatchedMasks(dict(by_owner), drops, among_photos)


class _Habit:
    """How many endings the user's masks add to their photos' names, as in `cat`, `cat_1` or `cat_fur_1`."""

    def __init__(self, clear: list[tuple[MaskSource, tuple[int, list[str]]]]) -> None:
        uses = {(n, photos[0]) for source, (n, photos) in clear if isinstance(source, MaskPicture)}
        self._photos = Counter(endings for endings, _ in uses)
        self._bare = {photo for endings, photo in uses if not endings}
        exports = {(found[0], m[0]) for source, (_, found) in clear if (m := ROBOFLOW.search(source.name))}
        self._exports = Counter(photo for photo, _ in exports)

    def allows(self, endings: int) -> bool:
        return endings <= 1 or self._photos[endings] > 0

    def doubt(self, source: MaskSource, photo: str, endings: int) -> str | None:
        """Return what else the mask may be of: `room_2_1.png` may have lost its `room_2.jpg`."""
        if self._exports[photo] > 1:
            return "a copy that Roboflow has flipped or turned"
        fewer = sum(count for n, count in self._photos.items() if n < endings)
        alike = self._photos[endings]
        if endings == 1:  # `room_2.png` is in doubt only where masks carry their photos' bare names
            is_unusual = photo in self._bare or fewer > alike
        else:  # one photo alone makes no habit
            is_unusual = endings > 1 and (RARE * fewer >= alike or alike == 1)
        stems = list(stems_of(source.path.stem))
        if (
            not is_unusual
            or len(stems) <= endings
            or stems[endings] == PurePosixPath(photo).name
            or source.maker()
        ):
            return None
        return f"a missing photo {stems[endings - 1]}"


class _Matcher:
    def __init__(self, owners: Mapping[str, str], photos: Path, masks: Path) -> None:
        self._owners, self._folder, self._masks = owners, photos, masks
        self._known = owners.photos if isinstance(owners, MaskOwners) else {}
        side = {name for name, p in self._known.items() if p.drop and p.drop.reason == Reason.SIDE_FILE}
        self._index = NameIndex(name for name in owners if name not in side)
        self._are_nested = masks.is_relative_to(photos) or photos.is_relative_to(masks)
        self._members = defaultdict(list)
        for name, owner in owners.items():
            if name != owner:
                self._members[owner].append(name)

    def among_photos(self, source: MaskSource) -> str | None:
        """Return a mask picture's path from the photos' folder, if it lies there."""
        if not self._are_nested or not isinstance(source, MaskPicture):
            return None
        path = self._masks / source.name
        return path.relative_to(self._folder).as_posix() if path.is_relative_to(self._folder) else None

    def fits(self, source: MaskSource) -> Fits:
        """Return the photos that the mask's names can mean."""
        if isinstance(source, MaskDrawing):
            return self._fits_drawing(source)
        itself, (name,) = self.among_photos(source), source.targets
        fits = self._index.fits(name, other_than=itself) or self._index.fits_before_export(name, exact=False)
        # `cat_2.jpg` beside `cat.jpg` is more often a photo than its mask.
        if itself in self._owners and fits and looks_like_photo(source.path):
            return []
        if itself and not _is_png(itself):  # of cat.jpg and cat.png side by side, the PNG is the mask
            fits = [(n, found) for n, found in fits if n or not all(map(_is_png, found))]
        return fits

    def _fits_drawing(self, source: MaskDrawing) -> Fits:
        """A path inside a file goes stale when photos are renamed, so the file's own name counts too."""
        found: list[str] = []
        for names in (source.targets, [source.file] * source.has_own_file):
            direct = (self._index.fits(name, exact=True) for name in names)
            exported = (self._index.fits_before_export(name, exact=True) for name in names)
            fits = next(filter(None, direct), None) or next(filter(None, exported), [])
            found += [photo for _, photos in fits for photo in photos if photo not in found]
        return [(0, found)] if found else []

    def choose(self, source: MaskSource, names: list[str]) -> tuple[str, Target] | Drop:
        """Return the owner and the photo, of those that the mask's name can mean."""
        if isinstance(source, MaskPicture) and is_side_ending(source.path.stem, PurePosixPath(names[0]).stem):
            return Drop(
                source.name, Reason.SIDE_FILE, "Its name marks a depth map or a thumbnail, not a mask."
            )
        if len(names) > 1 and (recorded := photo_of(source.path)) in names:
            names = [recorded]
        if len(names) == 1 and not self._members.get(self._owners[names[0]]):
            return self._owners[names[0]], self._target(names[0])
        by_owner = defaultdict(list)
        is_one_shot = (
            len({without_suffix(n) for n in names}) == 1 and sum(not is_raw(Path(n)) for n in names) == 1
        )
        for name in sorted(names, key=lambda name: is_raw(Path(name))):
            by_owner[None if is_one_shot else self._owners[name]].append(name)
        try:
            options = [self._fitting_file(source, files) for files in by_owner.values()]
            if len(options) == 1:
                return options[0]
            return self._by_edges(source, options[: MOST_COMPARED + 1]) or self._ambiguous(source, options)
        except CcbuildError as error:
            if len(by_owner) > 1:
                return Drop(source.name, Reason.UNREADABLE_MASK, cause_of(error))
            return self._owners[names[0]], self._target(names[0])

    def _fitting_file(self, source: MaskSource, names: list[str]) -> tuple[str, Target]:
        """Of a scene's shots, or of a RAW file and its JPEG, return the first that has the mask's size."""
        owner = self._owners[names[0]]
        is_scene = owner not in self._owners
        files = (
            sorted([*names, *self._members[owner]], key=lambda name: is_raw(Path(name)))
            if is_scene
            else [owner, *names]
        )
        targets = [t for t in map(self._target, dict.fromkeys(files)) if not is_scene or t.path.is_file()]
        size = source.drawn_size()
        fitting = next((target for target in targets if target.placements(size)), None)
        target = fitting or (targets or [self._target(names[0])])[0]
        return owner if is_scene else target.name, target

    def _by_edges(self, source: MaskSource, options: list[tuple[str, Target]]) -> tuple[str, Target] | None:
        size = source.drawn_size()
        fitting = [(owner, target) for owner, target in options if target.placements(size)]
        if len(options) > MOST_COMPARED:
            return None
        if not fitting:  # its drop gives the sizes, unless the photos cannot be read
            return options[0] if options[0][1].placements(None) else None
        if len(fitting) == 1:
            return fitting[0]
        fits = [_fit(replace(source, photo=target)) for _, target in fitting]
        winner = clear_winner(fits)
        return None if winner is None else fitting[winner]

    def _ambiguous(self, source: MaskSource, options: list[tuple[str, Target]]) -> Drop:
        names = " and ".join(sorted(owner for owner, _ in options)[:3])
        cure = "Mirror the photo's subfolder, or start with the photo's whole file name."
        return Drop(
            source.name, Reason.AMBIGUOUS_MASK, f"The name fits {names}, and edges do not tell. {cure}"
        )

    def _target(self, name: str) -> Target:
        photo = self._known.get(name)
        known = (photo.size, photo.crop, photo.written_crops) if photo else ()
        return Target(name, self._folder / name, *known)


def _fit(source: MaskSource) -> float:
    """A photo that is gone or damaged fits nothing."""
    try:
        return source.fit()
    except CcbuildError as error:
        if getattr(error, "path", None) == source.path:
            raise
        return 0.0


def _is_png(name: str) -> bool:
    return name.lower().endswith(".png")
