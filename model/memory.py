"""How much memory this process may use: the machine's, or its container's where that is less."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

CGROUP = Path("/sys/fs/cgroup")
_VERSIONS = (  # the limit, the statistics, and the one of them that counts what can't be reclaimed
    ("memory.max", "memory.stat", "anon"),
    ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
)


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
