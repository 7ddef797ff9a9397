"""The options of the commands that build, check and export a DATASET."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from itertools import count
from math import inf
from pathlib import Path
from typing import Any

from ccbuild.errors import InputError
from ccbuild.options import (
    MIN_SIDE,
    QUALITY,
    SIDE,
    Clustered,
    OfSubsets,
    Options,
    Parallel,
    Seeded,
    Writing,
    argument,
    option,
    output_option,
)
from ccbuild.options.photos import CropLimit

EDITS = {
    "light": "ccbuild.composites.edits.light:LightEdit",
    "camera": "ccbuild.composites.edits.camera:CameraEdit",
    "transfer": "ccbuild.composites.edits.transfer:TransferEdit",
    "lut": "ccbuild.composites.edits.lut:LutEdit",
}
SPECTRAL = "spectral"  # stands for rendered charts in --lights
METHODS = ("default", "paper")
SPLITS = ("train", "test")
EXPORT_FORMATS = ("harmonizer", "diffharmony", "webdataset", "parquet")


def _name(default: str) -> Any:
    return option("Name of the subset; several can share one DATASET.", default, shapes_result=False)


def _test_fraction(default: float) -> Any:
    return option("Share of the scenes to hold out for testing.", default, within=(0, 1))


@dataclass(frozen=True, kw_only=True)
class ForegroundLimits(Options):
    min_foreground: float = option(
        "Smallest share of the picture that a foreground may cover.", 0.002, within=(0, 1)
    )
    max_foreground: float = option(
        "Largest share of the picture that a foreground may cover.", 0.8, within=(0, 1)
    )
    foregrounds_per_photo: int = option(
        "Foregrounds for each picture; the largest are kept.", 5, within=(1, inf)
    )
    categories: tuple[str, ...] = option(
        "Use only objects of these categories, where annotations name them; repeatable, or with commas.",
        (),
        metavar="NAMES",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_foreground >= self.max_foreground:
            raise InputError("--min-foreground must be less than --max-foreground.")


@dataclass(frozen=True, kw_only=True)
class Encoding(Options):
    max_size: int | None = option(
        "Reduce pictures to this longer side.", None, metavar="PIXELS", within=(MIN_SIDE, inf)
    )
    quality: int = option("JPEG quality, 1 to 100.", QUALITY, within=(1, 100))


@dataclass(frozen=True, kw_only=True)
class LeastChange(Options):
    min_change: float = option(
        "Least mean ΔE of a foreground's change; 2.3 is just noticeable.", 3.0, metavar="ΔE", within=(0, 100)
    )


@dataclass(frozen=True, kw_only=True)
class PairRules(LeastChange, ForegroundLimits, Seeded):
    """What both constructions ask of a pair, and how they split."""

    test_fraction: float = _test_fraction(0.29)  # as in ccHarmony
    licences: tuple[str, ...] = option(
        "Use only photos under these licences, such as cc-by. derivatives and commercial stand for all "
        "that allow those.",
        (),
        metavar="NAMES",
    )
    credits: Path | None = option(
        "A CSV file of each photo's licence, source and author.", None, metavar="FILE"
    )


@dataclass(frozen=True, kw_only=True)
class EditChoice(LeastChange):
    edits: tuple[str | Callable[..., Any] | tuple[Any, float], ...] = option(
        f"How to change foregrounds: {', '.join(EDITS)}. Repeat it to mix edits by weight.  "
        "[default: light; for photos with no chart and no --lights, camera]",
        (),
        flag="--edit",
        metavar="NAME[:WEIGHT]",
    )
    method: str = option(
        "How the light edit fits a light; paper is the ccHarmony paper's fit.", METHODS[0], choices=METHODS
    )
    lights: str | Path | None = option(
        "Take reference lights from another WORK, from ccHarmony CSV files, or from rendered charts.",
        None,
        metavar="WORK|DIR|spectral",
    )
    luts: Path | None = option("A folder of .cube files, for the lut edit.", None, metavar="DIR")

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.lights, str):
            is_folder = self.lights.lower() != SPECTRAL
            object.__setattr__(self, "lights", Path(self.lights) if is_folder else SPECTRAL)
        chosen = self.chosen_edits()
        if ("lut" in chosen) != bool(self.luts):
            raise InputError("--edit lut and --luts DIR go together. Give both, or neither.")
        if self.lights and chosen and not chosen.keys() & {"light", "camera"}:
            raise InputError("--lights serves the edits light and camera. Add one of them, or leave it out.")

    def settings(self) -> dict[str, Any]:
        edits = [
            name if weight == 1 else f"{name}:{weight:g}" for name, (_, weight) in self.chosen_edits().items()
        ]
        return super().settings() | {"edits": edits}

    def chosen_edits(self) -> dict[str, tuple[Callable[..., Any] | None, float]]:
        """Return by name each edit's function, if it is the user's, and its weight."""
        chosen: dict[str, tuple[Callable[..., Any] | None, float]] = {}
        for given in self.edits:
            edit, weight = _edit_and_weight(given)
            if callable(edit):
                stem = function_name(edit)
                names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
                chosen[next(name for name in names if name not in (*chosen, *EDITS, "swap"))] = edit, weight
            else:
                chosen[edit] = None, chosen.get(edit, (None, 0))[1] + weight
        return chosen


def function_name(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", "function").strip("<>")


def _edit_and_weight(given: Any) -> tuple[Any, float]:
    edit, *weight = (
        given.lower().split(":", 1)
        if isinstance(given, str)
        else given
        if isinstance(given, tuple)
        else [given]
    )
    if not callable(edit) and edit not in EDITS:
        raise InputError(
            f"There is no edit {edit!r}. Choose from: {', '.join(EDITS)}, or give a function of your own."
        )
    with suppress(ValueError, TypeError):
        if 0 < (number := float(*weight or [1])) < inf:
            return edit, number
    raise InputError(f"The weight of an edit must be a number above 0, not {weight[0]!r}.")


@dataclass(frozen=True, kw_only=True)
class EditOptions(EditChoice, Parallel, PairRules):
    """How the foregrounds of a WORK are changed, with files or without."""

    masks: Path = option("A folder of masks, or an annotation file.", metavar="MASKS", shapes_result=False)
    refine_masks: bool = option("Snap each mask to its object's edge.", False)
    split_lists: tuple[Path, ...] = option(
        "A published train or test list, or a folder of them; repeatable.", ()
    )


@dataclass(frozen=True, kw_only=True)
class SubsetOptions(Clustered, Encoding, PairRules, Writing):
    name: str = _name("HChecker")
    splits_from: Path | None = option(
        "Keep the splits and rejected pairs of this earlier subset.",
        None,
        metavar="SUBSET",
        shapes_result=False,
    )
    compare: Path | None = option(
        "Plot this dataset's changes beside the new subset's, in its report.",
        None,
        metavar="DATASET",
        shapes_result=False,
    )


@dataclass(frozen=True)
class CompositeOptions(EditOptions, SubsetOptions):
    work: Path = argument()
    output: Path = output_option("DATASET", "Root of the dataset, in the iHarmony4 layout.")
    _: KW_ONLY
    references: int = option("Composites for each foreground.", 10, within=(1, inf))
    device: str = option("Where to relight: cpu, or a torch device such as cuda.", "cpu")


@dataclass(frozen=True)
class OnTheFlyOptions(EditOptions):
    work: Path = argument()
    _: KW_ONLY
    split: str = option("The foregrounds to serve.", SPLITS[0], choices=SPLITS)
    size: int = option("Side of the square pictures.", SIDE, within=(MIN_SIDE, inf))
    dataset: Path | None = option("A DATASET whose splits it must keep.", None)


@dataclass(frozen=True)
class HviditOptions(SubsetOptions, CropLimit):
    """The paper's HVIDIT has 3336 pairs from 300 scenes, 24 of them for testing."""

    scenes: Path = argument()
    output: Path = output_option("DATASET", "Root of the dataset, in the iHarmony4 layout.")
    _: KW_ONLY
    masks: Path = option(
        "Masks, each named after its scene or after one of its shots.", metavar="MASKS", shapes_result=False
    )
    pairs_per_mask: int = option(
        "Composites for each mask, spread over temperature, direction and strength of change.",
        11,
        within=(1, inf),
    )
    name: str = _name("HVIDIT")
    test_fraction: float = _test_fraction(0.08)


@dataclass(frozen=True)
class BuildOptions(Clustered, Writing):
    recipe: Path = argument()
    output: Path = output_option("DATASET", "Root of the dataset, in the iHarmony4 layout.")
    _: KW_ONLY
    work: Path | None = option("Folder for each subset's WORK.  [default: DATASET-work]", None, metavar="DIR")
    functions: tuple[str | Callable[..., Any], ...] = option(
        "A function of your own that the recipe names as an edit; repeatable.",
        (),
        flag="--function",
        metavar="FILE.py:NAME",
    )
    device: str = option("Where to relight: cpu, or a torch device such as cuda.", "cpu")


@dataclass(frozen=True)
class CheckOptions(Parallel):
    dataset: Path = argument()


@dataclass(frozen=True)
class ExportOptions(Parallel, OfSubsets, Encoding, Writing):
    dataset: Path = argument()
    output: Path = output_option("DIR", "Folder for the export, outside DATASET.")
    _: KW_ONLY
    format: str = option("The layout to write.", choices=EXPORT_FORMATS)
    size: int | None = option(
        "Resize pictures to squares of this side.", None, metavar="PIXELS", within=(MIN_SIDE, 12000)
    )
    shard_size: int = option("Most pairs in one shard.", 1000, metavar="PAIRS", within=(1, inf))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size and self.max_size:
            raise InputError("Give --size or --max-size, not both.")


@dataclass(frozen=True)
class DemoOptions(Parallel, Seeded, Writing):
    output: Path = output_option("DIR", "Folder for it all.", "demo")
