"""Divide scenes between training and testing, so that adding photos moves no earlier scene."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ccbuild.dataset.iharmony.layout import Split
from ccbuild.errors import InputError
from ccbuild.jobs.files import digest

MIN_SCENES = 2  # in each split: a foreground's references come from another scene of its own split


@dataclass(frozen=True)
class Splitter:
    test_fraction: float
    seed: int
    lot_names: Mapping[str, str] = field(default_factory=dict)  # for scenes that draw under another name

    def __post_init__(self) -> None:
        if not 0 <= self.test_fraction <= 1:
            raise InputError(f"--test-fraction must lie between 0 and 1, not {self.test_fraction}.")

    def lot(self, scene: str) -> float:
        """A number on 0-1 that depends on the scene's name and the seed alone. Low lots are for testing."""
        return int(digest("split", self.seed, self.lot_names.get(scene, scene)), 16) / 16**16

    def split(
        self, scenes: Collection[str], fixed: Mapping[str, Split], counted: Collection[str] | None = None
    ) -> dict[str, Split]:
        """Return each scene's split. The `fixed` ones keep theirs.

        Each split gets two of the `counted` scenes (by default all): those whose lots lie nearest the
        line cross it. With fewer than four, all scenes that are not fixed are for training.
        """
        splits = {
            s: fixed.get(s) or (Split.TEST if self.lot(s) < self.test_fraction else Split.TRAIN)
            for s in scenes
        }
        counted = scenes if counted is None else counted
        if self.test_fraction in (0, 1):
            return splits
        if len(counted) < 2 * MIN_SCENES:
            return {scene: fixed.get(scene, Split.TRAIN) for scene in scenes}
        movable = sorted(set(counted) - set(fixed), key=lambda scene: (self.lot(scene), scene))
        for split, nearest_first in ((Split.TEST, movable), (Split.TRAIN, movable[::-1])):
            missing = MIN_SCENES - sum(splits[scene] == split for scene in counted)
            others = [scene for scene in nearest_first if splits[scene] != split]
            splits.update(dict.fromkeys(others[: max(missing, 0)], split))
        return splits
