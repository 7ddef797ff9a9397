"""What differs on other machines. torch's `meta` device fails on a tensor that was left on the CPU."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from ccbuild.errors import InputError
from ccbuild.jobs import devices
from ccbuild.models.harmonizer import Architecture


@pytest.mark.parametrize("augment", [True, False])
@pytest.mark.parametrize(
    "architecture",
    [Architecture(size=32), Architecture("pretrained", 32), Architecture("iih", 32, 2)],
    ids=str,
)
def test_a_training_step_stays_on_its_device(architecture, augment):
    model, random = architecture.build().to("meta"), np.random.default_rng(0)
    pictures = random.integers(0, 256, (2, model.side, model.side, 7), np.uint8)
    examples = torch.from_numpy(model.examples(pictures)).to("meta")
    model.loss(examples, random, augment).backward()
    assert all(parameter.grad.is_meta for parameter in model.parameters() if parameter.requires_grad)
    assert model.errors(examples).shape == (2,)


def test_a_card_that_the_driver_cannot_run_is_not_chosen(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert devices.choose_device(None).type != "cuda"
    with pytest.raises(InputError, match="no device 'cuda'"):
        devices.choose_device("cuda")


def test_threads_follow_the_cores_that_others_leave_free(monkeypatch):
    now = SimpleNamespace(wall=0.0, ours=0.0, idle=0.0)
    monkeypatch.setattr(
        devices, "time", SimpleNamespace(monotonic=lambda: now.wall, process_time=lambda: now.ours)
    )
    monkeypatch.setattr(devices.psutil, "Process", lambda: SimpleNamespace(cpu_affinity=lambda: [0]))
    monkeypatch.setattr(devices.psutil, "cpu_times", lambda percpu: [now])
    before = torch.get_num_threads()
    with devices.using_free_cores(4) as adapt:
        for ours, idle, expected in [(0.6, 0, 1), (1, 1.9, 3), (2.4, 0, 2), (2, 30, 4)]:
            now.wall, now.ours, now.idle = now.wall + 1, now.ours + ours, now.idle + idle
            adapt()
            assert torch.get_num_threads() == expected
    assert torch.get_num_threads() == before
