"""Write a file so that a failure leaves the old one whole."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import IO

from mdpsolve import inputs
from mdpsolve.errors import InputError, Place

Writer = Callable[[IO[bytes]], object]


def require_writable(path: str) -> None:
    """Checked before the work, so that none is wasted."""
    target = Path(path)
    if target.is_dir() or not target.parent.is_dir():
        cause = "this is a folder" if target.is_dir() else f"there is no folder {target.parent}"
        raise InputError(f"cannot write here: {cause}", "", Place(path))
    if target.is_file() and inputs.was_read(target.stat()):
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
        draft = target.with_name(f".mdpsolve-{os.urandom(6).hex()}")
        try:
            with open(draft, "xb") as file:
                write(file)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write this file: {error.strerror}", "", Place(path)) from None
