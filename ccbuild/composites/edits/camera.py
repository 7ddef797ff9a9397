"""A change of light as another camera would render it. The default for photos with no chart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ccbuild.composites.edits import Change, Edit, EditInputs, Pool, random_for
from ccbuild.composites.edits.light import LightChange, centred, outside_lights
from ccbuild.curation.work import Photo
from ccbuild.datasets.layout import Split
from ccbuild.jobs.parallel import LazyList
from ccbuild.lights.methods import RENDERING
from ccbuild.lights.references import Reference
from ccbuild.lights.rendering import Rendering, draw_settings, rendering_of


@dataclass(frozen=True, eq=False)
class CameraChange(LightChange):
    target: Rendering
    reference: Reference | None = None

    def record(self) -> dict[str, Any]:
        parameters = {name: getattr(self.target, name) for name in self.target.__dataclass_fields__}
        used = (
            {"reference": self.reference.name, "reference_checksum": self.reference.checksum}
            if self.reference
            else {}
        )
        return used | {"parameters": parameters}


class CameraEdit(Edit):
    """Every change is drawn afresh, so the splits share none. `--lights` takes the place of the lamps."""

    sample_pixels = 500

    def __init__(self, inputs: EditInputs) -> None:
        options = inputs.options
        self._seed, self._pools = options.seed, dict[Split, Pool]()
        self._origin = "rendered from the spectra of lamps and cameras, not measured"
        if options.lights:
            lights, self._origin = outside_lights(options.lights, options.seed, inputs.drops)
            self._pools = {
                split: Pool(centred(some), options.seed)
                for split, some in inputs.splits.divide(lights).items()
            }

    def draw(
        self, photo: Photo, split: Split, category: str | None, count: int, shuffle: int
    ) -> Sequence[Change]:
        source = photo.light
        settings = draw_settings(random_for(self._seed, photo, shuffle), count)
        lights = self._pools[split].draw(photo, count, shuffle) if self._pools else [None] * count

        def change(number: int) -> CameraChange:
            rendering = rendering_of(settings[number])
            if reference := lights[number]:
                figures = {
                    name: round(getattr(reference.light, name), 2) for name in ("exposure", "warmth", "tint")
                }
                rendering = replace(rendering, lamp=None, camera=None, **figures)
            return CameraChange(source, RENDERING, rendering, reference)

        return LazyList(change, range(len(lights)))

    def balances(self, photo: Photo) -> tuple[str, ...]:
        return "brightness", "warmth"

    def describe(self) -> str:
        return (
            "The foreground is shown under another light, as another camera would render it: exposure, white "
            f"balance, tone curve, saturation and flare are drawn at random. The lights are {self._origin}."
        )
