"""Which of a WORK's photos show one scene. Stored, so that a change of mind needs no pixels."""

import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from ccbuild.curation import work
from ccbuild.curation.work import Photo
from ccbuild.duplicates.fingerprints import Fingerprint, read_stored
from ccbuild.duplicates.matches import Match, choose_duplicates, match_photos, scene_groups
from ccbuild.errors import InputError
from ccbuild.jobs.files import digest, read_text
from ccbuild.jobs.journal import Done, Journal
from ccbuild.jobs.output import Output
from ccbuild.jobs.parallel import LazyList


@dataclass(frozen=True)
class PhotoMatches:
    names: list[str]  # of the readable photos; the links index this list
    links: list[Match]
    fingerprints: Sequence[Fingerprint]

    @classmethod
    def read(cls, folder: Path, photos: Sequence[Photo]) -> "PhotoMatches":
        stored = json.loads(read_text(folder / work.MATCHES))
        if stored["photos"] != _contents(photos):
            raise InputError(f"{folder}: the last extract-checkers did not finish. Run it again.")
        matches = [Match(*row) for row in stored["matches"]]
        return cls(
            [photo.name for photo in photos if photo.size], matches, stored_fingerprints(folder, photos)
        )

    @classmethod
    def measure(cls, output: Output, photos: Sequence[Photo], workers: int | None) -> "PhotoMatches":
        Journal(output, "matches", [_Matching(photos, workers)]).finish_here()
        return cls.read(output.folder, photos)

    def with_scenes(self, photos: Sequence[Photo]) -> list[Photo]:
        """Return the photos, each with the ID of its scene's first photo as its scene."""
        ids = {photo.name: photo.id for photo in photos}
        groups = scene_groups(self.links, len(self.names))
        scene_of = {self.names[member]: ids[self.names[group[0]]] for group in groups for member in group}
        return [replace(photo, scene=scene_of.get(photo.name, photo.id)) for photo in photos]

    def duplicates(self, best_first: Sequence[str]) -> dict[str, tuple[str, Match]]:
        """Return, for each of these photos that a better one makes redundant, that one and their match."""
        index = {name: number for number, name in enumerate(self.names)}
        chosen = choose_duplicates(self.links, [index[name] for name in best_first], self.fingerprints)
        return {self.names[dropped]: (self.names[kept], match) for dropped, (kept, match) in chosen.items()}


@dataclass(frozen=True)
class _Matching:
    photos: Sequence[Photo]
    workers: int | None

    def key(self) -> str:
        return digest(
            _contents(self.photos), [digest([c.outline.tolist() for c in p.charts]) for p in self.photos]
        )

    def run(self, output: Output) -> Done:
        matches = match_photos(stored_fingerprints(output.folder, self.photos), self.workers)
        stored = {"photos": _contents(self.photos), "matches": [astuple(match) for match in matches]}
        output.write(work.MATCHES, json.dumps(stored))
        return Done(None, [work.MATCHES])


def _contents(photos: Sequence[Photo]) -> str:
    """Matches are by position, so they hold for these very photos alone."""
    return digest([(photo.name, photo.checksum) for photo in photos])


def stored_fingerprints(folder: Path, photos: Sequence[Photo]) -> Sequence[Fingerprint]:
    def read(photo: Photo) -> Fingerprint:
        return read_stored(folder / work.fingerprint_name(photo.id))

    return LazyList(read, [photo for photo in photos if photo.size])
