"""The training loop. Each step's randomness follows from the seed and the step's number alone."""

import math
import time
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from torch import Tensor

from ccbuild.dataset.run import CurvePoint
from ccbuild.errors import CcbuildError
from ccbuild.jobs.progress import progress
from ccbuild.models.harmonizer import Harmonizer
from ccbuild.models.training.examples import Examples
from ccbuild.models.training.plan import Plan
from ccbuild.models.training.state import State
from ccbuild.models.training.team import Team

LOOKS = 16  # points of the learning curve, after the one before training
SECONDS_BETWEEN_SAVES = 10
WORK_PER_SAVE = 50  # a large model is saved more rarely, so that saving takes 2% of the time


def train(state: State, examples: Examples, plan: Plan, team: Team, save: Callable[[State], None]) -> None:
    """Carry `state` on to the end of a filled plan."""
    assert plan.batch_size
    assert plan.learning_rate
    model, learner = state.model, team.synchronised(state.model)
    stream = (plan.seed % 2**64, team.rank)
    started, next_save = time.monotonic() - state.seconds, state.seconds + SECONDS_BETWEEN_SAVES
    done = plan.progress(state.step, state.seconds)
    if not state.curve:
        state.observe(_look(state, examples, plan, team))

    with progress("Training, background hidden" if plan.hide_background else "Training", 1) as update:
        while done < 1:
            for group in state.optimiser.param_groups:
                group["lr"] = plan.learning_rate * model.schedule(done)
            chosen = examples.training[_deal(len(examples.training), plan.batch_size, state.step, stream)]
            random = np.random.default_rng([*stream, 1, state.step])
            learner(_batch(examples, chosen, plan, model), random).backward()
            state.optimiser.step()
            state.optimiser.zero_grad()

            state.step, state.seconds = state.step + 1, time.monotonic() - started
            if plan.minutes:
                state.seconds = team.follow(state.seconds)
            before, done = done, plan.progress(state.step, state.seconds)
            if int(done * LOOKS) > int(before * LOOKS):
                state.observe(_look(state, examples, plan, team))
            if state.seconds >= next_save:
                save(state)
                taken = time.monotonic() - started - state.seconds
                next_save = state.seconds + max(SECONDS_BETWEEN_SAVES, WORK_PER_SAVE * taken)
            update(done)


def _deal(count: int, batch_size: int, step: int, stream: tuple[int, int]) -> list[int]:
    """Return a step's examples, from epochs that each go through all of them in a new order."""
    places = (divmod(place, count) for place in range(step * batch_size, (step + 1) * batch_size))
    return [_order(count, epoch, stream)[place] for epoch, place in places]


@lru_cache(maxsize=2)
def _order(count: int, epoch: int, stream: tuple[int, int]) -> list[int]:
    return np.random.default_rng([*stream, 0, epoch]).permutation(count).tolist()


def _batch(examples: Examples, numbers: np.ndarray, plan: Plan, model: Harmonizer) -> Tensor:
    batch = examples.store.read(numbers).to(model.device)
    return batch * (batch[..., 6:] > 0) if plan.hide_background else batch


def _look(state: State, examples: Examples, plan: Plan, team: Team) -> CurvePoint:
    regimen = state.model.regimen(examples.counts[0])

    def mean_error(numbers: np.ndarray, most: int) -> float | None:
        numbers = numbers[:: max(math.ceil(len(numbers) * team.size / most), 1)]
        batches = (
            numbers[start : start + regimen.batch_size]
            for start in range(0, len(numbers), regimen.batch_size)
        )
        mine = [
            e
            for batch in batches
            for e in state.model.errors(_batch(examples, batch, plan, state.model)).tolist()
        ]
        errors = np.concatenate(team.gather(mine))
        return float(errors.mean()) if len(errors) else None

    training = mean_error(examples.training, regimen.watched // 4)
    if training is None or not math.isfinite(training):
        raise CcbuildError(f"Training broke down by step {state.step}. Use a lower --learning-rate.")
    return CurvePoint(state.step, training, mean_error(examples.held_out, regimen.watched))
