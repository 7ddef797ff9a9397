"""Train equally on each method's composites, and score both on real changes of light."""

import tempfile
from pathlib import Path

import numpy as np

import ccbuild
from ccbuild.models.scoring.scoreboard import interval, resampled_means
from tests.benchmarks.timing import SHARED

METHODS, SEEDS, STEPS = ("paper", "default"), range(4), 1500


def build_real_changes(root):
    for name in ("vidit", "day2night"):
        scenes = SHARED / "multilight" / name
        ccbuild.make_hvidit(scenes, root, masks=f"{scenes}_masks", name=name, test_fraction=1)
    return root


def errors(scratch, method, seed, real_changes):
    """Return the scored pairs. The seed chooses the splits and references too, alike for both methods."""
    dataset, lights = scratch / f"{method}-{seed}", SHARED / "ccharmony/patch_colors"
    options = {"lights": lights, "method": method, "seed": seed, "test_fraction": 0.02, "max_size": 320}
    ccbuild.make_composites(scratch / "work", dataset, masks=SHARED / "objects/masks", **options)
    run = ccbuild.validate(
        dataset, f"{dataset}-run", steps=STEPS, seed=seed, hold_out=0, test_on=real_changes
    )
    return run.examinations[1].rows


def main():
    if not SHARED.is_dir():
        print("transfer: skipped, for want of the real photos")
        return
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        real_changes = build_real_changes(scratch / "real")
        ccbuild.extract_checkers(SHARED / "objects/photos", scratch / "work", assume_neutral=True)
        runs = {method: [errors(scratch, method, seed, real_changes) for seed in SEEDS] for method in METHODS}
    rows = runs["paper"][0]
    composite = np.array([row.scores["composite"].fmse for row in rows])
    fmse = {
        method: np.array([[row.scores["model"].fmse for row in run] for run in runs[method]])
        for method in METHODS
    }
    scenes = [row.pair.scene for row in rows]
    print(f"\nfMSE on {len(rows)} real changes of light in {len(set(scenes))} scenes, after {STEPS} steps")
    print(f"  composites as they are: {composite.mean():.0f}")
    for method, values in fmse.items():
        by_seed = ", ".join(f"{mean:.0f}" for mean in values.mean(axis=1))
        print(f"  trained on {method}: {values.mean():.0f}; by seed {by_seed}")
    means = resampled_means(np.stack([fmse[method].mean(axis=0) for method in METHODS], axis=1), scenes)
    low, high = interval(means[:, 1] / means[:, 0])
    ratio = fmse["default"].mean() / fmse["paper"].mean()
    print(f"  default over paper: {ratio:.3f}, 95% interval over scenes {low:.3f} to {high:.3f}")


if __name__ == "__main__":
    main()
