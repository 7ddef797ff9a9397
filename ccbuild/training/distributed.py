"""The processes that train together: one alone, or those that `torchrun` started."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed, nn

from ccbuild.jobs.devices import choose_device, using_threads
from ccbuild.jobs.parallel import available_threads
from ccbuild.models.harmonizer import Harmonizer
from ccbuild.models.own import OwnHarmonizer

Item = TypeVar("Item")
PATIENCE = timedelta(hours=2)  # one process may take much longer than another to decode its pictures


@dataclass(frozen=True)
class DistributedContext:
    device: torch.device
    threads: int  # the most that this process may use
    rank: int = 0
    size: int = 1

    @property
    def is_main(self) -> bool:
        """Only the main process reads and writes the RUN, so machines need not share a disk for it."""
        return self.rank == 0

    def share_of(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[len(items) * self.rank // self.size : len(items) * (self.rank + 1) // self.size]

    def gather(self, value: Item) -> list[Item]:
        """Return every process's value, the main process's first."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    def broadcast(self, value: Item) -> Item:
        """Return the main process's value."""
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values, 0)
        return values[0]

    def loss_function(self, model: Harmonizer) -> nn.Module:
        """Return the model's `loss`, such that its gradients are the mean of all processes'."""
        if self.size == 1:
            return _Loss(model)
        return nn.parallel.DistributedDataParallel(
            _Loss(model), find_unused_parameters=isinstance(model, OwnHarmonizer)
        )


class _Loss(nn.Module):
    def __init__(self, model: Harmonizer) -> None:
        super().__init__()
        self.model = model

    def forward(self, *arguments: Any) -> torch.Tensor:
        return self.model.loss(*arguments)


@contextmanager
def distributed_context(device: str | None) -> Iterator[DistributedContext]:
    """Inside it torch has one thread, until the work that gains from more asks for them."""
    chosen, threads = choose_device(device), min(torch.get_num_threads(), available_threads())
    with using_threads(1), ExitStack() as cleanup:
        if int(os.environ.get("WORLD_SIZE", 1)) == 1:
            yield DistributedContext(chosen, threads)
            return
        if chosen.type == "cuda":
            chosen = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
            torch.cuda.set_device(chosen)
        if not distributed.is_initialized():
            distributed.init_process_group("nccl" if chosen.type == "cuda" else "gloo", timeout=PATIENCE)
            cleanup.callback(distributed.destroy_process_group)
        yield DistributedContext(chosen, threads, distributed.get_rank(), distributed.get_world_size())
