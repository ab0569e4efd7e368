"""Checking where a command will write, before it does any work."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..model.files import check_folder, check_writable

_WRITE_A_FOLDER = ("toy", "train")


def check_destination(arguments: Namespace) -> None:
    if output := getattr(arguments, "output", None):
        if arguments.command in _WRITE_A_FOLDER:
            check_folder(output)
        else:
            check_writable(output, _inputs(arguments))


def _inputs(arguments: Namespace) -> Iterator[Path | int]:
    """List every file that an argument names. A new command's are then safe without its knowing."""
    for name, value in vars(arguments).items():
        for path in value if isinstance(value, list) else [value]:
            if isinstance(path, Path) and name != "output":
                yield from _standard_input() if str(path) == "-" else [path]
    if lesson := getattr(arguments, "lesson", None):
        yield Path(lesson)
    folder = Path(os.path.expanduser(arguments.model)) if arguments.model else None
    if folder and os.path.isdir(folder):
        yield from (path for path in folder.iterdir() if path.suffix not in (".csv", ".html", ".npz"))


def _standard_input() -> Iterator[int]:
    with suppress(OSError, ValueError):  # it may be closed, or no real file
        yield sys.stdin.fileno()
