import cv2
import numpy as np
import pytest
import torch
from click.testing import CliRunner
from torch import nn

import ccbuild
from ccbuild.errors import InputError
from ccbuild_cli.main import main
from tests.models.interrupting import killed_at_step_four

BRIEF = {"steps": 6, "batch_size": 4, "size": 32, "hold_out": 0, "workers": 1}
SOURCE = """
from pathlib import Path
import torch
Path(__file__).with_name("imported").touch()

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.share = torch.nn.Parameter(torch.zeros(()))

    def forward(self, composite, mask):
        inside, outside = ((composite * m).sum((2, 3), True) / m.sum((2, 3), True) for m in (mask, 1 - mask))
        return composite + self.share * (outside - inside)
"""


class Awkward(nn.Module):
    """It has what simple training loops get wrong: statistics, dropout, and frozen and unused weights."""

    def __init__(self, rate=0.5):
        super().__init__()
        self.frozen, self.unused = nn.Conv2d(4, 4, 1).requires_grad_(False), nn.Linear(1, 1)
        self.layers = nn.Sequential(nn.BatchNorm2d(4), nn.Dropout(rate), nn.Conv2d(4, 3, 1))

    def forward(self, composite, mask):
        return composite + self.layers(self.frozen(torch.cat([composite, mask], 1)))


def test_a_class_in_a_file_learns_and_its_run_holds_no_code(toy, tmp_path):
    (tmp_path / "net.py").write_text(SOURCE)
    name, run = f"{tmp_path / 'net.py'}:Net", tmp_path / "run"
    options = BRIEF | {"steps": 30, "learning_rate": 0.1}
    scores = ccbuild.validate(toy, run, name, **options).scores
    assert scores["seam_hidden"]["fmse"] < 0.3 * scores["composite"]["fmse"]

    (tmp_path / "imported").unlink()
    (tmp_path / "net.py").write_text(SOURCE.replace("self.share *", "2 * self.share *"))
    with pytest.raises(InputError, match=r"your own Net.*--model"):
        ccbuild.load_model(run)
    assert not (tmp_path / "imported").exists()
    with pytest.raises(InputError, match="other settings"):
        ccbuild.validate(toy, run, name, **options)
    with pytest.raises(InputError, match="does not fit the model given"):
        ccbuild.load_model(run, model=Awkward)

    inputs = [toy / "Toy/composite_images/p_0_1_1.jpg", toy / "Toy/masks/p_0_1.png"]
    arguments = ["harmonize", run, *inputs, "-o", tmp_path / "out.png", "--model", name]
    assert CliRunner().invoke(main, list(map(str, arguments))).exit_code == 0
    changed = (cv2.imread(tmp_path / "out.png") != cv2.imread(inputs[0])).any(2)
    assert np.array_equal(changed, cv2.imread(inputs[1], 0) > 0)


def test_a_module_resumes_exactly_and_the_users_copy_is_untouched(tiny, tmp_path, monkeypatch):
    module = Awkward()
    ccbuild.validate(tiny, tmp_path / "whole", module, **BRIEF)
    assert module.layers[0].num_batches_tracked == 0
    with killed_at_step_four(monkeypatch):
        ccbuild.validate(tiny, tmp_path / "broken", module, **BRIEF)
    with pytest.raises(InputError, match="other settings"):
        ccbuild.validate(tiny, tmp_path / "broken", Awkward(rate=0.1), **BRIEF)
    assert "resumed" in ccbuild.validate(tiny, tmp_path / "broken", Awkward(), **BRIEF).summary.notes[0]

    whole, broken = (ccbuild.load_model(tmp_path / name, model=Awkward) for name in ("whole", "broken"))
    assert whole.network.layers[0].num_batches_tracked == 6  # scoring adds none
    picture, mask = np.random.default_rng(0).random((32, 32, 3)), np.eye(32)
    assert np.array_equal(whole.harmonize(picture, mask), broken.harmonize(picture, mask))


def test_a_models_own_loss_optimizer_and_schedule_are_used(tiny, tmp_path):
    class Drifting(nn.Module):
        def __init__(self):
            super().__init__()
            self.fast, self.slow = nn.Parameter(torch.zeros(())), nn.Parameter(torch.zeros(()))

        def forward(self, composite, mask):
            return composite

        def training_loss(self, composite, mask, real):
            return -self.fast - self.slow

        def optimizer(self):
            return torch.optim.SGD([{"params": self.fast}, {"params": self.slow, "lr": 0.2}], lr=2)

        def schedule(self, progress):
            return 0.5

    ccbuild.validate(tiny, tmp_path, Drifting, **BRIEF)
    network = ccbuild.load_model(tmp_path, model=Drifting).network
    assert (network.fast.item(), network.slow.item()) == pytest.approx((6, 0.6))


class Pooling(Awkward):
    def forward(self, composite, mask):
        return composite.mean((2, 3))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("quik", "no model 'quik'"),
        ("missing.py:Net", "no such file"),
        ("no_such_package.nets:Net", "cannot be imported"),
        ("torch.nn:Net", "defines no Net"),
        ("torch.nn:Linear", "cannot be built without arguments"),
        (nn.Identity, "with parameters to train"),
        (Pooling, "must return one tensor of the composite's shape"),
    ],
)
def test_an_unusable_model_is_refused_before_any_work(model, message, tiny, tmp_path):
    with pytest.raises(InputError, match=message):
        ccbuild.validate(tiny, tmp_path / "run", model, **BRIEF)
    assert not (tmp_path / "run").exists()
