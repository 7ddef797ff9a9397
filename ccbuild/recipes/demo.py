"""demo: the whole flow, on sample photos that ccbuild renders itself."""

from dataclasses import dataclass
from pathlib import Path

from ccbuild.datasets.layout import sheet_name
from ccbuild.drops import Summary
from ccbuild.jobs.output import claim_output
from ccbuild.options import takes
from ccbuild.options.datasets import DemoOptions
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


@takes(DemoOptions)
def demo(options: DemoOptions) -> Demo:
    """Render sample scenes, build a dataset from them, and train and score the quick model on it."""
    output, seed = options.output, options.seed
    how = {"workers": options.workers, "overwrite": options.overwrite}
    work, dataset, run = output / "work", output / "dataset", output / "run"
    with claim_output(output, "demo", options.overwrite) as claimed:

        def write(path: Path, content: bytes) -> None:
            claimed.write(path.relative_to(output).as_posix(), content)

        photos, masks = write_sample_photos(output, PHOTOS, seed, write=write)
        extracted = extract_checkers(photos, work, **how)
        composed = make_composites(work, dataset, masks=masks, seed=seed, **how)
        scenes, scene_masks = write_sample_scenes(output, SCENES, seed, write=write)
        swapped = make_hvidit(scenes, dataset, masks=scene_masks, seed=seed, **how)
        validation = validate(dataset, run, steps=STEPS, seed=seed, **how)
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
        claimed.keep_only(claimed.ledger.names())
    return Demo(steps, validation, report)
