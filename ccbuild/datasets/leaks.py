"""Find what a dataset's two splits share: a pair, a scene or a chart's light."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ccbuild.datasets.faults import DatasetFault, Rule, fault_in
from ccbuild.datasets.layout import PAIRS, ListedPair, Split
from ccbuild.datasets.pairs import SWAP, Pair, read_pair_records
from ccbuild.duplicates.matches import Match
from ccbuild.errors import InputError

FirstUses = dict[Split, tuple[ListedPair, str]]  # each split's first pair to use a thing, and its name there


@dataclass
class Leaks:
    """Pairs are known by `Pair.name`."""

    root: Path
    faults: list[DatasetFault] = field(default_factory=list)
    doubts: list[DatasetFault] = field(default_factory=list)  # matches too weak to fail a dataset
    splits: dict[str, Split] = field(default_factory=dict)  # but for pairs that are in both
    scenes: dict[str, str] = field(default_factory=dict)  # where pairs.jsonl tells

    def scene_of(self, pair: ListedPair) -> str:
        return self.scenes.get(pair.name, pair.photo)


def listed_leaks(root: Path, pairs: Sequence[ListedPair], splits: Mapping[str, Collection[Split]]) -> Leaks:
    """Return what the lists, the names and pairs.jsonl show, before any picture is looked at."""
    leaks = Leaks(root)
    by_folder: dict[Path, dict[str, ListedPair]] = defaultdict(dict)
    for pair in pairs:
        if len(splits[pair.name]) > 1:
            detail = "It is listed for training and for testing."
            leaks.faults.append(fault_in(root, pair.composite, Rule.PAIR_IN_BOTH_SPLITS, detail))
        else:
            (leaks.splits[pair.name],) = splits[pair.name]
            by_folder[pair.folder][pair.file] = pair
    lights: dict[str, FirstUses] = defaultdict(dict)
    for folder, members in by_folder.items():
        try:
            _read_records(leaks, folder, members, lights)
        except InputError as error:
            detail = str(error).removeprefix(f"{folder / PAIRS}: line")
            leaks.faults.append(fault_in(root, folder / PAIRS, Rule.UNREADABLE, f"Line{detail}"))
    leaks.faults += _shared(root, lights.values(), Rule.LIGHT_IN_BOTH_SPLITS, "light of")
    leaks.faults += _shared(root, _scene_uses(leaks, pairs), Rule.SCENE_IN_BOTH_SPLITS, "scene")
    return leaks


def add_pictured_leaks(
    leaks: Leaks, photos: Sequence[Sequence[ListedPair]], matches: Iterable[Match]
) -> None:
    """Add a fault, or a doubt, for each two scenes that matching real images link across the splits.

    `photos` holds the pairs of each real image that the matches count. Only a certain match is a fault: the
    splits were made from other crops in another collection, where a weaker one may not have shown.
    """
    linked = set()
    for match in sorted(
        matches, key=lambda match: (not match.certain, not match.is_copy, not match.near_duplicate)
    ):
        first, second = (
            {leaks.splits.get(pair.name): pair for pair in photos[end]} for end in (match.first, match.second)
        )
        for one, other in ((first, second), (second, first)):
            train, test = one.get(Split.TRAIN), other.get(Split.TEST)
            if (
                train
                and test
                and len(link := frozenset(map(leaks.scene_of, (train, test)))) > 1
                and link not in linked
            ):
                linked.add(link)
                twin = train.real.relative_to(leaks.root).as_posix()
                detail = f"It is for testing, but {_relation(match)} {twin}, which is for training."
                fault = fault_in(leaks.root, test.real, Rule.SCENE_IN_BOTH_SPLITS, detail)
                (leaks.faults if match.certain else leaks.doubts).append(fault)


def _read_records(
    leaks: Leaks, folder: Path, pairs: Mapping[str, ListedPair], lights: dict[str, FirstUses]
) -> None:
    for record in read_pair_records(folder):
        if pair := pairs.get(record.file):
            if record.scene:
                leaks.scenes[pair.name] = f"{pair.subset}/{record.scene}"
            for key, name in _chart_lights(pair.subset, record):
                lights[key].setdefault(leaks.splits[pair.name], (pair, name))


def _chart_lights(subset: str, record: Pair) -> Iterator[tuple[str, str]]:
    """Yield the identity and name of an edited pair's photo and reference. Swapped shots share theirs."""
    if record.edit not in ("", SWAP):
        for name, content in (
            (record.photo, record.photo_checksum),
            (record.reference, record.reference_checksum),
        ):
            if name:  # two subsets may use one name for different photos; a checksum holds across the root
                yield str(content or f"{subset}/{name}"), name


def _scene_uses(leaks: Leaks, pairs: Sequence[ListedPair]) -> Iterable[FirstUses]:
    scenes: dict[str, FirstUses] = defaultdict(dict)
    of_photo: dict[str, str] = {}  # one real image is one scene, whatever its other records say
    for pair in pairs:
        if split := leaks.splits.get(pair.name):
            scene = of_photo.setdefault(pair.photo, leaks.scene_of(pair))
            scenes[scene].setdefault(split, (pair, scene))
    return scenes.values()


def _shared(root: Path, things: Iterable[FirstUses], rule: Rule, noun: str) -> Iterator[DatasetFault]:
    for seen in things:
        if len(seen) > 1:
            test, name = seen[Split.TEST]
            train = seen[Split.TRAIN][0].composite.relative_to(root).as_posix()
            detail = f"It is for testing, but shares the {noun} {name} with {train}, which is for training."
            yield fault_in(root, test.composite, rule, detail)


def _relation(match: Match) -> str:
    if not match.certain:
        return "may show the scene of"
    if match.is_copy:
        return "is a flipped or turned copy of" if match.mirrored else "is a copy of"
    if match.mirrored:
        return "shows, mirrored, the scene of"
    return "is a near-duplicate of" if match.near_duplicate else "shows the scene of"
