import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ccbuild.charts.finding import find_charts, find_charts_in_file
from ccbuild.errors import InputError
from ccbuild.images.jpeg import encode_jpeg
from ccbuild.images.pixels import to_uint8
from ccbuild.lights.light import STANDARD_PATCHES
from tests.charts.posed_charts import BOARDS, CHARTS, DECOYS, Camera, clutter, place, pose, random_photo
from tests.charts.scenes import CENTRES, FACING, misplacement, over_patches, photo_of, scene_with


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_patch_order_survives_any_turn_under_water(turn, mirrored):
    homography = pose((320, 240), 35, turn, mirrored=mirrored)
    (chart,) = find_charts(photo_of(scene_with(homography), gains=(0.08, 0.7, 0.8)))
    assert misplacement(chart.centres, homography) < 0.05


@pytest.mark.parametrize(
    "homography",
    [
        pose((320, 240), 45, 10, tilt=40),
        pose((320, 240), 45, 70, tilt=65),
        np.diag([1, 0.5, 1]) @ pose((320, 480), 45, 30),
        pose((320, 240), 104),
    ],
    ids=["tilted", "grazing", "squeezed", "filling"],
)
def test_hard_poses_give_the_published_colours(homography):
    (chart,) = find_charts(photo_of(scene_with(homography)))
    assert misplacement(chart.centres, homography) < 0.05
    assert_allclose(chart.colours, STANDARD_PATCHES, atol=0.01)


@pytest.mark.parametrize("board", CHARTS)
@pytest.mark.parametrize("seed", range(6))
def test_random_photos(seed, board):
    photo, homography = random_photo(seed, board)
    (chart,) = find_charts(photo)
    assert misplacement(chart.centres, homography) < 0.2


@pytest.mark.parametrize("board", DECOYS)
@pytest.mark.parametrize("seed", range(4))
def test_other_grids_are_not_charts(seed, board):
    assert find_charts(random_photo(seed, board)[0]) == []


@pytest.mark.parametrize("width", [200, 120])
def test_small_chart_in_a_large_photo_and_its_jpeg(width, tmp_path):
    photo = cv2.resize(photo_of(clutter((400, 300))), (4000, 3000))
    close_up = pose((200, 150), width / 6.3, 25)
    photo[2100:2400, 500:900] = photo_of(scene_with(close_up, size=(400, 300)))
    (tmp_path / "large.jpg").write_bytes(encode_jpeg(photo, 95))
    from_file, picture = find_charts_in_file(tmp_path / "large.jpg")
    for (chart,) in (find_charts(photo), from_file):
        assert misplacement(chart.centres - (500, 2100), close_up) < 0.05
        assert_allclose(chart.colours, STANDARD_PATCHES, atol=0.02)
    assert picture.shape[1] > 1000


def test_large_chart_is_read_from_a_reduced_jpeg_in_full_size_pixels(tmp_path):
    (tmp_path / "large.jpg").write_bytes(encode_jpeg(cv2.resize(photo_of(scene_with()), (2560, 1920)), 95))
    (chart,), picture = find_charts_in_file(tmp_path / "large.jpg")
    assert picture.shape == (960, 1280, 3)
    assert_allclose(chart.centres, CENTRES * 4 + 1.5, atol=4)
    assert cv2.pointPolygonTest(chart.outline.astype("f"), CENTRES[-1] * 4, False) > 0


def test_charts_side_by_side_with_a_keypad_stay_apart_and_the_best_is_first():
    spoilt, sound = pose((100, 100), 24), pose((100 + 7 * 24, 100), 24)
    scene = place(scene_with(spoilt), BOARDS["classic"], sound)
    scene[50:100, 28:76] = (0.1, 0.3, 0.05)
    first, second = find_charts(photo_of(place(scene, BOARDS["keypad"], pose((100, 100 + 5 * 24), 24))))
    assert misplacement(first.centres, sound) < 0.05
    assert misplacement(second.centres, spoilt) < 0.1


def test_dark_linear_frame_of_12_bits_in_16_matches_a_hand_average():
    camera = Camera(gains=(0.1, 0.25, 0.15), black_level=0.03, linear=True, noise=0.002)
    photo = (camera.photograph(scene_with()) * 4095).round().astype(np.uint16)
    (chart,) = find_charts(photo)
    by_hand = [photo[y - 10 : y + 10, x - 10 : x + 10].mean(axis=(0, 1)) for x, y in CENTRES.astype(int)]
    assert_allclose(chart.colours * 65535, by_hand, atol=2)
    assert chart.usable.all()


@pytest.mark.parametrize(
    "convert",
    [
        lambda photo: photo.astype(np.uint16) * 257,
        lambda photo: photo / 255,
        lambda photo: (photo / 255).astype(np.float16),
        lambda photo: np.asfortranarray(photo),
        lambda photo: photo[..., ::-1].copy()[..., ::-1],
    ],
    ids=["uint16", "float64", "float16", "fortran", "reversed"],
)
def test_depth_and_layout_do_not_matter(convert):
    photo = photo_of(scene_with())
    assert_allclose(find_charts(convert(photo))[0].colours, find_charts(photo)[0].colours, atol=0.002)


def test_stray_nan_and_infinity_do_no_harm():
    photo = Camera().photograph(scene_with())
    photo[:9, :9], photo[-9:, -9:], photo[218:220, 298:300] = np.nan, np.inf, np.nan
    assert_allclose(find_charts(photo)[0].colours, STANDARD_PATCHES, atol=0.005)


def test_chart_cut_by_the_edge():
    (chart,) = find_charts(photo_of(scene_with())[:, :360])
    assert misplacement(chart.centres, FACING) < 0.1
    assert chart.usable.tolist() == [True, True, True, True, False, False] * 4
    assert np.isfinite(chart.colours).all()


def test_a_few_patches_are_too_doubtful_to_report():
    scene = scene_with()
    scene[over_patches(2, 23)] = 0.3
    assert find_charts(photo_of(scene)) == []


@pytest.mark.parametrize("shape", [(480, 640), (1, 1), (0, 0), (3, 5000), (40000, 20)])
def test_plain_pictures_of_any_shape_have_no_chart(shape):
    assert find_charts(np.full((*shape, 3), (255, 0, 0), np.uint8)) == []


@pytest.mark.parametrize(
    ("photo", "detector", "message"),
    [
        (np.zeros((20, 20), np.uint8), "ccbuild", "RGB"),
        (np.zeros((20, 20, 3), np.int64), "ccbuild", "uint8"),
        (np.zeros((20, 20, 3), np.uint8), "mcc", "ccbuild, colour"),
    ],
)
def test_mistakes_name_their_cure(photo, detector, message):
    with pytest.raises(InputError, match=message):
        find_charts(photo, detector)


def test_floats_on_0_to_255_are_refused():
    with pytest.raises(InputError, match="0-1"):
        find_charts(photo_of(scene_with()).astype(float))


@pytest.mark.parametrize("size", [(640, 480), (480, 640)])
def test_colour_checker_detection_reports_in_the_photos_own_pixels(size):
    homography = pose((220, 260), 50, turn=185)
    wall = np.full((size[1], size[0], 3), 0.5, np.float32)
    (chart,) = find_charts(
        to_uint8(Camera().photograph(place(wall, BOARDS["classic"], homography))), "colour"
    )
    assert misplacement(chart.centres, homography) < 0.3


def test_a_small_second_chart_is_found_five_stops_into_the_shade():
    scene = place(scene_with(pose((300, 300), 50), size=(1024, 768)), BOARDS["classic"], pose((820, 600), 8))
    scene[480:, 660:] /= 2**5
    assert len(find_charts(photo_of(scene, noise=0.002))) == 2
