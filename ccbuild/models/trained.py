"""Load the model of a RUN."""

from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open

from ccbuild.dataset.run import RECORD, WEIGHTS, RunRecord, read_record
from ccbuild.errors import InputError
from ccbuild.lights.devices import choose_device
from ccbuild.models.architecture import Architecture
from ccbuild.models.harmonizer import Harmonizer


@dataclass(frozen=True, eq=False)
class Trained:
    record: RunRecord
    weights: dict[str, torch.Tensor]

    @property
    def architecture(self) -> Architecture:
        return Architecture(**self.record.architecture)

    def model(self, device: torch.device) -> Harmonizer:
        model = self.architecture.build()
        model.load_state_dict(self.weights)
        return model.to(device)


def read_trained(run: Path) -> Trained:
    """Return a run's record and weights, having checked that they belong together."""
    record, path = read_record(run), run / WEIGHTS
    try:
        with safe_open(path, "pt") as file:
            key, names = (file.metadata() or {}).get("key"), file.keys()
            trained = Trained(record, {name: file.get_tensor(name).clone() for name in names})
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path}: is missing or damaged. Train again with `ccbuild validate`.") from error
    try:
        with torch.device("meta"):
            expected = trained.architecture.build().state_dict()
    except (TypeError, InputError) as error:
        raise InputError(
            f"{run / RECORD}: names a model that this ccbuild does not have. Upgrade it."
        ) from error
    if key != record.key or _shapes(expected) != _shapes(trained.weights):
        raise InputError(
            f"{path}: is not the {trained.architecture} model that {RECORD} describes. "
            "Restore that run's own weights, or train again."
        )
    return trained


def load_model(run: str | Path, device: str | None = None) -> Harmonizer:
    """Return the trained model of a RUN; call its `harmonize(composite, mask)` on arrays."""
    return read_trained(Path(run)).model(choose_device(device))


def _shapes(weights: dict[str, torch.Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in weights.items()}
