import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from click.testing import CliRunner
from safetensors.torch import load_file

import ccbuild
from ccbuild.datasets.layout import ListedPair
from ccbuild.datasets.triples import read_truth
from ccbuild.errors import InputError
from ccbuild.models import quick
from ccbuild.training import loop
from ccbuild_cli.main import main
from tests.models.interrupting import killed_at_step_four

BRIEF = {"steps": 6, "batch_size": 4, "size": 32, "workers": 1}
SMALL_IIH = BRIEF | {"model": "iih", "width": 2, "batch_size": 1}


def weights(run):
    return (run / "weights.safetensors").read_bytes()


def test_the_model_beats_the_composites_and_the_constant(validation, run, toy):
    scores = json.loads((run / "scores.json").read_text())
    assert scores == validation.scores
    assert set(scores["model"]) == set(scores["constant"]) == {"mse", "fmse", "psnr", "ssim", "fssim"}
    assert scores["model"]["fmse"] < 0.5 * scores["constant"]["fmse"]
    assert scores["constant"]["fmse"] < scores["composite"]["fmse"]
    assert scores["composite"] == ccbuild.score(toy, workers=1).scores["composite"]
    assert scores["trained_on"] == {}
    page = validation.report.read_text()
    assert all(part in page for part in ("Learning curve", "Best cases", "Worst cases", "Preset standard"))


def test_the_hidden_seam_harm_and_share_made_worse_are_reported(validation, toy):
    scores, model = validation.scores, ccbuild.load_model(validation.report.parent)
    harms = []
    for scene in range(0, 24, 4):
        truth = read_truth(ListedPair.named(toy / "Toy", "Toy", f"p_{scene}_1_1.jpg"), 256)
        harms.append(
            np.square(model.harmonize(truth.real, truth.mask) - 1.0 * truth.real)[truth.mask > 0].mean()
        )
    assert scores["harm"] == pytest.approx(np.mean(harms))
    assert scores["seam_hidden"]["fmse"] < 0.5 * scores["composite"]["fmse"]
    assert 0 <= scores["worse"] < 0.3
    assert "survives the hidden seam" in scores["verdict"][0]
    assert all(
        part in validation.report.read_text() for part in ("seam hidden", "added to real", "made worse")
    )


class SeamReader(torch.nn.Module):
    """Gives the foreground the colour just outside it."""

    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.ones(()))

    def forward(self, composite, mask):
        rim = torch.max_pool2d(mask, 9, 1, 4) - torch.max_pool2d(mask, 5, 1, 2)
        return (self.gain * (composite * rim).sum((2, 3), True) / rim.sum((2, 3), True)).expand_as(composite)


def test_a_gain_that_rests_on_the_seam_is_not_called_learning(write, tmp_path):
    dataset = write(tmp_path / "set", scenes=9, side=256, composites=1, rim=5)
    found = ccbuild.validate(dataset, tmp_path / "run", SeamReader, steps=1, batch_size=1, workers=1)
    assert found.scores["model"]["fmse"] < 0.5 * found.scores["composite"]["fmse"]
    assert found.evaluations[0].findings[0].tone == "bad"
    assert "rests on the seam" in found.scores["verdict"][0]


def test_without_augmenting_no_change_is_swapped(tiny, tmp_path, monkeypatch):
    monkeypatch.delattr(quick, "augmented")
    ccbuild.validate(tiny, tmp_path, augment=False, **BRIEF)
    with pytest.raises(InputError, match="other settings"):
        ccbuild.validate(tiny, tmp_path, **BRIEF)


def test_a_set_that_needs_its_backgrounds_has_no_shortcut(validation):
    assert validation.scores["shortcut"] is False


def test_a_set_whose_foregrounds_give_the_answer_away_has_a_shortcut(write, tmp_path):
    dataset = write(tmp_path / "set", shortcut=True, composites=2)
    found = ccbuild.validate(
        dataset, tmp_path / "run", steps=80, batch_size=24, shortcut_check=True, workers=1
    )
    assert found.scores["shortcut"] is True
    assert "can be solved without harmonizing" in found.report.read_text()


@pytest.mark.parametrize("options", [BRIEF, SMALL_IIH], ids=["quick", "iih"])
def test_a_killed_run_resumes_to_the_same_weights(options, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "LOOKS", 2)
    ccbuild.validate(tiny, tmp_path / "whole", **options)
    with killed_at_step_four(monkeypatch):
        ccbuild.validate(tiny, tmp_path / "broken", **options)
    with pytest.raises(InputError, match="unfinished"):
        ccbuild.load_model(tmp_path / "broken")

    with pytest.raises(InputError, match=r"an unfinished model.*--overwrite"):
        ccbuild.validate(tiny, tmp_path / "broken", seed=1, **options)

    resumed = ccbuild.validate(tiny, tmp_path / "broken", **options | {"workers": 2})
    assert "resumed from step 3" in resumed.summary.notes[0]
    assert weights(tmp_path / "broken") == weights(tmp_path / "whole")
    assert not (tmp_path / "broken/checkpoint.safetensors").exists()


def test_the_seed_decides_the_weights_and_the_test_split_does_not(tiny, tmp_path):
    other = shutil.copytree(tiny, tmp_path / "other")
    (other / "Toy/Toy_test.txt").write_text("p_4_1_1.jpg\n")
    ccbuild.validate(tiny, tmp_path / "a", **BRIEF)
    ccbuild.validate(other, tmp_path / "b", **BRIEF)
    assert weights(tmp_path / "a") == weights(tmp_path / "b")

    assert "only scored" in ccbuild.validate(other, tmp_path / "b", **BRIEF).summary.notes[0]
    assert (
        "replaces"
        in ccbuild.validate(other, tmp_path / "b", seed=1, overwrite=True, **BRIEF).summary.notes[0]
    )
    first, second = (load_file(tmp_path / name / "weights.safetensors") for name in "ab")
    assert not any(torch.equal(first[name], second[name]) for name in first)


def test_a_model_of_other_settings_or_pixels_is_not_replaced(tiny, tmp_path):
    dataset, run = shutil.copytree(tiny, tmp_path / "set"), tmp_path / "run"
    ccbuild.validate(dataset, run, shortcut_check=True, **BRIEF)
    before = weights(run)
    with pytest.raises(InputError, match=r"holds a model.*--overwrite"):
        ccbuild.validate(dataset, run, **BRIEF | {"steps": 1})
    shutil.copy(dataset / "Toy/masks/p_1_1.png", dataset / "Toy/masks/p_2_1.png")
    with pytest.raises(InputError, match="other training pairs"):
        ccbuild.validate(dataset, run, **BRIEF)
    (run / "report.html").write_text("my notes")
    with pytest.raises(InputError, match="has been changed"):
        ccbuild.validate(tiny, run, **BRIEF)
    assert weights(run) == before

    (run / "notes.txt").write_text("mine")
    ccbuild.validate(dataset, run, overwrite=True, **BRIEF)
    assert weights(run) != before
    assert (run / "notes.txt").exists()
    assert not (run / "hidden-background").exists()


def test_a_run_of_the_first_release_is_scored_again_and_guarded(tmp_path):
    stored = shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1", tmp_path / "stored")
    arguments, before = (stored / "dataset", stored / "run"), weights(stored / "run")
    with pytest.raises(InputError, match="holds a model"):
        ccbuild.validate(*arguments, steps=1, workers=1)
    assert "only scored" in ccbuild.validate(*arguments, steps=30, workers=1).summary.notes[0]
    assert weights(stored / "run") == before


def test_a_subset_that_the_lists_lack_is_named(write, tmp_path):
    dataset = write(write(tmp_path / "set", scenes=2, composites=1), "Extra", scenes=2, seed=5, composites=1)
    for split, scene in {"train": 1, "test": 0}.items():
        (dataset / f"IHD_{split}.txt").write_text(f"Toy/composite_images/p_{scene}_1_1.jpg\n")
    notes = ccbuild.validate(dataset, tmp_path / "run", test_on=dataset, **BRIEF).summary.notes
    assert sum("Extra is left out" in note for note in notes) == 2


def test_fine_tuning_starts_from_the_run_and_remembers_its_photos(run, toy, tiny, tmp_path):
    # The first run's training photo p_1, renamed and enlarged, is this set's only test photo.
    other = tmp_path / "other/Other"
    for source, target in {
        "real_images/p_1.jpg": "real_images/x.jpg",
        "masks/p_1_1.png": "masks/x_1.png",
        "composite_images/p_1_1_1.jpg": "composite_images/x_1_1.jpg",
    }.items():
        (other / target).parent.mkdir(parents=True)
        cv2.imwrite(str(other / target), cv2.resize(cv2.imread(str(toy / "Toy" / source)), (100, 100)))
    (other / "Other_test.txt").write_text("x_1_1.jpg\n")

    tuned = ccbuild.validate(tiny, tmp_path / "run", steps=1, init=run, test_on=other, workers=1)
    assert tuned.scores["model"]["fmse"] < 0.6 * tuned.scores["composite"]["fmse"]
    assert tuned.scores["trained_on"] == {}
    assert tuned.scores["test_on"][str(other)]["trained_on"] == {"Other/x": "Toy/p_1 (earlier run)"}
    with pytest.raises(InputError, match="--init holds quick"):
        ccbuild.validate(tiny, tmp_path / "run", "iih", init=run)
    with pytest.raises(InputError, match="would be lost"):
        ccbuild.validate(tiny, run, init=run)


def test_the_command_names_bad_pairs_and_carries_on(write, tmp_path):
    dataset = write(write(tmp_path / "set", scenes=3, composites=2), "A<b>", scenes=2, seed=5, composites=1)
    (dataset / "Toy/composite_images/p_1_1_1.jpg").write_bytes(b"half a file")
    cv2.imwrite(str(dataset / "Toy/masks/p_2_1.png"), np.zeros((48, 48), np.uint8))
    arguments = ["validate", str(dataset), "-o", str(tmp_path / "run"), "--minutes", "0.002"]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    assert "Toy/p_1_1_1.jpg: unreadable" in result.stderr
    assert "training pairs: 5 read, 2 kept, 3 dropped" in result.stdout
    assert all(row in result.stdout for row in ("A<b>", "15-100%", "constant"))
    assert "A&lt;b&gt;" in (tmp_path / "run/report.html").read_text()


def test_an_empty_test_list_is_refused_before_training(tiny, tmp_path):
    dataset = shutil.copytree(tiny, tmp_path / "set")
    (dataset / "Toy/Toy_test.txt").write_text("")
    with pytest.raises(InputError, match="test list is empty"):
        ccbuild.validate(dataset, tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minutes": float("nan")}, "--minutes must be a number"),
        ({"steps": 0}, "--steps must be more than 0"),
        ({"model": "iih", "size": 100}, "multiple of 8"),
        ({"width": 16}, "belong to IIH"),
        ({"device": "tpu"}, "no device 'tpu'"),
        ({"subsets": ["HCOCO"]}, "no subset HCOCO"),
    ],
)
def test_wrong_options_are_explained(options, message, tiny, tmp_path):
    with pytest.raises(InputError, match=message):
        ccbuild.validate(tiny, tmp_path / "run", **options)


WORKER = """
import os, sys, torch, ccbuild
from ccbuild.training.state import State
observe = State.observe
def note_weights(state, point):
    observe(state, point)
    torch.save(state.model.state_dict(), f"{sys.argv[2]}-{os.environ['RANK']}.pt")
State.observe = note_weights
ccbuild.validate(sys.argv[1], sys.argv[2], steps=4, batch_size=4, size=32, device="cpu", workers=1)
"""


def test_two_processes_train_one_model(tiny, tmp_path, monkeypatch):
    (tmp_path / "worker.py").write_text(WORKER)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))  # the loopback interface
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = [
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    command = [sys.executable, "-m", *launch, tmp_path / "worker.py", tiny, tmp_path / "run"]
    subprocess.run(command, check=True, timeout=300)

    first, second = (torch.load(tmp_path / f"run-{rank}.pt") for rank in (0, 1))
    assert all(torch.equal(first[name], second[name]) for name in first)
    record = json.loads((tmp_path / "run/run.json").read_text())
    assert (record["training"]["processes"], record["pairs"] + record["held_out"]) == (2, 9)
    scores = json.loads((tmp_path / "run/scores.json").read_text())
    assert scores["composite"] == ccbuild.score(tiny, workers=1).scores["composite"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("options", [BRIEF, SMALL_IIH], ids=["quick", "iih"])
def test_weights_from_a_gpu_run_on_the_cpu(options, tiny, tmp_path):
    on_gpu = ccbuild.validate(tiny, tmp_path, device="cuda", **options).scores["model"]
    on_cpu = ccbuild.validate(tiny, tmp_path, device="cpu", **options).scores["model"]
    assert on_cpu == pytest.approx(on_gpu, rel=0.05)
