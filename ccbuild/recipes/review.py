"""review: a local page to check charts, overrule verdicts and click objects into masks."""

from ccbuild.jobs.devices import device_name
from ccbuild.options import takes
from ccbuild.options.labelling import ReviewOptions
from ccbuild.web.live_work import LiveWork
from ccbuild.web.server import ReviewServer


@takes(ReviewOptions)
def review(options: ReviewOptions) -> ReviewServer:
    """Start serving the page on 127.0.0.1, and return the server: see its `url`, `wait` and `close`.

    With no `port`, the usual one is taken if it is free, and else any.
    """
    live = LiveWork(options.work, options.masks)
    return ReviewServer(live, options.port, str(options.model), device_name(options.device))
