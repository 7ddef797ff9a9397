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

    def find(self, root: Path, picture: Path) -> Path:
        """Take a picture's path from its folder, `root`. Namesakes are told apart by their subfolders."""
        if not self.source.is_dir():
            return self.source
        stem, itself = picture.stem.casefold(), (root / picture).resolve()
        for name in (stem, f"{stem}_mask", stem.rpartition("_")[0]):
            found = [path for path in self.by_stem.get(name, []) if path.resolve() != itself]
            found = [path for path in found if path.parent == self.source / picture.parent] or found
            if len(found) > 1:
                raise UnusableError(
                    found[0], f"It fits, and so does {found[1]}. Remove one.", Reason.AMBIGUOUS_MASK
                )
            if found:
                return found[0]
        raise UnusableError(
            self.source, f"It holds neither {picture.stem}.png nor {picture.stem}_mask.png.", Reason.NO_MASK
        )

    def pictures_in(self, root: Path) -> list[Path]:
        """Return the paths from `root` of its pictures, but for the masks that lie among them."""
        paths = find_pictures(root, apart_from=self.source)
        stems = {(path.parent, path.stem.casefold()) for path in paths}
        jpegs = {path.with_suffix("") for path in paths if path.suffix.lower() != ".png"}

        def is_mask(path: Path) -> bool:
            if not path.resolve().is_relative_to(self.source.resolve()):
                return False
            stem, ending = path.stem.casefold().rpartition("_")[::2]
            is_twin = path.suffix.lower() == ".png" and path.with_suffix("") in jpegs
            return self.source.is_file() or is_twin or (ending == "mask" and (path.parent, stem) in stems)

        return [path.relative_to(root) for path in paths if not is_mask(path)]
