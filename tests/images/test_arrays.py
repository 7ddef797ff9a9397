import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from PIL import Image

from ccbuild import InputError, find_charts, relight, relight_batch
from ccbuild.images.arrays import as_mask
from tests.lights.cameras import COOL, WARM, random_picture

PICTURE = random_picture((40, 50))
SHAPE = np.random.default_rng(0).random((40, 50)) > 0.5


def in_a_batch(picture, mask=None):
    masks = None if mask is None else torch.from_numpy(mask)
    return relight_batch(torch.from_numpy(picture).permute(2, 0, 1)[None], WARM, COOL, masks)


@pytest.mark.parametrize("call", [find_charts, in_a_batch, lambda picture: relight(picture, WARM, COOL)])
@pytest.mark.parametrize("picture", [PICTURE * 1.0, PICTURE / 20, PICTURE / 127.5 - 1])
def test_floats_on_another_scale_are_refused(call, picture):
    with pytest.raises(InputError, match="0-1"):
        call(picture)


@pytest.mark.parametrize("labels", [np.uint8(2), np.int64(90), np.float32(3), np.int32(26001)])
def test_label_numbers_are_solid(labels):
    assert_array_equal(as_mask(SHAPE * labels, PICTURE.shape), SHAPE)
    relit = relight(PICTURE, WARM, COOL, SHAPE)
    assert_array_equal(relight(PICTURE, WARM, COOL, SHAPE * labels), relit)
    assert_array_equal(in_a_batch(PICTURE, SHAPE * labels)[0].permute(1, 2, 0), relit)


def test_pillow_images_mean_what_their_arrays_do():
    picture, mask = Image.fromarray(PICTURE), Image.fromarray(SHAPE).convert("RGB")
    assert_array_equal(relight(picture, WARM, COOL, mask), relight(PICTURE, WARM, COOL, SHAPE))
