"""Keeping freed memory for the next run, where the C library is glibc.

glibc hands a freed trace back to the system at once. The next run then faults in all of its pages again, which can
take a third as long as its arithmetic.
"""

import ctypes
import platform

_libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -3, -4, -8  # from malloc.h
_kept = 0


def keep(most_bytes: int) -> None:
    """Let the process hold on to this much free memory, unless it already may hold more."""
    global _kept
    if _libc and most_bytes > _kept:
        _kept = most_bytes
        _libc.mallopt(_M_TRIM_THRESHOLD, most_bytes)
        _libc.mallopt(_M_MMAP_THRESHOLD, 2**25)  # glibc's own ceiling, to which it would no longer rise by itself


def share_between_threads() -> None:
    """Serve every thread and every size from one heap. This works best before any thread starts."""
    if _libc:
        _libc.mallopt(_M_ARENA_MAX, 1)
        _libc.mallopt(_M_MMAP_MAX, 0)


def resize(run_bytes: int) -> None:
    """Hand back what is free, as after dropping a model, and fault in enough for one run."""
    if _libc:
        _libc.malloc_trim(0)
        _ = b"\1" * run_bytes
