"""make-hvidit: swap foregrounds between shots of one scene (Intrinsic Image Harmonization, section 4.1)."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from ccbuild import defaults
from ccbuild.curation.pairing.foregrounds import ForegroundLimits
from ccbuild.curation.pairing.lookalikes import lookalike_scenes
from ccbuild.curation.pairing.splits import MIN_SCENES, Splitter
from ccbuild.dataset.iharmony.census import Census
from ccbuild.dataset.iharmony.layout import Split, check_subset_name
from ccbuild.dataset.iharmony.subset import Built, choose_for_sheets, open_subset
from ccbuild.dataset.iharmony.writer import Encoding
from ccbuild.dataset.masked_scenes import find_masked_scenes
from ccbuild.dataset.summary import Summary
from ccbuild.errors import InputError
from ccbuild.jobs.cluster import using_scheduler
from ccbuild.recipes.steps.publishing import Provenance, publish
from ccbuild.recipes.steps.swapping import Settings, SwapTask


def make_hvidit(
    scenes: str | PathLike[str],
    output: str | PathLike[str],
    *,
    masks: str | PathLike[str],
    pairs_per_mask: int = defaults.PAIRS_PER_MASK,
    name: str = defaults.HVIDIT_NAME,
    seed: int = defaults.SEED,
    test_fraction: float = defaults.HVIDIT_TEST_FRACTION,
    min_foreground: float = defaults.MIN_FOREGROUND,
    max_foreground: float = defaults.MAX_FOREGROUND,
    foregrounds_per_photo: int = defaults.FOREGROUNDS_PER_PHOTO,
    max_size: int | None = None,
    quality: int = defaults.QUALITY,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Summary:
    """Write the subset `name` of a DATASET from scenes that were each shot under several lights.

    `scenes` is VIDIT's folder, or holds one folder for each scene. A rerun redoes only what changed.
    """
    if pairs_per_mask < 1:
        raise InputError(f"--pairs-per-mask must be 1 or more, not {pairs_per_mask}.")
    check_subset_name(name)
    limits = ForegroundLimits(min_foreground, max_foreground, foregrounds_per_photo)
    settings = Settings(pairs_per_mask, limits, Encoding(quality, max_size), seed)
    splitter = Splitter(test_fraction, seed)
    scenes, masks, root = Path(scenes), Path(masks), Path(output)
    masked, drops = find_masked_scenes(scenes, masks)
    names = [scene.name for scene in masked]

    with open_subset(root, name) as subset, using_scheduler(scheduler, scenes, masks, root):
        subset.refuse_other_source({*names, *(drop.name for drop in drops["scenes"])}, by=["scene"])
        fixed = lookalike_scenes(subset, masked, workers)
        splits, shown = splitter.split(names, fixed), choose_for_sheets(names)
        tasks = [SwapTask(scene, splits[scene.name], settings, scene.name in shown) for scene in masked]
        built = _split_again(subset.build(tasks, "Swapping", workers), splitter, fixed)
        census = Census(built.pairs())

        options = {
            "pairs_per_mask": pairs_per_mask,
            "seed": seed,
            "test_fraction": test_fraction,
            "min_foreground": min_foreground,
            "max_foreground": max_foreground,
            "foregrounds_per_photo": foregrounds_per_photo,
            "max_size": max_size,
            "quality": quality,
        }
        kept = {
            "scenes": census.distinct("scene"),
            "masks": census.distinct("mask_source"),
            "swaps": census.pairs.total(),
        }
        notes = _notes(census, test_fraction)
        return publish(subset, built, census, Provenance("make-hvidit", options, kept, drops, notes))


def _split_again(built: Built, splitter: Splitter, fixed: Mapping[str, Split]) -> Built:
    """Only the scenes that gave a pair can fill a split, and those are known only afterwards."""
    return replace(built, splits=splitter.split(sorted({pair["scene"] for pair in built.pairs()}), fixed))


def _notes(census: Census, test_fraction: float) -> list[str]:
    if not test_fraction or census.pairs[Split.TEST]:
        return []
    return [f"The test list is empty: a split needs at least {2 * MIN_SCENES} scenes that give pairs."]
