"""Look at what a command wrote, without ccbuild's own readers."""

import errno
import json
import os
from pathlib import Path

import numpy as np
from PIL import Image


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def pixels(path):
    with Image.open(path) as picture:
        return np.asarray(picture).astype(int)


def contents(folder):
    """Every file's bytes, hidden ones included."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def picture_times(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.rglob("*.[jp][pn]g")}


def forbid_listing(locked, monkeypatch):
    """Permissions do not bind root, so the refusal is staged."""
    scandir, access = os.scandir, os.access

    def refusing(path):
        if Path(path) == locked:
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    monkeypatch.setattr(
        os, "access", lambda path, *mode, **more: path != locked and access(path, *mode, **more)
    )
