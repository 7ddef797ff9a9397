"""Bring a RUN's models to the end of their training, from wherever an earlier command left them."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile

from safetensors.torch import save

from ccbuild.datasets.layout import ListedPair
from ccbuild.errors import InputError
from ccbuild.jobs.files import digest, stamp, write_atomically
from ccbuild.models.harmonizer import Architecture, Harmonizer
from ccbuild.training import run
from ccbuild.training.distributed import DistributedContext
from ccbuild.training.examples import Examples, held_out_scenes, load_examples, require_room
from ccbuild.training.loop import Plan, train
from ccbuild.training.run import Trained, read_trained
from ccbuild.training.state import State, read_checkpoint


@dataclass(eq=False)
class Trainer:
    """Trains models of one architecture on one split, which it decodes when first needed and only once."""

    pairs: Sequence[ListedPair]
    architecture: Architecture
    start: Trained | None  # the model to fine-tune
    context: DistributedContext
    cleanup: ExitStack
    workers: int | None = None
    compiled: bool = False
    notes: list[str] = field(default_factory=list)
    _examples: Examples | None = None

    def finish(self, plan: Plan, folder: Path) -> Trained:
        """Return the model in `folder`: as it lies there, resumed or trained afresh."""
        ancestor = self.start and self.start.record.key
        key = digest(asdict(self.architecture), asdict(plan), self._split, ancestor, self.context.size)
        if finished := self.context.broadcast(self._finished(folder, key) if self.context.is_main else None):
            self.notes.append(f"{folder} was already trained with these settings, so it was only scored.")
            return finished

        model = self._starting_model(plan.seed)
        examples = self._decoded(model, plan, folder)
        plan = plan.filled(model.training_config(examples.counts[0]), self.context.size)
        state = State(model, model.optimiser())
        self._resume(state, folder, key)

        def keep(state: State) -> None:
            if self.context.is_main:
                write_atomically(folder / run.CHECKPOINT, state.to_bytes(key))

        train(state, examples, plan, self.context, keep)
        trained = Trained(self._record(key, plan, state, examples), state.chosen)
        if self.context.is_main:
            _store(trained, folder)
        return trained

    @cached_property
    def _split(self) -> str:
        """A digest of the pairs. File sizes notice a rebuilt dataset and, unlike dates, survive a copy."""
        return digest([(pair.name, pair.scene, (stamp(pair.composite) or [0])[0]) for pair in self.pairs])

    def _finished(self, folder: Path, key: str) -> Trained | None:
        with suppress(InputError):
            if run.read_record(folder).key == key:
                return read_trained(folder)
        return None

    def _starting_model(self, seed: int) -> Harmonizer:
        model = self.architecture.build(seed)
        if self.start:
            model.load_state_dict(self.start.weights)
        if self.compiled:
            model.get_submodule("network").compile()
        return model.to(self.context.device)

    def _decoded(self, model: Harmonizer, plan: Plan, folder: Path) -> Examples:
        if self._examples is None:
            folder.mkdir(parents=True, exist_ok=True)
            require_room(folder, model, len(self.pairs) // self.context.size)
            # Beside the run, since the system's temporary folder is often held in memory.
            file = self.cleanup.enter_context(TemporaryFile(dir=folder, prefix="."))  # noqa: SIM115
            scenes = held_out_scenes(self.pairs, plan.hold_out, plan.seed)
            self._examples = load_examples(self.pairs, scenes, model, file, self.context, self.workers)
        return self._examples

    def _resume(self, state: State, folder: Path, key: str) -> None:
        path = folder / run.CHECKPOINT
        if checkpoint := self.context.broadcast(read_checkpoint(path, key) if self.context.is_main else None):
            state.restore(checkpoint)
            self.notes.append(f"Training in {folder} resumed from step {state.step}.")
        elif path.exists() or (folder / run.RECORD).exists():
            self.notes.append(f"{folder} held a model of other settings or pairs, which this one replaces.")

    def _record(self, key: str, plan: Plan, state: State, examples: Examples) -> run.RunRecord:
        inherited = self.start.record.photos if self.start else {}
        # Another dataset may use the same name for another photo.
        earlier = {
            f"{name} (earlier run)": text
            for name, text in inherited.items()
            if examples.photos.get(name) != text
        }
        return run.RunRecord(
            key=key,
            architecture=asdict(self.architecture),
            training=asdict(plan) | {"processes": self.context.size, "fine_tuned": self.start is not None},
            pairs=examples.counts[0],
            held_out=examples.counts[1],
            dropped=examples.dropped,
            curve=state.curve,
            chosen_step=state.chosen_step,
            constant=examples.constant.tolist(),
            photos=earlier | examples.photos,
        )


def _store(trained: Trained, folder: Path) -> None:
    for stale in (run.SCORES, run.REPORT):
        (folder / stale).unlink(missing_ok=True)
    write_atomically(folder / run.WEIGHTS, save(trained.weights, {"key": trained.record.key}))
    write_atomically(folder / run.RECORD, trained.record.to_json())
    (folder / run.CHECKPOINT).unlink(missing_ok=True)
