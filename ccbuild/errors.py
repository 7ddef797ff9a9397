"""The errors that a user can cure. Anything else that is raised is a bug."""

from importlib import import_module
from types import ModuleType


class CcbuildError(Exception):
    """A failure whose one-line message names the file, the fault and the cure."""


class InputError(CcbuildError, ValueError):
    """A file, folder, array or option that ccbuild cannot use."""


class MissingExtraError(CcbuildError):
    """An optional dependency is needed and is not installed."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs {module}. In the ccbuild checkout, run: pip install '.[{extra}]'"
        ) from error
