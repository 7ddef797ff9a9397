"""Train the quick model equally on each edit's composites, and score it on triples that others made."""

import sys
import tempfile
from pathlib import Path

import numpy as np

import ccbuild
from ccbuild.evaluation.scoreboard import interval, resampled_means
from tests.benchmarks.timing import SHARED, fresh

SEEDS, STEPS = range(3), 3000
REAL_LIGHT = "RealLight"
CHARTS = SHARED / "ccharmony/patch_colors"


def write_luts(folder, count=60):
    """No pack of LUTs is ours to use, so these are random lift, gamma, gain and saturation grades."""
    steps, random = np.linspace(0, 1, 17), np.random.default_rng(0)
    colours = np.stack(np.meshgrid(steps, steps, steps, indexing="ij")[::-1], axis=-1).reshape(-1, 3)
    folder.mkdir(exist_ok=True)
    for number in range(count):
        lift, gamma, gain = (
            random.normal(0, all) + random.normal(0, each, 3)
            for all, each in [(0.03, 0.02), (0.35, 0.1), (0.15, 0.06)]
        )
        graded = lift + np.exp(gain) * (1 - lift) * colours ** np.exp(gamma)
        grey = graded.mean(axis=1, keepdims=True)
        graded = (grey + np.exp(random.normal(0, 0.25)) * (graded - grey)).clip(0, 1)
        np.savetxt(folder / f"grade{number}.cube", graded, "%.5f", header="LUT_3D_SIZE 17", comments="")
    return folder


def arms(scratch):
    """The options of make-composites, and whether training may also make changes of its own."""
    return {
        "default": ({}, True),
        "light+": ({"edits": "light"}, True),
        "camera": ({}, False),
        "refined": ({"refine_masks": True}, False),
        "light": ({"edits": "light"}, False),
        "charts": ({"lights": CHARTS}, False),
        "transfer": ({"edits": "transfer"}, False),
        "lut": ({"edits": "lut", "luts": write_luts(scratch / "luts")}, False),
    }


def scored_runs(work, options, augment):
    """Return the test rows of each seed's model."""
    dataset = fresh(work.with_name("dataset"))
    ccbuild.make_composites(work, dataset, masks=SHARED / "objects/masks", **options)
    strength = ccbuild.score(dataset).scores["fmse"]
    listing = dataset / "IHD_test.txt"
    listing.write_text("".join(listing.read_text().splitlines(keepends=True)[::100]))  # it is not the subject
    settings = {"steps": STEPS, "augment": augment, "test_on": SHARED / "transfer"}
    runs = [
        ccbuild.validate(dataset, fresh(work.with_name(f"run{seed}")), seed=seed, **settings)
        for seed in SEEDS
    ]
    return strength, [run.evaluations[1].rows for run in runs]


def error_left(runs, is_real_light):
    """The mean over the seeds, its 95% interval over scenes, and each seed's figure."""
    runs = [[row for row in rows if (row.pair.subset == REAL_LIGHT) == is_real_light] for rows in runs]
    after = np.array([[row.scores["model"].fmse for row in rows] for rows in runs])
    before = np.array([row.scores["composite"].fmse for row in runs[0]])
    means = resampled_means(
        np.stack([after.mean(axis=0), before], axis=1), [row.pair.scene for row in runs[0]]
    )
    spread = "{:.2f} to {:.2f}".format(*interval(np.divide(*means.T)))
    by_seed = after.mean(axis=1) / before.mean()
    return f"{by_seed.mean():.3f} ({spread}), by seed {by_seed.round(2)}"


def main(chosen=()):
    if not SHARED.is_dir():
        print("transfer: skipped, for want of the real photos")
        return
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch, "work")
        ccbuild.extract_checkers(SHARED / "objects/photos", work, assume_neutral=True)
        for name, arm in arms(Path(scratch)).items():
            if name in chosen or not chosen:
                strength, runs = scored_runs(work, *arm)
                figures = f"others' triples {error_left(runs, False)}; real light {error_left(runs, True)}"
                print(f"{name:9} fMSE {strength:4.0f}; {figures}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
