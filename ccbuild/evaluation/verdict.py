"""Say in plain words what the scores show about a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ccbuild.evaluation.scoreboard import Interval, Scored, interval, resampled_means

HIDDEN = "hidden_background"  # the method of the model that never saw a background
AS_WELL = 0.9  # of the model's gain; two trainings of one model differ by about the rest
FEW_SCENES = 10  # below this, resampling understates the uncertainty


@dataclass(frozen=True)
class Ratio:
    """One method's mean fMSE over another's, on the same pairs."""

    value: float
    interval: Interval | None

    @property
    def surely_lower(self) -> bool:
        return self.interval is not None and self.interval[1] < 1

    def __str__(self) -> str:
        spread = " (95% interval {:.2f} to {:.2f})".format(*self.interval) if self.interval else ""
        return f"{self.value:.2f}{spread}"


@dataclass(frozen=True)
class Finding:
    tone: Literal["good", "warn", "bad"]
    text: str


def fmse_ratio(rows: Sequence[Scored], method: str, baseline: str) -> Ratio:
    # The tiny term gives two perfect methods a ratio of 1.
    values = np.array([(row.scores[method].fmse, row.scores[baseline].fmse) for row in rows]) + 1e-9
    scenes = [row.pair.scene for row in rows]
    spread = interval(np.divide(*resampled_means(values, scenes).T)) if len(set(scenes)) > 1 else None
    return Ratio(float(np.divide(*values.mean(0))), spread)


def has_shortcut(rows: Sequence[Scored]) -> bool | None:
    """Whether the hidden-background model does as well as the model; None where that cannot be told."""
    if HIDDEN not in rows[0].scores:
        return None
    seeing, hidden = (fmse_ratio(rows, method, "composite") for method in ("model", HIDDEN))
    if 1 - hidden.value >= AS_WELL * (1 - seeing.value):
        return True if hidden.surely_lower else None
    return False if seeing.surely_lower else None


def findings(rows: Sequence[Scored]) -> list[Finding]:
    found = [_learning(rows)]
    if HIDDEN in rows[0].scores:
        found.append(_shortcut(rows))
    if (scenes := len({row.pair.scene for row in rows})) < FEW_SCENES:
        found.append(Finding("warn", f"With so few test scenes ({scenes}), every figure is rough."))
    return found


def _learning(rows: Sequence[Scored]) -> Finding:
    ratio, over_constant = fmse_ratio(rows, "model", "composite"), fmse_ratio(rows, "model", "constant")
    figure = f"its fMSE is {ratio} of the composites'"
    if ratio.value >= 1:
        return Finding(
            "bad", f"The model does not beat the composites: {figure}. Train longer, or add scenes."
        )
    if not ratio.surely_lower:
        return Finding("warn", f"The model beats the composites, but that may be chance: {figure}.")
    if not over_constant.surely_lower:
        return Finding(
            "warn",
            f"The model beats the composites: {figure}. But one fixed correction for all pictures does about "
            f"as well or better: the model's fMSE is {over_constant} of that one's.",
        )
    return Finding(
        "good",
        f"The model learns from this dataset: {figure}, and {over_constant} of the best fixed correction's.",
    )


def _shortcut(rows: Sequence[Scored]) -> Finding:
    seeing, hidden = (fmse_ratio(rows, method, "composite") for method in ("model", HIDDEN))
    figures = f"{hidden.value:.2f} of the composites' fMSE, against {seeing.value:.2f} with the background"
    match has_shortcut(rows):
        case True:
            return Finding(
                "bad",
                "This dataset has a shortcut: it can be solved without harmonizing. A model that never saw "
                f"the background does as well ({figures}), so the foreground alone gives the answer away. "
                "Vary the real photos' light and the objects' colours more, or train longer to be sure.",
            )
        case False:
            return Finding(
                "good", f"No shortcut was found: a model that never saw the background leaves {figures}."
            )
    return Finding("warn", f"The shortcut check cannot tell, as too little was learned ({figures}).")
