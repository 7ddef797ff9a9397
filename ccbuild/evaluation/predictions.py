"""Name the methods that are compared, and find each one's result for a picture."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from os.path import abspath
from pathlib import Path, PurePosixPath

from ccbuild.errors import InputError
from ccbuild.images.folders import find_pictures

COMPOSITE = "composite"  # the method that changes nothing
SUFFIX = "_harmonized"  # as the test scripts of IIH, iSSAM and PCT-Net name their results


def tidy_name(name: str) -> str:
    """Return a name with plain letters and spacing. Two that then differ only in case are the same."""
    return " ".join(unicodedata.normalize("NFKC", name).split())


def name_methods(
    sources: Sequence[object], given: Sequence[str], reserved: Collection[str] = ()
) -> list[str]:
    """Return a distinct name for each folder or function: the `given` one, or else its own."""
    if given and len(given) != len(sources):
        raise InputError(
            f"There are {len(sources)} methods but {len(given)} names. Give one --name for each."
        )
    names = [tidy_name(str(name)) for name in given] or _own_names(sources, reserved)
    if clashes := _clashes(names, reserved):
        raise InputError(f"The name '{clashes[0]}' is empty, reserved or used twice. Give another --name.")
    return names


def _own_names(sources: Sequence[object], reserved: Collection[str]) -> list[str]:
    """Folders of one name, as in a/results and b/results, keep enough of their paths to differ."""
    paths = [
        Path(abspath(source)).parts  # noqa: PTH100  # a link goes by its own name
        if isinstance(source, Path)
        else [getattr(source, "__name__", type(source).__name__).strip("<>")]
        for source in sources
    ]
    names = [tidy_name(parts[-1]) for parts in paths]
    for depth in range(2, max(map(len, paths), default=0)):
        clashes = _clashes(names, reserved)
        longer = (tidy_name("/".join(parts[-depth:])) for parts in paths)
        names = [long if name in clashes else name for name, long in zip(names, longer, strict=True)]
    clashes = _clashes(names, reserved)
    return [f"{name} {number}" if name in clashes else name for number, name in enumerate(names, 1)]


def _clashes(names: Sequence[str], reserved: Collection[str]) -> list[str]:
    uses = Counter(name.casefold() for name in [*names, *reserved, ""])
    return [name for name in names if uses[name.casefold()] > 1]


def find_results(folder: Path, pictures: Sequence[str]) -> dict[str, Path]:
    """Return the result that `folder` holds for each picture, such as "Subset/a_1_1.jpg", that has one.

    It is a picture of any type and of the same name, at any depth. Folders tell namesakes apart.
    """
    files: dict[str, list[Path]] = {}
    for path in find_pictures(folder):
        files.setdefault(path.stem, []).append(path)
    wanted = {picture: PurePosixPath(picture) for picture in pictures}
    uses = Counter(picture.stem for picture in wanted.values())
    found = {}
    for name, picture in wanted.items():
        # `harmonize` saves a.jpg as a.jpg.png where there is also an a.tif.
        named = files.get(picture.name) or files.get(picture.stem + SUFFIX, []) + files.get(picture.stem, [])
        own = [path for path in named if set(picture.parent.parts) <= set(path.relative_to(folder).parts)]
        candidates = own if own or uses[picture.stem] > 1 else named
        candidates = [path for path in candidates if path.stem != picture.stem] or candidates
        candidates = [path for path in candidates if path.parent == folder / picture.parent] or candidates
        if len(candidates) > 1:
            raise InputError(f"{candidates[0]} and {candidates[1]}: both predict {name}. Remove one.")
        if candidates:
            found[name] = candidates[0]
    return found
