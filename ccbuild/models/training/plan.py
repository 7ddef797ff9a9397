"""How long and how a model is trained."""

import math
from dataclasses import dataclass, replace

from ccbuild import defaults
from ccbuild.errors import InputError
from ccbuild.models.harmonizer import Regimen

MOST_HELD_OUT = 0.5
LARGEST_BATCH = 4096


@dataclass(frozen=True)
class Plan:
    minutes: float | None = None
    steps: int | None = None
    seed: int = defaults.SEED
    batch_size: int | None = None  # for each process
    learning_rate: float | None = None
    hold_out: float = defaults.HOLD_OUT
    hide_background: bool = False

    def __post_init__(self) -> None:
        for name in ("minutes", "steps", "batch_size", "learning_rate"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise InputError(f"--{name.replace('_', '-')} must be more than 0, not {value}.")
        if (self.batch_size or 0) > LARGEST_BATCH:
            raise InputError(f"--batch-size must be at most {LARGEST_BATCH}, not {self.batch_size}.")
        if not 0 <= self.hold_out <= MOST_HELD_OUT:
            raise InputError(f"--hold-out must be from 0 to {MOST_HELD_OUT}, not {self.hold_out}.")

    def filled(self, regimen: Regimen, processes: int) -> "Plan":
        """Return the plan with the model's own choices where the user made none."""
        batch_size = self.batch_size or regimen.batch_size
        usual_steps = math.ceil(regimen.steps * regimen.batch_size / (batch_size * processes))
        return replace(
            self,
            steps=self.steps or (None if self.minutes else usual_steps),
            batch_size=batch_size,
            learning_rate=self.learning_rate or regimen.learning_rate,
        )

    def progress(self, step: int, seconds: float) -> float:
        """Return how much is done, on 0-1: training ends at whichever bound comes first."""
        return min(max(step / (self.steps or math.inf), seconds / (60 * (self.minutes or math.inf))), 1)
