"""The options of the commands that make masks."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from ccbuild.options import Options, Parallel, argument, option, output_option
from ccbuild.options.datasets import EditChoice

SEGMENTER = "facebook/sam2.1-hiera-tiny"
REVIEW_PORT = 8642


@dataclass(frozen=True, kw_only=True)
class Segmenting(Options):
    model: str | Path = option("A SAM 2 model: hub name or folder.", SEGMENTER)
    device: str = option("Where to run it: cpu, or a device such as cuda.", "cpu")


@dataclass(frozen=True)
class ProposalOptions(Parallel, Segmenting):
    work: Path = argument("WORK|SCENES")
    output: Path = output_option(
        "MASKS", "Folder for the masks. Whatever has a mask there already is left alone."
    )
    _: KW_ONLY
    overwrite: bool = option(
        "Propose afresh in place of proposals that no one has edited or accepted.", False, shapes_result=False
    )


@dataclass(frozen=True)
class ReviewOptions(Segmenting, EditChoice):
    work: Path = argument("WORK|DATASET")
    _: KW_ONLY
    masks: Path | None = option(
        "For a WORK: the folder of masks to show and add to. It need not exist yet.", None, metavar="MASKS"
    )
    port: int | None = option(
        f"Port on 127.0.0.1.  [default: {REVIEW_PORT}, or a free one]", None, within=(0, 65535)
    )
