import numpy as np
import pytest
import simplejpeg
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from ccbuild.datasets import inspection
from ccbuild.datasets.changed_cells import RealJpeg
from ccbuild.datasets.layout import ListedPair
from ccbuild.images.splicing import SplicedJpeg
from tests.duplicates.test_duplicates import landscape


def jpeg(picture):
    return SplicedJpeg(np.ascontiguousarray(picture), 95).data


@settings(max_examples=25)
@given(st.integers(1, 150), st.integers(1, 200), st.floats(0, 0.99), st.floats(0, 0.99))
def test_the_changed_cells_are_those_of_the_whole_picture(height, width, down, across):
    real = landscape(0)[:height, :width]
    edited = real.copy()
    edited[int(down * height) :][:20, int(across * width) :][:, :20] ^= 128
    cells, *decoded = RealJpeg(jpeg(real)).changes_in(jpeg(edited))
    before, after = (simplejpeg.decode_jpeg(jpeg(each), fastupsample=True) for each in (real, edited))
    y, x = np.indices((height, width))
    cell, pixel = y // 16 * -(-width // 16) + x // 16, y % 16 * 16 + x % 16
    listed = np.isin(cell, cells)
    np.testing.assert_array_equal(before[~listed], after[~listed])
    for whole, part in zip((before, after), decoded, strict=True):
        np.testing.assert_array_equal(
            whole[listed], part[np.searchsorted(cells, cell[listed]), pixel[listed]]
        )


def edited(spot=None, levels=0):
    picture = landscape(0).copy()
    picture[100:160, 100:200] //= 2
    if spot:
        picture[spot] += np.uint8(levels)
    return jpeg(picture)


COMPOSITES = {
    "sound": (edited, []),
    "a faint spot far off": (lambda: edited(np.s_[256:272, 320:336], 4), ["background-differs"]),
    "a spot in the foreground's own runs": (
        lambda: edited(np.s_[112:144, 208:224], 19),
        ["background-differs"],
    ),
    "cut short": (lambda: edited()[:-900], ["unreadable"]),
    "a marker out of turn": (lambda: edited().replace(b"\xff\xd3", b"\xff\xd5", 1), ["unreadable"]),
}


@pytest.mark.parametrize(("make", "rules"), COMPOSITES.values(), ids=COMPOSITES)
def test_only_a_doubtful_composite_is_decoded_whole(tmp_path, monkeypatch, make, rules):
    pair = ListedPair.named(tmp_path, "Set", "a_1_1.jpg")
    for path in (pair.real, pair.mask, pair.composite):
        path.parent.mkdir()
    mask = np.zeros((300, 400), np.uint8)
    mask[100:160, 100:200] = 255
    Image.fromarray(mask).save(pair.mask)
    pair.real.write_bytes(jpeg(landscape(0)))
    pair.composite.write_bytes(make())
    whole, read = [], inspection.read_stored_rgb
    monkeypatch.setattr(inspection, "read_stored_rgb", lambda path: whole.append(path) or read(path))

    faults = inspection.inspect_photo(tmp_path, [pair], with_fingerprint=False).faults

    assert [fault.rule for fault in faults] == rules
    assert (pair.composite in whole) == bool(rules)
