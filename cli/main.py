"""The `ccbuild` command. Heavy libraries load only when a command runs, so that `--help` is instant."""

import signal
import sys
from typing import Any

import click

import ccbuild
from ccbuild.errors import CcbuildError
from ccbuild.jobs.progress import showing_progress
from ccbuild_cli import console, datasets, evaluation, photos, training

# In the order of the work, which is how `--help` lists them.
COMMANDS = [
    datasets.demo,
    photos.extract_checkers,
    photos.propose_masks,
    photos.review,
    datasets.make_composites,
    datasets.make_hvidit,
    datasets.build,
    datasets.check,
    datasets.export,
    training.validate,
    training.harmonize,
    evaluation.score,
    evaluation.study,
    evaluation.rank,
    photos.find_duplicates,
]


def _plainly(error: Exception) -> str:
    return (
        f"{error.filename}: {error.strerror}."
        if isinstance(error, OSError) and error.filename
        else str(error)
    )


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        """Show progress, and turn a failure that the user can cure into one line."""
        try:
            with showing_progress(console.show_progress):
                return super().invoke(ctx)
        except click.UsageError as error:
            command = (error.ctx or ctx).command_path
            console.say(f"Error: {error.format_message()} See '{command} --help'.")
            ctx.exit(2)
        except BrokenPipeError:
            raise  # click ends quietly on `| head`
        except (CcbuildError, OSError) as error:
            console.say(f"Error: {_plainly(error)}")
            ctx.exit(1)
        except ImportError as error:
            if not any(library in str(error) for library in ("libGL", "libgthread", "libglib", "libxcb")):
                raise
            console.say(f"Error: OpenCV cannot load ({error}). Run: apt install libgl1 libglib2.0-0")
            ctx.exit(1)
        except KeyboardInterrupt:
            console.say("Stopped. A build or training carries on if you run the same command again.")
            ctx.exit(130)


@click.group(
    cls=Commands,
    commands=COMMANDS,
    context_settings={"show_default": True, "help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(ccbuild.__version__, prog_name="ccbuild")
def main() -> None:
    """Build training data for image harmonization: (composite, mask, real photo) triples."""


def _stop_in_order(*_: object) -> None:
    """Ctrl-C waits for the tasks that are running. A second one does not, which is as safe as a kill."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    raise KeyboardInterrupt


def run() -> None:
    """The installed program: `main`, in a process that is ours alone."""
    # colour-science loads this if it can. We never use it, and it prints a page of warnings at exit.
    sys.modules.setdefault("OpenImageIO", None)  # type: ignore[arg-type]
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _stop_in_order)
    main()
