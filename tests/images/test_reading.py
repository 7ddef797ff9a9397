import io

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from ccbuild import InputError, read_photo
from ccbuild.images.jpeg import encode_jpeg
from ccbuild.images.pixels import linear_to_srgb, to_uint8
from ccbuild.images.png import encode_png
from ccbuild.images.reading import photo_size

SRGB_PRIMARIES, D65 = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06), (0.3127, 0.3290, 1.0)


@pytest.fixture
def rgb():
    """Smooth, and different in every direction and channel."""
    y, x = np.mgrid[:48, :80]
    return np.dstack([20 + 2.5 * x, 30 + 4 * y, 220 - x - y]).astype(np.uint8)


def distance(one, other):
    assert one.shape == other.shape
    return np.abs(to_uint8(one).astype(int) - to_uint8(other)).max()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns_are_applied_as_pillow_displays_them(tmp_path, rgb, suffix, orientation):
    stored = Image.fromarray(rgb)
    stored.getexif()[274] = orientation
    path = tmp_path / f"תמונה é.{suffix}"
    stored.save(path, exif=stored.getexif(), quality=100) if suffix != "tif" else stored.save(
        path, exif=stored.getexif()
    )
    displayed = ImageOps.exif_transpose(stored)
    assert distance(read_photo(path), np.asarray(displayed)) <= 8
    assert photo_size(path) == displayed.size


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_sixteen_bits_survive(tmp_path, suffix, channels):
    samples = np.random.default_rng(0).integers(0, 65536, (20, 30, channels), np.uint16)
    cv2.imwrite(str(tmp_path / f"a.{suffix}"), samples)
    expected = samples[..., [0, 0, 0] if channels == 1 else [2, 1, 0]]
    assert np.array_equal(read_photo(tmp_path / f"a.{suffix}"), expected)


def test_a_planar_turned_sixteen_bit_tiff(tmp_path):
    samples = np.random.default_rng(0).integers(0, 65536, (3, 20, 30), np.uint16)
    turn = [(274, "H", 1, 6, True)]
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="rgb", planarconfig="separate", extratags=turn)
    assert np.array_equal(read_photo(tmp_path / "a.tif"), np.rot90(np.moveaxis(samples, 0, -1), -1))


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        *[(mode, "jpg") for mode in ("L", "CMYK")],
        *[(mode, "png") for mode in ("1", "L", "LA", "P", "RGBA")],
        *[(mode, "tif") for mode in ("1", "L", "LA", "P", "RGBA", "CMYK")],
        ("RGBA", "webp"),
    ],
)
def test_every_mode_becomes_rgb(tmp_path, rgb, mode, suffix):
    Image.fromarray(rgb).convert(mode).save(tmp_path / f"a.{suffix}")
    with Image.open(tmp_path / f"a.{suffix}") as saved:
        assert distance(read_photo(tmp_path / f"a.{suffix}"), np.asarray(saved.convert("RGB"))) <= 1


def test_a_wide_gamut_profile_is_applied(tmp_path):
    # Display P3's primaries with gamma 2.2; the matrix from P3 to sRGB is the published one.
    primaries = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
    profile = imagecodecs.cms_profile("rgb", whitepoint=D65, primaries=primaries, gamma=2.2)
    to_srgb = np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]])
    stored = np.full((16, 16, 3), (180, 110, 90), np.uint8)
    for suffix in ("png", "jpg", "tif", "webp"):
        Image.fromarray(stored).save(tmp_path / f"a.{suffix}", icc_profile=profile)
        expected = linear_to_srgb((stored / 255) ** 2.2 @ to_srgb.T)
        assert distance(read_photo(tmp_path / f"a.{suffix}"), expected) <= 3


def test_a_profile_is_applied_at_sixteen_bits(tmp_path):
    profile = imagecodecs.cms_profile("rgb", whitepoint=D65, primaries=SRGB_PRIMARIES, gamma=1.0)
    linear = np.repeat(np.linspace(20, 65535, 500).astype(np.uint16)[None, :, None], 3, axis=2)
    tifffile.imwrite(tmp_path / "a.tif", linear, photometric="rgb", iccprofile=profile)
    assert np.abs(read_photo(tmp_path / "a.tif") / 65535 - linear_to_srgb(linear / 65535)).max() < 0.002


def test_a_grey_profile_is_applied(tmp_path):
    Image.new("L", (8, 8), 55).save(
        tmp_path / "a.png", icc_profile=imagecodecs.cms_profile("gray", gamma=1.0)
    )
    assert distance(read_photo(tmp_path / "a.png"), np.full((8, 8, 3), 128, np.uint8)) <= 1


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.9])
def test_a_truncated_file_is_refused_by_name(tmp_path, kind, share):
    saved = io.BytesIO()
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (90, 90, 3), np.uint8)).save(saved, kind)
    (tmp_path / "cut.jpg").write_bytes(saved.getvalue()[: int(share * saved.tell())])
    with pytest.raises(InputError, match=r"cut\.jpg: The file is (empty|damaged|truncated)"):
        read_photo(tmp_path / "cut.jpg")


def test_harmless_padding_in_a_jpeg_is_no_fault_but_hides_none(tmp_path, rgb):
    clean = encode_jpeg(rgb)
    padded = clean.replace(b"\xff\xda", b"\0\0\0\xff\xda", 1)
    (tmp_path / "a.jpg").write_bytes(padded)
    assert distance(read_photo(tmp_path / "a.jpg"), rgb) <= 8
    (tmp_path / "a.jpg").write_bytes(padded[:-200])
    with pytest.raises(InputError, match="truncated"):
        read_photo(tmp_path / "a.jpg")


def test_content_decides_the_format(tmp_path, rgb):
    (tmp_path / "a.jpg").write_bytes(encode_png(rgb))
    assert np.array_equal(read_photo(tmp_path / "a.jpg"), rgb)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13000, 60000])
def test_a_picture_past_the_limit_is_refused_from_its_header(tmp_path, rgb, side):
    jpeg = encode_jpeg(rgb)
    size = jpeg.index(b"\xff\xc0") + 5
    (tmp_path / "a.jpg").write_bytes(jpeg[:size] + side.to_bytes(2) * 2 + jpeg[size + 4 :])
    with pytest.raises(InputError, match="over 160 megapixels"):
        read_photo(tmp_path / "a.jpg")


def test_a_jpeg_is_reduced_no_further_than_asked(tmp_path, rgb):
    (tmp_path / "a.jpg").write_bytes(encode_jpeg(cv2.resize(rgb, (801, 483))))
    sides = [read_photo(tmp_path / "a.jpg", at_least).shape[1] for at_least in (50, 200, 300, 500, 9000)]
    assert sides == [101, 201, 401, 801, 801]
