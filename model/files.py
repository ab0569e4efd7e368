"""Writing files whole or not at all."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from .errors import InputError


def write_whole(path: Path, content: bytes) -> None:
    write_together({path: content})


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Replace the files only once all are written, and in order, so that a failure leaves what was there."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
                path.write_bytes(content)
            else:
                drafts[path] = path.resolve().with_name(f".{path.name}.{os.getpid()}.part")
                drafts[path].write_bytes(content)
        for path, draft in drafts.items():
            draft.replace(path.resolve())
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror}.") from None
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def check_writable(path: Path) -> None:
    """Find a bad destination before the work, not after it."""
    if path.is_dir():
        raise InputError(f"Can't write {path}: it is a folder.")
    if not path.parent.is_dir():
        raise InputError(f"Can't write {path}: there is no folder {path.parent}.")


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Can't make the folder {error.filename}: {error.strerror}.") from None
