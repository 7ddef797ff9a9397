"""A user's own model: any `nn.Module` with `forward(composite, mask)`."""

import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ccbuild.errors import InputError
from ccbuild.jobs.files import digest
from ccbuild.models.harmonizer import (
    OWN,
    Architecture,
    Harmonizer,
    TrainingConfig,
    mirrored_at_random,
    unpack,
)
from ccbuild.options.training import MODELS

OwnModel = str | nn.Module | Callable[[], nn.Module]


class OwnHarmonizer(Harmonizer):
    """The network's methods `training_loss`, `optimizer` and `schedule` replace the defaults."""

    def __init__(self, architecture: Architecture, model: OwnModel) -> None:
        super().__init__(architecture)
        self.network = build_network(model)

    def forward(self, composite: Tensor, mask: Tensor) -> Tensor:
        result = self.network(composite, mask)
        if not isinstance(result, Tensor) or result.shape != composite.shape:
            found = tuple(result.shape) if isinstance(result, Tensor) else f"a {type(result).__name__}"
            raise InputError(
                f"{type(self.network).__name__}.forward(composite, mask) must return one tensor of the "
                f"composite's shape, {tuple(composite.shape)}, not {found}."
            )
        return torch.lerp(composite, result.to(composite.dtype), mask)

    def training_config(self, pairs: int) -> TrainingConfig:
        rate = max(group["lr"] for group in self.optimiser().param_groups)
        return replace(super().training_config(pairs), learning_rate=rate)

    def optimiser(self) -> torch.optim.Optimizer:
        return (self._method("optimizer") or super().optimiser)()

    def schedule(self, progress: float) -> float:
        return (self._method("schedule") or super().schedule)(progress)

    def loss(self, examples: Tensor, random: np.random.Generator, augment: bool = True) -> Tensor:
        if not (own := self._method("training_loss")):
            return super().loss(examples, random)
        composite, real, mask = unpack(mirrored_at_random(examples, random))
        return own(composite, mask, real)

    def _method(self, name: str) -> Any:
        found = getattr(self.network, name, None)
        return found if inspect.isroutine(found) else None


def is_own(model: OwnModel | None) -> bool:
    return model is not None and not (isinstance(model, str) and model in MODELS)


def identity_of(model: OwnModel, side: int, device: torch.device) -> dict[str, str]:
    """Return the fields that name the model in an Architecture, having tried it on a batch."""
    harmonizer = Architecture(OWN).build(given=model)
    network = harmonizer.get_submodule("network")
    identity = {"model": OWN + type(network).__name__, "source": fingerprint(network)}
    with torch.no_grad():
        harmonizer.to(device).eval()(*torch.full((2, 4, side, side), 0.5, device=device).split([3, 1], 1))
    return identity


def build_network(model: OwnModel) -> nn.Module:
    """Return a new network. One that the user has built is copied, so that theirs stays as it is."""
    found = _named(model) if isinstance(model, str) else model
    if isinstance(found, nn.Module):
        network = deepcopy(found).cpu()
    else:
        try:
            inspect.signature(found).bind()
        except TypeError as error:
            raise InputError(
                f"{model}: cannot be built without arguments ({error}). Give them defaults, or name a "
                "function that returns the model."
            ) from error
        network = found()
    if not isinstance(network, nn.Module) or not any(p.requires_grad for p in network.parameters()):
        raise InputError(f"{model}: is not a torch.nn.Module with parameters to train.")
    return network


def fingerprint(network: nn.Module) -> str:
    """Return a digest of a network's code, settings and shapes. Its weights play no part."""
    layers, kinds = [], set()
    for name, layer in network.named_modules():
        settings = {
            key: repr(value) for key, value in vars(layer).items() if _is_plain(value) and key[0] != "_"
        }
        settings.pop("training", None)
        layers.append(
            (name, type(layer).__name__, settings, [p.requires_grad for p in layer.parameters(False)])
        )
        kinds |= {
            kind for kind in type(layer).__mro__ if not kind.__module__.startswith(("torch.", "builtins"))
        }
    shapes = [tuple(tensor.shape) for tensor in network.state_dict().values()]
    return digest(layers, shapes, sorted(map(_source, kinds)))


def _is_plain(value: object) -> bool:
    return (
        all(map(_is_plain, value))
        if isinstance(value, tuple | list)
        else isinstance(value, int | float | str)
    )


def _source(kind: type) -> str:
    """Method by method, since a notebook keeps no source for a class."""
    texts = []
    for method in filter(inspect.isfunction, vars(kind).values()):
        with suppress(OSError):
            texts.append(inspect.getsource(method))
    return "".join(texts)


def _named(text: str) -> Any:
    place, _, name = text.rpartition(":")
    module = _from_file(Path(place)) if place.endswith(".py") else _from_package(place)
    if not hasattr(module, name):
        raise InputError(f"{place}: defines no {name}.")
    return getattr(module, name)


def _from_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    name = f"ccbuild_model_{digest(str(path.resolve()), path.read_bytes().hex())}"
    if name not in sys.modules:
        _search(path.resolve().parent)
        spec: Any = spec_from_file_location(name, path.resolve())
        sys.modules[name] = module = module_from_spec(spec)
        try:
            exec(
                compile(path.read_bytes(), spec.origin, "exec"), vars(module)
            )  # cached bytecode may be stale
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _from_package(name: str) -> ModuleType:
    _search(Path.cwd())
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{name}: cannot be imported ({error}). Install it, or give FILE.py:Class."
        ) from error


def _search(folder: Path) -> None:
    """Let the user's module import its neighbours, as it does when Python runs it."""
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
