"""One picture's way through a trained model."""

import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from ccbuild.dataset.drops import drop_for
from ccbuild.dataset.masks.fitting import read_fitting_mask
from ccbuild.dataset.run import RECORD, WEIGHTS
from ccbuild.errors import InputError, MissingExtraError
from ccbuild.images.pixels import size_of
from ccbuild.images.png import encode_png
from ccbuild.images.reading import read_photo
from ccbuild.jobs.files import stamp
from ccbuild.jobs.journal import Done
from ccbuild.jobs.output import Output
from ccbuild.models.computing import using_threads
from ccbuild.models.harmonizer import Harmonizer
from ccbuild.models.trained import load_model


def harmonized(model: Harmonizer, image: Path, mask: Path) -> np.ndarray:
    composite = read_photo(image)
    return model.harmonize(composite, read_fitting_mask(mask, size_of(composite)))


@dataclass(frozen=True)
class HarmonizeTask:
    run_folder: Path
    device: str
    name: str  # of the picture, from its folder
    image: Path
    mask: Path
    result: str  # from the output folder

    def key(self) -> object:
        return self.result, self.device, *map(stamp, (self.run_folder / WEIGHTS, self.image, self.mask))

    def run(self, output: Output) -> Done:
        """The result is a drop, or None."""
        model = shared_model(self.run_folder, self.device)
        try:
            with using_threads(1):
                picture = harmonized(model, self.image, self.mask)
        except (InputError, MissingExtraError) as error:
            return Done(vars(drop_for(self.name, error)), lasting=False)
        output.write(self.result, encode_png(picture))
        return Done(None, [self.result])


_loading = threading.Lock()  # building a model borrows torch's global random state


def shared_model(run: Path, device: str) -> Harmonizer:
    """Return a run's model, which a process loads once for all its tasks and forks."""
    with _loading:
        return _load(run, device, (run.absolute(), stamp(run / RECORD), stamp(run / WEIGHTS)))


@lru_cache(maxsize=1)
def _load(run: Path, device: str, _changed: object) -> Harmonizer:
    return load_model(run, device)
