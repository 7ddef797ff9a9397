"""check: verify any dataset in the iHarmony4 layout, and name every fault."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ccbuild.datasets.faults import DatasetFault, Rule
from ccbuild.datasets.inspection import inspect_photo
from ccbuild.datasets.layout import ListedPair, Split, root_path_notes
from ccbuild.datasets.leaks import Leaks, add_pictured_leaks, listed_leaks
from ccbuild.datasets.lists import Entry, audit_lists
from ccbuild.datasets.naming import naming_faults
from ccbuild.duplicates.fingerprints import temporary_fingerprints
from ccbuild.duplicates.matches import match_across
from ccbuild.jobs.parallel import run_tasks
from ccbuild.options import takes
from ccbuild.options.datasets import CheckOptions

MOST_DOUBTS = 10


@dataclass(frozen=True)
class Audit:
    faults: list[DatasetFault]  # by rule, then by file
    notes: list[str]  # worth knowing, but no faults
    checked: dict[str, int]  # counts, by plural noun

    @property
    def passed(self) -> bool:
        return not self.faults


@takes(CheckOptions)
def check(options: CheckOptions) -> Audit:
    """Check the lists, names, pictures and splits of a root, or of one subset's folder."""
    root, workers = options.dataset, options.workers
    lists = audit_lists(root)
    entries = {split: lists.entries(split) for split in Split}
    pairs, splits = _listed_pairs(root, entries)
    leaks = listed_leaks(root, pairs, splits)
    by_real = defaultdict(list)
    for pair in pairs:
        by_real[str(pair.real)].append(pair)
    in_pictures = list(_picture_faults(root, list(by_real.values()), leaks, workers))
    faults = [*lists.faults, *naming_faults(root, pairs), *in_pictures, *leaks.faults]
    checked = {f"{split} pairs": len(entries[split]) for split in Split} | {
        "real images": len(by_real),
        "masks": len({str(pair.mask) for pair in pairs}),
    }
    order = {rule: place for place, rule in enumerate(Rule)}
    faults.sort(key=lambda fault: (order[fault.rule], fault.file))
    return Audit(faults, lists.notes + root_path_notes(root) + _doubt_notes(leaks), checked)


def _doubt_notes(leaks: Leaks) -> list[str]:
    notes = sorted(f"{doubt.file}: {doubt.detail}" for doubt in leaks.doubts)
    rest = len(notes) - MOST_DOUBTS
    return notes if rest <= 1 else [*notes[:MOST_DOUBTS], f"The like holds for {rest} more real images."]


def _listed_pairs(
    root: Path, entries: dict[Split, set[Entry]]
) -> tuple[list[ListedPair], dict[str, list[Split]]]:
    """Return each pair that any list names, once, and the splits that it is listed for."""
    listed = sorted(set().union(*entries.values()))
    folders = {subset: root / subset for subset in {subset for subset, _ in listed}}
    own_name = root.resolve().name
    pairs = [ListedPair.named(folders[subset], subset or own_name, file) for subset, file in listed]
    splits = ([split for split in Split if entry in entries[split]] for entry in listed)
    return pairs, dict(zip((pair.name for pair in pairs), splits, strict=True))


def _picture_faults(
    root: Path, photos: Sequence[Sequence[ListedPair]], leaks: Leaks, workers: int | None
) -> Iterator[DatasetFault]:
    inspect = partial(inspect_photo, root, with_fingerprint=set(leaks.splits.values()) == set(Split))
    compared = []
    with temporary_fingerprints() as fingerprints:
        inspections = run_tasks(inspect, photos, label="Checking pictures", workers=workers)
        for pairs, inspection in zip(photos, inspections, strict=True):
            yield from inspection.faults
            if inspection.fingerprint:
                compared.append(pairs)
                fingerprints.add(inspection.fingerprint)
        splits = [{leaks.splits.get(pair.name) for pair in pairs} for pairs in compared]
        sides = np.array([(Split.TRAIN in each) + 2 * (Split.TEST in each) for each in splits])
        add_pictured_leaks(leaks, compared, match_across(fingerprints, sides, workers))
