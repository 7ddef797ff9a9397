"""These now live in `ccbuild.jobs.devices`."""

from ccbuild.jobs.devices import mixed_precision, using_threads

__all__ = ["mixed_precision", "using_threads"]
