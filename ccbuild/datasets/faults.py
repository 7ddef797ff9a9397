"""What can be wrong with a dataset in the iHarmony4 layout."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class Rule(StrEnum):
    """The ways to break a dataset, in the order in which they are reported."""

    # lists and names
    UNREADABLE_LIST = "unreadable-list"
    STRAY_LIST = "stray-list"
    BLANK_LINE = "blank-line"
    BAD_LINE = "bad-line"
    LISTED_TWICE = "listed-twice"
    LISTS_DISAGREE = "lists-disagree"
    NO_PAIRS = "no-pairs"
    BAD_NAME = "bad-name"
    # files
    MISSING = "missing"
    UNREADABLE = "unreadable"
    TURNED = "turned"
    WRONG_SIZE = "wrong-size"
    MASK_NOT_BINARY = "mask-not-binary"
    EMPTY_MASK = "empty-mask"
    FULL_MASK = "full-mask"
    BACKGROUND_DIFFERS = "background-differs"
    CHART_IN_VIEW = "chart-in-view"
    # splits
    PAIR_IN_BOTH_SPLITS = "pair-in-both-splits"
    SCENE_IN_BOTH_SPLITS = "scene-in-both-splits"
    LIGHT_IN_BOTH_SPLITS = "light-in-both-splits"


@dataclass(frozen=True, slots=True)
class DatasetFault:
    file: str  # POSIX path from the dataset's root
    rule: Rule
    detail: str  # a sentence


def fault_in(root: Path, path: Path, rule: Rule, detail: str) -> DatasetFault:
    return DatasetFault(path.relative_to(root).as_posix(), rule, detail)
