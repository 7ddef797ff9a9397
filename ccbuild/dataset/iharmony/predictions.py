"""Find the file that a model wrote for each pair."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ccbuild.dataset.iharmony.pairs import Pair
from ccbuild.errors import InputError
from ccbuild.images.folders import find_pictures

SUFFIX = "_harmonized"  # as the test scripts of IIH and iSSAM name their results


def find_predictions(folder: Path, pairs: Sequence[Pair]) -> dict[Pair, Path]:
    """Return each pair's prediction: a picture of any type below `folder`, named as its composite.

    Where subsets share a name, or one name occurs twice, the file lies in a folder named after its subset.
    """
    files: dict[str, list[Path]] = {}
    for path in find_pictures(folder):
        files.setdefault(path.stem, []).append(path)
    uses = Counter(Path(pair.file).stem for pair in pairs)
    found = {}
    for pair in pairs:
        stem = Path(pair.file).stem
        candidates = files.get(stem + SUFFIX, []) + files.get(stem, [])
        own = [path for path in candidates if pair.subset in path.relative_to(folder).parts]
        candidates = own if own or uses[stem] > 1 else candidates
        candidates = [path for path in candidates if path.stem != stem] or candidates
        if len(candidates) > 1:
            raise InputError(f"{candidates[0]} and {candidates[1]}: both predict {pair.name}. Remove one.")
        if candidates:
            found[pair] = candidates[0]
    if missing := [pair for pair in pairs if pair not in found]:
        names = ", ".join(pair.name for pair in missing[:5]) + (" and more" if len(missing) > 5 else "")
        raise InputError(
            f"{folder}: {len(missing)} of {len(pairs)} predictions are missing: {names}. Save each under its "
            f"composite's name, as in {missing[0].subset}/{Path(missing[0].file).stem}.png."
        )
    return found
