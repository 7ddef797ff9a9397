"""make-composites: change each foreground's light, and paste it back (ccHarmony, section 2.3)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ccbuild.composites.builder import Builder, Mixture, composites
from ccbuild.composites.photos import MaskedPhoto, MaskedPhotos, drop_with_masks, find_masked_photos
from ccbuild.composites.planning import Plan, judge_light, plan_dataset
from ccbuild.curation.lighting.foreground_light import judge_foreground
from ccbuild.curation.work import DECISIONS, Photo, Work
from ccbuild.datasets.layout import Split
from ccbuild.datasets.subset import choose_for_sheets, open_subset
from ccbuild.datasets.writer import PairWriter
from ccbuild.drops import Drop, Reason, Summary
from ccbuild.images.memory import OutOfMemoryError, within_memory
from ccbuild.jobs.cluster import using_scheduler
from ccbuild.jobs.devices import device_name
from ccbuild.jobs.files import stamp
from ccbuild.jobs.journal import Done, Shared, sharing
from ccbuild.jobs.output import Output, Source
from ccbuild.jobs.parallel import LazyList
from ccbuild.masks.foregrounds import Foreground
from ccbuild.masks.refining import refine
from ccbuild.options import takes
from ccbuild.options.datasets import CompositeOptions
from ccbuild.recipes.extract_checkers import update_work
from ccbuild.recipes.publishing import publish
from ccbuild.reports.dataset import Provenance, Statistics

# These reach a photo only as its split, its references and its credit.
DECIDED_IN_PLAN = ("lights", "luts", "test_fraction", "split_lists", "licences", "credits")


@takes(CompositeOptions)
def make_composites(options: CompositeOptions) -> Summary:
    """Write the subset `name` of a DATASET from a WORK's photos and their masks.

    `lights` is another WORK, a folder of ccHarmony CSV files or "spectral". A rerun redoes only what changed.
    """
    if options.device != "cpu" and not options.scheduler:  # a cluster's devices are on its workers
        # Each process would open a context of its own on the device.
        options = replace(options, device=device_name(options.device), workers=options.workers or 1)
    photos = find_masked_photos(options.work, options)
    shared = photos.work.photos_folder, options.masks, options.output

    with (
        open_subset(options, *_sources(photos, options)) as subset,
        using_scheduler(options.scheduler, *shared),
    ):
        # The photos are split into training and test, and each split gets references of its own.
        plan = plan_dataset(photos, options, options.output, options.name, subset.stored_splits)
        shown = choose_for_sheets([masked.photo.name for masked in plan.masked])

        # Each photo then gives its pairs: see `PhotoTask._make_pairs`.
        with sharing(plan.mixture, subset.output) as mixture:

            def task_for(masked: MaskedPhoto) -> PhotoTask:
                name = masked.photo.name
                return PhotoTask(
                    masked,
                    plan.split_of(masked),
                    mixture,
                    options,
                    subset.rejected.get(name, ()),
                    name in shown,
                )

            built = subset.build(LazyList(task_for, plan.masked), "Making composites", PhotoTask.still_holds)
        built = replace(built, settle=lambda pair: plan.credits[pair.photo].given_to(pair))
        statistics = Statistics(built.pairs())
        summary = publish(
            subset, built, plan.splits, statistics, _provenance(photos, plan, statistics, options)
        )
    # These speak of the user's folders, so they stay out of the card.
    notes = photos.notes + (update_work(photos.work) if photos.is_revised else [])
    return replace(summary, notes=notes + summary.notes)


@dataclass(frozen=True)
class PhotoTask:
    masked: MaskedPhoto
    split: Split
    mixture: Shared[Mixture]
    options: CompositeOptions
    rejected: tuple[tuple[str, ...], ...]
    with_sheets: bool

    def run(self, output: Output) -> Done:
        try:
            with within_memory(self.masked.path):
                return self._make_pairs(output)
        except OutOfMemoryError as error:
            writer = PairWriter(output, self.options, with_sheet=False)
            self._drop(writer, Drop(self.masked.photo.name, Reason.UNREADABLE, error.cause))
            return writer.done(trace=[])

    def _make_pairs(self, output: Output) -> Done:
        photo, options, builder = self.masked.photo, self.options, self._builder()
        writer = PairWriter(output, options, self.with_sheets)

        # The chart gives the map from the photo's light to standard light.
        if drop := judge_light(photo, options.method):
            self._drop(writer, drop)
        elif read := self.masked.read(options, writer.drops, options.max_size):
            real, foregrounds = read
            writer.start(photo.id, real)
            foregrounds = (
                [refine(real, each) for each in foregrounds] if options.refine_masks else foregrounds
            )
            # For each foreground, references are drawn at random.
            drawn = [builder.choose(real, foreground) for foreground in foregrounds]
            for foreground, first_choice in zip(foregrounds, drawn, strict=True):
                chosen = builder.replace_rejected(first_choice, real, foreground, self.rejected)
                flag = _flag(real, foreground, photo)
                # It is converted to each reference's light, and combined with the photo's background.
                for pair, pixels in composites(chosen, real, foreground, device_name(options.device)):
                    writer.add(replace(pair, flag=flag), foreground, pixels)
                if not chosen:
                    writer.drops["masks"].append(self._no_reference(foreground.name, builder))
            if not writer.pairs:
                writer.drops["photos"].append(self._no_reference(photo.name, builder))
        writer.drops["references"] += builder.skipped
        return writer.done(trace=builder.trace())

    def key(self) -> object:
        """The references are left to `still_holds`, since only the first few are ever tried."""
        photo, options = self.masked.photo, self.options
        light = [(chart.colours.tolist(), chart.usable.tolist()) for chart in photo.charts[:1]]
        real = photo.name, photo.id, photo.checksum, stamp(self.masked.path), photo.crop, photo.development
        masks = [mask.key() for mask in self.masked.masks]
        settings = {name: value for name, value in options.settings().items() if name not in DECIDED_IN_PLAN}
        return real, light, masks, photo.scene, self.split, settings, self.rejected, self.with_sheets

    def still_holds(self, result: dict[str, Any]) -> bool:
        return self._builder().would_repeat(result["trace"])

    def _builder(self) -> Builder:
        return Builder(self.mixture.value, self.masked.photo, self.split, self.options.references)

    def _drop(self, writer: PairWriter, drop: Drop) -> None:
        drop_with_masks(writer.drops, drop, [source.name for source in self.masked.masks])

    def _no_reference(self, name: str, builder: Builder) -> Drop:
        if builder.skipped:
            return Drop(name, Reason.NO_REFERENCE, "Every reference changes it too little or clips it.")
        detail = f"No other scene of the {self.split} split has a reference. Add photos, or other --lights."
        return Drop(name, Reason.NO_REFERENCE, detail)


def _flag(real: np.ndarray, foreground: Foreground, photo: Photo) -> str | None:
    """Say so if the chart plainly does not stand for the foreground's light (section 2.2)."""
    if not photo.charts:
        return None
    verdict = judge_foreground(real, foreground.whole_mask(), photo.light.patches)
    return verdict.sentence if verdict.misleading else None


def _sources(photos: MaskedPhotos, options: CompositeOptions) -> tuple[Source, Source]:
    masks = {content for masked in photos.masked for source in masked.masks if (content := source.content())}
    return (
        Source("photos", photos.work.photos_folder, {p.checksum for p in photos.work.photos if p.checksum}),
        Source("masks", options.masks, masks, revisable=True),
    )


def _extraction(work: Work) -> dict[str, Any]:
    decisions = work.folder / DECISIONS
    is_used = any(photo.overruled for photo in work.photos)
    inputs = {"photos": work.photos_folder, **work.chart_files} | (
        {"decisions": decisions} if is_used else {}
    )
    return inputs | work.criteria.settings()


def _provenance(
    photos: MaskedPhotos, plan: Plan, statistics: Statistics, options: CompositeOptions
) -> Provenance:
    shares = {Split.TRAIN: 1 - options.test_fraction, Split.TEST: options.test_fraction}
    empty = [split for split in Split if shares[split] and not statistics.pairs[split]]
    notes = plan.notes + [f"The {split} list is empty. {plan.why_empty(split)}" for split in empty]
    if short := [mask.pairs for mask in statistics.masks.values() if mask.pairs < options.references]:
        amount = f"{min(short)} to {max(short)}" if min(short) < max(short) else str(short[0])
        notes.append(
            f"{len(short)} of {len(statistics.masks)} foregrounds have fewer than {options.references} "
            f"references ({amount}): too few from other scenes of their split suit them. "
            "Add photos, or other --lights."
        )
    chartless = sum(not masked.photo.charts for masked in plan.masked)
    about = (
        f"{chartless} of the {len(plan.masked)} masked photos have no chart. "
        "Their light was not measured, but assumed to be neutral."
    )
    return Provenance(
        "make-composites",
        options.settings() | {"extract_checkers": photos.work.criteria.settings()},
        {name: edit.describe() for name, edit in plan.mixture.edits.items()},
        {
            "photos": statistics.distinct("real"),
            "masks": len(statistics.masks),
            "references": statistics.pairs.total(),
        },
        plan.drops,
        notes,
        about if chartless else "Each photo's light was measured from the ColorChecker in it.",
        _extraction(photos.work),
    )
