"""Tell the thumbnails, label pictures, depth maps and light probes of a download from its photos."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ccbuild.drops import Drop, Reason
from ccbuild.errors import CcbuildError
from ccbuild.images.reading import open_picture
from ccbuild.jobs.files import fold
from ccbuild.names import stems_of

LABELS = "a label picture"
WORDS = {
    "a thumbnail": "thumb thumbs thumbnail thumbnails preview previews",
    "a depth or normal map": "depth depths depthmap disparity normals normalmap albedo",
    "a light probe": "probe probes envmap",
    LABELS: "label labels mask masks materials seg segmentation semantic trimap trimaps annotations panoptic",
}
KINDS = {word: kind for kind, words in WORDS.items() for word in words.split()}
FILLERS = {
    "map",
    "maps",
    "mip",
    "class",
    "object",
    "image",
    "images",
    "img",
    "ids",
    "color",
    "small",
    "light",
}
WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")
LOSSLESS_SUFFIXES = {".png", ".tif", ".tiff", ".bmp", ".pgm"}


def find_side_files(root: Path, names: Sequence[str]) -> dict[str, Drop]:
    """Return the side files among pictures, by their paths from `root`.

    A word such as "depth" or "labels" is not enough: there must be photos that the file accompanies.
    """
    paths = [PurePosixPath(name) for name in names]
    folder_kinds = {folder: _named_folder(folder) for folder in {path.parent for path in paths}}
    plain = [path for path in paths if not folder_kinds[path.parent]]
    stems, in_folder = {fold(path.stem) for path in plain}, Counter(path.parent for path in plain)
    suffixes = defaultdict(set)
    for path in paths:
        suffixes[path.parent, path.stem].add(path.suffix.lower())
    named = {path: found for path in plain if (found := _named_file(path.stem))}
    alike = Counter((path.parent, kind) for path, (kind, _) in named.items())
    starts = {
        (path.parent, stem) for path in plain if path not in named for stem in stems_of(fold(path.stem))
    }

    def kind_of(path: PurePosixPath) -> str | None:
        if named_folder := folder_kinds[path.parent]:
            kind, above = named_folder
            accompanies = in_folder[above] or any(stem in stems for stem in stems_of(fold(path.stem)))
            return kind if accompanies else None
        if path in named:
            kind, rest = named[path]
            may_be_photo = kind == LABELS and path.suffix.lower() not in LOSSLESS_SUFFIXES
            is_rare = 2 * alike[path.parent, kind] <= in_folder[path.parent]
            if (path.parent, fold(rest)) in starts if rest else is_rare and not may_be_photo:
                return kind
        has_twin = suffixes[path.parent, path.stem] - LOSSLESS_SUFFIXES
        return "a label picture or depth map" if has_twin and is_map(root / path) else None

    kinds = {name: kind_of(path) for name, path in zip(names, paths, strict=True)}
    return {name: side_file(name, kind) for name, kind in kinds.items() if kind}


def side_file(name: str, kind: str) -> Drop:
    return Drop(name, Reason.SIDE_FILE, f"It is taken for {kind}, not a photo.")


def is_side_ending(stem: str, photo: str) -> bool:
    """Whether a file in MASKS is named as its photo's depth map or thumbnail."""
    named = _named_file(stem)
    return bool(named and named[0] != LABELS and fold(named[1]) == fold(photo) and "probe" not in named[0])


def is_map(path: Path) -> bool:
    """Whether a picture is stored without loss, and has one channel or at most 256 colours."""
    if path.suffix.lower() not in LOSSLESS_SUFFIXES:
        return False
    try:
        with open_picture(path) as picture:
            return len(picture.getbands()) == 1 or picture.getcolors(256) is not None
    except CcbuildError:
        return False


def _kind(text: str) -> str | None:
    """Return the kind of side file that a name tells, if it says nothing else."""
    words = [word for word in map(str.lower, WORD.findall(text)) if word not in FILLERS]
    return KINDS[words[0]] if words and all(word in KINDS for word in words) else None


def _named_file(stem: str) -> tuple[str, str] | None:
    """Return the kind that a stem's start or end tells, and the rest of the stem."""
    if not any(word.lower() in KINDS for word in WORD.findall(stem)):
        return None
    cuts = [(stem[: cut.start()], stem[cut.end() :]) for cut in re.finditer(r"[-_. ]", stem)]
    ends = [(end, start) for start, end in reversed(cuts)]
    if (kind := _kind(stem)) and not (cuts and cuts[0][0].isdigit()):
        return kind, ""
    return next(((kind, rest) for part, rest in ends + cuts if (kind := _kind(part))), None)


def _named_folder(folder: PurePosixPath) -> tuple[str, PurePosixPath] | None:
    """Return the kind that a folder or one above it is named after, and the folder that holds that one."""
    return next(
        ((kind, each.parent) for each in (folder, *folder.parents) if (kind := _kind(each.name))), None
    )
