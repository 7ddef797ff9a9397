from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import ccbuild
from ccbuild.composites import photos
from ccbuild.images.memory import OutOfMemoryError, within_memory


def test_a_photo_too_large_for_the_free_memory_is_not_tried(tmp_path, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2**29))
    with pytest.raises(OutOfMemoryError, match=r"a\.jpg"), within_memory(tmp_path / "a.jpg", (14000, 10000)):
        pass


def test_a_failed_allocation_costs_only_its_photo(project, monkeypatch):
    read = photos.read_real

    def greedy(path, *more):
        return np.empty(2**60, np.uint8) if path.name == "room-001.jpg" else read(path, *more)

    monkeypatch.setattr(photos, "read_real", greedy)
    summary = ccbuild.make_composites(
        project / "work", project / "set", masks=project / "masks", references=1, workers=1
    )
    assert [drop.name for drop in summary.inputs["photos"].dropped if "memory" in drop.detail] == [
        "room-001.jpg"
    ]
