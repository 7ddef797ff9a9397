"""ccHarmony's edit (section 2.3): from the photo's light, through standard light, to a reference's."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ccbuild.composites.edits import Change, Edit, EditInputs, Pool, Sample
from ccbuild.curation.selection import revise
from ccbuild.curation.work import MANIFEST, Photo, Work, read_work
from ccbuild.datasets.layout import Split
from ccbuild.drops import Drop
from ccbuild.errors import InputError
from ccbuild.jobs.parallel import LazyList
from ccbuild.lights.light import Light
from ccbuild.lights.methods import Method, Target, method_named
from ccbuild.lights.references import Reference, read_references, spectral_references
from ccbuild.lights.relighting import CpuRelighter, relight, relight_on
from ccbuild.masks.foregrounds import Foreground
from ccbuild.options.datasets import SPECTRAL

if TYPE_CHECKING:
    from torch import Tensor

EXPOSURE_STEP = 0.1  # in stops; so coarse that one more light seldom changes a pool's centre


@dataclass(frozen=True, eq=False)
class LightChange(Change):
    """A change that the relighting kernels apply."""

    source: Light
    method: Method
    target: Target

    def apply(self, real: np.ndarray, foreground: Foreground) -> np.ndarray:
        return relight(real[foreground.box.slices], self.source, self.target, foreground.mask, self.method)

    def preview(self, real: np.ndarray, foreground: Foreground, sample: Sample) -> np.ndarray:
        _relighter(sample, self.source, self.method).relight(self.target, out := np.empty_like(sample.pixels))
        return out

    @classmethod
    def apply_each(
        cls, changes: Sequence[Self], real: np.ndarray, foreground: Foreground, device: str
    ) -> Iterator[np.ndarray]:
        """The foreground goes to standard light once, and from there to each target."""
        first, targets = changes[0], [change.target for change in changes]
        return relight_on(
            device, real[foreground.box.slices], first.source, targets, foreground.mask, first.method
        )

    @classmethod
    def apply_batch(cls, changes: Sequence[Self], reals: "Tensor", masks: "Tensor", device: str) -> "Tensor":
        from ccbuild.lights.batch import relight_batch

        sources, targets = [c.source for c in changes], [c.target for c in changes]
        return relight_batch(reals.to(device), sources, targets, masks.to(device), changes[0].method)


@lru_cache(maxsize=1)
def _relighter(sample: Sample, source: Light, method: Method) -> CpuRelighter:
    """A sample goes to standard light once, for all the changes that are tried on it."""
    return CpuRelighter(sample.pixels, None, source, method, reuse=True)


@dataclass(frozen=True, eq=False)
class Relighting(LightChange):
    reference: Reference

    @classmethod
    def under(cls, source: Light, method: str, reference: Reference) -> Self:
        return cls(source, method_named(method), reference.light, reference)

    def record(self) -> dict[str, Any]:
        light = self.reference.light
        return {
            "method": self.method.name,
            "reference": self.reference.name,
            "reference_checksum": self.reference.checksum,
            "reference_stops": round(light.stops, 2),
            "parameters": {"exposure": round(light.exposure, 2), "warmth": round(light.warmth, 2)},
        }

    def key(self) -> object:
        return self.reference.key


class LightEdit(Edit):
    """A photo with a chart takes the lights of the WORK's other charts, unless `--lights` names others."""

    def __init__(self, inputs: EditInputs) -> None:
        options = inputs.options
        self._method, self._origins = options.method, dict[bool, str]()
        self._pools: dict[tuple[Split, bool], Pool] = {}  # by split, and by whether the photo has a chart
        outside = None
        for has_chart in sorted({bool(masked.photo.charts) for masked in inputs.photos.masked}):
            if options.lights is None and has_chart:
                own = _lights_of(inputs.photos.work)
                divided = {s: [r for r in own if inputs.splits.by_photo.get(r.name) == s] for s in Split}
                self._origins[has_chart] = "measured from the charts in other photos of this set"
            else:
                outside = outside or outside_lights(options.lights, options.seed, inputs.drops)
                divided, self._origins[has_chart] = inputs.splits.divide(outside[0]), outside[1]
            for split, references in divided.items():
                self._pools[split, has_chart] = Pool(
                    references if has_chart else centred(references), options.seed
                )

    def draw(
        self, photo: Photo, split: Split, category: str | None, count: int, shuffle: int
    ) -> Sequence[Change]:
        references = self._pools[split, bool(photo.charts)].draw(photo, count, shuffle)
        return LazyList(partial(Relighting.under, photo.light, self._method), references)

    def balances(self, photo: Photo) -> tuple[str, ...]:
        return () if photo.charts else ("brightness",)

    def describe(self) -> str:
        origins = " ".join(
            f"For photos {'with' if has_chart else 'without'} a chart, the references are {origin}."
            for has_chart, origin in self._origins.items()
        )
        return (
            "The foreground is relit from its photo's light, through standard light, to a reference light, "
            f"as in ccHarmony: Color-checker based Image Harmonization Dataset. {origins}"
        )


def centred(references: Sequence[Reference]) -> list[Reference]:
    """Return the lights with their median exposure moved to standard, for photos in standard light.

    Real charts are mostly darker than standard, which would teach a model simply to brighten.
    """
    median = np.median([reference.light.exposure for reference in references] or [0])
    stops = -round(median / EXPOSURE_STEP) * EXPOSURE_STEP
    return [replace(reference, light=reference.light.exposed(stops)) for reference in references]


def outside_lights(lights: str | Path | None, seed: int, drops: list[Drop]) -> tuple[list[Reference], str]:
    """Return the lights that `--lights` names, and in a few words where they come from."""
    if not isinstance(lights, Path):
        return spectral_references(seed), "rendered from the spectra of lamps and cameras, not measured"
    if not (lights / MANIFEST).is_file():
        if not lights.is_dir():
            raise InputError(
                f"{lights}: no such folder. --lights takes a WORK, a folder of CSV files, or {SPECTRAL}."
            )
        references, unreadable = read_references(lights)
        drops += unreadable
        return references, f"read from the CSV files in {lights.resolve().name}"
    work, _ = revise(read_work(lights))
    if not (references := _lights_of(work)):
        raise InputError(f"{lights}: has no kept photo with a chart, so it has no lights to lend.")
    scenes = defaultdict(list)
    for photo in work.photos:
        scenes[photo.scene].append(str(photo.checksum))
    references = [replace(reference, scene_photos=scenes[reference.scene]) for reference in references]
    return references, f"measured from the charts of another set of photos, {lights.resolve().name}"


def _lights_of(work: Work) -> list[Reference]:
    return [
        Reference(p.name, p.light, str(p.scene), str(p.checksum)) for p in work.photos if p.kept and p.charts
    ]
