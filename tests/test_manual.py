"""What the README, the docs and the examples tell users to run, runs."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from importlib import import_module
from pathlib import Path

import pytest
from click.testing import CliRunner

import ccbuild
from ccbuild_cli.main import COMMANDS, main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands_in(page):
    text = "".join(page.read_text().split("```")[1::2]).replace("\\\n", " ")
    return [
        shlex.split(line, comments=True)[1:]
        for line in re.findall(r"^ccbuild [a-z-]+ .*", text, re.MULTILINE)
    ]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for name in ("ccbuild", "cli", "tests"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = [sys.executable, "-c", "from setuptools.build_meta import build_wheel; build_wheel('dist')"]
    subprocess.run(build, cwd=source, check=True, capture_output=True)
    (built,) = source.glob("dist/*.whl")
    return built


def test_the_wheel_holds_every_file_and_no_stray_package(wheel):
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    sources = (path for name in ("ccbuild", "cli") for path in (ROOT / name).rglob("*"))
    names = (p.relative_to(ROOT).as_posix() for p in sources if p.is_file() and "__pycache__" not in p.parts)
    assert packed == {re.sub("^cli/", "ccbuild_cli/", name) for name in names}


def test_the_wheels_demo_beats_the_composites_and_the_readme_goes_on_from_it(wheel, tmp_path, monkeypatch):
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    program = [sys.executable, "-c", "from ccbuild_cli.main import run; run()", "demo"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    demo = subprocess.run(program, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)

    assert list((tmp_path / "site").rglob("*.pyc")) or sys.dont_write_bytecode  # it ran from the wheel
    assert "leaked" not in demo.stderr
    assert (tmp_path / demo.stdout.split()[-1]).is_file()
    scores = json.loads((tmp_path / "demo/run/scores.json").read_text())
    assert scores["model"]["fmse"] < 0.7 * scores["composite"]["fmse"]

    monkeypatch.chdir(tmp_path)
    for arguments in commands_in(ROOT / "README.md"):
        briefly = ["--steps", "5"] if arguments[0] == "validate" else []
        assert CliRunner().invoke(main, arguments + briefly, catch_exceptions=False).exit_code == 0
    assert (tmp_path / "run/scores.json").is_file()


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_runs(example, tmp_path):
    briefly = ["--steps", "5"] if "--steps" in example.read_text() else []
    result = subprocess.run(
        [sys.executable, example, tmp_path / "out", *briefly], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for name, *arguments in commands_in(page):
        main.commands[name].make_context(
            name, arguments[: arguments.index(">")] if ">" in arguments else arguments
        )
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_every_page_command_and_public_name_is_listed():
    readme, commands, python = (
        (ROOT / name).read_text() for name in ("README.md", "docs/commands.md", "docs/python.md")
    )
    assert not [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme]
    assert not [command.name for command in COMMANDS if f"`{command.name}" not in commands]
    assert not [name for name in ccbuild.__all__ if not re.search(rf"`{name}\b", python)]


def test_every_benchmark_imports():
    names = [path.stem for path in Path(__file__).with_name("benchmarks").glob("bench_*.py")]
    assert names
    assert all(callable(import_module(f"tests.benchmarks.{name}").main) for name in names)
