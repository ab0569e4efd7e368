"""Writing a file whole or not at all."""

import os
from pathlib import Path

from .errors import InputError


def write_whole(path: Path, content: bytes) -> None:
    """Replace `path` in one step, so that a failure leaves what was there."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        try:
            draft.write_bytes(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror}.") from None


def check_writable(path: Path) -> None:
    """Find a bad destination before the work, not after it."""
    if path.is_dir():
        raise InputError(f"Can't write {path}: it is a folder.")
    if not path.parent.is_dir():
        raise InputError(f"Can't write {path}: there is no folder {path.parent}.")
