"""How much memory this process may use: the machine's, or its container's where that is less."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from ..language import msg, sentences
from .errors import InputError, TooLongError

CGROUP = Path("/sys/fs/cgroup")
_VERSIONS = (  # the limit, the statistics, and the one of them that counts what can't be reclaimed
    ("memory.max", "memory.stat", "anon"),
    ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
)
_BUDGET_SHARE = 1 / 3  # the rest is for the weights, the browser and all else
_ALWAYS_FITS = 100_000_000  # not worth asking the system about


class Memory(NamedTuple):
    total: int
    free: int


def host_memory() -> Memory:
    machine = psutil.virtual_memory()
    for limit_file, statistics_file, held in _VERSIONS:
        with suppress(OSError, ValueError, KeyError):  # no such container, or its limit is "max"
            limit = int((CGROUP / limit_file).read_text())
            statistics = dict(line.split() for line in (CGROUP / statistics_file).read_text().splitlines())
            return Memory(min(machine.total, limit), min(machine.available, limit - int(statistics[held])))
    return Memory(machine.total, machine.available)


def default_budget() -> int:
    return int(_BUDGET_SHARE * host_memory().total)


def read_size(text: str) -> int:
    """Bytes from "2GB", "500MB", or a bare number of gigabytes."""
    match = re.fullmatch(r"(\d*\.?\d+) ?(?:([MG])i?B?)?", text.strip(), re.IGNORECASE)
    size = int(float(match[1]) * (1e6 if match[2] in ("M", "m") else 1e9)) if match else 0
    if not 1e7 <= size <= 1e14:
        raise InputError(f"give a size from 10MB up, such as 4GB or 1500MB, not {text!r}")  # English: a flag's
    return size


def check_room(needed: int, budget: int | None, advice: str = "") -> None:
    """Without a budget, the limit is what is free now."""
    if budget is not None and needed > budget:
        problem = msg(
            "This run needs about {needed} of memory, and the budget is {budget}.",
            needed=_size(needed),
            budget=_size(budget),
        )
        raise TooLongError(sentences(problem, advice or msg("Use a shorter text, or raise --memory.")))
    if budget is None and needed > _ALWAYS_FITS and needed > (free := host_memory().free):
        problem = msg(
            "This run needs about {needed} of memory, and {free} is free.", needed=_size(needed), free=_size(free)
        )
        raise TooLongError(sentences(problem, advice or msg("Use a shorter text, or keep fewer activations.")))


def _size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
