"""Keep a scene in one split across a root, although another subset knows it by other photos."""

from collections.abc import Sequence
from pathlib import Path

from ccbuild.datasets.layout import ListedPair, Split
from ccbuild.datasets.lists import read_lists, subset_folders
from ccbuild.duplicates.fingerprints import Fingerprint, fingerprint, spooled_fingerprints
from ccbuild.duplicates.matches import match_photos, scene_groups
from ccbuild.errors import InputError, MissingExtraError
from ccbuild.images.reading import read_photo
from ccbuild.jobs.parallel import run_tasks

SIDE = 800  # twice a fingerprint's


def lookalike_splits(
    root: Path | None, subset: str | None, fingerprints: Sequence[Fingerprint], workers: int | None
) -> list[set[Split]]:
    """Return, for each fingerprint, the splits in which the root's subsets but `subset` show its scene."""
    found: list[set[Split]] = [set() for _ in range(len(fingerprints))]
    if not root or not (others := _real_images(root, subset)):
        return found
    with spooled_fingerprints() as spool:
        for each in fingerprints:
            spool.add(each.to_bytes())
        splits = []
        results = run_tasks(_fingerprint_file, list(others), label="Reading other subsets", workers=workers)
        for listed_for, stored in zip(others.values(), results, strict=True):
            if stored:
                spool.add(stored)
                splits.append(listed_for)
        groups = scene_groups(match_photos(spool, workers), len(spool))
    for group in groups:
        theirs = {split for member in group if member >= len(found) for split in splits[member - len(found)]}
        for member in (member for member in group if member < len(found)):
            found[member] = theirs
    return found


def _real_images(root: Path, subset: str | None) -> dict[Path, set[Split]]:
    """Return the real images that any list names, with their splits."""
    if not any(
        folder.name != subset and any(folder.glob("*.txt")) for folder in [root, *subset_folders(root)]
    ):
        return {}
    lists, reals = read_lists(root), dict[Path, set[Split]]()
    for split in Split:
        for folder, file in sorted(lists.entries(split)):
            if folder != subset:
                reals.setdefault(ListedPair.named(root / folder, folder, file).real, set()).add(split)
    return reals


def _fingerprint_file(path: Path) -> bytes | None:
    try:
        return fingerprint(read_photo(path, SIDE)).to_bytes()
    except (InputError, MissingExtraError):
        return None
