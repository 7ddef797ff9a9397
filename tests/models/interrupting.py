from contextlib import contextmanager

import pytest

from ccbuild.training import loop
from ccbuild.training.state import State


@contextmanager
def killed_at_step_four(monkeypatch):
    """The training inside saves every step, and stops as it saves the fourth."""
    to_bytes = State.to_bytes

    def save_or_die(state, key):
        if state.step == 4:
            raise KeyboardInterrupt
        return to_bytes(state, key)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(loop, "SECONDS_BETWEEN_SAVES", 0)
        patch.setattr(loop, "WORK_PER_SAVE", 0)
        patch.setattr(State, "to_bytes", save_or_die)
        yield
