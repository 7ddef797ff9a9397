"""check: verify any dataset in the iHarmony4 layout, and name every fault."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path

from ccbuild.curation.checking.inspection import inspect_photo
from ccbuild.curation.checking.leaks import Leaks, listed_leaks, pictured_leaks
from ccbuild.curation.duplicates.fingerprints import spooled_fingerprints
from ccbuild.curation.duplicates.grouping import match_photos
from ccbuild.dataset.iharmony.faults import DatasetFault, Rule
from ccbuild.dataset.iharmony.layout import Split, root_path_notes
from ccbuild.dataset.iharmony.lists import Lists, audit_lists
from ccbuild.dataset.iharmony.naming import naming_faults
from ccbuild.dataset.iharmony.pairs import Pair
from ccbuild.jobs.parallel import run_tasks
from ccbuild.jobs.workers import keeping_workers, worker_count


@dataclass(frozen=True)
class Audit:
    faults: list[DatasetFault]  # by rule, then by file
    notes: list[str]  # worth knowing, but no faults
    checked: dict[str, int]  # counts, by plural noun

    @property
    def passed(self) -> bool:
        return not self.faults


def check(dataset: str | PathLike[str], *, workers: int | None = None) -> Audit:
    """Check the lists, names, pictures and splits of a root, or of one subset's folder."""
    root, workers = Path(dataset), worker_count(workers)
    lists = audit_lists(root)
    pairs, splits = _listed_pairs(lists)
    leaks = listed_leaks(root, pairs, splits)
    by_real = defaultdict(list)
    for pair in pairs:
        by_real[str(pair.real)].append(pair)
    faults = [
        *lists.faults,
        *naming_faults(root, pairs),
        *_picture_faults(root, list(by_real.values()), leaks, workers),
        *leaks.faults,
    ]
    checked = {f"{split} pairs": len(lists.entries[split]) for split in Split} | {
        "real images": len(by_real),
        "masks": len({str(pair.mask) for pair in pairs}),
    }
    order = {rule: place for place, rule in enumerate(Rule)}
    faults.sort(key=lambda fault: (order[fault.rule], fault.file))
    return Audit(faults, lists.notes + root_path_notes(root), checked)


def _listed_pairs(lists: Lists) -> tuple[list[Pair], dict[str, list[Split]]]:
    """Return each pair that any list names, once, and the splits that it is listed for."""
    entries = sorted(set().union(*lists.entries.values()))
    folders = {subset: lists.root / subset for subset in {subset for subset, _ in entries}}
    own_name = lists.root.resolve().name
    pairs = [Pair(folders[subset], subset or own_name, file, scene="") for subset, file in entries]
    return pairs, {
        pair.name: [split for split in Split if entry in lists.entries[split]]
        for pair, entry in zip(pairs, entries, strict=True)
    }


def _picture_faults(
    root: Path, photos: Sequence[Sequence[Pair]], leaks: Leaks, workers: int
) -> Iterator[DatasetFault]:
    inspect = partial(inspect_photo, root, with_fingerprint=set(leaks.splits.values()) == set(Split))
    compared = []
    with spooled_fingerprints() as spool, keeping_workers():
        inspections = run_tasks(inspect, photos, label="Checking pictures", workers=workers)
        for pairs, inspection in zip(photos, inspections, strict=True):
            yield from inspection.faults
            if inspection.fingerprint:
                compared.append(pairs)
                spool.add(inspection.fingerprint)
        yield from pictured_leaks(leaks, compared, match_photos(spool, workers))
