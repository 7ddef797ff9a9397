"""RUN/report.html: the verdict, the scores, the learning curve, and the best and worst cases."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from markupsafe import Markup

from ccbuild.datasets.triples import read_composite, read_truth
from ccbuild.evaluation.scoreboard import Scored
from ccbuild.evaluation.testing import Evaluation, Predictor
from ccbuild.evaluation.verdict import share_made_worse
from ccbuild.images.pixels import fit_within
from ccbuild.options import SIDE
from ccbuild.reports import plots
from ccbuild.reports.pages import inline_picture, render
from ccbuild.training.run import RunRecord, Trained

CASES = 4  # of each kind


@dataclass(frozen=True)
class Case:
    row: Scored
    pictures: dict[str, str]  # data URLs by caption


def run_report(
    trained: Trained,
    hidden: Trained | None,
    evaluations: Sequence[Evaluation],
    model: Predictor,
    notes: list[str],
) -> str:
    return render(
        "run.html",
        architecture=trained.architecture,
        record=trained.record,
        evaluations=evaluations,
        notes=notes,
        curve=_learning_curve(trained.record, hidden.record if hidden else None),
        worse=[share_made_worse(evaluation.rows) for evaluation in evaluations],
        gains=[_gains(evaluation.rows) for evaluation in evaluations],
        cases=[_cases(evaluation.rows, model) for evaluation in evaluations],
        dropped=trained.record.dropped + [drop for evaluation in evaluations for drop in evaluation.dropped],
    )


def _learning_curve(record: RunRecord, hidden: RunRecord | None) -> Markup:
    series = {"training pairs": [(point.step, point.training) for point in record.curve]}
    for name, source in {"held-out scenes": record, "held out, background hidden": hidden}.items():
        if source and source.held_out:
            series[name] = [(point.step, point.held_out or 0) for point in source.curve]
    lines = {name: (np.array(points)[:, 0], np.array(points)[:, 1]) for name, points in series.items()}
    return plots.curves(lines, "Learning curve", "step", "fMSE")


def _gain(row: Scored) -> float:
    """Return by how many levels the model lowers the foreground's root-mean-square error."""
    return row.scores["composite"].fmse ** 0.5 - row.scores["model"].fmse ** 0.5


def _gains(rows: Sequence[Scored]) -> Markup:
    return plots.histogram(
        [_gain(row) for row in rows], "Gain of each test pair", "fall in foreground error, levels"
    )


def _cases(rows: Sequence[Scored], model: Predictor) -> dict[str, list[Case]]:
    ranked = sorted(rows, key=_gain, reverse=True)
    better, worse = ranked[: (len(ranked) + 1) // 2], ranked[(len(ranked) + 1) // 2 :]
    kinds = {"Best cases": better, "Typical cases": worse[: len(worse) // 2], "Worst cases": worse[::-1]}
    return {
        kind: [_case(row, model) for row in _of_different_scenes(some)]
        for kind, some in kinds.items()
        if some
    }


def _of_different_scenes(rows: Sequence[Scored]) -> list[Scored]:
    first: dict[str, Scored] = {}
    for row in rows:
        first.setdefault(row.pair.scene, row)
    return list(first.values())[:CASES]


def _case(row: Scored, model: Predictor) -> Case:
    truth = read_truth(row.pair, SIDE, exact=False)
    composite = read_composite(row.pair, truth, SIDE, exact=False)
    pictures = {
        "mask": (composite * (0.25 + 0.75 * truth.mask[..., None])).astype(np.uint8),
        "composite": composite,
        "model": model(composite, truth.mask),
        "real": truth.real,
    }
    size = fit_within(truth.size, SIDE)
    unsquared = {name: cv2.resize(p, size, interpolation=cv2.INTER_AREA) for name, p in pictures.items()}
    return Case(row, {name: inline_picture(picture) for name, picture in unsquared.items()})
