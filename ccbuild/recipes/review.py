"""review: a local page to check charts, overrule verdicts and click objects into masks."""

from os import PathLike
from pathlib import Path

from ccbuild import defaults
from ccbuild.lights.devices import device_name
from ccbuild.recipes.steps.live_work import LiveWork
from ccbuild.web.server import ReviewServer


def review(
    work: str | PathLike[str],
    *,
    masks: str | PathLike[str],
    port: int | None = None,
    model: str | PathLike[str] = defaults.SEGMENTER,
    device: str = "cpu",
) -> ReviewServer:
    """Start serving the page on 127.0.0.1, and return the server: see its `url`, `wait` and `close`.

    With no `port`, the usual one is taken if it is free, and else any.
    """
    device = device_name(device)
    return ReviewServer(LiveWork(Path(work), Path(masks)), port, str(model), device)
