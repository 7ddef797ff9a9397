"""Train a harmonizer on a dataset's training split, and score it on the test split."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ccbuild.datasets.layout import ListedPair, Split
from ccbuild.datasets.lists import read_lists
from ccbuild.drops import Summary, Tally
from ccbuild.errors import InputError
from ccbuild.evaluation.metrics import STANDARD
from ccbuild.evaluation.testing import Evaluation, evaluate
from ccbuild.evaluation.verdict import has_shortcut, share_made_worse
from ccbuild.jobs.devices import choose_device
from ccbuild.jobs.files import checksum
from ccbuild.models.harmonizer import Architecture
from ccbuild.models.own import OwnModel, identity_of, is_own
from ccbuild.models.pretrained.backbone import weights_file
from ccbuild.options import SIDE, takes
from ccbuild.options.training import BACKBONE, ValidateOptions
from ccbuild.reports.run import run_report
from ccbuild.training import run
from ccbuild.training.distributed import distributed_context
from ccbuild.training.loop import Plan
from ccbuild.training.run import Trained, read_trained
from ccbuild.training.trainer import Trainer


@dataclass(frozen=True)
class Validation:
    scores: dict[str, Any]  # as in scores.json
    report: Path
    evaluations: list[Evaluation]  # of the dataset's own test split, then of each `test_on`
    summary: Summary


@takes(ValidateOptions)
def validate(options: ValidateOptions) -> Validation:
    """Train `model` (quick, unless `init` holds another) and write its weights, scores and report.

    `model` is a bundled one, "FILE.py:Class", "package.module:Class", or an `nn.Module` or its class.
    Training ends after `minutes` or `steps`, whichever comes first. Called again with the same arguments,
    it resumes, or only scores if training had finished.
    """
    output, workers, lists = options.output, options.workers, read_lists(options.dataset)
    plan = Plan(
        options.minutes,
        options.steps,
        options.seed,
        options.batch_size,
        options.learning_rate,
        options.hold_out,
        augment=options.augment,
    )
    own = options.model if is_own(options.model) else None
    start = _starting_point(options.init, output, own) if options.init else None
    architecture = _architecture(start, own, options)
    backbone = str(options.backbone or BACKBONE) if architecture.model == "pretrained" and not start else None
    training = lists.some_pairs(Split.TRAIN, options.subsets)
    tests = [(options.dataset, lists.some_pairs(Split.TEST, options.subsets))]
    warnings = lists.left_out(options.subsets) + _shared_scenes(training, tests[0][1])
    for other in map(read_lists, options.test_on):
        tests.append((other.root, other.some_pairs(Split.TEST)))
        warnings += other.left_out()

    with distributed_context(options.device) as context, ExitStack() as cleanup:
        claimed = cleanup.enter_context(run.claim_run(output, options.overwrite)) if context.is_main else None
        trainer = Trainer(
            training,
            architecture,
            backbone or own,
            start,
            output,
            claimed,
            context,
            cleanup,
            workers,
            options.compile,
        )
        trained = trainer.finish(plan)
        hidden = trainer.finish(_blind_twin(plan, trained)) if options.shortcut_check else None

        model, blind = (
            trained.model(context.device, own),
            hidden.model(context.device, own) if hidden else None,
        )
        evaluations = [
            evaluate(root, pairs, model, blind, trained.record, context, workers) for root, pairs in tests
        ]
        scores = _scores(evaluations)
        if claimed:
            claimed.write(run.SCORES, json.dumps(scores, indent=1) + "\n")
            page = run_report(trained, hidden, evaluations, model.harmonize, warnings)
            claimed.write(run.REPORT, page)
            claimed.keep_only(run.FILES)
    summary = _summary(trained, evaluations, trainer.notes + warnings, output)
    return Validation(scores, output / run.REPORT, evaluations, summary)


def _starting_point(init: Path, output: Path, own: OwnModel | None) -> Trained:
    if init.resolve() == output.resolve():
        raise InputError(
            f"{output}: is the run to start from, and would be lost. Choose another output folder."
        )
    return read_trained(init, own)


def _architecture(start: Trained | None, own: OwnModel | None, options: ValidateOptions) -> Architecture:
    choices = {name: getattr(options, name) for name in ("model", "size", "width", "loss_weights")}
    if own is not None:
        choices |= identity_of(
            own, options.size or (start.architecture.size if start else SIDE), choose_device(options.device)
        )
    if options.backbone:
        if options.model != "pretrained" or start:
            raise InputError(
                "--backbone starts a new pretrained model. Add --model pretrained, without --init."
            )
        choices["source"] = checksum(weights_file(str(options.backbone)))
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


def _shared_scenes(training: Sequence[ListedPair], test: Sequence[ListedPair]) -> list[str]:
    shared = sorted({pair.scene for pair in training} & {pair.scene for pair in test})
    return (
        [f"Scenes in both splits flatter the scores; {len(shared)} found, such as {shared[0]}."]
        if shared
        else []
    )


def _scores(evaluations: Sequence[Evaluation]) -> dict[str, Any]:
    own, *others = (
        evaluation.board.to_json()
        | {
            "harm": evaluation.harm,
            "worse": share_made_worse(evaluation.rows),
            "shortcut": has_shortcut(evaluation.rows),
            "trained_on": evaluation.trained_on,
            "skipped": [drop.name for drop in evaluation.dropped],
            "verdict": [finding.text for finding in evaluation.findings],
        }
        for evaluation in evaluations
    )
    transfers = {str(e.dataset): scores for e, scores in zip(evaluations[1:], others, strict=True)}
    scores = own | {
        "test_on": transfers,
        "preset": STANDARD.name,
        "size": SIDE,
        "format": run.FORMAT,
    }
    return json.loads(json.dumps(scores))  # intervals become lists, as they are in the file


def _summary(trained: Trained, evaluations: Sequence[Evaluation], notes: list[str], output: Path) -> Summary:
    record = trained.record
    tested = Tally(sum(len(e.rows) for e in evaluations), [drop for e in evaluations for drop in e.dropped])
    inputs = {"training pairs": Tally(record.pairs + record.held_out, record.dropped), "test pairs": tested}
    return Summary(inputs, {"model": 1}, notes, output / run.REPORT)
