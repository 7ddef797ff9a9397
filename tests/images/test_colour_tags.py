import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from ccbuild import InputError, read_photo
from ccbuild.images import png
from ccbuild.images.pixels import to_uint8

RED_IN_P3, RED = (184, 56, 49), (200, 40, 40)


def flat(colour, dtype=np.uint8):
    return np.tile(np.array(colour, dtype), (32, 32, 1))


def assert_reads(path, colour):
    assert np.abs(to_uint8(read_photo(path)).astype(int) - colour).max() <= 3


def tagged_png(path, samples, **chunks):
    header, *rest = png.chunks(png.encode_png(samples))
    path.write_bytes(png.assemble([header, *((kind.encode(), data) for kind, data in chunks.items()), *rest]))
    return path


LINEAR = struct.pack(">I", 100000)
P3_POINTS = struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)


@pytest.mark.parametrize(
    ("samples", "chunks", "colour"),
    [
        (flat(RED_IN_P3), {"cICP": bytes([12, 13, 0, 1]), "gAMA": LINEAR}, RED),
        (flat([235] * 3), {"cICP": bytes([1, 13, 0, 0])}, 255),
        (flat(RED_IN_P3), {"cHRM": P3_POINTS}, RED),
        (flat([14146] * 3, np.uint16), {"gAMA": LINEAR}, 128),
        (flat([55])[..., 0], {"gAMA": LINEAR}, 128),
        (flat(RED), {"gAMA": struct.pack(">I", 45455)}, RED),
        (flat(RED), {"sRGB": b"\0", "gAMA": LINEAR}, RED),
    ],
)
def test_a_png_is_read_as_its_chunks_say(tmp_path, samples, chunks, colour):
    assert_reads(tagged_png(tmp_path / "a.png", samples, **chunks), colour)


def test_hdr_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"a\.png: It is an HDR picture \(PQ\)"):
        read_photo(tagged_png(tmp_path / "a.png", flat(RED), cICP=bytes([9, 16, 0, 1])))


def test_avif_states_its_primaries(tmp_path):
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(flat(RED_IN_P3), primaries=12, transfer=13))
    assert_reads(tmp_path / "a.avif", RED)


def test_a_ten_bit_heic_keeps_its_depth_under_any_name(tmp_path):
    heif = pytest.importorskip("pillow_heif")
    samples = flat(RED_IN_P3, np.uint16) * 257
    tags = {
        "color_primaries": 12,
        "transfer_characteristics": 13,
        "matrix_coefficients": 6,
        "full_range_flag": 1,
    }
    heif.from_bytes("RGB;16", (32, 32), samples.tobytes()).save(tmp_path / "a.jpg", quality=-1, **tags)
    assert read_photo(tmp_path / "a.jpg").dtype == np.uint16
    assert_reads(tmp_path / "a.jpg", RED)


@pytest.mark.parametrize(("space", "index", "colour"), [(0xFFFF, "R03", RED), (1, "R98", (172, 44, 44))])
def test_a_cameras_adobe_rgb_is_told_by_its_exif(tmp_path, space, index, colour):
    exif = Image.Exif()
    exif[0x8769] = {0xA001: space, 0xA005: {1: index}}
    Image.fromarray(flat((172, 44, 44))).save(tmp_path / "a.jpg", exif=exif, quality=100)
    assert_reads(tmp_path / "a.jpg", colour)


@pytest.mark.parametrize(
    ("level", "photometric"),
    [
        (np.uint8(55), "miniswhite"),
        (np.uint16(55 * 257), "miniswhite"),
        (np.float32(200), "minisblack"),
        (np.float32(200 / 255), "minisblack"),
    ],
)
def test_a_grey_tiff_is_read_on_its_scale(tmp_path, level, photometric):
    tifffile.imwrite(tmp_path / "a.tif", np.full((8, 8), level), photometric=photometric)
    assert_reads(tmp_path / "a.tif", 200)


@pytest.mark.parametrize(
    "samples", [np.full((8, 8), 7.5, "f"), np.full((8, 8), 4e4, "f"), flat([0.5] * 3, "f")]
)
def test_a_tiff_on_no_known_scale_is_refused(tmp_path, samples):
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="rgb" if samples.ndim == 3 else None)
    with pytest.raises(InputError, match=r"a\.tif: .*(8 or 16)"):
        read_photo(tmp_path / "a.tif")


@pytest.mark.parametrize("picture", [flat(RED), flat(RED, np.uint16) * 257])
def test_a_tiffs_thumbnail_is_not_its_picture(tmp_path, picture):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(flat((0, 0, 0))[:8, :8], subfiletype=1)
        tiff.write(picture)
    assert np.array_equal(read_photo(tmp_path / "a.tif"), picture)
