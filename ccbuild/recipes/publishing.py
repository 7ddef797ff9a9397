"""The last step of both constructions: count, and write the splits, the lists, the card and the report."""

from dataclasses import replace

from ccbuild.curation.work import DECISIONS
from ccbuild.datasets import layout
from ccbuild.datasets.recipe_file import Table, format_recipe, recipe_table
from ccbuild.datasets.splits import Splits
from ccbuild.datasets.subset import Built, Subset
from ccbuild.drops import Drops, Reason, Summary, Tally
from ccbuild.errors import InputError
from ccbuild.jobs.files import read_text
from ccbuild.reports.dataset import Provenance, Statistics, dataset_pages
from ccbuild.reports.spread import measure_dataset

CONSEQUENCES = (Reason.NO_MASK, Reason.PHOTO_DROPPED)


def publish(
    subset: Subset, built: Built, splits: Splits, statistics: Statistics, provenance: Provenance
) -> Summary:
    late = built.drops()
    drops = Drops({kind: provenance.drops[kind] + late[kind] for kind in provenance.kept})
    if not statistics.pairs:
        raise InputError(
            f"{subset.output.folder}: no pair could be made. {_commonest(late) or _commonest(drops)}"
        )
    inputs = {kind: Tally(kept, drops[kind]) for kind, kept in provenance.kept.items()}
    written = {"real images": statistics.distinct("real"), "masks": len(statistics.masks)}
    written |= {f"{split} pairs": statistics.pairs[split] for split in layout.Split}
    summary = Summary(inputs, written, provenance.notes, subset.output.folder / layout.REPORT)
    other = measure_dataset(subset.options.compare, subset.workers) if subset.options.compare else None
    pages = dataset_pages(subset.name, statistics, summary, provenance, other) | _recipe_files(
        subset, provenance
    )
    if statistics.attribution:
        pages[layout.ATTRIBUTION] = statistics.attribution.table()
    options = {"command": provenance.command, **provenance.options}
    notes = subset.publish(built, splits.stored(), drops, options, pages)
    # Where the folder lies and what lies beside it are no part of the subset, so its pages leave them out.
    return replace(summary, notes=summary.notes + notes + layout.root_path_notes(subset.root))


def _recipe_files(subset: Subset, provenance: Provenance) -> dict[str, str]:
    """Return the recipe that rebuilds the subset, and a copy of the decisions that it obeys."""
    folder = subset.output.folder
    table: Table = (
        {"name": subset.name} | provenance.extraction | recipe_table(subset.options) | {"splits_from": folder}
    )
    files = {DECISIONS: read_text(table["decisions"])} if "decisions" in table else {}
    return files | {
        layout.RECIPE: format_recipe(table | {"decisions": folder / DECISIONS} if files else table, folder)
    }


def _commonest(drops: Drops) -> str:
    """Describe the commonest drop. A photo without a usable mask only follows from its masks' drops."""
    every = [drop for dropped in drops.values() for drop in dropped]
    causes = Tally(0, [drop for drop in every if drop.reason not in CONSEQUENCES] or every)
    for reason, count in causes.reasons.most_common(1):
        example = next(drop for drop in causes.dropped if drop.reason == reason)
        return f"{count} dropped as {reason}, such as {example.name}: {example.detail}"
    return ""
