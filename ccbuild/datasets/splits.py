"""Divide scenes and references between training and testing. A split is decided once, and then stored."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, TypeVar

from ccbuild.datasets import layout
from ccbuild.datasets.layout import Split
from ccbuild.datasets.pairs import read_pair_records
from ccbuild.drops import Drop, Reason
from ccbuild.jobs.files import digest, fold
from ccbuild.jobs.records import read_manifest, read_records
from ccbuild.names import stems_of
from ccbuild.options.datasets import PairRules

MIN_SCENES = 2  # in each split: a foreground's references come from another scene of its own split
SETTINGS = ("seed", "test_fraction")

Reference = TypeVar("Reference", bound=Any)  # a dataclass with name, checksum, scene and scene_photos


class Assignment(NamedTuple):
    """A line of splits.jsonl: the split of one photo, shot, light or file."""

    name: str
    checksum: str
    split: Split


class StoredSplits:
    """The splits that earlier builds have given out."""

    def __init__(
        self, assignments: Iterable[Assignment] = (), settings: dict[str, Any] | None = None
    ) -> None:
        """`settings` are the seed and test fraction of the first build."""
        self.assignments, self.settings = set(assignments), settings
        self._splits: dict[tuple[str, str], set[Split]] = defaultdict(set)
        for name, checksum, split in self.assignments:
            keys = [("checksum", checksum), ("name", name), *(("stem", stem) for stem in _stems(name))]
            for key in [*keys, ("csv", _stems(name)[0])] if _is_csv(name) else keys:
                self._splits[key].add(split)

    @classmethod
    def read(cls, subset: Path) -> "StoredSplits":
        """Where a subset stores none, as in format 1, its pairs tell them."""
        if not (subset / layout.SPLITS).is_file():
            manifest = subset / layout.MANIFEST
            options = (
                read_manifest(manifest, layout.FORMAT, lambda m: m["options"]) if manifest.is_file() else {}
            )
            return cls(_from_pairs(subset), {key: options[key] for key in SETTINGS if key in options} or None)
        settings = next(read_records(subset / layout.SPLITS, dict), None)
        return cls(filter(None, read_records(subset / layout.SPLITS, _assignment)), settings or None)

    def were_made_with(self, rules: PairRules) -> bool:
        return self.settings in (None, _settings(rules))

    def rows(self) -> Iterator[dict[str, Any]]:
        return chain([self.settings or {}], (each._asdict() for each in sorted(self.assignments)))

    def by_content(self, *checksums: str | None) -> set[Split]:
        return {split for each in checksums if each for split in self._splits.get(("checksum", each), ())}

    def by_name(self, name: str) -> set[Split]:
        """A CSV file of patch colours stands for the photo that has its stem."""
        keys = [("stem", _stems(name)[0])] if _is_csv(name) else [("csv", stem) for stem in _stems(name)]
        return next((self._splits[key] for key in [("name", name), *keys] if key in self._splits), set())


def other_subsets(root: Path | None, subset: str | None) -> StoredSplits:
    """Return the splits of a DATASET's subsets, but for `subset`'s. One subset's folder serves too."""
    folders = [root, *sorted(root.iterdir())] if root else []
    found = (
        StoredSplits.read(folder)
        for folder in folders
        if folder.is_dir() and (folder == root or folder.name != subset)
    )
    return StoredSplits(each for stored in found for each in stored.assignments)


@dataclass(frozen=True, slots=True)
class Member:
    """A photo or shot to be split with its scene."""

    name: str
    checksum: str | None
    scene: str
    label: str  # the shortest in a scene sets its place in the order; that of a copy is longer
    lookalikes: Collection[Split] = ()  # where other subsets show its scene
    is_used: bool = True  # False with neither a mask nor a light to lend; it needs no split yet


@dataclass
class Splits:
    """Published lists win, then what is stored. New scenes are cut where they meet the test fraction."""

    members: Sequence[Member]
    counted: Collection[str]  # the scenes that give pairs
    rules: PairRules
    own: StoredSplits
    others: StoredSplits
    listed: Mapping[str, Split] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.by_photo: dict[str, Split] = {}
        self.dropped: dict[str, Drop] = {}  # photos that would leak in either split
        self.notes: list[str] = []
        self._assignments: set[Assignment] = set()
        if not self.own.were_made_with(self.rules):
            self.notes.append(
                "The stored splits are kept, although --seed or --test-fraction has changed. "
                "To split afresh, pass --overwrite."
            )
        scenes = defaultdict(list)
        for member in sorted(self.members, key=lambda member: (len(member.label), member.name)):
            scenes[member.scene].append(member)
        fixed = {scene: split for scene, members in scenes.items() if (split := self._settle(scene, members))}
        ranks = {
            s: self._rank(members[0].label)
            for s, members in scenes.items()
            if members[0].name not in self.dropped or s in fixed
        }
        counted = {scene: rank for scene, rank in ranks.items() if scene in self.counted}
        rest = {scene: rank for scene, rank in ranks.items() if scene not in counted}
        fraction = (
            self.rules.test_fraction if len(counted) >= 2 * MIN_SCENES else int(self.rules.test_fraction)
        )
        by_scene = _cut(counted, fixed, fraction, round(fraction * len(counted)))
        used = {scene: rank for scene, rank in rest.items() if any(m.is_used for m in scenes[scene])}
        by_scene |= _cut(used, fixed, fraction, round(fraction * len(used)), least=0)
        for member in self.members:
            split = self.listed.get(member.name) or by_scene.get(member.scene) or fixed.get(member.scene)
            if split and member.name not in self.dropped:
                self.by_photo[member.name] = split
                self._assignments.add(Assignment(member.name, member.checksum or "", split))

    def divide(self, references: Sequence[Reference]) -> dict[Split, list[Reference]]:
        """Divide outside lights or files. One whose own photo is present joins that photo's scene."""
        owners: dict[str, list[Member]] = defaultdict(list)
        for member in (member for member in self.members if member.name in self.by_photo):
            for key in (str(member.checksum), member.name, *(f"{stem}.csv" for stem in _stems(member.name))):
                owners[key].append(member)
        claims: dict[str, set[Split]] = defaultdict(set)
        homes: dict[str, str] = {}
        for each in references:
            key = f"{_stems(each.name)[0]}.csv" if _is_csv(each.name) else each.name
            checksums = [each.checksum, *each.scene_photos]
            for member in [m for checksum in checksums for m in owners.get(checksum, [])] or owners.get(
                key, []
            ):
                claims[each.scene].add(self.by_photo[member.name])
                homes[each.scene] = member.scene
            claims[each.scene] |= self.others.by_content(*checksums) | self.own.by_content(*checksums)
        for each in (each for each in references if not claims[each.scene]):
            claims[each.scene] |= self.others.by_name(each.name)
        # One that has served both sides would leak on either.
        ranks = {scene: self._rank(scene) for scene, found in claims.items() if len(found) < 2}
        fixed = {scene: next(iter(found)) for scene, found in claims.items() if len(found) == 1}
        fraction = self.rules.test_fraction if len(ranks) >= MIN_SCENES else int(self.rules.test_fraction)
        wanted = sum(fixed[s] == Split.TEST if s in fixed else rank < fraction for s, rank in ranks.items())
        by_scene = _cut(ranks, fixed, fraction, wanted, least=min(MIN_SCENES, len(ranks) // 2))
        pools: dict[Split, list[Reference]] = {split: [] for split in Split}
        for each in references:
            if split := by_scene.get(each.scene):
                pools[split].append(
                    replace(each, scene=homes.get(each.scene, f"/{each.scene}"), scene_photos=())
                )
                self._assignments.add(Assignment(each.name, each.checksum, split))
        return pools

    def stored(self) -> StoredSplits:
        """Return all that is to be stored. What has left the dataset keeps its split, in case it returns."""
        present = {each[:2] for each in self._assignments} | {(each.name, "") for each in self._assignments}
        earlier = (each for each in self.own.assignments if each[:2] not in present)
        return StoredSplits([*self._assignments, *earlier], self.own.settings or _settings(self.rules))

    def _rank(self, label: str) -> float:
        """A number on 0-1 that depends on the name and the seed alone. The lowest are for testing."""
        return int(digest("split", self.rules.seed, label), 16) / 16**16

    def _settle(self, scene: str, members: Sequence[Member]) -> Split | None:
        """Return the split that a scene must have, if any, and drop its photos that cannot follow."""
        theirs = {split for m in members for split in (*m.lookalikes, *self.others.by_content(m.checksum))}
        if listed := {self.listed[m.name]: m.name for m in members if m.name in self.listed}:
            self._note_lists(scene, listed, theirs)
            return min(listed, key=list(Split).index)  # a photo that joins a divided scene is not tested on
        earlier = {m.name: self.own.by_content(m.checksum) or self.own.by_name(m.name) for m in members}
        # Cameras repeat their file names, so another subset's name counts only where nothing else speaks.
        claims = (
            theirs
            or set().union(*earlier.values())
            or set().union(*(self.others.by_name(m.name) for m in members))
        )
        split = min(claims, key=list(Split).index, default=None) if len(theirs) < 2 else None
        for name, before in earlier.items():
            if len(theirs) > 1:
                detail = "Other subsets show its scene in both splits, so it would leak in either."
            elif before and split not in before:
                detail = (
                    f"It was in the {min(before)} split, but its scene now has photos in the {split} split."
                )
            else:
                continue
            self.dropped[name] = Drop(name, Reason.BOTH_SPLITS, detail)
        return split

    def _note_lists(self, scene: str, listed: Mapping[Split, str], theirs: set[Split]) -> None:
        if len(listed) > 1:
            self.notes.append(
                f"Scene {scene} is in both splits, by the lists: {listed[Split.TRAIN]} is for training and "
                f"{listed[Split.TEST]} for testing."
            )
        self.notes += [
            f"The lists put {name} in {split}, but another subset has it in the other split."
            for split, name in listed.items()
            if theirs - {split}
        ]


def _cut(
    ranks: Mapping[str, float],
    fixed: Mapping[str, Split],
    fraction: float,
    wanted: int,
    least: int = MIN_SCENES,
) -> dict[str, Split]:
    """Give the lowest free ranks to testing until it has `wanted`, but leave each split its `least`."""
    free = sorted(ranks.keys() - fixed.keys(), key=lambda name: (ranks[name], name))
    tested = sum(fixed.get(name) == Split.TEST for name in ranks)
    wanted = min(max(wanted, least), len(ranks) - least) if 0 < fraction < 1 else int(fraction) * len(ranks)
    new = set(free[: max(wanted - tested, 0)])
    return {name: fixed.get(name) or (Split.TEST if name in new else Split.TRAIN) for name in ranks}


def _assignment(row: dict[str, Any]) -> Assignment | None:
    return Assignment(row["name"], row["checksum"], Split(row["split"])) if "split" in row else None


def _settings(rules: PairRules) -> dict[str, Any]:
    return {key: getattr(rules, key) for key in SETTINGS}


def _from_pairs(subset: Path) -> Iterator[Assignment]:
    for pair in read_pair_records(subset):
        for name, checksum in ((pair.photo, pair.photo_checksum), (pair.reference, pair.reference_checksum)):
            if name and pair.split:
                yield Assignment(name, checksum or "", pair.split)


def _is_csv(name: str) -> bool:
    return name.lower().endswith(".csv")


def _stems(name: str) -> list[str]:
    """The stem and its shorter forms: Rendered WB's `8D5U5538_T_P` is Gehler's `8D5U5538`."""
    return list(stems_of(fold(PurePosixPath(name).stem)))
