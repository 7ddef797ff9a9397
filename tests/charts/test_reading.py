import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from ccbuild.charts.chart import CORNER_PATCHES, GRID, Chart, Fault, fit_homography, project
from ccbuild.charts.finding import find_charts
from ccbuild.charts.reading import centres_from_corners, read_chart
from ccbuild.errors import InputError
from ccbuild.lights.light import STANDARD_PATCHES
from tests.charts.posed_charts import BOARDS, CHARTS, Camera, place, pose
from tests.charts.scenes import CENTRES, over_patches, photo_of, scene_with

poses = st.builds(
    pose, st.just((320, 240)), st.floats(5, 300), st.floats(0, 360), st.floats(0, 70), st.booleans()
)


def faults_of(chart):
    return {patch: fault for patch, fault in enumerate(chart.faults) if fault}


@given(poses)
def test_corners_give_the_centres_in_perspective(homography):
    centres = project(homography, GRID)
    assert_allclose(centres_from_corners(centres[CORNER_PATCHES]), centres, atol=0.01)


@given(poses)
def test_a_homography_is_recovered_from_its_points(homography):
    centres = project(homography, GRID)
    assert_allclose(project(fit_homography(GRID, centres), GRID), centres, atol=np.ptp(centres) / 500)


@pytest.mark.parametrize(
    "corners",
    [CENTRES[[0, 5, 18, 23]], CENTRES[:4], CENTRES[:3], [[0, 0], [9, 0], [9, 9], [0, np.nan]], "corners"],
    ids=["crossed", "in-line", "three", "nan", "text"],
)
def test_impossible_corners_are_refused(corners):
    with pytest.raises(InputError, match="corners"):
        centres_from_corners(corners)


def test_a_chart_outside_the_photo_is_refused():
    with pytest.raises(InputError, match="outside"):
        read_chart(photo_of(scene_with()), CENTRES + 1000)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_centres_on_a_plain_wall_have_no_quality(level):
    chart = read_chart(np.full((480, 640, 3), level, np.uint8), CENTRES)
    assert chart.quality < 0.1
    assert not chart.usable.any()


def test_a_sound_chart_is_wholly_usable_despite_dust_and_rough_centres():
    photo = photo_of(scene_with())
    photo[::7, ::3] = 255
    chart = read_chart(photo, CENTRES + np.array([4, -3]))
    assert_allclose(chart.colours, STANDARD_PATCHES, atol=0.005)
    assert chart.usable.all()  # cyan too, whose red is 0
    assert chart.quality > 0.95


def test_overexposed_patches_are_clipped_and_leave_the_light():
    (chart,) = find_charts(photo_of(scene_with(), gains=(1.22, 1.22, 1.22)))
    assert faults_of(chart) == {15: Fault.CLIPPED, 18: Fault.CLIPPED}  # yellow and white
    assert np.isnan(chart.light.patches).any(axis=1).tolist() == (~chart.usable).tolist()


@pytest.mark.parametrize(("ceiling", "gain", "clipped"), [(4095, 1.13, [18]), (3692, 1.22, [15, 18])])
def test_a_sensor_that_saturates_below_the_files_range(ceiling, gain, clipped):
    photo = Camera(gains=(gain, gain, gain), linear=True, noise=0.002).photograph(scene_with())
    chart = read_chart((photo * ceiling).round().astype(np.uint16), CENTRES)
    assert faults_of(chart) == dict.fromkeys(clipped, Fault.CLIPPED)


def test_glare_over_four_patches_is_flagged_and_raises_the_fit_error():
    scene = scene_with()
    (sound,) = find_charts(photo_of(scene))
    scene[over_patches(2, 9)] += 0.25
    (chart,) = find_charts(photo_of(scene))
    assert faults_of(chart) == dict.fromkeys([2, 3, 8, 9], Fault.GLARE)
    assert chart.fit_error > 5 * sound.fit_error
    assert chart.quality < sound.quality - 0.1


def test_covered_patches_are_hidden():
    scene = scene_with()
    scene[over_patches(12, 19)] = (0.3, 0.15, 0.02)
    x, y = CENTRES[5].astype(int)
    scene[y - 30 : y, x - 30 : x + 30] = 0.03  # half a patch
    (chart,) = find_charts(photo_of(scene))
    assert faults_of(chart) == dict.fromkeys([5, 12, 13, 18, 19], Fault.HIDDEN)


def test_a_patch_of_another_colour_is_out_of_line():
    scene = scene_with()
    scene[over_patches(14, 14)] = scene[over_patches(13, 13)]
    assert faults_of(find_charts(photo_of(scene))[0]) == {14: Fault.OUT_OF_LINE}


@pytest.mark.parametrize("wall", [0.02, 0.5], ids=["dark", "light"])
@pytest.mark.parametrize("board", CHARTS)
def test_outline_holds_the_whole_board(board, wall):
    homography = pose((320, 300), 25, turn=20, tilt=30)
    scene = place(np.full((480, 640, 3), wall, np.float32), BOARDS[board], homography)
    outline = find_charts(photo_of(scene))[0].outline.astype("f")
    corners = project(homography, BOARDS[board].corners).astype("f")
    assert all(cv2.pointPolygonTest(outline, corner, False) > 0 for corner in corners)
    if wall > 0.1:  # a Mini cannot be told from a Passport's half, whose case is larger
        assert cv2.contourArea(outline) < (1.8 if board == "mini" else 1.3) * cv2.contourArea(corners)


def test_json_round_trip_keeps_16_bits():
    photo = photo_of(scene_with())[:, :400].astype(np.uint16) * 16
    chart = read_chart(photo, CENTRES)
    restored = Chart.from_json(json.loads(json.dumps(chart.to_json(), allow_nan=False)))
    assert_allclose(restored.colours, chart.colours, atol=0.1 / 65535)
    assert_allclose(restored.outline, chart.outline, atol=0.1)
    assert restored.faults == chart.faults
    assert restored.faults[5] is Fault.OUTSIDE
    assert restored.usable.tolist() == chart.usable.tolist()
