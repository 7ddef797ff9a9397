"""Reference lights: those of a WORK's own charts, and those that `--lights` brings from outside."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ccbuild.dataset.drops import Drop, Reason
from ccbuild.dataset.published.patch_colours import read_patch_colours
from ccbuild.dataset.work.photo import Photo
from ccbuild.errors import InputError
from ccbuild.images.folders import find_files
from ccbuild.jobs.files import digest
from ccbuild.lights.light import Light

SPECTRAL = "spectral"
SPECTRAL_LIGHTS = 300


@dataclass(frozen=True, eq=False)
class Reference:
    name: str  # of its photo, file or lamp
    light: Light
    scene: str
    checksum: str  # of its photo, or else of its colours
    kin: Sequence[str] = ()  # for another WORK's light, the checksums of its scene's photos, dropped ones too

    @cached_property
    def key(self) -> str:
        """Changes whenever a composite under this reference would."""
        return digest(self.name, self.checksum, self.light.patches.tolist())

    @classmethod
    def of_photo(cls, photo: Photo) -> "Reference":
        return cls(photo.name, photo.light, str(photo.scene), str(photo.checksum))

    @classmethod
    def of_light(cls, name: str, light: Light) -> "Reference":
        return cls(name, light, name, digest(light.patches.round(6).tolist()))


def spectral_references(seed: int) -> list[Reference]:
    from ccbuild.lights.spectral import spectral_lights

    return [Reference.of_light(name, light) for name, light in spectral_lights(SPECTRAL_LIGHTS, seed).items()]


def read_references(folder: Path) -> tuple[list[Reference], list[Drop]]:
    """Return the lights of a folder of ccHarmony CSV files, and the files that cannot be read."""
    references, drops = [], []
    for path in find_files(folder, {".csv"}):
        name = path.relative_to(folder).as_posix()
        try:
            references.append(Reference.of_light(name, Light.from_patches(read_patch_colours(path))))
        except InputError as error:
            drops.append(Drop(name, Reason.UNREADABLE, str(error).replace(str(path), name)))
    if not references:
        cause = f" {drops[0].detail}" if drops else ""
        raise InputError(f"{folder}: is neither a WORK nor a folder of ccHarmony CSV files.{cause}")
    scenes: dict[str, str] = {}  # copies of one file are one light
    return [replace(r, scene=scenes.setdefault(r.checksum, r.scene)) for r in references], drops
