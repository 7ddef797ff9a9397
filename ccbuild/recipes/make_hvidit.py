"""make-hvidit: swap foregrounds between shots of one scene (Intrinsic Image Harmonization, section 4.1)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ccbuild.composites.swaps.scenes import MaskedScene, find_masked_scenes, scene_dropped
from ccbuild.composites.swaps.task import SwapTask
from ccbuild.datasets.credits import Credit, read_credits, refused_licences
from ccbuild.datasets.layout import Split
from ccbuild.datasets.lookalikes import lookalike_splits
from ccbuild.datasets.pairs import SWAP, Pair
from ccbuild.datasets.splits import MIN_SCENES, Member, Splits, other_subsets
from ccbuild.datasets.subset import Built, Subset, choose_for_sheets, open_subset
from ccbuild.drops import Drop, Drops, Summary
from ccbuild.duplicates.fingerprints import read_stored
from ccbuild.duplicates.matches import match_photos, scene_groups
from ccbuild.jobs.cluster import using_scheduler
from ccbuild.jobs.files import checksums
from ccbuild.jobs.output import Source
from ccbuild.jobs.parallel import LazyList
from ccbuild.options import takes
from ccbuild.options.datasets import HviditOptions
from ccbuild.recipes.publishing import publish
from ccbuild.reports.dataset import Provenance, Statistics

ABOUT = (
    "The foreground comes from another shot of its scene under another light, as in Intrinsic Image "
    "Harmonization (CVPR 2021)."
)


@takes(HviditOptions)
def make_hvidit(options: HviditOptions) -> Summary:
    """Write the subset `name` of a DATASET from scenes that were each shot under several lights.

    `scenes` is VIDIT's folder, or holds one folder for each scene. A rerun redoes only what changed.
    """
    scenes, drops = find_masked_scenes(options.scenes, options.masks, options.categories)
    notes: list[str] = []
    credits = _credits(scenes, options, notes)
    unlicensed = _drop_scenes(scenes, refused_licences(credits, options.licences), drops)
    scenes = [scene for scene in scenes if scene.name not in unlicensed]
    shots = [shot for scene in scenes for shot in scene.shots]
    contents = dict(zip((shot.name for shot in shots), checksums([shot.path for shot in shots]), strict=True))
    masks = {content for scene in scenes for mask in scene.masks if (content := mask.content())}
    sources = (
        Source("photos", options.scenes, set(filter(None, contents.values()))),
        Source("masks", options.masks, masks, revisable=True),
    )
    shown = choose_for_sheets([scene.name for scene in scenes])

    with (
        open_subset(options, *sources) as subset,
        using_scheduler(options.scheduler, options.scenes, options.masks, options.output),
    ):
        # In each scene, objects are swapped between the shots that agree on all but the light.
        def task_for(scene: MaskedScene) -> SwapTask:
            own = {shot.name: contents[shot.name] for shot in scene.shots}
            rejected = tuple(identity for name in own for identity in subset.rejected.get(name, ()))
            return SwapTask(scene, own, options, rejected, scene.name in shown)

        built = subset.build(LazyList(task_for, scenes), "Swapping")

        # The scenes that gave pairs are then split. Folders that show one view count as one scene.
        members = _members(scenes, contents, built, subset)
        views = {member.name: member.scene for member in members}
        splits = Splits(
            members,
            set(views.values()),
            options,
            subset.stored_splits,
            other_subsets(subset.root, subset.name),
        )
        left_out = _drop_scenes(scenes, splits.dropped, drops)

        def settle(pair: Pair) -> Pair | None:
            if pair.scene in left_out:
                return None
            placed = replace(pair, scene=views[pair.photo], split=splits.by_photo[pair.photo])
            return credits[pair.photo].given_to(placed)

        giving = {pair.scene for pair in built.pairs()} - left_out
        built = replace(built, settle=settle, may_leave_out=bool(left_out))
        statistics = Statistics(built.pairs())
        kept = {
            "scenes": len(giving),
            "masks": statistics.distinct("mask_source"),
            "swaps": statistics.pairs.total(),
        }
        kept |= {"files": len(shots)} if "files" in drops else {}
        notes += splits.notes + _notes(statistics, len(giving), options)
        provenance = Provenance("make-hvidit", options.settings(), {SWAP: ABOUT}, kept, drops, notes)
        return publish(subset, built, splits, statistics, provenance)


def _members(
    scenes: Sequence[MaskedScene], contents: Mapping[str, str | None], built: Built, subset: Subset
) -> list[Member]:
    """Return the shots of the scenes that gave pairs, each with the first scene that shows its view."""
    files = [
        (number, name)
        for number, result in enumerate(built.journal.results())
        for name in result["fingerprints"]
    ]
    fingerprints = LazyList(read_stored, [subset.output.folder / name for _, name in files])
    links = [
        replace(match, first=files[match.first][0], second=files[match.second][0])
        for match in match_photos(fingerprints, subset.workers)
    ]
    lookalikes: dict[int, set[Split]] = {number: set() for number, _ in files}
    for (number, _), found in zip(
        files, lookalike_splits(subset.root, subset.name, fingerprints, subset.workers), strict=True
    ):
        lookalikes[number] |= found
    return [
        Member(shot.name, contents[shot.name], scenes[group[0]].name, scenes[number].name, lookalikes[number])
        for group in scene_groups(links, len(scenes))
        for number in group
        if number in lookalikes
        for shot in scenes[number].shots
    ]


def _credits(scenes: Sequence[MaskedScene], options: HviditOptions, notes: list[str]) -> dict[str, Credit]:
    """Return each shot's credit. A CSV file goes before annotations."""
    listed = read_credits(options.credits, [shot.name for scene in scenes for shot in scene.shots], notes)
    return {
        shot.name: listed.get(shot.name) or Credit.of_masks(scene.masks)
        for scene in scenes
        for shot in scene.shots
    }


def _drop_scenes(scenes: Sequence[MaskedScene], shots: Mapping[str, Drop], drops: Drops) -> set[str]:
    """Drop the scenes that have one of these dropped shots, and return their names."""
    names = set()
    for scene in scenes:
        if drop := next((shots[shot.name] for shot in scene.shots if shot.name in shots), None):
            drops["scenes"].append(replace(drop, name=scene.name))
            drops["masks"] += [scene_dropped(mask.name, scene.name) for mask in scene.masks]
            names.add(scene.name)
    return names


def _notes(statistics: Statistics, scenes: int, options: HviditOptions) -> list[str]:
    notes = []
    if (views := statistics.distinct("scene")) < scenes:
        notes.append(f"The {scenes} scenes show {views} different views. Those of one view share a split.")
    if options.test_fraction and not statistics.pairs[Split.TEST]:
        notes.append(
            f"The test list is empty: a split needs at least {2 * MIN_SCENES} scenes that give pairs."
        )
    return notes
