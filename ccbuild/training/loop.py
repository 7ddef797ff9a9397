"""The training loop. Each step's randomness follows from the seed and the step's number alone."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from ccbuild.errors import CcbuildError
from ccbuild.jobs.devices import using_free_cores
from ccbuild.jobs.progress import progress
from ccbuild.models.harmonizer import Harmonizer, TrainingConfig
from ccbuild.training.distributed import DistributedContext
from ccbuild.training.examples import Examples
from ccbuild.training.run import CurvePoint
from ccbuild.training.state import State

LOOKS = 16  # points of the learning curve, after the one before training
SECONDS_BETWEEN_SAVES = 10
WORK_PER_SAVE = 50  # a large model is saved more rarely, so that saving takes 2% of the time


@dataclass(frozen=True)
class Plan:
    minutes: float | None
    steps: int | None
    seed: int
    batch_size: int | None  # for each process
    learning_rate: float | None
    hold_out: float
    hide_background: bool = False
    augment: bool = field(default=True, kw_only=True)

    def filled(self, config: TrainingConfig, processes: int) -> "Plan":
        """Return the plan with the model's own choices where the user made none."""
        batch_size = self.batch_size or config.batch_size
        usual_steps = math.ceil(config.steps * config.batch_size / (batch_size * processes))
        return replace(
            self,
            steps=self.steps or (None if self.minutes else usual_steps),
            batch_size=batch_size,
            learning_rate=self.learning_rate or config.learning_rate,
        )

    def progress(self, step: int, seconds: float) -> float:
        """Return how much is done, on 0-1: training ends at whichever bound comes first."""
        return min(max(step / (self.steps or math.inf), seconds / (60 * (self.minutes or math.inf))), 1)


def train(
    state: State, examples: Examples, plan: Plan, context: DistributedContext, save: Callable[[State], None]
) -> None:
    """Carry `state` on to the end of a filled plan."""
    assert plan.batch_size
    assert plan.learning_rate
    model, loss = state.model, context.loss_function(state.model)
    stream = (plan.seed % 2**64, context.rank)
    started, next_save = time.monotonic() - state.seconds, state.seconds + SECONDS_BETWEEN_SAVES
    done = plan.progress(state.step, state.seconds)
    if not state.curve:
        state.observe(_look(state, examples, plan, context))
    rates = [group["lr"] for group in state.optimiser.param_groups]  # the groups keep their proportions
    if decay := model.training_config(examples.counts[0]).weight_decay:
        for group in state.optimiser.param_groups:
            group["weight_decay"] = decay

    with (
        progress("Training, background hidden" if plan.hide_background else "Training", 1) as update,
        using_free_cores(min(context.threads, model.most_threads)) as adapt_threads,
        torch.random.fork_rng([model.device] if model.device.type == "cuda" else []),
    ):
        while done < 1:
            adapt_threads()
            for group, rate in zip(state.optimiser.param_groups, rates, strict=True):
                group["lr"] = plan.learning_rate * (rate / max(rates)) * model.schedule(done)
            chosen = examples.training[
                _batch_numbers(len(examples.training), plan.batch_size, state.step, stream)
            ]
            random = np.random.default_rng([*stream, 1, state.step])
            torch.manual_seed(random.integers(2**63))  # for dropout
            loss(_batch(examples, chosen, plan, model), random, plan.augment).backward()
            state.optimiser.step()
            state.optimiser.zero_grad()

            state.step, state.seconds = state.step + 1, time.monotonic() - started
            if plan.minutes:
                state.seconds = context.broadcast(state.seconds)
            before, done = done, plan.progress(state.step, state.seconds)
            if int(done * LOOKS) > int(before * LOOKS):
                state.observe(_look(state, examples, plan, context))
            if state.seconds >= next_save:
                save(state)
                taken = time.monotonic() - started - state.seconds
                next_save = state.seconds + max(SECONDS_BETWEEN_SAVES, WORK_PER_SAVE * taken)
            update(done)


def _batch_numbers(count: int, batch_size: int, step: int, stream: tuple[int, int]) -> list[int]:
    """Return a step's examples, from epochs that each go through all of them in a new order."""
    places = (divmod(place, count) for place in range(step * batch_size, (step + 1) * batch_size))
    return [_order(count, epoch, stream)[place] for epoch, place in places]


@lru_cache(maxsize=2)
def _order(count: int, epoch: int, stream: tuple[int, int]) -> list[int]:
    return np.random.default_rng([*stream, 0, epoch]).permutation(count).tolist()


def _batch(examples: Examples, numbers: np.ndarray, plan: Plan, model: Harmonizer) -> Tensor:
    batch = examples.store.read(numbers).to(model.device)
    return batch * (batch[..., 6:] > 0) if plan.hide_background else batch


def _look(state: State, examples: Examples, plan: Plan, context: DistributedContext) -> CurvePoint:
    config = state.model.training_config(examples.counts[0])

    def mean_error(numbers: np.ndarray, most: int) -> float | None:
        numbers = numbers[:: max(math.ceil(len(numbers) * context.size / most), 1)]
        batches = (
            numbers[start : start + config.batch_size] for start in range(0, len(numbers), config.batch_size)
        )
        mine = [
            e
            for batch in batches
            for e in state.model.errors(_batch(examples, batch, plan, state.model)).tolist()
        ]
        errors = np.concatenate(context.gather(mine))
        return float(errors.mean()) if len(errors) else None

    state.model.eval()
    training, held_out = (
        mean_error(examples.training, config.watched // 4),
        mean_error(examples.held_out, config.watched),
    )
    state.model.train()
    if training is None or not math.isfinite(training):
        raise CcbuildError(f"Training broke down by step {state.step}. Use a lower --learning-rate.")
    return CurvePoint(state.step, training, held_out)
