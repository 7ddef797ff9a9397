import json

import numpy as np
import pytest

import ccbuild
from ccbuild.charts.reading import centres_from_corners, read_chart
from ccbuild.curation.analysis import AnalysisTask
from ccbuild.curation.development import develop_photos
from ccbuild.curation.linear_frames import measure_frame
from ccbuild.curation.work import Photo
from ccbuild.images.pixels import linear_to_srgb, size_of, srgb_to_linear, to_float, to_uint8
from ccbuild.images.reading import read_photo
from ccbuild.lights.spectral import WAVELENGTHS
from tests.downloads import BareSensor, save, shot
from tests.files import lines


def measured(picture, centres, name="a1.png"):
    photo = Photo(name, name, size_of(picture), charts=(read_chart(picture, centres),))
    return Photo(name, name, photo.size, charts=photo.charts, frame=measure_frame(picture, photo, None))


def is_developed(picture, centres):
    return develop_photos([measured(picture, centres)])[0].development is not None


def lit(gains):
    return lambda srgb: linear_to_srgb(srgb_to_linear(srgb) * gains)


LOOKS = {
    "plain": lambda srgb: srgb,
    "dark": lit(1 / 16),
    "dimmed": lambda srgb: srgb * 0.2,
    "contrasty": lambda srgb: srgb**1.5,
    "s-curve": lambda srgb: srgb**2 * (3 - 2 * srgb),
    "flat": lambda srgb: 0.25 + srgb / 2,
    "under water": lit([0.1, 0.8, 0.7]),
    "dark and green": lit([0.1, 0.25, 0.1]),
    "candle": lit([1, 0.5, 0.12]),
}


@pytest.mark.parametrize("look", LOOKS)
def test_a_finished_photo_is_left_alone_at_either_depth(look):
    scene = shot(0)
    photo = LOOKS[look](to_float(scene.neutral))
    assert not is_developed(to_uint8(photo), scene.centres)
    assert not is_developed(np.rint(photo * 65535).astype(np.uint16), scene.centres)


@pytest.mark.parametrize("lamp", ["D65", "A", "FL11"])
@pytest.mark.parametrize(("black", "saturation"), [(0, 4095), (143, 4095), (2048, 15303), (4096, 65535)])
def test_an_unknown_cameras_frame_is_linear_and_gives_its_black_level(lamp, black, saturation):
    scene = shot(0, lamp)
    (photo,) = develop_photos([measured(scene.frame(black, saturation), scene.centres)])
    assert photo.development.black * 65535 == pytest.approx(black, abs=0.003 * saturation)


def test_a_fade_across_the_board_does_not_hide_a_linear_frame():
    scene = shot(0)
    x = np.arange(480)[:, None]
    left, right = scene.centres[[18, 23], 0]
    fade = 2 ** np.clip((x - right) / (right - left), -1.2, 0.2)
    assert is_developed(to_uint8(scene.light * fade * 0.8), scene.centres)


def test_a_photo_that_only_its_ramp_calls_linear_follows_its_neighbours():
    scene = shot(0)
    balanced = scene.light / BareSensor().expose(np.ones(len(WAVELENGTHS)))
    straight = measured(to_uint8(1.3 * balanced - 0.5 * balanced.mean(axis=2, keepdims=True)), scene.centres)
    finished = [measured(scene.neutral, scene.centres, name) for name in ("a2.png", "a3.png")]
    sensor = measured(to_uint8(scene.light * 0.8), scene.centres)
    assert not develop_photos([straight])[0].development
    assert develop_photos([straight, sensor])[0].development
    assert develop_photos([sensor, *finished])[0].development


def test_the_user_can_state_the_encoding(tmp_path):
    scene = shot(0)
    save(tmp_path / "photos/frame.png", scene.frame())
    save(tmp_path / "photos/dark.jpg", to_uint8(to_float(shot(1).neutral) ** 2.2))
    developed = {"auto": ["frame.png"], "finished": [], "linear": ["dark.jpg", "frame.png"]}
    for encoding, names in developed.items():
        summary = ccbuild.extract_checkers(
            tmp_path / "photos", tmp_path / "work", encoding=encoding, workers=1
        )
        assert [row["photo"] for row in lines(tmp_path / "work/photos.jsonl") if row["development"]] == names
        assert all(name in " ".join(summary.notes) for name in names)


@pytest.mark.filterwarnings("error")
def test_a_linear_array_gives_a_warning_until_it_is_developed():
    frame = shot(0).frame()
    for array in (frame, to_float(frame)):
        with pytest.warns(UserWarning, match="develop_frame"):
            ccbuild.find_charts(array)
        assert abs(ccbuild.find_charts(ccbuild.develop_frame(array))[0].light.exposure) < 2


def test_real_photos_are_told_from_real_frames(shared):
    frames = []
    for truth in json.loads((shared / "charts/truth.json").read_text()):
        if truth["charts"] and truth["width"] * truth["height"] < 4e6:
            photo = measured(
                read_photo(shared / "charts/photos" / truth["file"]), centres_from_corners(truth["charts"][0])
            )
            evidence = photo.frame and photo.frame.evidence
            assert (evidence in ("certain", "likely")) == (truth["encoding"] == "linear"), truth["file"]
            frames.append(evidence)
    assert frames.count("certain") > 2 * frames.count("likely")


def test_no_starter_photo_is_developed(shared):
    paths = sorted((shared / "starter/photos").iterdir())
    photos = [AnalysisTask(path, path.name, path.stem, None, "ccbuild").analyse().photo for path in paths]
    assert [photo.name for photo in develop_photos(photos) if photo.development] == []
