"""The errors that a user can cure. Anything else that is raised is a bug."""

from importlib import import_module
from pathlib import Path
from types import ModuleType


class CcbuildError(Exception):
    """A failure whose one-line message names the file, the fault and the cure."""


class InputError(CcbuildError, ValueError):
    """A file, folder, array or option that ccbuild cannot use."""


class FileError(InputError):
    """A file that cannot be used. Its `cause` is a sentence that does without the path."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


class UnreadableError(FileError):
    """A picture file that cannot be decoded."""


class UnusableLightError(InputError):
    """A chart has too few usable patches to fit its light."""


class MissingExtraError(CcbuildError):
    """An optional dependency is needed and is not installed."""


def cause_of(error: Exception) -> str:
    """Return the message for a place where the file is named already."""
    return error.cause if isinstance(error, FileError) else str(error)


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs {module}. In the ccbuild checkout, run: pip install '.[{extra}]'"
        ) from error
