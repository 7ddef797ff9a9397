"""One scene's composites (Intrinsic Image Harmonization, section 4.1): an object from one shot in another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from ccbuild.curation.pairing.foregrounds import ForegroundLimits, choose_foregrounds
from ccbuild.curation.photos.real_images import Cropping
from ccbuild.curation.swaps.choice import choose_swaps
from ccbuild.curation.swaps.rounds import Judged, distinct_foregrounds, judge_shots
from ccbuild.dataset.drops import Drop, Reason
from ccbuild.dataset.iharmony.layout import Split
from ccbuild.dataset.iharmony.writer import Batch, Encoding, Origin, RealWriter
from ccbuild.dataset.masked_scenes import MaskedScene
from ccbuild.dataset.masks.foreground import Foreground
from ccbuild.dataset.scenes import Shot
from ccbuild.dataset.summary import Tally
from ccbuild.errors import InputError, MissingExtraError
from ccbuild.images.boxes import Box
from ccbuild.images.pixels import Size, fit_within, resize, to_uint8
from ccbuild.images.reading import read_photo
from ccbuild.jobs.files import digest, stamp
from ccbuild.jobs.journal import Done
from ccbuild.jobs.output import Output

METHOD = "swap"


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
        cropping = Cropping(scene.size, Box.whole(scene.size), size)
        foregrounds, unusable = choose_foregrounds(scene.masks, cropping, settings.limits)
        foregrounds, repeated = distinct_foregrounds(foregrounds)
        batch.drop("masks", *unusable, *repeated)
        if foregrounds:
            judged = self._judge(foregrounds, size, batch)
            self._write(judged, batch)
            self._account(judged, batch)
        else:
            batch.drop("scenes", Drop(scene.name, Reason.NO_MASK, "None of its masks is usable."))
        reasons = {drop.reason for dropped in batch.drops.values() for drop in dropped}
        return batch.done(lasting=reasons.isdisjoint({Reason.UNREADABLE, Reason.UNREADABLE_MASK}))

    def _judge(self, foregrounds: list[Foreground], size: Size, batch: Batch) -> Judged:
        drawn_on = {foreground: self.scene.shot_of(foreground.name) for foreground in foregrounds}

        def turn(shot: Shot) -> tuple[bool, str]:
            return shot.name not in drawn_on.values(), digest(self.settings.seed, shot.name)

        shots = _decode(sorted(self.scene.shots, key=turn), size, batch)
        return judge_shots(shots, drawn_on, self.settings.pairs_per_mask)

    def _write(self, judged: Judged, batch: Batch) -> None:
        rng = np.random.default_rng(int(digest(self.settings.seed, self.scene.name), 16))
        by_real = defaultdict(list)
        for swaps in judged.swaps:
            for real, reference in sorted(
                choose_swaps(swaps.passed, swaps.closeups, self.settings.pairs_per_mask, rng)
            ):
                by_real[real].append((swaps, reference))
        shots = {shot.name: shot for shot in self.scene.shots}
        for real in sorted(by_real):
            origin = Origin(real, shots[real].id, self.scene.name, self.split)
            writer = RealWriter(batch, origin, judged.pixels[real])
            for swaps, reference in by_real[real]:
                writer.add(
                    swaps.placed[real],
                    swaps.paste((real, reference), judged.pixels),
                    swaps.passed[real, reference],
                    reference=reference,
                    method=METHOD,
                    photo_light=shots[real].light,
                    reference_light=shots[reference].light,
                    shift=swaps.shift((real, reference)),
                )
            batch.with_sheets = False  # the report shows one real image of a scene

    def _account(self, judged: Judged, batch: Batch) -> None:
        """Record the swaps that failed, and the masks and the scene that are left without a pair."""
        unreadable = list(batch.drops.get("swaps", ()))
        for swaps in judged.swaps:
            batch.drop("swaps", *swaps.drops)
            if not swaps.passed:
                batch.drop("masks", _no_pair(swaps.foreground.name, unreadable + swaps.drops))
        if not batch.pairs:
            batch.drop("scenes", _no_pair(self.scene.name, batch.drops["swaps"]))


def _decode(shots: Sequence[Shot], size: Size, batch: Batch) -> Iterator[tuple[str, np.ndarray]]:
    for shot in shots:
        try:
            yield shot.name, to_uint8(resize(read_photo(shot.path, max(size)), size))
        except (InputError, MissingExtraError) as error:
            batch.drop("swaps", shot.unreadable(error))


def _no_pair(name: str, drops: list[Drop]) -> Drop:
    reasons = ", ".join(f"{count} {reason}" for reason, count in Tally(0, drops).reasons.most_common())
    return Drop(name, Reason.NO_PAIR, f"No swap passed ({reasons}).")
