import json
import tracemalloc
from functools import cache
from itertools import product

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccbuild.duplicates.fingerprints import Fingerprint, fingerprint
from ccbuild.duplicates.matches import Match, choose_duplicates, match_photos, scene_groups, weak_links
from ccbuild.images.pixels import resize, srgb_to_linear, to_float, to_uint8
from ccbuild.images.reading import read_photo
from ccbuild.jobs.parallel import LazyList
from ccbuild.samples.scenes import render_scene
from tests.benchmarks.bench_duplicates import precision_and_recall


@cache
def landscape(seed, size=(400, 300)):
    """Overlapping discs of all sizes, which have the statistics of a photo."""
    rng = np.random.default_rng(seed)
    picture = np.full((size[1], size[0], 3), 120, np.uint8)
    for radius in np.sort(3 / rng.uniform(0.01, 1, size[0] * size[1] // 100) ** 0.6)[::-1]:
        centre = rng.integers(size).tolist()
        cv2.circle(picture, centre, int(radius), rng.integers(20, 235, 3).tolist(), -1, cv2.LINE_AA)
    return picture


def moved(picture, degrees=0.0, zoom=1.0):
    height, width = picture.shape[:2]
    motion = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, zoom)
    return cv2.warpAffine(picture, motion, (width, height), borderMode=cv2.BORDER_REPLICATE)


def matches_of(*pictures):
    return match_photos([fingerprint(picture) for picture in pictures], workers=1)


def levels(matches):
    return {(match.first, match.second): match.near_duplicate for match in matches}


OTHER_SHOTS = {
    "hand-held": lambda photo: moved(photo, 4, 1.1),
    "on its side": lambda photo: np.ascontiguousarray(np.rot90(photo)),
    "squeezed to a square": lambda photo: resize(photo, (300, 300)),
    "another white balance": lambda photo: to_uint8(to_float(moved(photo, 2)) * np.float32([1.1, 0.8, 0.3])),
    "dark linear frame": lambda photo: (srgb_to_linear(to_float(photo)) * [600, 1500, 800] + 128).astype(
        np.uint16
    ),
}


@pytest.mark.parametrize("shoot", OTHER_SHOTS.values(), ids=OTHER_SHOTS)
def test_a_similar_viewpoint_is_a_near_duplicate_whatever_the_camera(shoot):
    assert levels(matches_of(landscape(0), landscape(1), shoot(landscape(0)))) == {(0, 2): True}


@pytest.mark.parametrize(("window", "overlap"), [(np.s_[:, 200:600], 0.5), (np.s_[75:225, 100:300], 0.25)])
def test_a_view_from_further_off_only_shares_the_scene(window, overlap):
    wide = landscape(2, (600, 300))
    (match,) = matches_of(wide[:, :400], landscape(1), cv2.resize(wide[window], (400, 300)))
    assert (match.first, match.second, match.near_duplicate) == (0, 2, False)
    assert match.overlap == pytest.approx(overlap, abs=0.03)


MIRRORED_SHOTS = {
    "left to right": np.fliplr,
    "upside down": np.flipud,
    "transposed": lambda photo: photo.swapaxes(0, 1),
    "hand-held and tinted": lambda photo: np.fliplr(moved(photo, 7, 1.1) // np.uint8([1, 1, 2])),
    "a third of it": lambda photo: np.fliplr(photo[40:220, 150:370]),
}


@pytest.mark.parametrize("shoot", MIRRORED_SHOTS.values(), ids=MIRRORED_SHOTS)
def test_a_mirrored_photo_shares_the_scene_and_is_not_dropped(shoot):
    (match,) = matches_of(*map(landscape, range(4)), np.ascontiguousarray(shoot(landscape(0))))
    assert (match.first, match.second, match.mirrored, match.certain) == (0, 4, True, True)
    assert not match.near_duplicate


def test_a_mirrored_fingerprint_is_that_of_the_mirrored_photo():
    derived, real = (
        fingerprint(landscape(0)).mirrored().features,
        fingerprint(landscape(0)[:, ::-1].copy()).features,
    )
    gaps = np.abs(derived.points[:200, None] - real.points[:220])  # on the pyramid's first level
    ours, theirs = np.nonzero(gaps < 0.01)
    assert len(ours) > 180
    assert np.median(np.abs(derived.axes[ours] - real.axes[theirs])) < 1e-5
    assert np.mean(derived.descriptors[ours] == real.descriptors[theirs]) > 0.95


def test_copies_of_a_photo_and_of_its_mirror_image_make_one_scene():
    photos = [moved(view, n) for view in (landscape(0), np.fliplr(landscape(0))) for n in range(3)]
    assert scene_groups(matches_of(*photos, landscape(1)), 7) == [list(range(6)), [6]]


def test_a_small_shared_part_counts_among_unlike_photos_and_is_not_certain():
    other = landscape(20).copy()
    other[90:200, 100:220] = landscape(0)[100:210, 150:270]
    (match,) = matches_of(*map(landscape, range(8)), other)
    assert (match.first, match.second, match.near_duplicate, match.certain) == (0, 8, False, False)


def test_weak_links_do_not_chain_into_one_scene():
    links = weak_links({(photo, photo + 1): 1.0 for photo in range(99)}, np.arange(100))
    assert 2 < max(map(len, scene_groups([Match(*link, False, 0, 0) for link in links], 100))) < 10


def test_a_shared_chart_links_photos_unless_it_is_blanked():
    pictures = [landscape(seed).copy() for seed in (0, 1)]
    outlines = []
    for picture, left in zip(pictures, (20, 120), strict=True):
        picture[60:260, left : left + 250] = landscape(9)[:200, :250]
        outlines.append([np.add([[0, 60], [250, 60], [250, 260], [0, 260]], (left, 0))])
    assert matches_of(*pictures)
    assert not match_photos(list(map(fingerprint, pictures, outlines)))


def test_the_board_that_carries_a_chart_links_no_photos():
    prints = []
    for seed, left in ((0, 20), (1, 160), (2, 90)):
        picture = landscape(seed).copy()
        picture[80:240, left : left + 200] = landscape(9)[:160, :200]
        prints.append(
            fingerprint(picture, [np.add([[50, 120], [150, 120], [150, 200], [50, 200]], (left, 0))])
        )
    assert not match_photos(prints)


@pytest.mark.parametrize("tops", [[275], [0, 275]])
def test_shared_captions_link_no_photos(tops):
    pictures = [landscape(seed).copy() for seed in range(3)]
    for picture, top in product(pictures, tops):
        picture[top : top + 25] = 0
        cv2.putText(picture, f"{top} camera 2012-04-17 12:30", (5, top + 19), 0, 0.7, (255, 255, 255), 2)
    assert not matches_of(*pictures)


def test_rooms_furnished_alike_are_never_near_duplicates():
    rooms = [render_scene(seed, (400, 300)) for seed in range(16)]
    matches = match_photos([fingerprint(room.photo, [room.chart.outline]) for room in rooms], workers=1)
    assert not any(match.near_duplicate for match in matches)
    assert len(scene_groups(matches, len(rooms))) >= 15


@pytest.mark.parametrize("turn", [np.asarray, np.fliplr, np.flipud, lambda photo: photo.swapaxes(0, 1)])
def test_a_copy_with_too_few_features_is_found_by_its_hash(turn):
    y, x = np.indices((240, 320)) / 320
    haze, other = (to_uint8(np.dstack([a, a * b, b])) for a, b in ((x, y), (np.hypot(x - 0.5, y - 0.4),) * 2))
    (match,) = matches_of(haze, other, turn(resize(haze, (160, 120))).copy())
    assert (match.first, match.second, match.is_copy) == (0, 2, True)


def test_two_long_bursts_of_one_scene_join_and_each_keeps_its_best_shot():
    wide = landscape(2, (600, 300))
    prints = [fingerprint(moved(view, n / 10)) for view in (wide[:, :400], wide[:, 200:]) for n in range(14)]
    matches = match_photos(prints, workers=1)
    assert scene_groups(matches, 28) == [list(range(28))]
    dropped = choose_duplicates(matches, reversed(range(28)), prints)
    assert {photo: kept for photo, (kept, _) in dropped.items()} == dict.fromkeys(
        range(13), 13
    ) | dict.fromkeys(range(14, 27), 27)
    assert match_photos(prints, workers=2) == matches


def test_near_duplicates_do_not_chain_along_a_pan():
    prints = [fingerprint(landscape(2, (600, 300))[:, left : left + 400]) for left in (0, 100, 200)]
    matches = match_photos(prints)
    assert list(choose_duplicates(matches, [0, 1, 2], prints)) == [1]
    assert list(choose_duplicates(matches, [1, 0, 2], prints)) == [0, 2]
    assert not choose_duplicates(matches, [0, 2], prints)


def test_any_of_several_exact_copies_can_be_the_one_kept():
    prints = [fingerprint(landscape(0))] * 4
    dropped = choose_duplicates(match_photos(prints), [3, 2, 1], prints)
    assert {photo: kept for photo, (kept, _) in dropped.items()} == {2: 3, 1: 3}


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11))))
def test_scenes_are_the_connected_components(links):
    reach = np.eye(12)
    for first, second in links:
        reach[first, second] = reach[second, first] = 1
    expected = sorted({tuple(np.flatnonzero(row)) for row in np.linalg.matrix_power(reach, 12)})
    assert scene_groups([Match(*sorted(link), False, 0.5, 20) for link in links], 12) == list(
        map(list, expected)
    )


@given(st.integers(1, 40), st.integers(1, 3000), st.sampled_from([np.uint8, np.uint16]), st.booleans())
def test_a_fingerprint_of_any_shape_survives_storage(height, width, dtype, covered):
    picture = np.random.default_rng(width).integers(256, size=(height, width, 3)).astype(dtype)
    made = fingerprint(picture, [np.array([[-9, -9], [9999, -9], [-9, 9999]])] * covered)
    read = Fingerprint.from_bytes(made.to_bytes())
    assert (read.size, read.digest, read.picture_hash) == (made.size, made.digest, made.picture_hash)
    for name in ("points", "axes", "descriptors"):
        np.testing.assert_array_equal(getattr(read.features, name), getattr(made.features, name))
    np.testing.assert_array_equal(read.sketch, made.sketch)
    assert not covered or len(made.features) == 0


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-1], lambda b: b[:99], lambda b: b"x" + b[1:]]
)
def test_a_damaged_fingerprint_is_refused(damage):
    with pytest.raises(ValueError, match="fingerprint"):
        Fingerprint.from_bytes(damage(fingerprint(landscape(0)).to_bytes()))


def test_planted_copies_are_found_among_tiny_images_in_memory_that_grows_with_their_number(tmp_path):
    rng, peaks = np.random.default_rng(0), []
    files = [tmp_path / str(number) for number in range(3000)]
    for file in files:
        file.write_bytes(fingerprint(rng.integers(256, size=(8, 8, 3), dtype=np.uint8)).to_bytes())
    for count in (750, 3000):
        tracemalloc.start()
        stored = LazyList(
            lambda file: Fingerprint.from_bytes(file.read_bytes()), [*files[:count], files[7], files[500]]
        )
        matches = match_photos(stored, workers=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert levels(matches) == {(7, count): True, (500, count + 1): True}
    assert peaks[1] < 5 * peaks[0]


def test_labelled_photos_reach_the_wanted_precision_and_recall(shared):
    truth = json.loads((shared / "neardup/groups.json").read_text()).values()
    names = [name for group in truth for name in group]
    matches = matches_of(*(read_photo(shared / "neardup/photos" / name) for name in names))
    found = [[names[photo] for photo in group] for group in scene_groups(matches, len(names))]
    precision, recall = precision_and_recall(found, truth)
    assert precision >= 0.98
    assert recall >= 0.93
