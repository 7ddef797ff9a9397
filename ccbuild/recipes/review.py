"""review: a local page to check a WORK's masks, charts and verdicts, or to reject a DATASET's pairs."""

from pathlib import Path

from ccbuild.curation.selection import revise
from ccbuild.curation.work import MANIFEST, read_work_with_photos
from ccbuild.datasets.lists import subset_folders
from ccbuild.errors import CcbuildError, InputError
from ccbuild.jobs.devices import device_name
from ccbuild.options import takes
from ccbuild.options.datasets import EditChoice
from ccbuild.options.labelling import ReviewOptions
from ccbuild.recipes.extract_checkers import update_work
from ccbuild.web.dataset_site import DatasetSite
from ccbuild.web.live_work import LiveWork
from ccbuild.web.outlining import Outliner
from ccbuild.web.server import ReviewServer
from ccbuild.web.work_site import WorkSite


@takes(ReviewOptions)
def review(options: ReviewOptions) -> ReviewServer:
    """Start serving the page on 127.0.0.1, and return the server: see its `url`, `wait` and `close`.

    With no `port`, the usual one is taken if it is free, and else any.
    """
    folder = options.work
    if _is_dataset(folder):
        site = DatasetSite(folder)
        return ReviewServer(site, options.port, site.last_notes)
    if not options.masks:
        read_work_with_photos(folder)
        raise InputError(f"{folder}: is a WORK, so give --masks a folder for its masks. It need not exist.")
    live = LiveWork(folder, options.masks)
    outliner = Outliner(live.picture, str(options.model), device_name(options.device))

    def finish() -> list[str]:
        outliner.close()
        return _store_verdicts(live)

    server = ReviewServer(WorkSite(live, outliner, options.part(EditChoice)), options.port, finish)
    outliner.start()
    return server


def _is_dataset(folder: Path) -> bool:
    return folder.is_dir() and not (folder / MANIFEST).is_file() and bool(subset_folders(folder))


def _store_verdicts(live: LiveWork) -> list[str]:
    """Bring WORK's records and report up to date with the review."""
    try:
        stored = read_work_with_photos(live.work.folder)
        revised, _ = revise(stored, live.masks.by_owner)
    except CcbuildError as error:
        return [str(error)]
    return [] if revised is stored else update_work(revised)
