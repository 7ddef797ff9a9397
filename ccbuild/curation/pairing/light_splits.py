"""Split photos and lights together, so that no scene and no chart's light serves both splits."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from ccbuild.curation.pairing.splits import Splitter
from ccbuild.dataset.iharmony.layout import Split
from ccbuild.dataset.names import fold, plain_id, stems_of
from ccbuild.dataset.references import Reference
from ccbuild.dataset.work.photo import Photo


@dataclass(frozen=True)
class PhotoSplits:
    by_photo: dict[str, Split]
    notes: list[str]


class Precedents:
    """The splits that other subsets of the root have given to photos and lights."""

    def __init__(
        self, pairs: Iterable[Mapping[str, Any]] = (), lookalikes: Mapping[str, Split] | None = None
    ) -> None:
        """`lookalikes` holds, by name, the photos whose scenes those subsets show."""
        self._lookalikes = lookalikes or {}
        self._splits: dict[str, Split] = {}
        self._stems: dict[str, Split] = {}
        self._csv_stems: dict[str, Split] = {}
        for pair in pairs:
            split = Split(pair["split"])
            for role in ("photo", "reference"):
                self._splits[pair[role]] = self._splits[pair.get(f"{role}_checksum", "")] = split
                self._stems.update(dict.fromkeys(_stems(pair[role]), split))
            if _is_csv(pair["reference"]):
                self._csv_stems[_stems(pair["reference"])[0]] = split

    def by_content(self, name: str, *checksums: str | None) -> Split | None:
        found = (*(self._splits.get(str(key)) for key in checksums), self._lookalikes.get(name))
        return next(filter(None, found), None)

    def of(self, name: str, *checksums: str | None) -> Split | None:
        """By content, or else by name. A CSV file of patch colours stands for the photo that has its stem."""
        found = [self.by_content(name, *checksums), self._splits.get(name)]
        if _is_csv(name):
            found.append(self._stems.get(_stems(name)[0]))
        else:
            found += map(self._csv_stems.get, _stems(name))
        return next(filter(None, found), None)


def split_photos(
    photos: Sequence[Photo],
    masked: Collection[str],
    splitter: Splitter,
    listed: Mapping[str, Split],
    precedents: Precedents,
) -> PhotoSplits:
    """Split by scene. Published lists win, then the root's other subsets, then the lots."""
    claims: dict[str, dict[Split, str]] = defaultdict(dict)
    for photo in photos:
        if split := listed.get(photo.name) or precedents.by_content(photo.name, photo.checksum):
            claims[str(photo.scene)].setdefault(split, photo.name)
    # Cameras repeat their file names, so a name counts only where nothing else speaks for the scene.
    for photo in [photo for photo in photos if photo.scene not in claims]:
        if split := precedents.of(photo.name):
            claims[str(photo.scene)].setdefault(split, photo.name)
    # A photo that joins a divided scene must not be tested on.
    fixed = {scene: Split.TRAIN if len(found) > 1 else next(iter(found)) for scene, found in claims.items()}
    counted = {str(photo.scene) for photo in photos if photo.name in masked}
    lot_names = _lot_names(photos)
    by_scene = replace(splitter, lot_names=lot_names).split(lot_names, fixed, counted)
    notes = [
        f"Scene {scene} is in both splits, by the lists or by other subsets: {found[Split.TRAIN]} is for "
        f"training and {found[Split.TEST]} for testing."
        for scene, found in claims.items()
        if len(found) > 1
    ]
    notes += [
        f"The lists put {photo.name} in {listed[photo.name]}, but another subset has it in the other split."
        for photo in photos
        if photo.name in listed
        and precedents.of(photo.name, photo.checksum) not in (None, listed[photo.name])
    ]
    return PhotoSplits(
        {photo.name: listed.get(photo.name, by_scene[str(photo.scene)]) for photo in photos}, notes
    )


def split_outside_lights(
    lights: Sequence[Reference],
    photos: Sequence[Photo],
    photo_splits: Mapping[str, Split],
    splitter: Splitter,
    precedents: Precedents,
) -> dict[Split, list[Reference]]:
    """Divide lights between the splits. One whose own photo is present joins that photo's scene."""
    owners: dict[str, list[Photo]] = defaultdict(list)
    for photo in photos:
        for key in (str(photo.checksum), photo.name, *(f"{stem}.csv" for stem in _stems(photo.name))):
            owners[key].append(photo)
    claims: dict[str, set[Split]] = defaultdict(set)
    homes: dict[str, str] = {}
    for light in lights:
        key = f"{_stems(light.name)[0]}.csv" if _is_csv(light.name) else light.name
        checksums = light.kin or [light.checksum]
        for photo in [p for each in checksums for p in owners.get(each, [])] or owners.get(key, []):
            claims[light.scene].add(photo_splits[photo.name])
            homes[light.scene] = str(photo.scene)
        if light.scene not in homes and (split := precedents.of(light.name, light.checksum, *light.kin)):
            claims[light.scene].add(split)
    fixed = {scene: next(iter(found)) for scene, found in claims.items() if len(found) == 1}
    splits = splitter.split({light.scene for light in lights}, fixed)
    pools: dict[Split, list[Reference]] = {split: [] for split in Split}
    for light in lights:
        if len(claims[light.scene]) < 2:  # a light with photos on both sides would leak on either
            home = homes.get(light.scene, f"/{light.scene}")
            pools[splits[light.scene]].append(replace(light, scene=home, kin=()))
    return pools


def _lot_names(photos: Sequence[Photo]) -> dict[str, str]:
    """A scene draws under its shortest name: that of a copy is longer, and an ID changes with a namesake."""
    names: dict[str, str] = {}
    for photo in sorted(photos, key=lambda photo: (len(plain_id(photo.name)), photo.name)):
        names.setdefault(str(photo.scene), plain_id(photo.name) or photo.id)
    return names


def _is_csv(name: str) -> bool:
    return name.lower().endswith(".csv")


def _stems(name: str) -> list[str]:
    """The stem and its shorter forms: Rendered WB's `8D5U5538_T_P` is Gehler's `8D5U5538`."""
    return list(stems_of(fold(PurePosixPath(name).stem)))
