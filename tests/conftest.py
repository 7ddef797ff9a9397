import os
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

# pytest's workers already fill the cores, and libraries' idle threads would spin on them.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", LOKY_MAX_CPU_COUNT="1")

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

    from ccbuild.masks.sam import load_sam
    from ccbuild.options.labelling import SEGMENTER

    if not isinstance(try_to_load_from_cache(SEGMENTER, "model.safetensors"), str):
        pytest.skip(f"needs the model: hf download {SEGMENTER} config.json model.safetensors")
    return load_sam(SEGMENTER, "cpu")


ALLOWED_SKIPS = re.compile(r"GPU|CUDA|hf download|\.\./shared")


def pytest_addoption(parser):
    parser.addoption(
        "--strict-skips",
        action="store_true",
        help="fail on a skip, but for want of a GPU, a model or ../shared",
    )


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--strict-skips") and reporter:
        for report in reporter.stats.get("skipped", []):
            if not ALLOWED_SKIPS.search(reason := report.longrepr[2]):
                reporter.write_line(f"\nThis skip is not allowed: {report.nodeid}: {reason}", red=True)
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
