"""Train equally on each method's composites, and score both on real changes of light."""

import tempfile
from pathlib import Path

import cv2
import numpy as np

import ccbuild
from ccbuild.evaluation.scoreboard import interval, resampled_means
from tests.benchmarks.timing import SHARED, fresh

SEEDS, STEPS, REFERENCES = range(4), 1500, 10
ARMS = {"paper": ["paper"], "default": ["default"], "both": ["paper", "default"]}  # the methods of each
SOURCES = {"starter": "photos with a chart", "objects": "photos taken to be in standard light"}


def build_real_changes(scratch):
    """Hday2night's shots of one scene differ in size by a few pixels, so they are cut alike first."""
    source, root = SHARED / "multilight", scratch / "real"
    for scene in (source / "day2night").iterdir():
        shots = {path: cv2.imread(path) for path in scene.iterdir()}
        height, width = np.min([shot.shape[:2] for shot in shots.values()], axis=0)
        for path in shots:
            files = {"scenes": [path], "labels": (source / "day2night_masks").glob(f"{path.stem}_*")}
            for kind, paths in files.items():
                (folder := scratch / kind / scene.name).mkdir(parents=True, exist_ok=True)
                for each in paths:
                    cv2.imwrite(folder / f"{each.stem}.png", cv2.imread(each)[:height, :width])
    ccbuild.make_hvidit(scratch / "scenes", root, masks=scratch / "labels", name="day2night", test_fraction=1)
    ccbuild.make_hvidit(source / "vidit", root, masks=source / "vidit_masks", name="vidit", test_fraction=1)
    return root


def scored_pairs(work, masks, methods, seed, real_changes):
    """Every arm has as many pairs. The seed chooses the splits and references too."""
    options = {"lights": SHARED / "ccharmony/patch_colors", "test_fraction": 0.02, "max_size": 320}
    options |= {"masks": masks, "references": REFERENCES // len(methods)}
    dataset, run = fresh(work.with_name("dataset")), fresh(work.with_name("run"))
    for number, method in enumerate(methods):
        ccbuild.make_composites(
            work, dataset, name=method, method=method, seed=seed + 100 * number, **options
        )
    validation = ccbuild.validate(dataset, run, steps=STEPS, seed=seed, hold_out=0, test_on=real_changes)
    return validation.examinations[1].rows


def show(title, runs):
    rows = runs["paper"][0]
    scenes = [row.pair.scene for row in rows]
    fmse = {arm: np.array([[row.scores["model"].fmse for row in run] for run in runs[arm]]) for arm in ARMS}
    print(f"\nTrained on {title}: fMSE on {len(rows)} real changes of light in {len(set(scenes))} scenes")
    print(f"  no harmonization {np.mean([row.scores['composite'].fmse for row in rows]):6.0f}")
    for arm, values in fmse.items():
        means = resampled_means(np.stack([values.mean(axis=0), fmse["paper"].mean(axis=0)], axis=1), scenes)
        ratio = "{:.2f} ({:.2f} to {:.2f})".format(
            values.mean() / fmse["paper"].mean(), *interval(np.divide(*means.T))
        )
        print(
            f"  {arm:16} {values.mean():6.0f}, of the paper's {ratio}, by seed {values.mean(axis=1).round()}"
        )


def main():
    if not SHARED.is_dir():
        print("transfer: skipped, for want of the real photos")
        return
    with tempfile.TemporaryDirectory() as scratch:
        real_changes = build_real_changes(Path(scratch))
        for source, title in SOURCES.items():
            work, masks = Path(scratch, source), SHARED / source / "masks"
            ccbuild.extract_checkers(SHARED / source / "photos", work, assume_neutral=source == "objects")
            runs = {
                arm: [scored_pairs(work, masks, methods, seed, real_changes) for seed in SEEDS]
                for arm, methods in ARMS.items()
            }
            show(title, runs)


if __name__ == "__main__":
    main()
