"""Everything that training must remember to carry on after a kill, and its form on disk."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors.torch import load, save
from torch import Tensor

from ccbuild.models.harmonizer import Harmonizer
from ccbuild.training.run import FORMAT, CurvePoint, metadata_of

Weights = dict[str, Tensor]
NOISE = 0.03  # held-out errors this close are a tie, which the later checkpoint wins


def weights_of(model: torch.nn.Module) -> Weights:
    return _portable(model.state_dict())


@dataclass(eq=False)
class State:
    model: Harmonizer
    optimiser: torch.optim.Optimizer
    step: int = 0
    seconds: float = 0.0
    curve: list[CurvePoint] = field(default_factory=list)
    chosen_step: int = 0
    chosen: Weights = field(default_factory=dict)

    def observe(self, point: CurvePoint) -> None:
        """Add a point to the learning curve, and keep the weights unless earlier ones were clearly better."""
        earlier = [p.held_out for p in self.curve if p.step and p.held_out is not None]
        if not earlier or point.held_out is None or point.held_out <= (1 + NOISE) * min(earlier):
            self.chosen_step, self.chosen = point.step, weights_of(self.model)
        self.curve.append(point)

    def to_bytes(self, key: str) -> bytes:
        parts = {"model": self.model.state_dict(), "chosen": self.chosen} | self.optimiser.state_dict()[
            "state"
        ]
        tensors = {
            f"{part}/{name}": tensor
            for part, group in parts.items()
            for name, tensor in group.items()
            if tensor is not None
        }
        counters = json.dumps([self.step, self.seconds, self.chosen_step, self.curve])
        return save(_portable(tensors), {"format": str(FORMAT), "key": key, "counters": counters})

    def restore(self, checkpoint: "Checkpoint") -> None:
        parts: dict[str, Weights] = {}
        for path, tensor in load(checkpoint.content).items():
            part, _, name = path.partition("/")
            parts.setdefault(part, {})[name] = tensor
        self.model.load_state_dict(parts.pop("model"))
        self.chosen = parts.pop("chosen")
        # The fused optimisers want each moment laid out in memory as its parameter is.
        moments = {
            number: {
                name: torch.empty_like(parameter).copy_(tensor)
                if tensor.ndim and tensor.shape == parameter.shape
                else tensor
                for name, tensor in parts[str(number)].items()
            }
            for number, parameter in enumerate(
                p for group in self.optimiser.param_groups for p in group["params"]
            )
            if str(number) in parts  # a frozen or unused parameter has none
        }
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        self.step, self.seconds, self.chosen_step, curve = json.loads(checkpoint.counters)
        self.curve = [CurvePoint(*point) for point in curve]


@dataclass(frozen=True)
class Checkpoint:
    content: bytes
    counters: str


def read_checkpoint(path: Path, keys: Collection[str]) -> Checkpoint | None:
    """Return the checkpoint, if there is a sound one of the training that `keys` name."""
    metadata = metadata_of(path)
    if metadata.get("format") != str(FORMAT) or metadata.get("key") not in keys:
        return None
    return Checkpoint(path.read_bytes(), metadata["counters"])


def _portable(tensors: Weights) -> Weights:
    return {
        name: t.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
        for name, t in tensors.items()
    }
