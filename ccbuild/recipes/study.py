"""Write a blind user study: a page that shows two methods' results at a time, and saves votes for `rank`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ccbuild.drops import Drop, Reason, Summary, Tally, drop_for
from ccbuild.errors import InputError, MissingExtraError
from ccbuild.evaluation.predictions import COMPOSITE, find_results, name_methods
from ccbuild.evaluation.trials import encode_methods
from ccbuild.images.folders import find_pictures
from ccbuild.images.jpeg import encode_jpeg
from ccbuild.images.pixels import Size, fit_within, resize, size_of, to_uint8
from ccbuild.images.reading import photo_size, read_photo
from ccbuild.jobs.files import checksums, digest
from ccbuild.jobs.output import ELSEWHERE, Output, claim_output, refuse
from ccbuild.jobs.parallel import run_tasks
from ccbuild.options import takes
from ccbuild.options.evaluation import StudyOptions
from ccbuild.reports.study import Shown, study_page

KIND = "user study"
PAGE = "index.html"
LONG_STUDY = 600  # trials: half an hour, at three seconds each


@dataclass(frozen=True)
class Picture:
    name: str  # from IMAGES
    composite: Path
    results: list[Path]  # one for each method, as are the ids
    ids: list[str]

    @property
    def files(self) -> list[str]:
        return [f"pictures/{each}.jpg" for each in self.ids]


@takes(StudyOptions)
def study(options: StudyOptions) -> Summary:
    """Write a study of the methods whose results for the composites in `images` lie in `predictions`.

    To have the composites themselves rated, give `images` as one of the methods.
    """
    methods = _methods(options)
    pictures, dropped = _match(options.images, options.predictions, methods)
    _require_some(pictures, dropped)
    with claim_output(options.output, KIND, options.overwrite) as output:
        # Ids follow from content, so this tells another study without a record that would name the methods.
        planned = [PAGE, *(file for picture in pictures for file in picture.files)]
        if set(output.ledger.names()) - set(planned):
            refuse(f"{output.folder}: holds a study of other results", ELSEWHERE, options.overwrite)
        output.refuse_foreign(planned)

        shown, files, uneven = [], [PAGE], 0
        write = partial(_write, output=output, max_size=options.max_size)
        outcomes = run_tasks(write, pictures, label="Writing pictures", workers=options.workers)
        for picture, sizes in zip(pictures, outcomes, strict=True):
            if isinstance(sizes, Drop):
                dropped.append(sizes)
                continue
            shown.append(Shown(picture.name, picture.files, encode_methods(methods, picture.ids)))
            files, uneven = files + picture.files, uneven + (len(sizes) > 1)
        _require_some(shown, dropped)
        every = len(shown) * len(methods) * (len(methods) - 1) // 2
        trials = min(options.trials or every, every)
        page = output.write(PAGE, study_page(shown, options.question, trials, options.seed))
        output.keep_only(files)

    notes = [
        f"Each rater compares {', '.join(methods)} in {trials} trials, and saves a file for `ccbuild rank`."
    ]
    if trials > LONG_STUDY and not options.trials:
        notes.append("That is a long sitting. --trials gives each rater a balanced share.")
    if uneven:
        notes.append(f"The results of {uneven} pictures differ in size, and were reduced to the smallest.")
    return Summary({"pictures": Tally(len(shown), dropped)}, {"results": len(files) - 1}, notes, page)


def _methods(options: StudyOptions) -> list[str]:
    folders = [folder.resolve() for folder in options.predictions]
    if len(set(folders)) < max(len(folders), 2):
        raise InputError(
            "A study compares two or more folders of results, each given once. IMAGES may be one."
        )
    for folder in (options.images, *options.predictions):
        if folder.resolve().is_relative_to(options.output.resolve()):
            raise InputError(f"{options.output}: is or holds an input, and is never written to. {ELSEWHERE}.")
    images = options.images.resolve()
    sources = [Path(COMPOSITE) if folder.resolve() == images else folder for folder in options.predictions]
    return name_methods(sources, options.names)


def _match(images: Path, folders: Sequence[Path], methods: list[str]) -> tuple[list[Picture], list[Drop]]:
    """Return the pictures for which every method has a result."""
    inner = [folder.resolve() for folder in folders if images.resolve() in folder.resolve().parents]
    paths = [path for path in find_pictures(images) if not any(map(path.resolve().is_relative_to, inner))]
    if not paths:
        raise InputError(f"{images}: holds no pictures. Give the folder of the composites.")
    composites = {path.relative_to(images).as_posix(): path for path in paths}
    found = [
        composites if f.resolve() == images.resolve() else find_results(f, [*composites]) for f in folders
    ]
    pictures, dropped = [], []
    for name, composite in composites.items():
        if lacking := [folder for folder, each in zip(folders, found, strict=True) if name not in each]:
            dropped.append(
                Drop(name, Reason.NO_PAIR, f"{lacking[0]} holds no result named {composite.stem}.")
            )
            continue
        results = [each[name] for each in found]
        ids = [digest(name, *result) for result in zip(methods, checksums(results), strict=True)]
        pictures.append(Picture(name, composite, results, ids))
    return pictures, dropped


def _require_some(kept: Sequence[object], dropped: list[Drop]) -> None:
    if not kept:
        raise InputError(f"No picture has a usable result from every method. {dropped[0].detail}")


def _write(picture: Picture, output: Output, max_size: int) -> set[Size] | Drop:
    """Write a picture's results so that only their content differs, and return the sizes that they had."""
    try:
        shape, results = photo_size(picture.composite), [to_uint8(read_photo(p)) for p in picture.results]
    except (InputError, MissingExtraError) as error:
        return drop_for(picture.name, error)
    # None may be sharper than another, and a result that a model made square gets its shape back.
    sizes = {size_of(result) for result in results}
    smallest = min(width for width, _ in sizes), min(height for _, height in sizes)
    shown = fit_within(shape, min(max_size, max(smallest)))
    detail = min(smallest[0], shown[0]), min(smallest[1], shown[1])
    # In the order of the ids, since the files' times would otherwise give that of the methods.
    for file, result in sorted(zip(picture.files, results, strict=True), key=lambda each: each[0]):
        output.write(file, encode_jpeg(resize(resize(result, detail), shown)))
    return sizes
