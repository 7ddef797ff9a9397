"""One scene's pairs: an object from one shot in another."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ccbuild.charts.finding import find_charts
from ccbuild.composites.swaps.checks import Swap, Swaps
from ccbuild.composites.swaps.scenes import MaskedScene, scene_dropped
from ccbuild.composites.swaps.selection import Judged, choose_swaps, judge_shots
from ccbuild.curation.crops import OVERSAMPLING, Cropping, largest_free_box, read_crop
from ccbuild.curation.scenes import Shot
from ccbuild.datasets.pairs import SWAP, Pair
from ccbuild.datasets.writer import PairWriter
from ccbuild.drops import Drop, Drops, Reason, Tally
from ccbuild.duplicates.fingerprints import fingerprint
from ccbuild.errors import InputError, MissingExtraError
from ccbuild.images.memory import OutOfMemoryError, within_memory
from ccbuild.images.pixels import Box, Size, fit_within, to_uint8
from ccbuild.jobs.files import STATE_FOLDER, digest
from ccbuild.jobs.journal import Done
from ccbuild.jobs.output import Output
from ccbuild.masks.foregrounds import choose_foregrounds
from ccbuild.options.datasets import HviditOptions

FINGERPRINTS = 4  # real images of each scene, by which other folders of its view are recognised

Chosen = dict[str, list[tuple[Swaps, str]]]  # by real shot: a mask's swaps, and the reference


@dataclass(frozen=True)
class SwapTask:
    scene: MaskedScene
    checksums: dict[str, str | None]  # by shot
    options: HviditOptions
    rejected: tuple[tuple[str, ...], ...]
    with_sheet: bool

    def key(self) -> object:
        shots, masks = [shot.id for shot in self.scene.shots], [mask.key() for mask in self.scene.masks]
        settings = self.options.settings() | {"test_fraction": None}
        return self.scene.name, shots, self.checksums, masks, settings, self.rejected, self.with_sheet

    def run(self, output: Output) -> Done:
        """The result also names the `fingerprints` that it wrote."""
        try:
            with within_memory(self.scene.shots[0].path, self.scene.size):
                return self._run(output)
        except OutOfMemoryError as error:
            writer, name = PairWriter(output, self.options, with_sheet=False), self.scene.name
            writer.drops["scenes"].append(Drop(name, Reason.UNREADABLE, error.cause))
            writer.drops["masks"] += [scene_dropped(mask.name, name) for mask in self.scene.masks]
            return writer.done(fingerprints=[])

    def _run(self, output: Output) -> Done:
        writer, charts = PairWriter(output, self.options, self.with_sheet), list[np.ndarray]()
        while True:  # a chart in any real image gives its light away, so it is cropped from all shots
            writer.drops, crop = Drops(), largest_free_box(self.scene.size, charts)
            cropping = Cropping(self.scene.size, crop, fit_within(crop.size, self.options.max_size))
            if not (judged := self._judge(cropping, writer.drops)):
                return writer.done(fingerprints=[])
            chosen = self._choose(judged, writer.drops)
            if not (found := _charts_in([judged.pixels[real] for real in chosen], cropping)):
                break
            charts += found
        fingerprints = self._write(chosen, judged, writer)
        self._account(judged, writer)
        return writer.done(fingerprints=fingerprints)

    def _judge(self, cropping: Cropping, drops: Drops) -> Judged | None:
        scene, options = self.scene, self.options
        if (share := cropping.crop.area / Box.whole(scene.size).area) < options.min_crop or not share:
            detail = f"The best crop keeps {share:.1%} of its shots; --min-crop is {options.min_crop:.0%}."
            drops["scenes"].append(Drop(scene.name, Reason.CENTRAL_CHART, detail, round(share, 4)))
            drops["masks"] += [scene_dropped(mask.name, scene.name) for mask in scene.masks]
            return None
        foregrounds, unusable = choose_foregrounds(
            scene.masks, cropping, options, set(scene.sizes.values()) - {scene.size}
        )
        drops["masks"] += unusable
        if not foregrounds:
            drops["scenes"].append(Drop(scene.name, Reason.NO_MASK, "None of its masks is usable."))
            return None
        drawn_on = {foreground: scene.shot_of(foreground.name) for foreground in foregrounds}
        shots = sorted(
            scene.shots, key=lambda s: (s.name not in drawn_on.values(), digest(options.seed, s.name))
        )
        gap = np.hypot(*np.ptp(list(scene.sizes.values()), axis=0)) * cropping.size[0] / cropping.crop.width
        return judge_shots(_decode(shots, scene.sizes, cropping, drops), drawn_on, options, gap)

    def _choose(self, judged: Judged, drops: Drops) -> Chosen:
        rng = np.random.default_rng(int(digest(self.options.seed, self.scene.name), 16))
        chosen = defaultdict(list)
        for swaps in judged.swaps:
            pairs = {swap: self._pair(swaps, swap) for swap in swaps.passed} if self.rejected else {}
            rejected = {swap: pair for swap, pair in pairs.items() if pair.identity in self.rejected}
            drops["swaps"] += [
                Drop(p.label, Reason.REJECTED, "The user has rejected it.") for p in rejected.values()
            ]
            for real, reference in sorted(
                choose_swaps(swaps.passed, swaps.crops, self.options.pairs_per_mask, rng, rejected)
            ):
                chosen[real].append((swaps, reference))
        return dict(sorted(chosen.items()))

    def _pair(self, swaps: Swaps, swap: Swap) -> Pair:
        real, reference = (self._shot(name) for name in swap)
        return Pair(
            edit=SWAP,
            method=SWAP,
            scene=self.scene.name,
            photo=real.name,
            photo_checksum=self.checksums[real.name],
            photo_light=real.light,
            reference=reference.name,
            reference_light=reference.light,
            shift=swaps.shift(swap),
            **swaps.placed[real.name].record(),
            **vars(swaps.passed[swap]),
        )

    def _write(self, chosen: Chosen, judged: Judged, writer: PairWriter) -> list[str]:
        fingerprints = []
        for number, (real, swapped) in enumerate(chosen.items()):
            writer.start(self._shot(real).id, judged.pixels[real])
            for swaps, reference in swapped:
                swap = real, reference
                writer.add(self._pair(swaps, swap), swaps.placed[real], swaps.paste(swap, judged.pixels))
            if number % -(-len(chosen) // FINGERPRINTS) == 0:
                fingerprints.append(f"{STATE_FOLDER}/fingerprints/{self._shot(real).id}.bin")
                writer.write(fingerprints[-1], fingerprint(judged.pixels[real]).to_bytes())
        return fingerprints

    def _account(self, judged: Judged, writer: PairWriter) -> None:
        """Record the swaps that failed, and the masks and the scene that are left without a pair."""
        drops, used = writer.drops, {pair.mask_source for pair in writer.pairs}
        of_all_masks = list(drops["swaps"])
        for swaps in judged.swaps:
            drops["swaps"] += swaps.drops
            if swaps.foreground.name not in used:
                drops["masks"].append(_no_pair(swaps.foreground.name, of_all_masks + swaps.drops))
        if not writer.pairs:
            drops["scenes"].append(_no_pair(self.scene.name, drops["swaps"]))

    def _shot(self, name: str) -> Shot:
        return next(shot for shot in self.scene.shots if shot.name == name)


def _decode(
    shots: Sequence[Shot], sizes: Mapping[str, Size], cropping: Cropping, drops: Drops
) -> Iterator[tuple[str, np.ndarray]]:
    for shot in shots:
        own = cropping.centred_in(sizes[shot.name])
        oversampling = 1 if own.crop.size == own.photo_size else OVERSAMPLING  # for a crop's edge
        try:
            yield shot.name, np.ascontiguousarray(to_uint8(read_crop(shot.path, own, None, oversampling)))
        except (InputError, MissingExtraError) as error:
            drops["swaps"].append(shot.unreadable(error))


def _charts_in(reals: Sequence[np.ndarray], cropping: Cropping) -> list[np.ndarray]:
    """Return the outlines of the charts in some real images, in the pixels of the whole shot."""
    scale = np.divide(cropping.crop.size, cropping.size)
    return [chart.outline * scale + cropping.crop[:2] for real in reals for chart in find_charts(real)]


def _no_pair(name: str, drops: list[Drop]) -> Drop:
    reasons = ", ".join(f"{count} {reason}" for reason, count in Tally(0, drops).reasons.most_common())
    return Drop(name, Reason.NO_PAIR, f"No swap passed ({reasons}).")
