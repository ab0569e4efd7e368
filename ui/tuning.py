"""Settings of the whole process that make the app quick."""

import gc
import os
import sys
from collections.abc import Callable
from functools import cache

from . import heap

_OPEN_FILES = 10_240  # the most that macOS allows


@cache
def prepare() -> None:
    """Call this before torch is imported, and if possible before any thread starts."""
    # Idle torch threads otherwise spin, on cores that the browser and other visitors need.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if os.path.isdir("/sys/kernel/mm/transparent_hugepage"):  # weights are read sooner from large pages
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    heap.keep(2**30)  # enough for a trace of BERT at 512 tokens
    heap.share_between_threads()  # each rerun has a thread of its own
    _allow_more_connections()


def _allow_more_connections() -> None:
    """Raise the limit on open files, since the usual 1,024 runs out when a class reloads at once."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
        if soft != resource.RLIM_INFINITY and soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


@cache
def import_app() -> Callable[[], None]:
    """Importing torch makes a million objects that stay for good, so the collector needn't walk them."""
    prepare()
    gc.disable()
    try:
        from .main import main

        return main
    finally:
        gc.freeze()
        gc.enable()
