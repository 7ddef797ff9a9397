"""Say in plain words what the scores show about a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ccbuild.evaluation.scoreboard import Interval, Scored, interval, resampled_means

HIDDEN = "hidden_background"  # the method of the model that never saw a background
SEAM_HIDDEN = "seam_hidden"  # and of the model when the band round the mask is filled from further out
AS_WELL = 0.9  # of the model's gain; two trainings of one model differ by about the rest
SURVIVES = 0.5  # of the model's gain: less than this with the seam hidden, and it mostly reads the seam
HARMLESS = 0.1  # of the composites' fMSE
FEW_WORSE = 0.2  # of the composites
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


def share_made_worse(rows: Sequence[Scored]) -> float:
    return float(np.mean([row.scores["model"].fmse > row.scores["composite"].fmse for row in rows]))


def findings(rows: Sequence[Scored], harm: float) -> list[Finding]:
    found = [_learning(rows), _harm(rows, harm)]
    if HIDDEN in rows[0].scores:
        found.append(_shortcut(rows))
    if (scenes := len({row.pair.scene for row in rows})) < FEW_SCENES:
        found.append(Finding("warn", f"With so few test scenes ({scenes}), every figure is rough."))
    return found


def _learning(rows: Sequence[Scored]) -> Finding:
    ratio, over_constant = fmse_ratio(rows, "model", "composite"), fmse_ratio(rows, "model", "constant")
    seamless = fmse_ratio(rows, SEAM_HIDDEN, "composite")
    figure = f"its fMSE is {ratio} of the composites', and {seamless} with the seam hidden"
    if ratio.value >= 1:
        return Finding(
            "bad", f"The model does not beat the composites: {figure}. Train longer, or add scenes."
        )
    if not ratio.surely_lower:
        return Finding("warn", f"The model beats the composites, but that may be chance: {figure}.")
    if not seamless.surely_lower or 1 - seamless.value < SURVIVES * (1 - ratio.value):
        return Finding(
            "warn" if seamless.surely_lower else "bad",
            f"The model's gain rests on the seam, and is no proof that the dataset teaches harmonization: "
            f"{figure}. A pasted object has no such step across its edge. Add scenes, or train longer.",
        )
    if not over_constant.surely_lower:
        return Finding(
            "warn",
            f"The model beats the composites: {figure}. But one fixed correction for all pictures does about "
            f"as well or better: the model's fMSE is {over_constant} of that one's.",
        )
    return Finding(
        "good",
        f"The model learns from this dataset, and its gain survives the hidden seam: {figure}. "
        f"It leaves {over_constant} of the best fixed correction's error.",
    )


def _harm(rows: Sequence[Scored], harm: float) -> Finding:
    worse, before = share_made_worse(rows), np.mean([row.scores["composite"].fmse for row in rows])
    figures = (
        f"it adds an fMSE of {harm:.0f} to real photos, against the composites' {before:.0f}, "
        f"and makes {worse:.0%} of the composites worse"
    )
    if harm > HARMLESS * before or worse > FEW_WORSE:
        return Finding("warn", f"The model does harm: {figures}.")
    return Finding("good", f"The model does little harm: {figures}.")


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
