"""Turn clicks into outlines. SAM looks at photos ahead of time, on a thread of its own."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from ccbuild.curation.work import Photo
from ccbuild.errors import CcbuildError, InputError
from ccbuild.jobs.parallel import available_threads
from ccbuild.masks.labelling import Labelling, Maker, tool_name
from ccbuild.masks.parts import Part, part_meant, patch_at, piece_at, with_part, without_box, without_part
from ccbuild.masks.prompts import Encoded, Guess, Prompt, best_first, grab_cut
from ccbuild.web.messages import MAX_CLICKS
from ccbuild.web.views import pixels_version

if TYPE_CHECKING:
    from ccbuild.masks.sam import Sam

EMBEDDINGS_KEPT = 24  # 10 to 20 MB each
GUESSES_KEPT = 256
PATIENCE_SECONDS = 20
GIVE_WAY_SECONDS = 0.5


class Outliner:
    def __init__(self, picture: Callable[[Photo], np.ndarray], model: str, device: str) -> None:
        self.hindrance: str | None = None  # why SAM is not there, and the cure
        self.maker = Maker(Labelling.BOXED, "GrabCut")
        self._picture = picture
        self._sam: Sam | None = None
        self._embeddings: OrderedDict[str, Encoded | Exception] = OrderedDict()
        self._awaited: list[Photo] = []  # by requests
        self._ahead: list[Photo] = []
        self._closed = False
        self._answering = threading.Lock()  # held during a click
        self._changed = threading.Condition()
        self._chain = lru_cache(GUESSES_KEPT)(self._follow)
        self._readings = lru_cache(MAX_CLICKS)(self._read_click)
        self._cut = lru_cache(MAX_CLICKS // 4)(lambda photo, prompt: grab_cut(picture(photo), prompt))
        self._thread = threading.Thread(target=self._work, args=(model, device), daemon=True)

    def start(self) -> None:
        self._thread.start()

    def prepare(self, photos: Sequence[Photo]) -> None:
        """Have SAM look at these photos in order, in place of those that it was going to."""
        with self._changed:
            self._ahead = [photo for photo in photos if photo.size]
            self._changed.notify_all()

    def delay(self, photo: Photo) -> str | None:
        """Return why a click on the photo would have to wait, if it would."""
        if self.hindrance or pixels_version(photo) in self._embeddings:
            return None
        is_loaded = self.maker.labelling == Labelling.CLICKED
        return "SAM is looking at this photo." if is_loaded else "SAM is loading; the first run downloads it."

    def embedding(self, photo: Photo) -> Encoded | None:
        """Wait until SAM has looked at the photo. Return None if there is no SAM."""
        key = pixels_version(photo)
        with self._changed:
            self._awaited.append(photo)
            self._changed.notify_all()
            self._changed.wait_for(lambda: key in self._embeddings or self.hindrance or self._closed)
            self._awaited.remove(photo)
            if key not in self._embeddings:
                return None
            self._embeddings.move_to_end(key)
            if isinstance(found := self._embeddings[key], Exception):
                del self._embeddings[key]
                raise found
            return found

    def model(self) -> "Sam":
        """Wait until SAM has loaded."""
        with self._changed:
            self._changed.wait_for(lambda: self._sam or self.hindrance or self._closed)
        if not self._sam:
            raise InputError(self.hindrance or "The review has ended.")
        return self._sam

    def outline(self, photo: Photo, prompt: Prompt, reading: int = 0) -> Guess:
        """Return the object that a prompt means."""
        if self.embedding(photo) is None:
            return self._cut(photo, prompt).tidied(prompt.clicks)
        with self._answering_click():
            return self._chain(photo, prompt, reading).tidied(prompt.clicks)

    def edited(self, photo: Photo, mask: np.ndarray, part: Part) -> np.ndarray:
        """Return a mask of the whole photo with one part added or taken away."""
        if box := part.prompt.box:
            return with_part(mask, self.outline(photo, part.prompt)) if part.adds else without_box(mask, box)
        x, y, _ = part.prompt.clicks[0]
        if self.embedding(photo) is None:
            guess = patch_at(self._picture(photo), x, y)
        else:
            with self._answering_click():
                guess = piece_at(
                    part_meant(self._readings(photo, part.prompt), mask).tidied([(x, y, True)]), x, y
                )
        return with_part(mask, guess) if part.adds else without_part(mask, guess)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        # torch aborts if Python ends in the middle of its work; a download is not worth the wait.
        self._thread.join(PATIENCE_SECONDS)

    @contextmanager
    def _answering_click(self) -> Iterator[None]:
        from ccbuild.jobs.devices import using_threads

        with self._answering, using_threads(1):  # one is enough, and never waits for a busy core
            yield

    def _follow(self, photo: Photo, prompt: Prompt, reading: int) -> Guess:
        """Each click corrects the guess before it, as in SAM's training."""
        embedding = self.embedding(photo)
        assert embedding
        if not prompt.clicks:
            return embedding.refine(prompt, None)
        if len(prompt.clicks) == 1 and not prompt.box:
            readings = best_first(self._readings(photo, prompt))
            return readings[reading % len(readings)]
        earlier = self._chain(photo, replace(prompt, clicks=prompt.clicks[:-1]), reading)
        return embedding.refine(prompt, earlier)

    def _read_click(self, photo: Photo, click: Prompt) -> list[Guess]:
        embedding = self.embedding(photo)
        assert embedding
        return embedding.guesses([click])[0]

    def _work(self, model: str, device: str) -> None:
        if sam := self._load(model, device):
            from ccbuild.jobs.devices import using_threads
            from ccbuild.masks.sam import pause_with

            pause_with(self._give_way)
            while photo := self._next():
                spare = 0 if photo in self._awaited or photo in self._ahead[:1] else 1  # a core for clicks
                found: Encoded | Exception
                try:
                    with using_threads(max(available_threads() - spare, 1)):
                        found = sam.encode(self._picture(photo))
                except Exception as error:  # raised again in the request that waits for it
                    found = error
                with self._changed:
                    self._embeddings[pixels_version(photo)] = found
                    while len(self._embeddings) > EMBEDDINGS_KEPT:
                        self._embeddings.popitem(last=False)
                    self._changed.notify_all()

    def _give_way(self) -> None:
        """Let a click finish first. The limit is for a click that is itself waiting for this thread."""
        if self._answering.acquire(timeout=GIVE_WAY_SECONDS):
            self._answering.release()

    def _load(self, model: str, device: str) -> "Sam | None":
        sam = hindrance = None
        try:
            from ccbuild.masks.sam import load_sam

            sam = load_sam(model, device)
            self.maker = Maker(Labelling.CLICKED, tool_name(model))
        except Exception as error:  # whatever went wrong, boxes still work
            hindrance = str(error) if isinstance(error, CcbuildError) else f"SAM failed to load: {error!r}"
        with self._changed:
            self._sam, self.hindrance = sam, hindrance
            self._changed.notify_all()
        return sam

    def _next(self) -> Photo | None:
        def unseen() -> list[Photo]:
            return [p for p in self._awaited + self._ahead if pixels_version(p) not in self._embeddings]

        with self._changed:
            self._changed.wait_for(lambda: self._closed or unseen())
            return None if self._closed else unseen()[0]
