"""Keep a scene in one split across a root, although another subset knows it by other photos."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ccbuild.curation.duplicates.fingerprints import fingerprint, read_stored, spooled_fingerprints
from ccbuild.curation.duplicates.grouping import match_photos, scene_groups
from ccbuild.dataset.iharmony.layout import Split
from ccbuild.dataset.iharmony.subset import Subset
from ccbuild.dataset.scenes import Scene
from ccbuild.dataset.work.work_folder import Work, fingerprint_name
from ccbuild.errors import InputError, MissingExtraError
from ccbuild.images.reading import read_photo
from ccbuild.jobs.files import stamp
from ccbuild.jobs.journal import Done, Journal
from ccbuild.jobs.output import Output
from ccbuild.jobs.parallel import run_tasks

SIDE = 800  # twice a fingerprint's

Reader = Callable[[Path], bytes | None]  # gives a file's stored fingerprint


def lookalike_photos(subset: Subset, work: Work, workers: int | None) -> dict[str, Split]:
    """Return the split of each kept photo whose scene another subset shows."""
    own = {photo.name: work.folder / fingerprint_name(photo.id) for photo in work.photos if photo.kept}
    known = {photo.checksum for photo in work.photos if photo.size}
    others = (pair for pair in subset.pairs_elsewhere() if pair.get("photo_checksum") not in known)
    return _search(subset, own, _fingerprint_in_work, others, workers)


def lookalike_scenes(subset: Subset, scenes: Sequence[Scene], workers: int | None) -> dict[str, Split]:
    """Return the split of each scene that another subset shows, or else has under the same name."""
    own = {scene.name: scene.shots[0].path for scene in scenes}
    namesakes = {pair["scene"]: Split(pair["split"]) for pair in subset.pairs_elsewhere()}
    return namesakes | _search(subset, own, _fingerprint_picture, subset.pairs_elsewhere(), workers)


def _search(
    subset: Subset,
    own: Mapping[str, Path],
    read: Reader,
    pairs: Iterable[dict[str, Any]],
    workers: int | None,
) -> dict[str, Split]:
    others = {subset.root.folder / pair["subset"] / pair["real"]: Split(pair["split"]) for pair in pairs}
    if not others:
        return {}
    journal = Journal(subset.output, "lookalikes", [_Search(own, read, others, workers)])
    journal.finish_here()
    return {name: Split(split) for name, split in next(journal.results()).items()}


@dataclass(frozen=True)
class _Search:
    own: Mapping[str, Path]
    read: Reader
    others: Mapping[Path, Split]
    workers: int | None

    def key(self) -> object:
        others = [(path.parts[-3:], stamp(path), split) for path, split in self.others.items()]
        return [(name, stamp(path)) for name, path in self.own.items()], others

    def run(self, output: Output) -> Done:
        files = [(self.read, path) for path in self.own.values()]
        files += [(_fingerprint_picture, path) for path in self.others]
        labels: list[str] = []  # a name of ours, or else a Split
        with spooled_fingerprints() as spool:
            results = run_tasks(_read, files, label="Comparing with other subsets", workers=self.workers)
            for label, stored in zip([*self.own, *self.others.values()], results, strict=True):
                if stored:
                    spool.add(stored)
                    labels.append(label)
            groups = scene_groups(match_photos(spool, self.workers), len(spool))
        found: dict[str, Split] = {}
        for members in ([labels[member] for member in group] for group in groups):
            # A scene that is divided already must not be tested on again.
            if splits := {label for label in members if isinstance(label, Split)}:
                split = Split.TRAIN if Split.TRAIN in splits else Split.TEST
                found |= {label: split for label in members if not isinstance(label, Split)}
        return Done(found)


def _fingerprint_in_work(path: Path) -> bytes:
    return read_stored(path).to_bytes()


def _fingerprint_picture(path: Path) -> bytes | None:
    try:
        return fingerprint(read_photo(path, SIDE)).to_bytes()
    except (InputError, MissingExtraError):
        return None


def _read(file: tuple[Reader, Path]) -> bytes | None:
    return file[0](file[1])
