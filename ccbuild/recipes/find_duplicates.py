"""Group the photos in a folder by the scene that they show."""

from dataclasses import dataclass
from pathlib import Path

from ccbuild.charts.finding import find_charts_in_file
from ccbuild.drops import Drop, Reason
from ccbuild.duplicates.fingerprints import fingerprint, temporary_fingerprints
from ccbuild.duplicates.matches import match_photos, scene_groups
from ccbuild.errors import InputError, MissingExtraError, cause_of
from ccbuild.images.folders import find_pictures, is_raw
from ccbuild.images.reading import photo_size
from ccbuild.jobs.parallel import run_tasks
from ccbuild.options import takes
from ccbuild.options.photos import DuplicateOptions


@dataclass(frozen=True)
class SceneGroups:
    groups: list[list[str]]  # two or more photos of one scene each, as paths relative to the folder
    compared: int  # photos, those in no group included
    skipped: list[Drop]


@takes(DuplicateOptions)
def find_duplicates(options: DuplicateOptions) -> SceneGroups:
    """Return the photos below `photos` that share a scene, be they copies, near-duplicates or other views."""
    root, workers = options.photos, options.workers
    paths = find_pictures(root)
    if not paths:
        raise InputError(f"{root}: holds no pictures. Name a folder of JPEG, PNG, TIFF or RAW files.")
    names, skipped = [], []
    with temporary_fingerprints() as fingerprints:
        results = run_tasks(_fingerprint_file, paths, label="Reading photos", workers=workers)
        for path, result in zip(paths, results, strict=True):
            name = path.relative_to(root).as_posix()
            if isinstance(result, str):
                skipped.append(Drop(name, Reason.UNREADABLE, result))
            else:
                names.append(name)
                fingerprints.add(result)
        matches = match_photos(fingerprints, workers)
    groups = [
        [names[photo] for photo in group] for group in scene_groups(matches, len(names)) if len(group) > 1
    ]
    return SceneGroups(groups, len(names), skipped)


def _fingerprint_file(path: Path) -> bytes | str:
    """Return the photo's stored fingerprint, or a sentence on why it cannot be read."""
    try:
        charts, picture = find_charts_in_file(path)
        scale = picture.shape[1] / photo_size(path)[0] if charts and not is_raw(path) else 1
    except (InputError, MissingExtraError) as error:
        return cause_of(error)
    return fingerprint(picture, [chart.outline * scale for chart in charts]).to_bytes()
