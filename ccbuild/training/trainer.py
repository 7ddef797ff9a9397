"""Bring a RUN's models to the end of their training, from wherever an earlier command left them."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from safetensors.torch import save

from ccbuild.datasets.layout import ListedPair
from ccbuild.errors import InputError
from ccbuild.jobs.files import checksums, digest, stamp
from ccbuild.jobs.output import Output, refuse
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
    given: Any  # what the architecture is built from
    start: Trained | None  # the model to fine-tune
    folder: Path
    output: Output | None  # the claim on the folder, which only the main process holds
    context: DistributedContext
    cleanup: ExitStack
    workers: int | None = None
    compiled: bool = False
    notes: list[str] = field(default_factory=list)
    _examples: Examples | None = None

    def finish(self, plan: Plan) -> Trained:
        """Return the plan's model: as it lies in the RUN, resumed or trained afresh."""
        prefix = f"{run.HIDDEN_BACKGROUND}/" * plan.hide_background
        folder, keys = self.folder / prefix, self._keys(plan)
        if finished := self.context.broadcast(self.output and self._finished(folder, keys)):
            self.notes.append(f"{folder} was already trained with these settings, so it was only scored.")
            return finished
        if self.output and not plan.hide_background:  # the shortcut check's model only serves the main one
            self._refuse_other_training(keys, self.output.overwrite)

        model = self._starting_model(plan.seed)
        examples = self._decoded(model, plan)
        plan = plan.filled(model.training_config(examples.counts[0]), self.context.size)
        state = State(model, model.optimiser())
        if checkpoint := self.context.broadcast(
            self.output and read_checkpoint(folder / run.CHECKPOINT, keys)
        ):
            state.restore(checkpoint)
            self.notes.append(f"Training in {folder} resumed from step {state.step}.")

        def keep(state: State) -> None:
            if self.output:
                self.output.write(prefix + run.CHECKPOINT, state.to_bytes(keys[0]))

        train(state, examples, plan, self.context, keep)
        trained = Trained(self._record(keys[0], plan, state, examples), state.chosen)
        if self.output:
            _store(trained, self.output, prefix)
        return trained

    def _keys(self, plan: Plan) -> tuple[str, str]:
        """Return the digest that names this training, and the one that the first release gave it."""
        settings, start = (_stated(self.architecture), _stated(plan)), self.start and self.start.record
        sizes = digest([(pair.name, pair.scene, (stamp(pair.composite) or [0])[0]) for pair in self.pairs])
        by_sizes = digest(*settings, sizes, start and start.key, self.context.size)
        # Two trainings for some minutes share a key, but not a learning curve.
        return digest(by_sizes, self._contents, start and start.curve), by_sizes

    @cached_property
    def _contents(self) -> str:
        files = (
            path
            for pair in self.context.share_of(self.pairs)
            for path in (pair.composite, pair.mask, pair.real)
        )
        return digest(self.context.gather(digest(checksums(list(dict.fromkeys(files))))))

    def _finished(self, folder: Path, keys: Collection[str]) -> Trained | None:
        with suppress(InputError):
            if run.read_record(folder).key in keys:
                return read_trained(folder, self.given if self.architecture.is_own else None)
        return None

    def _refuse_other_training(self, keys: Collection[str], overwrite: bool) -> None:
        for name, what in {run.WEIGHTS: "a model", run.CHECKPOINT: "an unfinished model"}.items():
            if (self.folder / name).exists() and run.metadata_of(self.folder / name).get("key") not in keys:
                fault = f"{self.folder}: holds {what} of other settings or other training pairs"
                refuse(fault, "Repeat the command that made it, choose another output", overwrite)
                self.notes.append(f"{fault}, which this one replaces.")

    def _starting_model(self, seed: int) -> Harmonizer:
        model = self.architecture.build(seed, self.given)
        if self.start:
            model.load_state_dict(self.start.weights)
        if self.compiled:
            model.get_submodule("network").compile()
        return model.to(self.context.device)

    def _decoded(self, model: Harmonizer, plan: Plan) -> Examples:
        if self._examples is None:
            self.folder.mkdir(parents=True, exist_ok=True)
            require_room(self.folder, model, len(self.pairs) // self.context.size)
            # Beside the run, since the system's temporary folder is often held in memory.
            file = self.cleanup.enter_context(TemporaryFile(dir=self.folder, prefix="."))  # noqa: SIM115
            scenes = held_out_scenes(self.pairs, plan.hold_out, plan.seed)
            self._examples = load_examples(self.pairs, scenes, model, file, self.context, self.workers)
        return self._examples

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


def _stated(settings: Architecture | Plan) -> dict[str, Any]:
    """Settings that came later count only where they are used, so that older RUNs keep their keys."""
    unused = {f.name for f in fields(settings) if f.kw_only and getattr(settings, f.name) == f.default}
    return {name: value for name, value in asdict(settings).items() if name not in unused}


def _store(trained: Trained, output: Output, prefix: str) -> None:
    """Write a model, and delete its checkpoint and whatever described the model before it."""
    weights, record = prefix + run.WEIGHTS, prefix + run.RECORD
    output.write(weights, save(trained.weights, {"key": trained.record.key}))
    output.write(record, trained.record.to_json())
    output.keep_only([weights, record, *(run.MODEL_FILES if prefix else ())])
