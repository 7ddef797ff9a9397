"""ccbuild's own detector: regions, lattices, poses and proof, on ever larger copies of the photo."""

from itertools import islice

import numpy as np

from ccbuild.charts.grid import GRID, fit_homography, pitches, project, unproject
from ccbuild.charts.lattices import SNAP, find_seeds, grow
from ccbuild.charts.poses import likeliest_pose
from ccbuild.charts.proof import prove
from ccbuild.charts.pyramid import Copy, Pyramid
from ccbuild.charts.regions import find_regions
from ccbuild.charts.sampling import sample

MAX_LATTICES = 40  # tried in one copy, so that a wall of tiles costs little
# Most regions are noise on plain walls. Once a chart is found, they need this share of its range.
FAINTEST_FURTHER = 0.04
PROVING_PITCH = 16  # pixels: enough to see the gaps between patches


def locate_charts(photo: np.ndarray) -> list[np.ndarray]:
    """Return the (24, 2) patch centres of each chart in a contiguous RGB photo."""
    pyramid = Pyramid(photo)
    found: list[np.ndarray] = []
    for copy in pyramid.usual:
        found = _search(copy, pyramid, found)
    if not found and pyramid.finest is not pyramid.usual[-1]:
        found = _search(pyramid.finest, pyramid, found)
    return found


def _search(copy: Copy, pyramid: Pyramid, known: list[np.ndarray]) -> list[np.ndarray]:
    """Return the `known` charts and any others that one copy shows, as centres in the photo's pixels."""
    spans = (float(np.ptp(sample(copy.pixels, unproject(copy.to_photo, centres)))) for centres in known)
    regions = find_regions(copy.pixels, FAINTEST_FURTHER * min(spans, default=0))
    seeds = find_seeds(regions)
    if not seeds:
        return known
    in_photo = project(copy.to_photo, regions.centres)
    spent = np.zeros(len(in_photo), bool)
    for centres in known:
        spent |= _on_chart(in_photo, centres)
    found = list(known)
    tried: list[np.ndarray] = []
    for seed in islice((seed for seed in seeds if not spent[seed.region]), MAX_LATTICES):
        lattice = grow(seed, regions)
        spent[lattice.members[np.abs(lattice.cells).max(axis=1) <= 1]] = True
        pose = likeliest_pose(lattice, regions.colours[lattice.members])
        if pose is None or any(_is_same(pose, earlier) for earlier in tried):
            continue
        tried.append(pose)
        if (chart := _proved(copy.to_photo @ pose, pyramid)) is not None:
            spent |= _on_chart(in_photo, chart)
            if not any(_on_chart(chart, centres).mean() > 0.5 for centres in found):
                found.append(chart)
    return found


def _is_same(pose: np.ndarray, other: np.ndarray) -> bool:
    return bool(np.abs(unproject(pose, project(other, GRID)) - GRID).max() < SNAP)


def _proved(pose: np.ndarray, pyramid: Pyramid) -> np.ndarray | None:
    """Return the centres of a chart at this pose in the photo, judged in the copy that suits its size."""
    copy = pyramid.with_step(pitches(project(pose, GRID)).min() / PROVING_PITCH)
    centres = prove(copy.pixels, np.linalg.inv(copy.to_photo) @ pose)
    return None if centres is None else project(copy.to_photo, centres)


def _on_chart(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return which points lie among the patches of the chart with these centres."""
    cells = unproject(fit_homography(GRID, centres), points)
    return ((cells > -0.5) & (cells < GRID[-1] + 0.5)).all(axis=1)
