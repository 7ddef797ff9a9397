import numpy as np
import pytest

from ccbuild.images.pixels import Box
from ccbuild.masks.prompts import Guess, best_first, pixel_at
from ccbuild.masks.proposals import propose

SIZE = (128, 128)
BOXES = {
    "wall": Box(0, 0, 128, 128),
    "floor": Box(0, 100, 128, 28),
    "jar": Box(20, 30, 40, 56),
    "label": Box(26, 42, 26, 26),  # on the jar
    "cup": Box(76, 40, 34, 44),
}


def mask_of(box):
    mask = np.zeros(SIZE, np.uint8)
    mask[box.slices] = 255
    return mask


MASKS = {name: mask_of(box) for name, box in BOXES.items()}


class KnownObjects:
    """Stands in for SAM: answers with the objects under a prompt, and loses them in a close-up."""

    def __init__(self, picture, side):
        pass

    def guesses(self, prompts):
        return [
            self._under(*(p.clicks[0][:2] if p.clicks else np.mean(np.reshape(p.box, (2, 2)), 0)))
            for p in prompts
        ]

    def _under(self, x, y):
        found = [mask for mask in MASKS.values() if mask[pixel_at(x, y, SIZE)[::-1]]]
        found = found[1:] or found
        return [Guess.of_mask(mask, SIZE) for mask in (found * 3)[:3]]

    def refine(self, prompt, earlier):
        return Guess.of_mask(np.zeros(SIZE, np.uint8), SIZE)

    def descriptors(self):
        return np.zeros((32, 32, 4), np.float32), np.zeros((16, 16, 4), np.float32)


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
    assert np.array_equal(jar.with_part([cup]).mask(SIZE), MASKS["jar"] | MASKS["cup"])
    assert np.array_equal(jar.without_part([jar, label]).mask(SIZE), MASKS["jar"] ^ MASKS["label"])


def test_specks_and_pinholes_go_unless_they_were_clicked():
    rough = MASKS["jar"].copy()
    rough[50, 40], rough[5, 5], rough[120, 64] = 0, 255, 255
    expected = MASKS["jar"].copy()
    expected[120, 64] = 255
    tidied = Guess.of_mask(rough, SIZE).tidied([(64.5 / 128, 120.5 / 128, True)])
    assert np.array_equal(tidied.mask(SIZE), expected)
