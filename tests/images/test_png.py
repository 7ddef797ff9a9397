import io

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ccbuild import InputError, read_photo
from ccbuild.images.png import HEADER, assemble, chunks, encode_png


@st.composite
def pictures(draw, channels):
    """Blank but for a few rectangles, flat or noisy, which may run to any edge."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    dtype, shape = draw(st.sampled_from([np.uint8, np.uint16])), rng.integers(1, 40, 2).tolist()
    picture = np.zeros((*shape, *draw(st.sampled_from(channels))), dtype)
    for _ in range(draw(st.integers(0, 3))):
        rows, columns = (slice(*np.sort(rng.integers(-9, side + 19, 2)).clip(0)) for side in shape)
        size = draw(st.sampled_from([None, picture[rows, columns].shape]))
        picture[rows, columns] = rng.integers(np.iinfo(dtype).max + 1, size=size)
    return picture


@given(pictures([(), (3,)]))
def test_opencv_and_pillow_read_what_is_encoded(picture):
    data = encode_png(picture)
    decoded = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(decoded[..., ::-1] if picture.ndim == 3 else decoded, picture)
    Image.open(io.BytesIO(data)).verify()


@pytest.mark.parametrize("damage", [lambda data: data[:-40], lambda data: data[:60] + b"?" + data[61:]])
def test_damage_is_not_taken_for_blank_pixels(damage, tmp_path):
    mask = cv2.circle(np.zeros((200, 200), np.uint8), (90, 120), 60, 255, -1)
    (tmp_path / "mask.png").write_bytes(damage(encode_png(mask)))
    with pytest.raises(InputError, match="damaged"):
        read_photo(tmp_path / "mask.png")


def test_a_second_header_cannot_hide_a_huge_first_one(tmp_path):
    huge = (b"IHDR", HEADER.pack(900_000, 900_000, 16, 6, 0, 0, 0))
    (tmp_path / "two.png").write_bytes(assemble([huge, *chunks(encode_png(np.zeros((4, 4), np.uint8)))]))
    with pytest.raises(InputError, match=r"two\.png: .*damaged"):
        read_photo(tmp_path / "two.png")
