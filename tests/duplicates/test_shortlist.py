import io

import numpy as np
import pytest

from ccbuild.duplicates import shortlist as module
from ccbuild.duplicates.codes import CODE, PHOTO_SHIFT
from ccbuild.duplicates.shortlist import Codes, shortlist


@pytest.mark.parametrize("part", [10**6, 1000, 10], ids=["whole", "in a few parts", "in the most parts"])
def test_photos_with_nearly_equal_codes_find_each_other(part, monkeypatch):
    monkeypatch.setattr(module, "PART", part)
    rng, codes = np.random.default_rng(0), Codes(io.BytesIO())
    scenes = rng.integers(0, 2**64, (40, 50), np.uint64)
    for photo in range(80):
        noise = np.packbits(rng.random((50, 64)) < 0.04).view(np.uint64)
        codes.add(np.array([(code, photo << PHOTO_SHIFT) for code in scenes[photo % 40] ^ noise], CODE))

    found, _ = shortlist(codes, np.arange(80), fewest_votes=50)

    assert found[["first", "second"]].tolist() == [(photo, photo + 40) for photo in range(40)]
