"""The verdicts that came nearest to going the other way, which are the ones for a person to check."""

from collections.abc import Iterator
from dataclasses import dataclass

from ccbuild.curation.duplicates.likeness import Likeness
from ccbuild.curation.duplicates.matches import DUPLICATE_OVERLAP
from ccbuild.curation.lighting.misleading import judge_chart
from ccbuild.dataset.drops import Reason
from ccbuild.dataset.work.photo import Photo
from ccbuild.dataset.work.work_folder import Work

MAX_DISTANCE = 0.3


@dataclass(frozen=True)
class Call:
    photo: Photo
    detail: str
    distance: float  # of the figure from its limit, as a share of the limit


def closest_calls(work: Work, likeness: Likeness) -> list[Call]:
    """Return each photo's closest call, if it was close at all, the closest first."""
    closest: dict[str, Call] = {}
    calls = (*_on_crops(work), *_on_lighting(work), *_on_duplicates(work, likeness))
    for call in sorted(calls, key=lambda call: call.distance):
        if call.distance <= MAX_DISTANCE and not call.photo.overruled:
            closest.setdefault(call.photo.name, call)
    return list(closest.values())


def _on_crops(work: Work) -> Iterator[Call]:
    limit = work.criteria.min_crop
    for photo in work.photos:
        if limit and photo.charts and _hangs_on(photo, Reason.CENTRAL_CHART):
            detail = f"The best crop keeps {photo.crop_share:.1%} of the photo; --min-crop is {limit:.0%}."
            yield Call(photo, detail, abs(photo.crop_share / limit - 1))


def _on_lighting(work: Work) -> Iterator[Call]:
    for photo in work.photos:
        if photo.lighting and _hangs_on(photo, Reason.MISLEADING_CHART):
            verdict = judge_chart(photo.lighting)
            yield Call(photo, verdict.sentence, abs(verdict.severity - 1))


def _on_duplicates(work: Work, likeness: Likeness) -> Iterator[Call]:
    photos = {photo.name: photo for photo in work.photos}
    for match in likeness.matches:
        first, second = photos[likeness.names[match.first]], photos[likeness.names[match.second]]
        for photo, other in ((first, second), (second, first)):
            if photo.duplicate_of == other.name or (photo is second and photo.kept and other.kept):
                shares = f"It shares {match.overlap:.0%} of its view with {other.name}"
                detail = f"{shares}; the limit is {DUPLICATE_OVERLAP:.0%}."
                yield Call(photo, detail, abs(match.overlap / DUPLICATE_OVERLAP - 1))


def _hangs_on(photo: Photo, reason: Reason) -> bool:
    return photo.drop is None or photo.drop.reason == reason
