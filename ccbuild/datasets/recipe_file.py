"""recipe.toml: the inputs and options of one or more subsets, under the names of the Python keywords."""

import difflib
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field, fields
from pathlib import Path
from typing import Any

import tomli_w

from ccbuild.errors import InputError
from ccbuild.images.folders import PICTURE_SUFFIXES, find_files
from ccbuild.jobs.files import checksums, digest, path_from, read_text
from ccbuild.options import Options, type_of
from ccbuild.options.datasets import SPECTRAL, CompositeOptions, HviditOptions
from ccbuild.options.photos import ExtractOptions

Table = dict[str, Any]

OF_THE_RUN = ("work", "output", "workers", "scheduler", "overwrite", "device", "compare", "write_crops")
SIDE_FILES = {".csv", ".json", ".jsonl", ".xml", ".txt", ".cube", ".mat", ".yaml"}
UNCHECKED = ("splits_from", "decisions", "split_lists")  # the subset's own splits hold what they said


def _fields(*records: type[Options]) -> dict[str, Field[Any]]:
    return {each.name: each for record in records for each in fields(record) if each.name not in OF_THE_RUN}


KEYS = {"photos": _fields(ExtractOptions, CompositeOptions), "scenes": _fields(HviditOptions)}
FIELDS = KEYS["photos"] | KEYS["scenes"]
PATHS = {name for name, each in FIELDS.items() if type_of(each)[0] is Path} | {"lights", "decisions"}


def read_recipe(path: Path) -> list[Table]:
    """Return each subset's keys, with those at the top of the file filled in and with whole paths."""
    try:
        recipe = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path}: is not valid TOML: {error}. Quote text, and write paths with /."
        ) from error
    recipe = {_key(key): value for key, value in recipe.items()}
    tables = recipe.pop("subsets", None)
    shared = _checked(recipe, f"{path}", ["subsets"])
    if tables is None:
        return [_subset(shared, {}, path, str(path))]
    if (
        not isinstance(tables, dict)
        or not tables
        or not all(isinstance(table, dict) for table in tables.values())
    ):
        raise InputError(f"{path}: give each subset a table of its own, such as [subsets.HChecker].")
    if len({name.casefold() for name in tables}) < len(tables):
        raise InputError(f"{path}: two subsets have one name but for letter case. Rename one.")
    places = {name: f"{path}, [subsets.{name}]" for name in tables}
    return [
        _subset(shared, _checked(t, places[name]) | {"name": name}, path, places[name])
        for name, t in tables.items()
    ]


def format_recipe(table: Table, folder: Path) -> str:
    """Return the recipe of one subset, to be saved in `folder`, with the checksums of its inputs."""
    comment = (
        "# Rebuilds this subset: ccbuild build recipe.toml -o DATASET. Paths start from this file's folder.\n"
    )
    sums = {
        key: input_checksum(key, value)
        for key, value in table.items()
        if isinstance(value, Path) and key not in UNCHECKED
    }
    text = tomli_w.dumps(with_paths(table, lambda path: path_from(folder, path)) | {"checksums": sums})
    return comment + text


def recipe_table(options: Options) -> Table:
    """Return the options that a recipe holds."""
    given = {
        each.name: getattr(options, each.name) for each in fields(options) if each.name not in OF_THE_RUN
    }
    if isinstance(options, CompositeOptions):
        given["edits"] = options.settings()["edits"]
    return {key: value for key, value in given.items() if value not in (None, (), [])}


def with_paths(table: Table, convert: Callable[[Any], Any]) -> Table:
    """Return the table with each of its paths converted."""

    def converted(key: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [converted(key, each) for each in value]
        is_path = key in PATHS and not (key == "lights" and str(value).lower() == SPECTRAL)
        return convert(value) if is_path else value

    return {key: converted(key, value) for key, value in table.items()}


def input_checksum(key: str, path: Path) -> str:
    """Return what changes when an input's files or their names do."""
    suffixes = {
        "photos": PICTURE_SUFFIXES,
        "scenes": PICTURE_SUFFIXES,
        "masks": PICTURE_SUFFIXES | SIDE_FILES,
        "lights": {".csv", ".jsonl"},
    }
    files = find_files(path, suffixes.get(key, SIDE_FILES)) if path.is_dir() else [path]
    return digest([file.relative_to(path).as_posix() for file in files], checksums(files))


def _subset(shared: Table, own: Table, path: Path, place: str) -> Table:
    sources = [key for key in KEYS if key in own] or [key for key in KEYS if key in shared]
    if len(sources) != 1 or "masks" not in shared | own:
        raise InputError(f"{place}: needs masks, and either photos or scenes.")
    allowed = {*KEYS[sources[0]], "checksums", *["decisions"] * (sources == ["photos"])}
    # A key at the top of the file may be meant for subsets of the other kind.
    if misplaced := [key for key in own or shared if key not in allowed]:
        raise InputError(f"{place}: '{misplaced[0]}' does not apply to {sources[0]}. Remove it.")
    table = {key: value for key, value in (shared | own).items() if key in allowed}

    def whole(value: Any) -> Path:
        if not isinstance(value, str):
            raise InputError(f"{place}: {value!r} is no path. Put it in quotes.")
        return path.parent / Path(value).expanduser()

    return with_paths(table, whole)


def _checked(table: Mapping[str, Any], place: str, more: Iterable[str] = ()) -> Table:
    known = [*FIELDS, "decisions", "checksums", *more]
    for key in table:
        if _key(key) in OF_THE_RUN:
            raise InputError(
                f"{place}: '{key}' is no part of a recipe. Remove it; see `ccbuild build --help`."
            )
        if _key(key) not in known:
            (nearest,) = difflib.get_close_matches(_key(key), known, 1, cutoff=0)
            raise InputError(f"{place}: there is no key '{key}'. The nearest is '{nearest}'.")
    return {_key(key): value for key, value in table.items()}


def _key(typed: str) -> str:
    return typed.lower().replace("-", "_")
