"""NUS and Gehler as downloaded."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import ccbuild
from ccbuild.curation.crops import read_real
from ccbuild.curation.selection import revise
from ccbuild.curation.work import Photo, read_work
from ccbuild.errors import InputError
from ccbuild.images import reading as decoding
from ccbuild.images.pixels import Box, srgb_to_linear
from ccbuild.lights.light import STANDARD_PATCHES
from tests.downloads import save, save_boxed_annotation, save_gehler_annotation, save_ground_truth, shot
from tests.files import contents, lines, pixels

LAMPS = ("D65", "A", "D93", "D50")
NUS = [f"Canon1DsMkIII/PNG/Canon1DsMkIII_000{number}.PNG" for number in range(4)]
BLACK, SATURATION = 1024, 13000


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("nus")
    for number, (name, lamp) in enumerate(zip(NUS, LAMPS, strict=True)):
        scene, stem = shot(number, lamp), f"Canon1DsMkIII_000{number}"
        save(root / "photos" / name, scene.frame(BLACK, SATURATION))
        save(root / f"masks/{stem}.png", scene.mask)
        save_boxed_annotation(root / f"photos/Canon1DsMkIII/CHECKER/{stem}_mask.txt", scene.centres)
    save_ground_truth(root / "photos/Canon1DsMkIII/Canon1DsMkIII_gt.mat", BLACK, SATURATION)
    return root


@pytest.fixture
def nus(original, tmp_path):
    return shutil.copytree(original, tmp_path, dirs_exist_ok=True)


def extract(root, photos="photos", **options):
    summary = ccbuild.extract_checkers(root / photos, root / "work", **{"workers": 1} | options)
    return read_work(root / "work").photos, " ".join(summary.notes)


def levels(photo):
    return photo.development.black * 65535, photo.development.saturation * 65535


def whole(root, photo):
    return read_real(root / "photos" / photo.name, replace(photo, crop=Box.whole(photo.size)))


def test_frames_are_developed_as_one_camera_would(nus):
    photos, notes = extract(nus)
    daylight, tungsten, shade, _ = (photo.light for photo in photos)

    assert all(
        photo.kept and levels(photo) == pytest.approx((BLACK, SATURATION), abs=0.1) for photo in photos
    )
    assert len({photo.development.matrix for photo in photos}) == 1
    assert "Linear frames developed: 4" in notes
    assert shade.warmth + 0.2 < daylight.warmth < tungsten.warmth - 1
    assert abs(daylight.warmth) < 0.5
    greyed = srgb_to_linear(daylight.patches)
    greyed *= srgb_to_linear(STANDARD_PATCHES[20]) / greyed[20]
    assert np.abs(greyed - srgb_to_linear(STANDARD_PATCHES)).mean() < 0.015


def test_records_previews_crops_and_real_images_agree(nus):
    photos, _ = extract(nus, write_crops=True)
    ccbuild.make_composites(nus / "work", nus / "set", masks=nus / "masks", name="H", test_fraction=0)

    for photo in photos:
        developed = whole(nus, photo).astype(int)
        x, y = photo.charts[0].centres.round().astype(int).T
        assert np.abs(developed[y, x] - photo.charts[0].colours * 255).mean() < 3
        assert np.abs(pixels(nus / f"work/previews/{photo.id}.jpg") - developed).mean() < 4
        for saved in (f"set/H/real_images/{photo.id}.jpg", f"work/crops/{photo.name[:-4]}.jpg"):
            assert np.abs(pixels(nus / saved) - developed[photo.crop.slices]).mean() < 2.5


def test_each_frame_is_decoded_once_and_a_rerun_decodes_none(nus, monkeypatch):
    decoded, decode = [], decoding.imagecodecs.png_decode
    monkeypatch.setattr(decoding.imagecodecs, "png_decode", lambda data: decoded.append(1) or decode(data))
    extract(nus)
    first = contents(nus / "work")
    extract(nus, workers=2)
    assert len(decoded) == len(NUS)
    assert contents(nus / "work") == first


def test_the_ground_truth_is_found_beside_the_folder_of_photos(nus):
    photos, _ = extract(nus, "photos/Canon1DsMkIII/PNG")
    assert levels(photos[0]) == pytest.approx((BLACK, SATURATION), abs=0.1)


def test_without_usable_ground_truth_the_levels_come_from_the_frames(nus):
    (nus / "photos/Canon1DsMkIII/Canon1DsMkIII_gt.mat").write_text("not found")
    scene = shot(0)
    frame = scene.frame(BLACK, SATURATION)
    frame[:30, 200:260] = SATURATION
    save(nus / "photos" / NUS[0], frame)

    photos, notes = extract(nus)

    assert "Canon1DsMkIII_gt.mat: is damaged" in notes
    assert all(levels(photo) == pytest.approx((BLACK, SATURATION), abs=40) for photo in photos)
    assert whole(nus, photos[0])[5:25, 210:250].min() == 255


def test_published_levels_do_not_hold_for_frames_whose_black_is_gone(tmp_path):
    save(tmp_path / "photos/Canon600D_0001.PNG", shot(0).frame(0, 13255))
    (photo,), _ = extract(tmp_path)
    assert levels(photo)[0] < 40


def test_gehlers_two_cameras_are_known_across_its_archives(tmp_path):
    names = {"1/8D5U5524": 0, "2/IMG_0300": 129, "3/IMG_0700": 129}
    for number, (name, black) in enumerate(names.items()):
        scene = shot(number, LAMPS[number], "Nikon" if black else "Sigma")
        save(tmp_path / f"photos/{name}.png", scene.frame(black, 3692))
        save_gehler_annotation(tmp_path / f"coordinates/{name[2:]}_macbeth.txt", scene.centres)

    photos, _ = extract(tmp_path, annotations=tmp_path / "coordinates")

    assert np.round([levels(photo) for photo in photos]).tolist() == [[0, 3692], [129, 3692], [129, 3692]]
    assert photos[0].development.matrix != photos[1].development.matrix == photos[2].development.matrix
    for number, photo in enumerate(photos):
        assert photo.chart_origin == "annotated"
        assert np.abs(photo.charts[0].centres - shot(number).centres).max() < 0.1


@pytest.mark.parametrize("folder", ["photos", "photos/Canon1DsMkIII/CHECKER"])
def test_annotations_take_the_place_of_detection(nus, folder):
    photos, notes = extract(nus, annotations=nus / folder)
    assert "detector" not in notes
    for number, photo in enumerate(photos):
        assert photo.chart_origin == "annotated"
        assert np.abs(photo.charts[0].centres - shot(number).centres).max() < 0.1


def test_a_bad_annotation_costs_only_its_photo_the_annotation(nus):
    _, cut, missing, misplaced = sorted(nus.rglob("*_mask.txt"))
    cut.write_text(cut.read_text()[:200])
    missing.unlink()
    save_boxed_annotation(misplaced, shot(3).centres[::-1])

    photos, notes = extract(nus, annotations=nus / "photos")

    assert [photo.chart_origin for photo in photos] == ["annotated", "detected", "detected", "detected"]
    assert all(photo.kept for photo in photos)
    assert all(name in notes for name in (cut.name, NUS[2], misplaced.name))
    assert extract(nus, annotations=nus / "photos")[1] == notes
    with pytest.raises(InputError, match="nowhere: no such folder"):
        extract(nus, annotations=nus / "nowhere")


def test_exposure_comes_from_the_scene_and_not_from_the_chart(tmp_path):
    scene = shot(0)
    (x0, y0), (x1, y1) = scene.centres.min(axis=0).astype(int) - 8, scene.centres.max(axis=0).astype(int) + 8
    shaded = scene.frame(0, 4095, 0.2)
    shaded[y0:y1, x0:x1] //= 2
    for name, frame in {
        "a1": scene.frame(0, 4095, 0.2),
        "a2": shaded,
        "a3": scene.frame(0, 4095, 0.1),
    }.items():
        save(tmp_path / f"photos/{name}.png", frame)

    lit, shaded, dim = extract(tmp_path)[0]

    assert shaded.light.exposure == pytest.approx(lit.light.exposure - 1, abs=0.1)
    assert dim.light.exposure == pytest.approx(lit.light.exposure, abs=0.1)


@pytest.mark.parametrize("stem", ["Canon1DsMkIII_000", "unknown"])
def test_a_frame_with_no_chart_is_developed_as_its_neighbours_are(tmp_path, stem):
    for number, chart in enumerate(["corner", "corner", None]):
        save(tmp_path / f"photos/{stem}{number}.png", shot(number, LAMPS[number % 2], chart=chart).frame())
    save(tmp_path / "photos/finished.png", shot(3, chart=None).neutral.astype(np.uint16) * 60)

    photos, notes = extract(tmp_path, assume_neutral=True)

    by_stem = {photo.name[:-4]: photo for photo in photos}
    bare = by_stem[f"{stem}2"]
    assert bare.development.matrix == by_stem[f"{stem}0"].development.matrix
    assert by_stem["finished"].development is None
    assert bare.name in notes
    colour, wanted = whole(tmp_path, bare).mean(axis=(0, 1)), shot(2, chart=None).neutral.mean(axis=(0, 1))
    assert np.ptp(colour / wanted) < 0.15


def test_corners_in_decisions_develop_alike_with_or_without_a_rerun(nus):
    extract(nus)
    corners = " ".join(f"{value:.1f}" for value in shot(1).centres[[0, 5, 23, 18]].ravel() + 1)
    (nus / "work/decisions.csv").write_text(f"photo,decision,corners\n{NUS[1]},,{corners}\n")

    revised = revise(read_work(nus / "work"))[0].photos
    extract(nus)

    assert revised[1].chart_origin == "placed"
    for photo, row in zip(revised, lines(nus / "work/photos.jsonl"), strict=True):
        assert photo.development == Photo.from_json(row).development
        assert [chart.to_json() for chart in photo.charts] == row["charts"]
