"""The options of the commands that judge results."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from ccbuild.options import SIDE, OfSubsets, Options, Parallel, argument, option

PRESETS = ("standard", "dovenet", "issam", "iih")


@dataclass(frozen=True)
class ScoreOptions(Parallel, OfSubsets):
    dataset: Path = argument()
    predictions: Path | None = argument(default=None)
    _: KW_ONLY
    preset: str = option("Follow the conventions of this scoring script.", PRESETS[0], choices=PRESETS)
    size: str | int = option("Side to score at.", SIDE, metavar="PIXELS|full")
    split: str = option("The pairs to score.", "test", choices=("test", "train"))


@dataclass(frozen=True)
class RankOptions(Options):
    votes: Path = argument()
