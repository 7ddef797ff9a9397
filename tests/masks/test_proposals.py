import numpy as np
import pytest

from ccbuild.images.pixels import Box
from ccbuild.masks.parts import part_meant, piece_at, with_part, without_part
from ccbuild.masks.prompts import Guess, best_first
from ccbuild.masks.proposals import propose
from tests.masks.known_objects import BOXES, MASKS, SIZE, KnownObjects, mask_of


@pytest.mark.parametrize(
    ("chart", "expected"),
    [(Box(0, 0, 0, 0), {"jar", "cup"}), (Box(100, 80, 20, 15), {"jar"}), (Box(0, 0, 128, 128), set())],
)
def test_proposals_are_whole_separate_objects_clear_of_the_chart(chart, expected):
    guesses = propose(np.zeros((*SIZE, 3), np.uint8), KnownObjects, mask_of(chart))
    assert sorted(Box.around(guess.mask(SIZE)) for guess in guesses) == sorted(BOXES[n] for n in expected)


def test_a_click_means_the_object_and_not_its_label_or_the_wall():
    sure = {"label": 0.95, "jar": 0.85, "wall": 0.9}
    readings = [Guess(Guess.of_mask(MASKS[name], SIZE).logits, sure[name]) for name in sure]
    assert best_first(readings)[0] is readings[1]


def test_a_correction_changes_only_the_part_that_was_clicked():
    jar, label, cup = (Guess.of_mask(MASKS[name], SIZE) for name in ("jar", "label", "cup"))
    rough = MASKS["jar"].copy()
    rough[80, 24], rough[5, 5] = 0, 255
    assert np.array_equal(with_part(rough, part_meant([cup], rough)), rough | MASKS["cup"])
    assert np.array_equal(without_part(rough, part_meant([jar, label], rough)), rough ^ MASKS["label"])
    both = Guess.of_mask(MASKS["jar"] | MASKS["cup"], SIZE)
    assert np.array_equal(piece_at(both, 0.7, 0.5).mask(SIZE), MASKS["cup"])


@pytest.mark.parametrize("gap", [1, 4, 9])
def test_a_part_joins_with_no_crack_and_a_hole_beside_it_stays(gap):
    mask, part = np.zeros((2, 600, 800), np.uint8)
    mask[100:300, 100:300], part[150:250, 300 + gap : 400] = 255, 255
    mask[200:203, 294:297] = 0
    expected = mask.copy()
    expected[150:250, 300:400] = 255
    assert np.array_equal(with_part(mask, Guess.of_mask(part, (800, 600))), expected)


def test_specks_and_pinholes_go_unless_they_were_clicked():
    rough = MASKS["jar"].copy()
    rough[50, 40], rough[5, 5], rough[120, 64] = 0, 255, 255
    expected = MASKS["jar"].copy()
    expected[120, 64] = 255
    tidied = Guess.of_mask(rough, SIZE).tidied([(64.5 / 128, 120.5 / 128, True)])
    assert np.array_equal(tidied.mask(SIZE), expected)
