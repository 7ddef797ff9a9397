import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

# pytest's workers already fill the cores, and libraries' idle threads would spin on them.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data that lies beside the checkout."""
    data = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not data.is_dir():
        pytest.skip("needs the real photos in ../shared/data, which are not ours to distribute")
    return data


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """A folder with the `photos`, `masks` and `work` of twelve rendered scenes. Tests only read it."""
    import ccbuild
    from ccbuild.samples.folders import write_sample_photos

    folder = tmp_path_factory.mktemp("samples")
    photos, _ = write_sample_photos(folder, 12, seed=1)
    ccbuild.extract_checkers(photos, folder / "work")
    return folder


@pytest.fixture
def project(samples, tmp_path):
    """A copy of `samples`."""
    return Path(shutil.copytree(samples, tmp_path / "project"))


@pytest.fixture(scope="session")
def sam():
    """The real segmenter, if it has been downloaded. No test downloads it."""
    pytest.importorskip("transformers", reason="needs the extra: pip install '.[segment]'")
    from huggingface_hub import try_to_load_from_cache

    from ccbuild.defaults import SEGMENTER
    from ccbuild.models.sam import load_sam

    if not isinstance(try_to_load_from_cache(SEGMENTER, "model.safetensors"), str):
        pytest.skip(f"needs the model: hf download {SEGMENTER} config.json model.safetensors")
    return load_sam(SEGMENTER, "cpu")
