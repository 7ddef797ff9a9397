"""Fit the WEIGHTS by which `propose-masks` ranks SAM's candidates, and compare them with the present ones.

    python tools/fit_proposal_weights.py PHOTOS MASKS

A candidate is right if its IoU with one of its photo's masks is 0.7 or more. A logistic regression predicts
that from the candidate's traits. Needs the `segment` extra.
"""
# ruff: noqa: T201

import io
import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

from ccbuild.errors import CcbuildError, InputError
from ccbuild.images.folders import find_pictures
from ccbuild.images.pixels import fit_within, shrink, size_of
from ccbuild.images.reading import UnreadableError, read_photo
from ccbuild.jobs.files import checksum, digest, write_atomically
from ccbuild.masks import proposals
from ccbuild.masks.pictures import resize_mask
from ccbuild.masks.proposals import MAX_CUT_OFF, SEARCH_SIDE, WEIGHTS, find_candidates
from ccbuild.masks.sources import MaskSource, match_masks
from ccbuild.options.labelling import SEGMENTER
from ccbuild.recipes.propose_masks import PICTURE_SIDE

NAMES = list(WEIGHTS)
GOOD_IOU, FOLDS = 0.7, 5


@dataclass(frozen=True, eq=False)
class Example:
    """One photo's candidates."""

    traits: np.ndarray  # (candidates, traits), in the order of NAMES
    ious: np.ndarray  # of each candidate with the mask that is most like it

    def is_ranked_right(self, weights: np.ndarray) -> bool:
        """Say whether the first candidate that `propose` would consider is a right one."""
        allowed = self.traits[:, NAMES.index("cut off")] <= MAX_CUT_OFF
        return bool(
            allowed.any() and self.ious[allowed][np.argmax(self.traits[allowed] @ weights)] >= GOOD_IOU
        )


def fit(examples: Sequence[Example]) -> np.ndarray:
    """Return a weight for each trait. Standardising makes the penalty treat the traits alike."""
    traits = np.concatenate([example.traits for example in examples])
    right = np.concatenate([example.ious for example in examples]) >= GOOD_IOU
    if right.all() or not right.any():
        raise InputError("The fit needs both right and wrong candidates. Give more photos with masks.")
    scaler = StandardScaler().fit(traits)
    return LogisticRegression(max_iter=1000).fit(scaler.transform(traits), right).coef_[0] / scaler.scale_


def cross_validate(examples: Sequence[Example]) -> int:
    """Return how many photos are ranked right by weights that were fitted without them."""
    right = 0
    for training, testing in KFold(FOLDS, shuffle=True, random_state=0).split(examples):
        weights = fit([examples[index] for index in training])
        right += sum(examples[index].is_ranked_right(weights) for index in testing)
    return right


def comparison(examples: Sequence[Example]) -> str:
    if len(examples) < FOLDS:
        raise InputError(f"Only {len(examples)} photos have a mask and can be read. Give at least {FOLDS}.")
    present = np.array(list(WEIGHTS.values()))
    weights = zip(NAMES, present, fit(examples), strict=True)
    counts = {
        "present weights": sum(example.is_ranked_right(present) for example in examples),
        "fitted weights, cross-validated": cross_validate(examples),
        "best possible ranking": sum((example.ious >= GOOD_IOU).any() for example in examples),
    }
    return "\n".join(
        [
            f"{'trait':32}{'present':>9}{'fitted':>9}",
            *(f"{name:32}{old:9.1f}{new:9.1f}" for name, old, new in weights),
            f"\nPhotos, of {len(examples)}, whose first candidate is right:",
            *(f"{name:32}{count:9}{count / len(examples):9.0%}" for name, count in counts.items()),
            "The present weights score too well on any photos that they were fitted on.",
        ]
    )


def measure(photo: Path, sources: Sequence[MaskSource], model: str, device: str) -> Example:
    from ccbuild.masks.sam import load_sam

    picture = shrink(read_photo(photo, PICTURE_SIDE), PICTURE_SIDE)
    size = fit_within(size_of(picture), SEARCH_SIDE)
    truths = []
    for source in sources:
        for mask in source.objects():
            if isinstance(mask, UnreadableError):
                raise mask
            truths.append(resize_mask(mask, size))
    candidates = find_candidates(picture, load_sam(model, device).encode(picture, SEARCH_SIDE))
    ious = [max(_iou(guess.mask(size), truth) for truth in truths) for guess in candidates.guesses]
    return Example(np.array([candidates.traits.get(name, []) for name in NAMES]).T, np.array(ious))


def _iou(one: np.ndarray, other: np.ndarray) -> float:
    return cv2.countNonZero(one & other) / max(cv2.countNonZero(one | other), 1)


def read_examples(
    photos: Path, masks: Path, count: int | None, cache: Path, model: str, device: str
) -> Iterator[Example]:
    """Yield the photos that have a mask, in a fixed random order, measuring those that `cache` lacks."""
    names = [path.relative_to(photos).as_posix() for path in find_pictures(photos, apart_from=masks)]
    matched = match_masks(masks, {name: name for name in names}, photos)
    random.Random(1).shuffle(names)  # the order of bench_masks, which scores the last 100
    masked = [name for name in names if name in matched.by_owner]
    print(f"{len(masked)} of {len(names)} photos have a mask; {len(matched.drops)} masks are unused.")
    for name in masked[:count]:
        sources = matched.by_owner[name]
        try:
            key = [checksum(photos / name), [source.content() for source in sources], model]
            path = cache / f"{digest(key, checksum(Path(proposals.__file__)))}.npz"
            if not path.exists():
                np.savez(content := io.BytesIO(), **vars(measure(photos / name, sources, model, device)))
                write_atomically(path, content.getvalue())
        except (UnreadableError, OSError) as error:
            print(f"Skipped {name}: {error}", file=sys.stderr)
            continue
        with np.load(path) as stored:
            yield Example(**stored)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("photos", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("masks", type=click.Path(exists=True, path_type=Path))
@click.option("--count", type=click.IntRange(FOLDS), help="Use this many of the photos, not all.")
@click.option(
    "--cache", type=click.Path(path_type=Path), default="build/traits", help="Keep the traits here."
)
@click.option("--model", default=SEGMENTER, help="A SAM 2 checkpoint or folder.")
@click.option("--device", default="cpu", help="A torch device.")
def main(photos: Path, masks: Path, count: int | None, cache: Path, model: str, device: str) -> None:
    try:
        print(comparison(list(read_examples(photos, masks, count, cache, model, device))))
    except CcbuildError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
