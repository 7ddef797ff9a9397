"""Find the files in a tree of folders."""

import os
from collections.abc import Collection
from pathlib import Path

from ccbuild.errors import InputError
from ccbuild.jobs.files import STATE_FOLDER

HEIC_SUFFIXES = {".heic", ".heif", ".hif"}
RAW_SUFFIXES = {
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".erf", ".iiq", ".kdc", ".mrw", ".nef", ".nrw"),
    *(".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf", ".srw"),
}
PICTURE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", ".avif", ".ppm", ".pgm"),
    *HEIC_SUFFIXES,
    *RAW_SUFFIXES,
}
SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "lost+found"}  # hold no photos of the user's


def is_raw(path: Path) -> bool:
    return path.suffix.lower() in RAW_SUFFIXES


def find_pictures(root: Path, apart_from: Path | None = None) -> list[Path]:
    """Return every picture below `root`, sorted by path, but for those in the subfolder `apart_from`."""
    paths = find_files(root, PICTURE_SUFFIXES)
    if apart_from and root.resolve() in apart_from.resolve().parents:
        inside = root / apart_from.resolve().relative_to(root.resolve())
        return [path for path in paths if not path.is_relative_to(inside)]
    return paths


def find_files(root: Path, suffixes: Collection[str]) -> list[Path]:
    """Return the files below `root` that end in one of the lower-case `suffixes`, sorted by path.

    Hidden files and ccbuild's own outputs are passed over. Links are followed, each folder once.
    A subfolder that may not be listed comes back as if a file, for its reader to report and skip.
    """
    if not root.is_dir():
        raise InputError(f"{root}: is not a folder." if root.exists() else f"{root}: no such folder.")
    found: list[Path] = []
    visited = set()
    linked = [root]

    def unlisted(error: OSError) -> None:
        folder = Path(error.filename)
        if folder == root or not isinstance(error, PermissionError):
            raise InputError(f"{folder}: cannot be listed ({error.strerror}).")
        found.append(folder)

    # Linked folders wait until the end, so that a folder with a link to it goes by its own name.
    for top in linked:
        for folder, subfolders, names in os.walk(top, onerror=unlisted):
            here = Path(folder)
            if (real := here.resolve()) in visited or (here != root and STATE_FOLDER in subfolders):
                subfolders.clear()
                continue
            visited.add(real)
            subfolders[:] = sorted(name for name in subfolders if _is_visible(name))
            linked += [here / name for name in subfolders if (here / name).is_symlink()]
            paths = (here / name for name in names if _is_visible(name))
            found += [path for path in paths if path.suffix.lower() in suffixes]
    return sorted(found, key=Path.as_posix)


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in SYSTEM_FOLDERS
