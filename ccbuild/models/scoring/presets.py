"""The conventions under which papers score: each resizes, rounds and normalises in its own way."""

from dataclasses import dataclass
from typing import Literal

from ccbuild.errors import InputError
from ccbuild.images.squares import Filter


@dataclass(frozen=True)
class Preset:
    name: str
    summary: str
    filter: Filter = "bicubic"
    peak: Literal["255", "range of the result", "maximum of the real image"] = "255"
    epsilon: float = 0.0
    ssim_range: float = 255.0  # the range that SSIM's two constants are scaled to
    saved_as_jpeg: bool = False

    def describe(self, side: int | None) -> str:
        """Return the sentence that goes with every result."""
        size = f"{side} x {side} px" if side else "full size"
        return f"Preset {self.name}: per-image means at {size}, RGB on 0-255; {self.summary}."


STANDARD = Preset("standard", "bicubic resizing, nearest for masks, peak 255, standard SSIM constants")
DOVENET = Preset(
    "dovenet",
    "bicubic resizing, nearest for masks, peak = the result's range, standard SSIM constants",
    peak="range of the result",
)
ISSAM = Preset(
    "issam",
    "bilinear resizing without antialiasing, soft masks, peak = the real image's maximum, "
    "standard SSIM constants",
    filter="aliased bilinear",
    peak="maximum of the real image",
    epsilon=1e-6,
)
IIH_COMPOSITES = Preset(
    "iih", "bicubic resizing, nearest for masks, peak 255, SSIM constants for 0-1 data", ssim_range=1.0
)
IIH_RESULTS = Preset(
    "iih",
    "bilinear resizing, nearest for masks, JPEG at quality 100, peak 255, SSIM constants for 0-1 data",
    filter="bilinear",
    ssim_range=1.0,
    saved_as_jpeg=True,
)


def find_preset(name: str, *, for_composites: bool) -> Preset:
    """Return the preset of that name. IIH's script treats composites and a model's results differently."""
    iih = IIH_COMPOSITES if for_composites else IIH_RESULTS
    presets = {preset.name: preset for preset in (STANDARD, DOVENET, ISSAM, iih)}
    if name.lower() not in presets:
        raise InputError(f"There is no preset {name!r}. Choose one of: {', '.join(presets)}.")
    return presets[name.lower()]
