"""What an export's tasks report, and what they know of a pair besides its pictures."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ccbuild.dataset.drops import Drop
from ccbuild.dataset.exports.conversion import Triple
from ccbuild.dataset.iharmony.naming import Named
from ccbuild.dataset.iharmony.records import pair_records
from ccbuild.jobs.journal import Done


@dataclass
class Outcome:
    """Of one task, or of all."""

    drops: list[Drop] = field(default_factory=list)
    copied: int = 0  # pairs whose JPEGs were not encoded again

    @classmethod
    def of_results(cls, results: list[dict[str, Any]]) -> "Outcome":
        drops = [Drop.from_json(row) for result in results for row in result["drops"]]
        return cls(sorted(drops, key=lambda drop: drop.name), sum(result["copied"] for result in results))

    def keep(self, converted: Iterable[Triple | Drop]) -> Iterator[Triple]:
        """Yield the triples, and note the rest."""
        for each in converted:
            if isinstance(each, Drop):
                self.drops.append(each)
            else:
                self.copied += each.is_copied
                yield each

    def done(self, files: Iterable[str]) -> Done:
        # A read error may pass, so a task that dropped a pair is tried again.
        return Done(asdict(self), list(files), lasting=not self.drops)


def described(pairs: Iterable[Named]) -> Iterator[tuple[Named, dict[str, Any]]]:
    """Yield each pair once, with its line of pairs.jsonl. Where the source has none, a photo is a scene."""
    by_folder: dict[Path, dict[str, Named]] = defaultdict(dict)
    for pair in pairs:
        by_folder[pair.source.folder][pair.source.file] = pair
    for folder, left in by_folder.items():
        for file, record in pair_records(folder):
            if found := left.pop(file, None):
                yield found, _record(found, record)
        yield from ((pair, _record(pair, {})) for pair in left.values())


def _record(pair: Named, source: dict[str, Any]) -> dict[str, Any]:
    record = source | pair.files | {"split": pair.split, "scene": source.get("scene") or pair.photo}
    return record | {"renamed_from": pair.source.name} if pair.is_renamed else record
