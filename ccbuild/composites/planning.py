"""Plan a dataset: each photo's split, and the edits with what they may draw on in each split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name

from ccbuild.composites.builder import Builder, Mixture
from ccbuild.composites.edits import EditInputs
from ccbuild.composites.edits.function import FunctionEdit
from ccbuild.composites.photos import MaskedPhoto, MaskedPhotos, drop_with_masks
from ccbuild.curation.matches import stored_fingerprints
from ccbuild.curation.work import Photo
from ccbuild.datasets.credits import Credit, read_credits, refused_licences
from ccbuild.datasets.layout import Split
from ccbuild.datasets.lookalikes import lookalike_splits
from ccbuild.datasets.split_lists import read_split_lists
from ccbuild.datasets.splits import MIN_SCENES, Member, Splits, StoredSplits, other_subsets
from ccbuild.drops import Drop, Drops, Reason
from ccbuild.errors import UnusableLightError
from ccbuild.lights.methods import method_named
from ccbuild.names import plain_id
from ccbuild.options.datasets import EDITS, EditOptions, PairRules

# A split of so few scenes may be left with under two that give pairs, so those are tried out first.
FEW_SCENES = 5
TRIAL_SIZE = 512


@dataclass(frozen=True)
class Plan:
    masked: list[MaskedPhoto]
    splits: Splits
    mixture: Mixture
    drops: Drops
    notes: list[str]
    credits: dict[str, Credit]  # by photo

    def split_of(self, masked: MaskedPhoto) -> Split:
        return self.splits.by_photo[masked.photo.name]

    def why_empty(self, split: Split) -> str:
        scenes = len({masked.photo.scene for masked in self.masked})
        if split == Split.TEST and scenes < 2 * MIN_SCENES:
            return f"It takes {2 * MIN_SCENES} scenes with masks, and there are {scenes}."
        return (
            "Its scenes gave no pair, or --split-lists or stored splits put every scene in the other split."
        )


def plan_dataset(
    photos: MaskedPhotos, options: EditOptions, root: Path | None, subset: str | None, stored: StoredSplits
) -> Plan:
    """Keep the splits that are `stored` for this `subset`, and those of the rest of the DATASET `root`."""
    work = photos.work
    readable = [photo for photo in work.photos if photo.size]
    listed, notes = read_split_lists(options.split_lists, [photo.name for photo in work.photos])
    photos, credits = _licensed(photos, options, notes)
    lookalikes = lookalike_splits(root, subset, stored_fingerprints(work.folder, readable), options.workers)
    masked_names = {each.photo.name for each in photos.masked}
    members = [
        Member(
            p.name,
            p.checksum,
            str(p.scene),
            plain_id(p.name) or p.id,
            found,
            bool(p.charts) or p.name in masked_names,
        )
        for p, found in zip(readable, lookalikes, strict=True)
    ]
    others = other_subsets(root, subset)

    def plan_for(counted: Sequence[MaskedPhoto]) -> Plan:
        splits = Splits(members, {str(each.photo.scene) for each in counted}, options, stored, others, listed)
        left = _without(photos, splits.dropped)
        mixture = mix_edits(EditInputs(left, splits, options, left.drops["references"]))
        return Plan(left.masked, splits, mixture, left.drops, notes + splits.notes, credits)

    counted, plan = photos.masked, plan_for(photos.masked)
    while _can_be_split(counted) and (empty := _empty_scenes(counted, plan, options)):
        counted = [each for each in counted if each.photo.scene not in empty]
        plan = plan_for(counted) if _can_be_split(counted) else plan
    return plan


def mix_edits(inputs: EditInputs) -> Mixture:
    """Make each edit that some photo needs. By default that is `light`, or `camera` with no chart."""
    options, chosen = inputs.options, inputs.options.chosen_edits()
    usual = {True: "light", False: "light" if options.lights else "camera"}
    weights = {
        has_chart: {name: weight for name, (_, weight) in chosen.items()} or {usual[has_chart]: 1.0}
        for has_chart in usual
    }
    edits = {}
    for name in weights[True] | weights[False]:
        if masked := [each for each in inputs.photos.masked if name in weights[bool(each.photo.charts)]]:
            own = replace(inputs, photos=replace(inputs.photos, masked=masked))
            function = chosen[name][0] if chosen else None
            edits[name] = FunctionEdit(own, function) if function else resolve_name(EDITS[name])(own)
    return Mixture(edits, weights, options.part(PairRules))


def judge_light(photo: Photo, method: str) -> Drop | None:
    """Return a drop if the photo's own chart cannot be fitted."""
    try:
        method_named(method).coefficients(photo.light)
    except UnusableLightError as error:
        return Drop(photo.name, Reason.UNUSABLE_LIGHT, str(error))
    return None


def _licensed(
    photos: MaskedPhotos, options: EditOptions, notes: list[str]
) -> tuple[MaskedPhotos, dict[str, Credit]]:
    """Return the photos that `--licences` allows, and their credits. A CSV file goes before annotations."""
    listed = read_credits(options.credits, [photo.name for photo in photos.work.photos], notes)
    credits = {
        each.photo.name: listed.get(each.photo.name) or Credit.of_masks(each.masks) for each in photos.masked
    }
    return _without(photos, refused_licences(credits, options.licences)), credits


def _without(photos: MaskedPhotos, dropped: Mapping[str, Drop]) -> MaskedPhotos:
    drops = photos.drops.copy()
    for each in photos.masked:
        if drop := dropped.get(each.photo.name):
            drop_with_masks(drops, drop, [source.name for source in each.masks])
    return replace(
        photos, masked=[each for each in photos.masked if each.photo.name not in dropped], drops=drops
    )


def _can_be_split(photos: Sequence[MaskedPhoto]) -> bool:
    return len({each.photo.scene for each in photos}) >= 2 * MIN_SCENES


def _empty_scenes(photos: Sequence[MaskedPhoto], plan: Plan, options: EditOptions) -> set[str | None]:
    """Return the scenes that give no pair, in the splits that have too few others."""
    empty = set()
    for split in Split:
        members = [each for each in photos if plan.splits.by_photo.get(each.photo.name) == split]
        scenes = {each.photo.scene for each in members}
        giving: set[str | None] = set()
        for each in members if len(scenes) <= FEW_SCENES else ():
            if len(giving) < MIN_SCENES and (read := each.read(options, Drops(), TRIAL_SIZE)):
                builder = Builder(plan.mixture, each.photo, split, 1)
                if any(builder.choose(read[0], foreground) for foreground in read[1]):
                    giving.add(each.photo.scene)
        if len(scenes) <= FEW_SCENES and len(giving) < MIN_SCENES:
            empty |= scenes - giving
    return empty
