from contextlib import suppress
from typing import Any

import click

import ccbuild
from ccbuild import defaults
from ccbuild_cli import console, options


@click.command("review")
@click.argument("work", type=options.PATH)
@options.masks(required=True, help_text="The folder of masks to show and add to; it need not exist yet.")
@click.option(
    "--port", type=int, help=f"Port on 127.0.0.1.  [default: {defaults.REVIEW_PORT}, or a free one]"
)
@options.segmenter
@click.option("--open", "open_page", is_flag=True, help="Open the page in the browser.")
def review(open_page: bool, **arguments: Any) -> None:
    """Check charts, overrule verdicts and click masks, on a local page."""
    with ccbuild.review(**arguments) as server, suppress(KeyboardInterrupt):
        click.echo(server.url)
        console.say("Open that address in a browser. Changes are saved as you make them; Ctrl-C stops.")
        if open_page:
            click.launch(server.url)
        server.wait()
