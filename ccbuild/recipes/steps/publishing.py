"""The last step of both constructions: count, write the lists, the card and the report."""

from dataclasses import dataclass
from typing import Any

from ccbuild.dataset.drops import Drop, Reason
from ccbuild.dataset.iharmony import layout
from ccbuild.dataset.iharmony.census import Census
from ccbuild.dataset.iharmony.subset import Built, Subset
from ccbuild.dataset.summary import Summary, Tally
from ccbuild.errors import InputError
from ccbuild.reports.dataset import dataset_pages

CONSEQUENCES = (Reason.NO_MASK, Reason.PHOTO_DROPPED)


@dataclass(frozen=True)
class Provenance:
    command: str
    options: dict[str, Any]  # no path of the user's machine: the card is for sharing
    kept: dict[str, int]  # by kind of input
    drops: dict[str, list[Drop]]  # by kind of input, from before the tasks ran
    notes: list[str]


def publish(subset: Subset, built: Built, census: Census, provenance: Provenance) -> Summary:
    late = built.drops()
    drops = {kind: provenance.drops.get(kind, []) + late.get(kind, []) for kind in provenance.kept}
    if not census.pairs:
        raise InputError(f"{subset.output.folder}: no pair could be made. {_commonest(late or drops)}")
    inputs = {kind: Tally(kept, drops[kind]) for kind, kept in provenance.kept.items()}
    written = {"real images": census.distinct("real"), "masks": len(census.masks)}
    written |= {f"{split} pairs": census.pairs[split] for split in layout.Split}
    report = subset.output.folder / layout.REPORT
    summary = Summary(inputs, written, provenance.notes, report)
    pages = dataset_pages(subset.name, provenance.command, provenance.options, census, summary)
    subset.publish(built, drops, {"command": provenance.command, **provenance.options}, pages)
    # Where the folder lies is no part of the dataset, so the pages do not mention it.
    return Summary(inputs, written, provenance.notes + layout.root_path_notes(subset.root.folder), report)


def _commonest(drops: dict[str, list[Drop]]) -> str:
    """Describe the commonest drop. A photo without a usable mask only follows from its masks' drops."""
    causes = Tally(
        0, [drop for dropped in drops.values() for drop in dropped if drop.reason not in CONSEQUENCES]
    )
    for reason, count in causes.reasons.most_common(1):
        example = next(drop for drop in causes.dropped if drop.reason == reason)
        return f"{count} dropped as {reason}, such as {example.name}: {example.detail}"
    return "Nothing was left to build from."
