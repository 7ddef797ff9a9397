"""The four additions that docs/architecture.md shows each work with their one line."""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import pytest
import torch

import ccbuild
from ccbuild.composites.edits import Edit, random_for
from ccbuild.composites.edits.tables import ColourChange
from ccbuild.composites.filters import FILTERS
from ccbuild.drops import Drop, Reason
from ccbuild.masks.formats import READERS
from ccbuild.masks.shapes import MarkedObject, MarkedPhoto, Polygon
from ccbuild.models.harmonizer import Harmonizer
from ccbuild.options.datasets import EDITS
from ccbuild.options.training import MODELS
from tests.files import lines

PAGE = Path(__file__).resolve().parents[1] / "docs/architecture.md"
IMPORTED = [
    dataclass,
    Edit,
    random_for,
    ColourChange,
    Drop,
    Reason,
    MarkedObject,
    MarkedPhoto,
    Polygon,
    Harmonizer,
]


@pytest.fixture
def shown(monkeypatch):
    module = ModuleType("shown")
    monkeypatch.setitem(sys.modules, "shown", module)
    vars(module).update({each.__name__: each for each in IMPORTED}, torch=torch, nn=torch.nn)
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)), vars(module))
    return module


def compose(samples, root, **options):
    options = {"masks": samples / "masks", "references": 2, "max_size": 96, "workers": 1} | options
    return ccbuild.make_composites(samples / "work", root, **options), lines(root / "HChecker/pairs.jsonl")


def test_an_edit(shown, samples, tmp_path, monkeypatch):
    monkeypatch.setitem(EDITS, "fade", "shown:FadeEdit")
    _, pairs = compose(samples, tmp_path, edits="fade")
    assert all(pair["saturation"] < 0 < pair["parameters"]["amount"] for pair in pairs)


def test_a_filter(shown, samples, tmp_path, monkeypatch):
    def darken(image, mask, rng):
        return image * rng.choice([0.2, 0.7])

    monkeypatch.setattr("ccbuild.composites.filters.FILTERS", [shown.too_dark, *FILTERS])
    summary, pairs = compose(samples, tmp_path, edits=darken)
    assert summary.inputs["references"].reasons["black"]
    assert min(pair["brightness"] for pair in pairs) >= -3


def test_a_mask_format(shown, samples, tmp_path, monkeypatch):
    monkeypatch.setattr("ccbuild.masks.formats.READERS", [*READERS, shown.read])
    square = [[260, 180], [380, 180], [380, 300], [260, 300]]
    file = tmp_path / "outlines.json"
    file.write_text(json.dumps({"photo": "room-000.jpg", "size": [640, 480], "outlines": [square]}))
    _, pairs = compose(samples, tmp_path / "set", masks=file)
    assert [pair["photo"] for pair in pairs] == ["room-000.jpg"] * 2


def test_a_harmonizer(shown, samples, tmp_path, monkeypatch):
    monkeypatch.setitem(MODELS, "gains", "shown:Gains")
    compose(samples, tmp_path / "set")
    ccbuild.validate(tmp_path / "set", tmp_path / "run", "gains", steps=3, size=32, workers=1)
    assert isinstance(ccbuild.load_model(tmp_path / "run"), shown.Gains)
