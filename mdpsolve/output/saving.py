"""Write a file so that a failure leaves the old one whole."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO

from mdpsolve.errors import InputError, Place

Writer = Callable[[IO[bytes]], object]


def require_writable(path: str, inputs: list[str]) -> None:
    """Checked before the work, so that none is wasted."""
    target = Path(path)
    if target.is_dir() or not target.parent.is_dir():
        cause = "this is a folder" if target.is_dir() else f"there is no folder {target.parent}"
        raise InputError(f"cannot write here: {cause}", "", Place(path))
    if target.is_file() and any(os.path.isfile(each) and target.samefile(each) for each in inputs):
        raise InputError(
            "this file is an input, and would be overwritten", "choose another name", Place(path)
        )


def save(path: str, write: Writer) -> None:
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe
            with open(path, "wb") as device:
                write(device)
            return
        target = Path(path).resolve()
        with tempfile.TemporaryDirectory(prefix=".mdpsolve-", dir=target.parent) as folder:
            draft = Path(folder) / "draft"
            with open(draft, "wb") as file:
                write(file)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write this file: {error.strerror}", "", Place(path)) from None
