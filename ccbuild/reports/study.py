"""The page of a user study. Nothing in it tells which results are one method's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ccbuild.evaluation.trials import plan_rounds
from ccbuild.jobs.files import digest
from ccbuild.reports.pages import render


class Shown(NamedTuple):
    picture: str
    files: list[str]  # one for each method, as are the codes
    codes: list[str]


def study_page(shown: Sequence[Shown], question: str, trials: int, seed: int) -> str:
    """Return a page on which each rater meets `trials` of the possible comparisons."""
    results = sorted((f, code, each.picture) for each in shown for f, code in zip(*each[1:], strict=True))
    places = {file: place for place, (file, _, _) in enumerate(results)}
    random = np.random.default_rng(int(digest(seed, results), 16))
    rounds = [
        [[places[shown[picture].files[method]] for method in sides] for picture, *sides in each]
        for each in plan_rounds(len(shown), len(shown[0].files), random)
    ]
    content = {"results": results, "rounds": rounds, "trials": trials}
    return render("study.html", question=question, study=content | {"id": digest(content, question)})
