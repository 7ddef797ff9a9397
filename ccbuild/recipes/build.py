"""build: the whole flow, from one recipe file."""

import runpy
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from ccbuild.curation.decisions import empty_decisions
from ccbuild.curation.work import DECISIONS
from ccbuild.datasets.layout import check_subset_name
from ccbuild.datasets.recipe_file import Table, input_checksum, read_recipe
from ccbuild.drops import Summary
from ccbuild.errors import InputError
from ccbuild.jobs.files import write_atomically
from ccbuild.jobs.output import refuse
from ccbuild.options import Options, takes
from ccbuild.options.datasets import BuildOptions, CompositeOptions, HviditOptions, function_name
from ccbuild.options.photos import ExtractOptions
from ccbuild.recipes.extract_checkers import extract_checkers
from ccbuild.recipes.make_composites import make_composites
from ccbuild.recipes.make_hvidit import make_hvidit

Record = TypeVar("Record", bound=Options)
Step = tuple[ExtractOptions | CompositeOptions | HviditOptions, Path | None]  # and any decisions.csv to obey


@takes(BuildOptions)
def build(options: BuildOptions) -> dict[str, Summary]:
    """Build every subset of a recipe, and return each command's summary under the command and its output."""
    tables = read_recipe(options.recipe)
    try:  # every mistake shows before any work starts
        steps = _steps(tables, options)
    except InputError as error:
        raise InputError(f"{options.recipe}: {error}") from error
    summaries = {}
    for step, decisions in steps:
        if isinstance(step, ExtractOptions):
            if decisions:
                _copy_decisions(decisions, step.output / DECISIONS, options.overwrite)
            summaries[f"extract-checkers {step.output.name}"] = extract_checkers(**vars(step))
        elif isinstance(step, CompositeOptions):
            summaries[f"make-composites {step.name}"] = make_composites(**vars(step))
        else:
            summaries[f"make-hvidit {step.name}"] = make_hvidit(**vars(step))
    return summaries


def _steps(tables: list[Table], options: BuildOptions) -> list[Step]:
    run = {key: value for key, value in vars(options).items() if key != "work"}
    works = options.work or options.output.resolve().with_name(f"{options.output.resolve().name}-work")
    functions = {function_name(each): each for each in map(_function, options.functions)}
    steps: list[Step] = []
    extracted: dict[Step, Path] = {}  # subsets of the same photos share a WORK
    for table in tables:
        _check_inputs(table)
        if "scenes" in table:
            subset: CompositeOptions | HviditOptions = _record(HviditOptions, table | run)
        else:
            name = table.get("name", CompositeOptions.name)
            extract = _record(ExtractOptions, table | run | {"output": works}), table.get("decisions")
            if extract not in extracted:
                extracted[extract] = works / str(name)
                steps.append(
                    (_record(ExtractOptions, vars(extract[0]) | {"output": extracted[extract]}), extract[1])
                )
            edits = table.get("edits", [])
            edits = [_edit(each, functions) for each in (edits if isinstance(edits, list) else [edits])]
            subset = _record(CompositeOptions, table | run | {"work": extracted[extract], "edits": edits})
        check_subset_name(str(subset.name))
        steps.append((subset, None))
    return steps


def _record(record: type[Record], table: Table) -> Record:
    return record(**{each.name: table[each.name] for each in fields(record) if each.name in table})


def _check_inputs(table: Table) -> None:
    for key, path in table.items():
        if isinstance(path, Path) and not path.exists():
            raise InputError(f"there is nothing at {path}, which '{key}' names. Paths start from the recipe.")
    for key, expected in dict(table.get("checksums", {})).items():
        if isinstance(table.get(key), Path) and input_checksum(key, table[key]) != expected:
            raise InputError(
                f"{table[key]} is not what the subset was built from. "
                f"Restore it, or take '{key}' out of [checksums]."
            )


def _function(given: str | Callable[..., Any]) -> Callable[..., Any]:
    """A recipe never runs code of its own accord, so the user names each function again."""
    if callable(given):
        return given
    file, _, name = given.rpartition(":")
    if not Path(file).is_file() or not callable(function := runpy.run_path(file).get(name)):
        raise InputError(f"--function takes FILE.py:NAME, and {given!r} names no function.")
    return function


def _edit(given: Any, functions: dict[str, Callable[..., Any]]) -> Any:
    name, _, weight = str(given).partition(":")
    return (functions[name], weight or 1) if name in functions else given


def _copy_decisions(source: Path, target: Path, overwrite: bool) -> None:
    wanted = source.read_bytes()
    if target.is_file() and target.read_bytes() not in (wanted, empty_decisions().encode()):
        refuse(f"{target}: differs from {source}", "Take 'decisions' out of the recipe to keep it", overwrite)
    write_atomically(target, wanted)
