import numpy as np
import pytest
import torch

from ccbuild.models.augmentation import REVERSED_SHARE, augmented, fit_changes
from ccbuild.models.points import CROSSINGS, POINTS, SEAM, STEPS, Sample


def test_the_scene_takes_the_change_nearly_as_often_as_the_foreground():
    real, mask = 0.4 + 0.4 * torch.rand(600, 3, 100), (torch.arange(100) < 50).float().expand(600, 1, 100)
    darker = real * (1 - mask / 2)
    changes = fit_changes(darker, real, 50)
    composite, target = augmented(darker, real, mask, changes, changes, np.random.default_rng(0), 0, 0)
    torch.testing.assert_close(composite[..., 50:], target[..., 50:])
    is_reversed = target.mean((1, 2)) < 0.45
    assert is_reversed.float().mean() == pytest.approx(REVERSED_SHARE, abs=0.06)
    torch.testing.assert_close(composite[is_reversed, :, :50], real[is_reversed, :, :50], atol=0.01, rtol=0)
    torch.testing.assert_close(composite[~is_reversed], darker[~is_reversed], atol=0.01, rtol=0)


def test_however_a_seam_is_hidden_no_point_outside_it_is_shown():
    places = torch.arange(POINTS + len(SEAM)).expand(60, -1)[..., None]
    pasted = (torch.arange(60) >= 10)[:, None, None]
    chosen = Sample(8, 8, 8).select(places, pasted, np.random.default_rng(0))[..., 0]
    outside = (chosen >= SEAM.start + CROSSINGS * np.count_nonzero(STEPS <= 0)) & (chosen < POINTS)
    assert outside.sum(1).tolist() == [8 * np.count_nonzero(STEPS > 0)] * 10 + [0] * 50
    assert len(chosen[10:].unique(dim=0)) == 3
