"""The files of a RUN. Weights and checkpoints are safetensors, so loading one never runs code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError, safe_open

from ccbuild.drops import Drop
from ccbuild.errors import InputError
from ccbuild.jobs.devices import choose_device
from ccbuild.jobs.files import checksum
from ccbuild.jobs.output import Output, claim_output
from ccbuild.models.harmonizer import Architecture, Harmonizer
from ccbuild.models.own import OwnModel, is_own
from ccbuild.options.training import OWN_FORMS, model_name

FORMAT = 1
KIND = "RUN"
RECORD = "run.json"
WEIGHTS = "weights.safetensors"
CHECKPOINT = "checkpoint.safetensors"  # only while training is unfinished
SCORES = "scores.json"
REPORT = "report.html"
HIDDEN_BACKGROUND = "hidden-background"  # the folder of the shortcut check's model
MODEL_FILES = (RECORD, WEIGHTS, CHECKPOINT)
FILES = (SCORES, REPORT, *MODEL_FILES, *(f"{HIDDEN_BACKGROUND}/{name}" for name in MODEL_FILES))


@contextmanager
def claim_run(folder: Path, overwrite: bool) -> Iterator[Output]:
    with claim_output(folder, KIND, overwrite) as output:
        if output.foreign & set(MODEL_FILES):  # the first release kept no ledger of a RUN's files
            for name in output.foreign & set(FILES):
                output.ledger.note(name, checksum(folder / name))
            output = replace(output, foreign=output.foreign - set(FILES))
        output.refuse_foreign(FILES)
        yield output


def metadata_of(path: Path) -> dict[str, str]:
    """Return what weights or a checkpoint say of themselves; nothing if they are missing or damaged."""
    try:
        with safe_open(path, "pt") as file:
            return file.metadata() or {}
    except (OSError, SafetensorError):
        return {}


class CurvePoint(NamedTuple):
    step: int
    training: float  # fMSE on a sample of the pairs that are trained on
    held_out: float | None  # and on scenes held out of the training split


@dataclass(frozen=True)
class RunRecord:
    """How the weights beside it came about."""

    key: str  # a digest of the settings and the training pairs
    architecture: dict[str, Any]
    training: dict[str, Any]  # the settings, with defaults filled in
    pairs: int  # trained on
    held_out: int
    dropped: list[Drop]
    curve: list[CurvePoint]
    chosen_step: int
    constant: list[list[float]]  # the best single colour map for the training split
    photos: dict[str, str]  # the thumbnail of each photo that these weights, or their ancestors, have seen

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT} | asdict(self), indent=1) + "\n"


def read_record(run: Path) -> RunRecord:
    path = run / RECORD
    if not path.is_file():
        state = "is unfinished: repeat its `ccbuild validate`" if (run / CHECKPOINT).exists() else None
        raise InputError(
            f"{path}: no such file. The run {state or 'must be a folder from `ccbuild validate`'}."
        )
    try:
        fields = json.loads(path.read_bytes())
        if (found := fields.pop("format")) == FORMAT:
            fields["dropped"] = [Drop.from_json(row) for row in fields["dropped"]]
            fields["curve"] = [CurvePoint(*point) for point in fields["curve"]]
            return RunRecord(**fields)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: is damaged. Train again with `ccbuild validate`.") from error
    raise InputError(f"{path}: has format {found}, and this ccbuild reads {FORMAT}. Upgrade, or train again.")


@dataclass(frozen=True, eq=False)
class Trained:
    record: RunRecord
    weights: dict[str, torch.Tensor]

    @property
    def architecture(self) -> Architecture:
        return Architecture(**self.record.architecture)

    def model(self, device: torch.device, own: OwnModel | None = None) -> Harmonizer:
        model = self.architecture.build(given=own)
        model.load_state_dict(self.weights)
        return model.to(device).eval()


def read_trained(run: Path, model: OwnModel | None = None) -> Trained:
    """Return a run's record and weights, having checked that they belong together, and to `model`."""
    record, path = read_record(run), run / WEIGHTS
    try:
        with safe_open(path, "pt") as file:
            key, names = (file.metadata() or {}).get("key"), file.keys()
            trained = Trained(record, {name: file.get_tensor(name).clone() for name in names})
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path}: is missing or damaged. Train again with `ccbuild validate`.") from error
    try:
        architecture = trained.architecture
    except (TypeError, InputError) as error:
        raise InputError(
            f"{run / RECORD}: names a model that this ccbuild does not have. Upgrade it."
        ) from error
    if architecture.is_own and not is_own(model):
        raise InputError(
            f"{run}: holds the weights of your own {architecture}, and a RUN holds no code. "
            f"Name the class again with --model {OWN_FORMS}, or with model= in Python."
        )
    if is_own(model) and not architecture.is_own:
        raise InputError(f"{run}: holds ccbuild's {architecture}. Leave out --model.")
    with nullcontext() if architecture.is_own else torch.device("meta"):
        expected = architecture.build(given=model if architecture.is_own else None).state_dict()
    if key != record.key or _shapes(expected) != _shapes(trained.weights):
        fault = f"is not the {architecture} model that {RECORD} describes. Restore that run's own weights"
        if architecture.is_own and key == record.key:
            fault = f"does not fit the model given. Name {architecture} as it was in training"
        raise InputError(f"{path}: {fault}, or train again.")
    return trained


def load_model(run: str | Path, device: str | None = None, model: OwnModel | None = None) -> Harmonizer:
    """Return the trained model of a RUN; call its `harmonize(composite, mask)` on arrays.

    A RUN holds no code, so for a model of your own, give as `model` what you gave `validate`.
    """
    model = model_name(model)
    return read_trained(Path(run), model).model(choose_device(device), model if is_own(model) else None)


def _shapes(weights: dict[str, torch.Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in weights.items()}
