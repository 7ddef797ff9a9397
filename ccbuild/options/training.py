"""The options of the commands that train and apply a model."""

import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from math import inf
from pathlib import Path
from typing import Any

from ccbuild.errors import InputError
from ccbuild.options import SEED, SIDE, OfSubsets, Options, Parallel, Writing, argument, option, output_option

MODELS = {
    "quick": "ccbuild.models.quick:QuickHarmonizer",
    "pretrained": "ccbuild.models.pretrained.harmonizer:PretrainedHarmonizer",
    "iih": "ccbuild.models.iih.harmonizer:IntrinsicHarmonizer",
    "iih-base": "ccbuild.models.iih.harmonizer:IntrinsicHarmonizer",
    "iih-lighting": "ccbuild.models.iih.harmonizer:IntrinsicHarmonizer",
    "iih-guiding": "ccbuild.models.iih.harmonizer:IntrinsicHarmonizer",
}
MODEL = "quick"
IIH_WIDTH = 64
BACKBONE = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
OWN_FORMS = "FILE.py:Class or package.module:Class"
Model = str | Callable[..., Any]  # a name, or from Python an nn.Module or its class


def model_name(model: Model | None) -> Model | None:
    """Return a bundled model's name in lower case, or a user's own model as it is."""
    if isinstance(model, str) and model.lower() in MODELS:
        return model.lower()
    if model is None or callable(model) or re.fullmatch(r".+:\w+", model if isinstance(model, str) else ""):
        return model
    raise InputError(f"There is no model {model!r}. Choose from {', '.join(MODELS)}, or give {OWN_FORMS}.")


@dataclass(frozen=True, kw_only=True)
class OnDevice(Options):
    device: str | None = option("cpu, cuda, cuda:N or mps.  [default: the best there is]", None)


@dataclass(frozen=True)
class ValidateOptions(Parallel, OnDevice, OfSubsets, Writing):
    dataset: Path = argument()
    output: Path = output_option(
        "RUN", "Folder for the weights, scores.json and report.html. Repeat the command to resume."
    )
    model: Model | None = option(
        f"{', '.join(MODELS)}, or your own as {OWN_FORMS}.  [default: {MODEL}]", None, metavar="MODEL"
    )
    minutes: float | None = option("Train for this long; reading and scoring come on top.", None)
    steps: int | None = option("Train for this many steps, which repeats exactly.  [default: by model]", None)
    seed: int = option("Seed of every random choice.", SEED)
    _: KW_ONLY
    init: Path | None = option("Fine-tune this run's model.", None, metavar="RUN")
    test_on: tuple[Path, ...] = option("Score on this dataset too; repeatable.", (), metavar="OTHER")
    shortcut_check: bool = option("Train again with the background hidden, to see whether it matters.", False)
    augment: bool = option(
        "Regrade the photos and swap changes between pairs. Turn it off to compare datasets.",
        True,
    )
    size: int | None = option(
        f"Side of the pictures that the model sees.  [default: {SIDE}]", None, metavar="PIXELS"
    )
    backbone: str | None = option(
        f"The pretrained model's backbone: a folder, or a Hugging Face name.  [default: {BACKBONE}]",
        None,
        metavar="DIR",
    )
    width: int | None = option(f"IIH's base channels.  [default: {IIH_WIDTH}]", None)
    loss_weights: str | None = option(
        "IIH's loss weights, as in its authors' code or paper.  [default: code]",
        None,
        choices=("code", "paper"),
    )
    batch_size: int | None = option(
        "Pairs in a step, for each process.  [default: by model]", None, within=(1, 4096)
    )
    learning_rate: float | None = option("The highest learning rate.  [default: by model]", None)
    hold_out: float = option(
        "Share of the training scenes that chooses the checkpoint.", 0.1, within=(0, 0.5)
    )
    compile: bool = option("Train through torch.compile: slow to start, then quicker.", False)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "model", model_name(self.model))
        for name in ("minutes", "steps", "learning_rate"):
            if (value := getattr(self, name)) is not None and not 0 < value < inf:
                raise InputError(f"--{name.replace('_', '-')} must be more than 0, not {value}.")


@dataclass(frozen=True)
class HarmonizeOptions(Parallel, OnDevice, Writing):
    run: Path = argument()
    image: Path = argument()
    mask: Path = argument()
    output: Path = output_option("OUT", "A .png or .jpg file, or a folder.")
    _: KW_ONLY
    model: Model | None = option(f"For a RUN of your own model, its {OWN_FORMS}.", None, metavar="MODEL")
