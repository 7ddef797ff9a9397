import sys

import numpy as np
import pytest
from PIL import Image

import ccbuild
from ccbuild.charts.finding import find_charts
from ccbuild.errors import InputError, MissingExtraError
from ccbuild.images.reading import photo_size, read_photo
from ccbuild.lights.light import STANDARD_PATCHES
from ccbuild.lights.spectral import load_spectra
from tests.downloads import BareSensor, save, shot
from tests.files import lines, pixels

XYZ_TO_SRGB = np.array([[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.204, 1.057]])


def save_dng(path, frame, orientation=1):
    """Write a Bayer mosaic of a daylight frame, with the tags that a camera would give it."""
    pytest.importorskip("rawpy")
    tifffile = pytest.importorskip("tifffile")
    spectra = load_spectra()
    seen = spectra.lamps["D65"][:, None] * spectra.observer @ np.linalg.inv(XYZ_TO_SRGB).T
    xyz = spectra.surfaces @ seen / seen[:, 1].sum()
    to_camera = np.linalg.lstsq(xyz, BareSensor().expose(spectra.surfaces))[0].T
    neutral = BareSensor().expose(np.ones(len(seen)))

    def rationals(values):
        return [part for value in np.ravel(values) for part in (round(value * 10000), 10000)]

    y, x = np.indices(frame.shape[:2])
    tags = [
        (274, "H", 1, orientation),
        (33421, "H", 2, (2, 2)),  # CFARepeatPatternDim
        (33422, "B", 4, (0, 1, 1, 2)),  # CFAPattern
        (50706, "B", 4, (1, 4, 0, 0)),  # DNGVersion
        (50708, "s", 0, "Stand-in"),  # UniqueCameraModel
        (50714, "H", 1, 2048),  # BlackLevel
        (50717, "H", 1, 15303),  # WhiteLevel
        (50721, "2i", 9, rationals(to_camera)),  # ColorMatrix1
        (50728, "2I", 3, rationals(neutral)),  # AsShotNeutral
        (50778, "H", 1, 21),  # CalibrationIlluminant1: D65
    ]
    path.parent.mkdir(exist_ok=True)
    tifffile.imwrite(path, frame[y, x, y % 2 + x % 2], photometric="cfa", extratags=tags, metadata=None)
    return path


def test_raw_is_developed_with_the_cameras_balance_and_matrix(tmp_path):
    scene = shot(1)
    (chart,) = find_charts(read_photo(save_dng(tmp_path / "שלום é.DNG", scene.frame(exposure=0.2))))
    assert np.abs(chart.centres - scene.centres).max() < 2
    assert chart.usable.all()
    assert abs(chart.light.warmth) < 0.1
    assert np.abs(chart.light.exposed(-chart.light.exposure).patches - STANDARD_PATCHES).mean() < 0.025


def test_raw_highlights_are_white(tmp_path):
    frame = shot(1).frame()
    frame[:40, :40] = 15303
    assert read_photo(save_dng(tmp_path / "a.dng", frame))[10:30, 10:30].min() == 255


def test_a_raw_photo_is_turned_upright(tmp_path):
    frame = shot(1).frame()
    turned = save_dng(tmp_path / "turned.dng", np.rot90(frame), orientation=6)
    assert photo_size(turned) == (480, 360)
    assert np.abs(read_photo(turned) - read_photo(save_dng(tmp_path / "a.dng", frame)).astype(int)).mean() < 3


@pytest.mark.parametrize("length", [10, 300, 100_000])
def test_a_truncated_raw_file_is_refused_by_name(tmp_path, length):
    path = save_dng(tmp_path / "cut.dng", shot(1).frame())
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match=r"cut\.dng: The file is damaged"):
        read_photo(path)


def save_heic(path, rgb, orientation=1):
    pytest.importorskip("pillow_heif").register_heif_opener()
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(rgb).save(
        path, format="HEIF", quality=90, exif=exif.tobytes(), enc_params={"preset": "ultrafast"}
    )
    return path


def test_a_heic_photo_is_turned_once(tmp_path):
    upright = shot(1).neutral
    path = save_heic(tmp_path / "a.HEIC", np.rot90(upright), orientation=6)
    assert photo_size(path) == (480, 360)
    assert np.abs(read_photo(path) - upright.astype(int)).mean() < 3


def test_raw_and_heic_photos_make_a_dataset(tmp_path):
    save_dng(tmp_path / "photos/a.dng", shot(1).frame())
    save_heic(tmp_path / "photos/b.heic", shot(2).neutral)
    save(tmp_path / "masks/a.png", shot(1).mask)
    save(tmp_path / "masks/b.png", shot(2).mask)

    ccbuild.extract_checkers(tmp_path / "photos", tmp_path / "work")
    ccbuild.make_composites(
        tmp_path / "work", tmp_path / "set", masks=tmp_path / "masks", lights="spectral", name="H"
    )

    assert len(lines(tmp_path / "set/H/pairs.jsonl")) == 20
    for row in lines(tmp_path / "work/photos.jsonl"):
        x, y, width, height = row["crop"]
        crop = read_photo(tmp_path / "photos" / row["photo"])[y : y + height, x : x + width]
        assert np.abs(pixels(tmp_path / f"set/H/real_images/{row['id']}.jpg") - crop.astype(int)).mean() < 3


@pytest.mark.parametrize(
    ("name", "module", "extra"), [("a.cr2", "rawpy", "raw"), ("a.heic", "pillow_heif", "heic")]
)
def test_without_the_extra_the_message_gives_the_install_command(tmp_path, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    save(tmp_path / "photos/b.png", shot(1).neutral)
    (tmp_path / "photos" / name).write_bytes(b"not read")
    with pytest.raises(MissingExtraError, match=rf"pip install .*\[{extra}\]"):
        read_photo(tmp_path / "photos" / name)

    ccbuild.extract_checkers(tmp_path / "photos", tmp_path / "work", workers=1)

    lacking, other = lines(tmp_path / "work/photos.jsonl")
    assert f"[{extra}]" in lacking["detail"]
    assert other["status"] == "kept"
