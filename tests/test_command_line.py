import inspect
import subprocess
import sys

import pytest
from click.testing import CliRunner

import ccbuild
from ccbuild_cli.main import COMMANDS, main

ONLY_ON_THE_TERMINAL = {"as_json", "open_page", "table_format", "list_votes"}


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def modules_after(code):
    program = f"import sys\n{code}\nprint(*sys.modules)"
    return set(
        subprocess.run(
            [sys.executable, "-c", program], capture_output=True, text=True, check=True
        ).stdout.split()
    )


def test_import_and_help_load_nothing_heavy():
    loaded = modules_after("from ccbuild_cli.main import main; main(['--help'], standalone_mode=False)")
    assert "ccbuild" in loaded
    assert not loaded & {"numpy", "cv2", "torch", "numba", "rich"}


def test_lights_and_models_need_no_detector_and_no_hashes():
    loaded = modules_after(
        "import ccbuild; ccbuild.relight_batch, ccbuild.validate, ccbuild.RelightingDataset"
    )
    assert "torch" in loaded
    assert not loaded & {"colour_checker_detection", "imagehash"}


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
def test_each_command_is_one_call_with_the_same_name_and_options(command):
    parameters = inspect.signature(getattr(ccbuild, command.name.replace("-", "_"))).parameters
    assert {option.name for option in command.params} - ONLY_ON_THE_TERMINAL <= set(parameters)


def test_a_run_names_what_it_skipped_and_closes_with_counts(project):
    (project / "photos/bad\x1b[2J.jpg").write_text("no picture")
    result = run("extract-checkers", project / "photos", "-o", project / "work")
    assert result.exit_code == 0
    assert "bad\\x1b[2J.jpg: unreadable" in result.stderr
    assert result.stdout.splitlines()[0] == "photos: 13 read, 12 kept, 1 dropped (1 unreadable)"


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("extract-checkers nowhere -o out", 1, "nowhere: no such folder"),
        ("extract-checkers . -o out", 1, "holds no photos"),
        ("extract-checkers .", 2, "Missing option"),
        ("make-composites . --masks . -o out", 1, "not a finished WORK"),
        ("make-composites . --masks . -o out --method best", 2, "'best' is not one of"),
        ("make-hvidit nowhere --masks . -o out", 1, "nowhere"),
        ("validate nowhere -o out", 1, "nowhere"),
        ("score nowhere", 1, "nowhere"),
        ("harmonize run nowhere.jpg a.png -o b.png", 1, "nowhere"),
        ("study nowhere a b -o out", 1, "nowhere"),
        ("study . a -o out", 1, "two or more folders"),
        ("rank nowhere.csv", 1, "nowhere.csv"),
        ("find-duplicates nowhere", 1, "nowhere"),
        ("review nowhere --masks masks", 1, "nowhere"),
        ("propose-masks nowhere -o masks", 1, "nowhere"),
        ("check nowhere", 1, "nowhere"),
        ("export nowhere --format parquet -o out", 1, "nowhere"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(arguments, status, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run(*arguments.split())
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (status, "")
    assert words in line
    assert not list(tmp_path.iterdir())


def test_a_flag_is_set():
    given = (
        main.commands["extract-checkers"]
        .make_context("", ["photos", "-o", "work", "--assume-neutral"])
        .params
    )
    assert (given["assume_neutral"], given["overwrite"]) == (True, False)
