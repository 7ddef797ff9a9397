"""Which model, and how large: all that it takes to build one again around stored weights."""

from dataclasses import dataclass

import torch

from ccbuild import defaults
from ccbuild.errors import InputError
from ccbuild.models.harmonizer import Harmonizer
from ccbuild.models.iih.harmonizer import IntrinsicHarmonizer
from ccbuild.models.iih.losses import LOSS_WEIGHTS
from ccbuild.models.quick.harmonizer import QuickHarmonizer

SIDES = range(32, 1025, 8)  # IIH halves the side three times, and relates every patch to every other
WIDTHS = range(2, 257, 2)  # its guide encoder starts at half the width


@dataclass(frozen=True)
class Architecture:
    model: str = defaults.MODEL
    size: int = defaults.SIDE
    width: int | None = None  # IIH only
    loss_weights: str | None = None  # IIH only

    def __post_init__(self) -> None:
        if self.model not in defaults.MODELS:
            raise InputError(
                f"There is no model {self.model!r}. Choose one of: {', '.join(defaults.MODELS)}."
            )
        if self.model == "quick" and (self.width, self.loss_weights) != (None, None):
            raise InputError("--width and --loss-weights belong to IIH. Add --model iih, or leave them out.")
        if self.size not in SIDES:
            raise InputError(
                f"--size must be a multiple of 8 from {SIDES[0]} to {SIDES[-1]}, not {self.size}."
            )
        if self.width is not None and self.width not in WIDTHS:
            raise InputError(
                f"--width must be an even number from {WIDTHS[0]} to {WIDTHS[-1]}, not {self.width}."
            )
        if self.loss_weights not in (None, *LOSS_WEIGHTS):
            raise InputError(
                f"--loss-weights must be {' or '.join(LOSS_WEIGHTS)}, not {self.loss_weights!r}."
            )

    @property
    def channels(self) -> int:
        return self.width or defaults.IIH_WIDTH

    def __str__(self) -> str:
        width = "" if self.model == "quick" else f", width {self.channels}"
        return f"{self.model} ({self.size} px{width})"

    def build(self, seed: int = defaults.SEED) -> Harmonizer:
        """Return an untrained model on the CPU, leaving torch's own random state as it was."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            if self.model == "quick":
                return QuickHarmonizer(self.size)
            return IntrinsicHarmonizer(
                self.size,
                self.channels,
                lighting=self.model in ("iih", "iih-lighting"),
                guiding=self.model in ("iih", "iih-guiding"),
                loss_weights=self.loss_weights or "code",
            )
