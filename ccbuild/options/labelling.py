"""The options of the commands that make masks."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from ccbuild.options import Options, Parallel, Writing, argument, option, output_option

SEGMENTER = "facebook/sam2.1-hiera-tiny"
REVIEW_PORT = 8642


@dataclass(frozen=True, kw_only=True)
class Segmenting(Options):
    model: str | Path = option("A SAM 2 model: hub name or folder.", SEGMENTER)
    device: str = option("Where to run it: cpu, or a device such as cuda.", "cpu")


@dataclass(frozen=True)
class ProposalOptions(Parallel, Segmenting, Writing):
    work: Path = argument("WORK|SCENES")
    output: Path = output_option(
        "MASKS", "Folder for the masks. Whatever has a mask there already is left alone."
    )


@dataclass(frozen=True)
class ReviewOptions(Segmenting):
    work: Path = argument()
    _: KW_ONLY
    masks: Path = option("The folder of masks to show and add to; it need not exist yet.", metavar="MASKS")
    port: int | None = option(
        f"Port on 127.0.0.1.  [default: {REVIEW_PORT}, or a free one]", None, within=(0, 65535)
    )
