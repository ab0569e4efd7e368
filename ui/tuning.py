"""Settings of the whole process that make the app quick. The library never changes them."""

import ctypes
import gc
import os
import platform
from functools import cache
from importlib import import_module
from types import ModuleType

_libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # from malloc.h


@cache
def prepare() -> None:
    """Call this before torch is imported, and if possible before any thread starts."""
    # Idle torch threads otherwise spin, on cores that the browser and other visitors need.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    # glibc hands large blocks back to the system as soon as they are freed. Each trace would then fault in all of its
    # pages again, which can take half as long as its arithmetic. So all threads share one heap, which keeps them.
    if _libc:
        for option, value in (_M_ARENA_MAX, 1), (_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, 2**30):
            _libc.mallopt(option, value)


@cache
def import_app() -> ModuleType:
    """Importing torch makes a million objects that stay for good, so the collector needn't walk them."""
    prepare()
    gc.disable()
    try:
        return import_module("headscope.ui.main")
    finally:
        gc.freeze()
        gc.enable()


def resize_heap(run_bytes: int) -> None:
    """Hand back what is free, as after dropping a model, and fault in enough for one run."""
    if _libc:
        _libc.malloc_trim(0)
        _ = b"\1" * run_bytes
