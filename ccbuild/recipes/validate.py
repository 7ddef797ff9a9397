"""Train a harmonizer on a dataset's training split, and score it on the test split."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ccbuild import defaults
from ccbuild.dataset import run
from ccbuild.dataset.iharmony.layout import Split
from ccbuild.dataset.iharmony.pairs import Pair, read_pairs
from ccbuild.dataset.summary import Summary, Tally
from ccbuild.errors import InputError
from ccbuild.jobs.files import write_atomically
from ccbuild.jobs.output import claim_output
from ccbuild.models.architecture import Architecture
from ccbuild.models.examination import Examination, examine, methods
from ccbuild.models.scoring.presets import STANDARD
from ccbuild.models.scoring.verdict import has_shortcut
from ccbuild.models.trained import Trained, read_trained
from ccbuild.models.training.plan import Plan
from ccbuild.models.training.team import join_team
from ccbuild.models.training.trainer import Trainer
from ccbuild.reports.run_report import run_report

PathLike = str | Path


@dataclass(frozen=True)
class Validation:
    scores: dict[str, Any]  # as in scores.json
    report: Path
    examinations: list[Examination]  # of the dataset's own test split, then of each `test_on`
    summary: Summary


def validate(
    dataset: PathLike,
    output: PathLike,
    model: str | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = defaults.SEED,
    *,
    subsets: Sequence[str] = (),
    init: PathLike | None = None,
    test_on: PathLike | Sequence[PathLike] = (),
    shortcut_check: bool = False,
    size: int | None = None,
    width: int | None = None,
    loss_weights: str | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    hold_out: float = defaults.HOLD_OUT,
    compile: bool = False,
    device: str | None = None,
    workers: int | None = None,
) -> Validation:
    """Train `model` (quick, unless `init` holds another) and write its weights, scores and report.

    Training ends after `minutes` or `steps`, whichever comes first. Called again with the same arguments,
    it resumes, or only scores if training had finished.
    """
    dataset, output = Path(dataset), Path(output)
    plan = Plan(minutes, steps, seed, batch_size, learning_rate, hold_out)
    start = _starting_point(Path(init), output) if init else None
    architecture = _architecture(start, model=model, size=size, width=width, loss_weights=loss_weights)
    training = read_pairs(dataset, Split.TRAIN, subsets)
    others = [Path(other) for other in ([test_on] if isinstance(test_on, PathLike) else test_on)]
    tests = [(dataset, read_pairs(dataset, Split.TEST, subsets))]
    tests += [(other, read_pairs(other, Split.TEST)) for other in others]

    with join_team(device) as team, ExitStack() as cleanup:
        claimed = cleanup.enter_context(claim_output(output, run.KIND)) if team.leads else None
        trainer = Trainer(training, architecture, start, team, cleanup, workers, compile)
        trained = trainer.finish(plan, output)
        hidden = None
        if shortcut_check:
            hidden = trainer.finish(_blind_twin(plan, trained), output / run.HIDDEN_BACKGROUND)

        contenders = methods(trained, hidden, team.device)
        examinations = [examine(root, pairs, contenders, trained, team, workers) for root, pairs in tests]
        warnings = _shared_scenes(training, tests[0][1])
        scores = _scores(examinations)
        if claimed:
            write_atomically(output / run.SCORES, json.dumps(scores, indent=1) + "\n")
            page = run_report(trained, hidden, examinations, contenders["model"], warnings)
            write_atomically(output / run.REPORT, page)
            claimed.keep_only([])  # clears what a kill left half written
    summary = _summary(trained, examinations, trainer.notes + warnings, output)
    return Validation(scores, output / run.REPORT, examinations, summary)


def _starting_point(init: Path, output: Path) -> Trained:
    if init.resolve() == output.resolve():
        raise InputError(
            f"{output}: is the run to start from, and would be lost. Choose another output folder."
        )
    return read_trained(init)


def _architecture(start: Trained | None, **choices: Any) -> Architecture:
    chosen = {name: value for name, value in choices.items() if value is not None}
    if start is None:
        return Architecture(**chosen)
    wanted = (
        replace(start.architecture, **chosen)
        if chosen.get("model") in (None, start.architecture.model)
        else None
    )
    if wanted is None or wanted.channels != start.architecture.channels:
        raise InputError(f"--init holds {start.architecture}. Leave out --model and --width to fine-tune it.")
    return wanted


def _blind_twin(plan: Plan, trained: Trained) -> Plan:
    """Return the plan of the shortcut check: as many steps as the model took, whatever the clock says."""
    return replace(plan, minutes=None, steps=trained.record.curve[-1].step, hide_background=True)


def _shared_scenes(training: Sequence[Pair], test: Sequence[Pair]) -> list[str]:
    shared = sorted({pair.scene for pair in training} & {pair.scene for pair in test})
    return (
        [f"Scenes in both splits flatter the scores; {len(shared)} found, such as {shared[0]}."]
        if shared
        else []
    )


def _scores(examinations: Sequence[Examination]) -> dict[str, Any]:
    own, *others = (
        examination.board.to_json()
        | {
            "shortcut": has_shortcut(examination.rows),
            "trained_on": examination.seen,
            "skipped": [drop.name for drop in examination.dropped],
            "verdict": [finding.text for finding in examination.findings],
        }
        for examination in examinations
    )
    transfers = {str(e.dataset): scores for e, scores in zip(examinations[1:], others, strict=True)}
    scores = own | {
        "test_on": transfers,
        "preset": STANDARD.name,
        "size": defaults.SIDE,
        "format": run.FORMAT,
    }
    return json.loads(json.dumps(scores))  # intervals become lists, as they are in the file


def _summary(
    trained: Trained, examinations: Sequence[Examination], notes: list[str], output: Path
) -> Summary:
    record = trained.record
    tested = Tally(sum(len(e.rows) for e in examinations), [drop for e in examinations for drop in e.dropped])
    inputs = {"training pairs": Tally(record.pairs + record.held_out, record.dropped), "test pairs": tested}
    return Summary(inputs, {"model": 1}, notes, output / run.REPORT)
