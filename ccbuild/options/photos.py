"""The options of the commands that read a folder of photos."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from ccbuild.options import Clustered, Options, Parallel, Writing, argument, option, output_option

DETECTORS = ("ccbuild", "colour")
ENCODINGS = AUTO, LINEAR, FINISHED = "auto", "linear", "finished"


@dataclass(frozen=True, kw_only=True)
class CropLimit(Options):
    min_crop: float = option("Drop a photo whose crop keeps less than this share.", 0.5, within=(0, 1))


@dataclass(frozen=True, kw_only=True)
class Criteria(CropLimit):
    """The options that decide which photos are kept."""

    detector: str = option(
        "ccbuild's own chart finder, or colour-checker-detection.", DETECTORS[0], choices=DETECTORS
    )
    assume_neutral: bool = option("Keep photos with no chart, as if in standard light.", False)
    encoding: str = option(
        "Whether the files are linear camera frames, to be developed, or finished photos.",
        AUTO,
        choices=ENCODINGS,
    )


@dataclass(frozen=True)
class ExtractOptions(Clustered, Criteria, Writing):
    photos: Path = argument()
    output: Path = output_option("WORK", "Folder for photos.jsonl, decisions.csv and report.html.")
    _: KW_ONLY
    masks: Path | None = option(
        "Your masks: they are not read as photos, and of near-duplicates a masked one is kept.",
        None,
        metavar="MASKS",
    )
    write_crops: bool = option("Save each kept photo's crop in WORK/crops, for labelling.", False)
    annotations: Path | None = option(
        "Chart coordinates from NUS, Gehler or Rendered WB.", None, metavar="DIR"
    )
    patch_colors: Path | None = option(
        "Take each photo's light from its ccHarmony CSV file.", None, metavar="DIR"
    )


@dataclass(frozen=True)
class DuplicateOptions(Parallel):
    photos: Path = argument()
