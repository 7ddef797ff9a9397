"""demo: the whole flow, on sample photos that ccbuild renders itself."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from ccbuild import defaults
from ccbuild.dataset.iharmony.layout import sheet_name
from ccbuild.dataset.summary import Summary
from ccbuild.jobs.output import claim_output
from ccbuild.recipes.extract_checkers import extract_checkers
from ccbuild.recipes.make_composites import make_composites
from ccbuild.recipes.make_hvidit import make_hvidit
from ccbuild.recipes.validate import Validation, validate
from ccbuild.reports.pages import render
from ccbuild.samples.folders import write_sample_photos, write_sample_scenes

PHOTOS, SCENES = 48, 6
STEPS = 400
REPORT = "report.html"


@dataclass(frozen=True)
class Demo:
    steps: dict[str, Summary]  # by the command that does the same
    validation: Validation
    report: Path


def demo(
    output: str | PathLike[str] = defaults.DEMO_FOLDER,
    *,
    seed: int = defaults.SEED,
    workers: int | None = None,
) -> Demo:
    """Render sample scenes, build a dataset from them, and train and score the quick model on it."""
    output = Path(output)
    work, dataset, run = output / "work", output / "dataset", output / "run"
    with claim_output(output, "demo") as claimed:
        photos, masks = write_sample_photos(output, PHOTOS, seed)
        extracted = extract_checkers(photos, work, workers=workers)
        composed = make_composites(work, dataset, masks=masks, seed=seed, workers=workers)
        scenes, scene_masks = write_sample_scenes(output, SCENES, seed)
        swapped = make_hvidit(scenes, dataset, masks=scene_masks, seed=seed, workers=workers)
        validation = validate(dataset, run, steps=STEPS, seed=seed, workers=workers)
        steps = {
            "extract-checkers photos -o work": extracted,
            "make-composites work --masks masks -o dataset": composed,
            "make-hvidit scenes --masks scene-masks -o dataset": swapped,
            f"validate dataset -o run --steps {STEPS}": validation.summary,
        }
        reports = {step: summary.report for step, summary in steps.items() if summary.report}
        links = {step: report.relative_to(output).as_posix() for step, report in reports.items()}
        sheets = {
            step: sheet.relative_to(output).as_posix()
            for step, report in reports.items()
            if (sheet := min(report.parent.glob(sheet_name("*", 1)), default=None))
        }
        report = claimed.write(
            REPORT, render("demo.html", steps=steps, links=links, sheets=sheets, scores=validation.scores)
        )
        claimed.keep_only([REPORT])
    return Demo(steps, validation, report)
