import subprocess
import sys

import pytest

from ccbuild.jobs import cache

RELIGHT = """
import sys, numpy as np, ccbuild
light = ccbuild.Light.standard()
relit = ccbuild.relight(np.full((2, 2, 3), 100, np.uint8), light, light.exposed(1), method="paper")
print(relit[0, 0, 1], "numba" in sys.modules)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "user_cache_path", lambda name: tmp_path / name)
    return tmp_path / "ccbuild"


def test_a_value_is_made_once_for_each_key(folder):
    assert cache.cached("x", 1, lambda: b"first\nline") == b"first\nline"
    assert cache.cached("x", 1, lambda: b"again") == b"first\nline"
    assert cache.cached("x", 2, lambda: b"other") == b"other"


def test_a_damaged_value_is_made_again(folder):
    cache.cached("x", 1, lambda: b"first")
    (file,) = folder.iterdir()
    file.write_bytes(file.read_bytes()[:-1])
    assert cache.cached("x", 1, lambda: b"again") == b"again"


def test_a_cache_that_cannot_be_written_is_no_error(folder):
    folder.touch()
    assert cache.cached("x", 1, lambda: b"made") == b"made"


@pytest.mark.skipif(sys.platform != "linux", reason="moves the cache as Linux does")
def test_the_kernel_needs_numba_only_the_first_time(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    first, later = (subprocess.check_output([sys.executable, "-c", RELIGHT]).split() for _ in range(2))
    assert (first[1], later[1]) == (b"True", b"False")
    assert int(first[0]) == int(later[0]) == pytest.approx(138, abs=2)  # twice the light of 100
