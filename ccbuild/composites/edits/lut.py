"""Grade the foreground with one of a folder of .cube files."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ccbuild.composites.edits import Change, Edit, EditInputs, Pool
from ccbuild.composites.edits.tables import ColourChange, grid, look_up, packed
from ccbuild.curation.work import Photo
from ccbuild.datasets.layout import Split
from ccbuild.drops import Drop, Reason
from ccbuild.errors import InputError
from ccbuild.images.folders import find_files
from ccbuild.images.pixels import to_float, to_uint8
from ccbuild.jobs.files import checksum_of, read_text
from ccbuild.jobs.parallel import run_tasks

NODES = 33  # the commonest size of a .cube file


@dataclass(frozen=True, eq=False)
class Lut(ColourChange):
    name: str  # from the folder
    checksum: str  # of its colours, so that copies of a file are one LUT
    colours: np.ndarray  # (NODES**3, 3) float16
    scene: str
    scene_photos: tuple[str, ...] = ()
    nodes = NODES

    def record(self) -> dict[str, Any]:
        return {
            "reference": self.name,
            "reference_checksum": self.checksum,
            "parameters": {"file": self.name},
        }

    def table(self, original: np.ndarray) -> np.ndarray:
        return self.colours

    def packed_table(self, original: np.ndarray) -> np.ndarray:
        return self._packed

    def map_colours(self, colours: np.ndarray, original: np.ndarray) -> np.ndarray:
        pixels = to_uint8(colours[None])
        look_up(pixels, np.ones(pixels.shape[:2], np.uint8), self._packed, NODES)
        return to_float(pixels[0])

    @cached_property
    def _packed(self) -> np.ndarray:
        return packed(self.colours.astype(np.float32))


class LutEdit(Edit):
    def __init__(self, inputs: EditInputs) -> None:
        options, luts = inputs.options, []
        assert options.luts
        paths = find_files(options.luts, {".cube"})
        for path, colours in zip(
            paths, run_tasks(_read, paths, label="Reading LUTs", workers=options.workers), strict=True
        ):
            name = path.relative_to(options.luts).as_posix()
            if isinstance(colours, str):
                inputs.drops.append(Drop(name, Reason.UNREADABLE, colours.replace(str(path), name)))
            else:
                content = checksum_of([colours.tobytes()])
                luts.append(Lut(name, content, colours, scene=content))
        if not luts:
            cause = f" {inputs.drops[-1].detail}" if paths else ""
            raise InputError(f"{options.luts}: holds no .cube file that can be read.{cause}")
        distinct = list({lut.checksum: lut for lut in reversed(luts)}.values())
        self._count, self._folder = len(distinct), options.luts.resolve().name
        self._pools = {
            split: Pool(some, options.seed) for split, some in inputs.splits.divide(distinct).items()
        }

    def draw(
        self, photo: Photo, split: Split, category: str | None, count: int, shuffle: int
    ) -> Sequence[Change]:
        return self._pools[split].draw(photo, count, shuffle)

    def describe(self) -> str:
        return f"The foreground is graded with one of the {self._count} LUTs in {self._folder}."


def read_cube(path: Path) -> np.ndarray:
    """Return what a 1D or 3D .cube file makes of the colours of `grid(NODES)`."""
    # colour-science takes a path, and neither a byte order mark nor keywords in lower case.
    lines = (line.partition("#")[0].strip().upper() for line in read_text(path).splitlines())
    with warnings.catch_warnings(), TemporaryDirectory() as scratch:
        warnings.simplefilter("ignore")
        import colour

        plain = Path(scratch, "plain.cube")
        plain.write_text(
            "\n".join(line for line in lines if not line.startswith("TITLE")), "ascii", "replace"
        )
        try:
            colours = colour.read_LUT(plain).apply(grid(NODES))
        except Exception as error:  # the reader has no exception type of its own
            raise InputError(
                f"{path}: is no .cube file, or its rows do not fit its size. Export it again."
            ) from error
    if not np.isfinite(colours).all() or colours.max() > 2:
        raise InputError(f"{path}: its colours are not on 0-1. Export it as a .cube file for sRGB.")
    return colours.clip(0, 1).astype(np.float16)


def _read(path: Path) -> np.ndarray | str:
    try:
        return read_cube(path)
    except InputError as error:
        return str(error)
