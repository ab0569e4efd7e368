"""Settings of the whole process that make the app quick."""

import gc
import os
from collections.abc import Callable
from functools import cache

from . import heap


@cache
def prepare() -> None:
    """Call this before torch is imported, and if possible before any thread starts."""
    # Idle torch threads otherwise spin, on cores that the browser and other visitors need.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    heap.keep(2**30)  # enough for a trace of BERT at 512 tokens
    heap.share_between_threads()  # each rerun has a thread of its own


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
