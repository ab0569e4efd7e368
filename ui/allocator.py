"""Keeping freed memory for the next run, on Linux.

A trace keeps every activation. glibc hands large blocks back to the system as soon as they are freed, so each run
would fault all of its pages in again, which can take half as long as its arithmetic.
"""

import ctypes
import platform

_libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # from malloc.h


def keep_freed_memory() -> None:
    """Serve all threads from one heap, since each rerun has a thread of its own. Call this before they start."""
    if _libc:
        for option, value in (_M_ARENA_MAX, 1), (_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, 2**30):
            _libc.mallopt(option, value)


def resize_for(run_bytes: int) -> None:
    """Hand back what is free, as after dropping a model, and fault in enough for one run."""
    if _libc:
        _libc.malloc_trim(0)
        _ = b"\1" * run_bytes
