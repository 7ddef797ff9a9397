"""One scene's composites (Intrinsic Image Harmonization, section 4.1): an object from one shot in another."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import islice

import cv2
import numpy as np

from ccbuild.curation.foregrounds import ForegroundLimits, Frame, choose_foregrounds
from ccbuild.curation.registration import Offset, Registrar
from ccbuild.curation.swap_choice import choose_swaps
from ccbuild.curation.swaps import Swaps, between, find_origin
from ccbuild.dataset.drops import Drop, Reason
from ccbuild.dataset.foreground import Foreground
from ccbuild.dataset.layout import Split
from ccbuild.dataset.masked_scenes import MaskedScene, scene_dropped
from ccbuild.dataset.scenes import Shot
from ccbuild.dataset.summary import Tally
from ccbuild.dataset.writer import Batch, Encoding, Origin, RealWriter
from ccbuild.errors import InputError, MissingExtraError
from ccbuild.images.boxes import Box
from ccbuild.images.pixels import Size, fit_within, resize, to_uint8
from ccbuild.images.reading import read_photo
from ccbuild.jobs.files import digest, stamp
from ccbuild.jobs.journal import Done
from ccbuild.jobs.output import Output

METHOD = "swap"
# Shots are decoded in a random order, only until there are enough swaps to choose from.
MIN_SHOTS = 16
SWAPS_PER_PAIR = 2  # so that a choice is left even though each two shots give a swap and its reverse
MAX_SHOTS = 64  # or one for each pair wanted, if that is more
SAME_OBJECT = 0.8  # masks whose intersection is this share of their union


@dataclass(frozen=True)
class Settings:
    pairs_per_mask: int
    limits: ForegroundLimits
    encoding: Encoding
    seed: int


@dataclass(frozen=True)
class SwapTask:
    scene: MaskedScene
    split: Split
    settings: Settings
    with_sheets: bool

    def key(self) -> object:
        shots = [(shot.name, shot.id, stamp(shot.path)) for shot in self.scene.shots]
        masks = [mask.key() for mask in self.scene.masks]
        return self.scene.name, shots, masks, self.split, asdict(self.settings), self.with_sheets

    def run(self, output: Output) -> Done:
        scene, settings = self.scene, self.settings
        batch = Batch(output, settings.encoding, self.with_sheets)
        size = fit_within(scene.size, settings.encoding.max_size)
        foregrounds, drops = choose_foregrounds(
            scene.masks, Frame(scene.size, Box.whole(scene.size), size), settings.limits
        )
        batch.drop("masks", *drops)
        foregrounds = list(_distinct(foregrounds, batch))
        shots, judged = self._judge(foregrounds, size, batch) if foregrounds else ({}, [])
        self._write(judged, shots, batch)
        self._account(foregrounds, judged, batch)
        reasons = {drop.reason for dropped in batch.drops.values() for drop in dropped}
        return batch.done(lasting=reasons.isdisjoint({Reason.UNREADABLE, Reason.UNREADABLE_MASK}))

    def _judge(
        self, foregrounds: list[Foreground], size: Size, batch: Batch
    ) -> tuple[dict[str, np.ndarray], list[Swaps]]:
        """Return the shots that were decoded, and each foreground's swaps among them."""
        wanted = self.settings.pairs_per_mask
        drawn_on = [self.scene.shot_of(foreground.name) for foreground in foregrounds]
        order = sorted(
            self.scene.shots,
            key=lambda shot: (shot.name not in drawn_on, digest(self.settings.seed, shot.name)),
        )
        decoded = _decode(order[: max(MAX_SHOTS, wanted)], size, batch)
        shots = dict(islice(decoded, MIN_SHOTS))
        if len(shots) < 2:
            return shots, []

        registrar = Registrar(list(shots.values()))
        offsets = dict(zip(shots, registrar.offsets, strict=True))
        judged: dict[Swaps, Offset] = {}
        for foreground, named in zip(foregrounds, drawn_on, strict=True):
            swaps = Swaps(foreground, named)
            judged[swaps] = (
                offsets[named]
                if named in offsets
                else find_origin(foreground, registrar.reference, registrar.offsets)
            )
            for name in sorted(shots, key=lambda name: name != named):
                swaps.add(name, shots[name], between(judged[swaps], offsets[name]))

        while (short := [s for s in judged if len(s.passed) < SWAPS_PER_PAIR * wanted]) and (
            more := next(decoded, None)
        ):
            name, shots[name] = more
            offset = registrar.offset(shots[name])
            for swaps in short:
                swaps.add(name, shots[name], between(judged[swaps], offset))
        return shots, list(judged)

    def _write(self, judged: list[Swaps], shots: dict[str, np.ndarray], batch: Batch) -> None:
        rng = np.random.default_rng(int(digest(self.settings.seed, self.scene.name), 16))
        chosen = {
            swaps: choose_swaps(swaps.passed, swaps.closeups, self.settings.pairs_per_mask, rng)
            for swaps in judged
        }
        lights = {shot.name: shot.light for shot in self.scene.shots if shot.name in shots}
        for real in (shot for shot in self.scene.shots if shot.name in shots):
            writer = RealWriter(
                batch, Origin(real.name, real.id, self.scene.name, self.split), shots[real.name]
            )
            for swaps, pairs in chosen.items():
                references = sorted(reference for name, reference in pairs if name == real.name)
                if not references:
                    continue
                foreground = swaps.foreground_in(real.name)
                for reference in references:
                    writer.add(
                        foreground,
                        swaps.paste(foreground, (real.name, reference), shots),
                        swaps.passed[real.name, reference],
                        reference=reference,
                        method=METHOD,
                        photo_light=lights[real.name],
                        reference_light=lights[reference],
                        shift=between(swaps.offsets[real.name], swaps.offsets[reference]),
                    )
            batch.with_sheets = self.with_sheets and not batch.sheets  # one is enough for a scene

    def _account(self, foregrounds: list[Foreground], judged: list[Swaps], batch: Batch) -> None:
        """Record the swaps that failed, and the masks and the scene that are left without a pair."""
        for swaps in judged:
            batch.drop("swaps", *swaps.drops)
            if not swaps.passed:
                batch.drop("masks", _no_pair(swaps.foreground.name, swaps.drops))
        if not foregrounds:
            batch.drop("scenes", Drop(self.scene.name, Reason.NO_MASK, "None of its masks is usable."))
        elif not judged:
            batch.drop(
                "scenes", Drop(self.scene.name, Reason.ONE_SHOT, "Fewer than two of its shots can be read.")
            )
            batch.drop("masks", *(scene_dropped(each.name, self.scene.name) for each in foregrounds))
        elif not batch.pairs:
            batch.drop("scenes", _no_pair(self.scene.name, batch.drops["swaps"]))


def _decode(shots: Sequence[Shot], size: Size, batch: Batch) -> Iterator[tuple[str, np.ndarray]]:
    for shot in shots:
        try:
            yield shot.name, to_uint8(resize(read_photo(shot.path, max(size)), size))
        except (InputError, MissingExtraError) as error:
            batch.drop("swaps", shot.unreadable(error))


def _distinct(foregrounds: list[Foreground], batch: Batch) -> Iterator[Foreground]:
    """Pass over masks that repeat an earlier one, as when every shot has a mask of the same object."""
    kept: dict[str, np.ndarray] = {}
    for foreground in foregrounds:
        mask = foreground.whole_mask()
        overlaps = (
            (cv2.countNonZero(mask & other) / cv2.countNonZero(mask | other), name)
            for name, other in kept.items()
        )
        overlap, twin = max(overlaps, default=(0.0, ""))
        if overlap > SAME_OBJECT:
            detail = f"It overlaps {twin} by {overlap:.0%}, and a mask serves every shot of its scene."
            batch.drop("masks", Drop(foreground.name, Reason.DUPLICATE, detail, round(overlap, 3)))
        else:
            kept[foreground.name] = mask
            yield foreground


def _no_pair(name: str, drops: list[Drop]) -> Drop:
    reasons = ", ".join(f"{count} {reason}" for reason, count in Tally(0, drops).reasons.most_common())
    return Drop(name, Reason.NO_PAIR, f"No swap passed ({reasons}).")
