import cv2
import numpy as np

from ccbuild.duplicates.appearance import FEWEST_SCENES, MOST_MARGIN, alike_overall
from ccbuild.duplicates.fingerprints import fingerprint
from tests.duplicates.test_duplicates import landscape


def test_a_fixed_view_and_a_rare_palette_stand_out_but_only_among_many_scenes():
    pictures = [landscape(seed, (200, 150)) for seed in range(FEWEST_SCENES)]
    night = cv2.cvtColor(cv2.cvtColor(pictures[0], cv2.COLOR_RGB2GRAY) // 4, cv2.COLOR_GRAY2RGB)
    pictures[1:3] = (picture // np.uint8([1, 6, 3]) for picture in pictures[1:3])
    prints = [fingerprint(picture) for picture in [*pictures, night]]
    photos = range(len(prints))

    margins = alike_overall(prints, photos, np.array(photos))

    assert {pair for pair, margin in margins.items() if margin == MOST_MARGIN} == {(1, 2), (0, FEWEST_SCENES)}
    assert not alike_overall(prints, photos[:20], np.array(photos))
