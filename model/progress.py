"""Progress: bars on stderr, and the callback that a download reports to."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

from tqdm import tqdm

Progress = Callable[[float, str], object]  # told the share done, and what is being done
_LOG_PERIOD = 30  # seconds; in a log, every drawing of a bar stays


def report(line: str) -> None:
    """Write a line while a bar may be running. tqdm would draw the bar again after it, even in a log."""
    if sys.stderr.isatty():
        tqdm.write(line, file=sys.stderr)
    else:
        print(line, file=sys.stderr)


def progress_bar(doing: str, things: str, items: Iterable[Any] | None = None, **options: Any) -> "tqdm[Any]":
    """Make a bar that appears only once the work has taken a while."""
    period = 0.2 if sys.stderr.isatty() else _LOG_PERIOD
    return tqdm(items, doing, unit=f" {things}", delay=1, mininterval=period, maxinterval=2 * _LOG_PERIOD, **options)
