"""Find the mask of a composite that is to be harmonized."""

from pathlib import Path

from ccbuild.dataset.drops import Reason, UnusableError
from ccbuild.images.folders import find_pictures


class MaskFinder:
    """Finds a picture's mask: NAME or NAME_mask, or ID_m for the composite ID_m_n, of any type."""

    def __init__(self, source: Path) -> None:
        self.source = source
        self.by_stem: dict[str, list[Path]] = {}
        for path in find_pictures(source) if source.is_dir() else []:
            self.by_stem.setdefault(path.stem.casefold(), []).append(path)

    def find(self, picture: Path) -> Path:
        """Take a picture's path from its folder. Namesakes are told apart by their subfolders."""
        if not self.source.is_dir():
            return self.source
        stem = picture.stem.casefold()
        for name in (stem, f"{stem}_mask", stem.rpartition("_")[0]):
            found = self.by_stem.get(name, [])
            found = [path for path in found if path.parent == self.source / picture.parent] or found
            if len(found) > 1:
                raise UnusableError(
                    found[0], f"It fits, and so does {found[1]}. Remove one.", Reason.AMBIGUOUS_MASK
                )
            if found:
                return found[0]
        raise UnusableError(self.source, f"It has no mask named {picture.stem}.png.", Reason.NO_MASK)
