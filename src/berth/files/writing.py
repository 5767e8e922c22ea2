"""Write a file whole or not at all."""

import os
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

from boltons.fileutils import atomic_save

from berth.model.errors import Invalid


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Fail before long work, not after it."""
    if path.is_dir():
        raise Invalid(f"{path}: This is a folder. Name a file in it.")
    if not path.parent.is_dir():
        raise Invalid(f"{path}: There is no folder {path.parent}.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise Invalid(f"{path}: Permission denied.")
    if path.is_file() and any(other.exists() and path.samefile(other) for other in inputs):
        raise Invalid(f"{path}: This is one of the inputs. Name another file.")


def write_file(path: Path, data: bytes) -> None:
    """A failure leaves any former file as it was."""
    check_writable(path)
    # A link, pipe or device such as /dev/stdout must be written through, not replaced.
    special = path.is_symlink() or (path.exists() and not path.is_file())
    if special or not os.access(path.parent, os.W_OK):
        path.write_bytes(data)
        return
    try:
        with atomic_save(str(path), part_file=f".berth-{uuid4().hex}") as file:
            file.write(data)
    except OSError as error:
        raise Invalid(f"{path}: {error.strerror}.") from None
