"""Results that all visitors share, bounded in bytes. A key holds every input, so nobody gets another's result.

What belongs to a visitor's present text stays while the budget allows. Of the rest only a little is kept, so that
a new run can reuse the last one's memory.
"""

import threading
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakSet

from ..panels.bench import Key

T = TypeVar("T")

BUDGET = 1_000_000_000
SPARE = 50_000_000  # for results that no visitor has in use
MOST_RESULTS = 400
_SMALL = 20_000  # sweeps and surveys are small and slow, so such results outlast their text
_LARGEST = BUDGET * 2 // 3  # a trace larger than the budget pushes the others out, but is kept


class _Claim:
    """On the results for one text. It ends when nothing refers to it."""

    def __init__(self, subject: Hashable) -> None:
        self.subject = subject


@dataclass
class Hold:
    """What one visitor has in use. It ends with their session."""

    claim: _Claim | None = None


@dataclass
class _Entry:
    value: Any
    size: int
    claims: WeakSet[_Claim] = field(default_factory=WeakSet)


# Least recently used first. Keys hold whole texts and are slow to hash, so nothing hashes them all.
_entries: dict[Key, _Entry] = {}
_hold: ContextVar[Hold | None] = ContextVar("hold", default=None)
_lock = threading.Lock()


def hold_for(hold: Hold, subject: Hashable) -> None:
    """Add what this thread uses from now on to `hold`, which first lets go of any other subject."""
    if hold.claim is None or hold.claim.subject != subject:
        hold.claim = _Claim(subject)
    _hold.set(hold)


def recall(key: Key) -> Any:
    with _lock:
        entry = _entries.pop(key, None)
        return entry and _use(key, entry)


def remember(key: Key, compute: Callable[[], T], expected_bytes: int = 0) -> T:
    """Room for `expected_bytes` is made first, so that an old large result and a new one are never both held."""
    if (found := recall(key)) is not None:
        return found
    if expected_bytes:
        with _lock:
            _make_room(min(expected_bytes, _LARGEST))
    value = compute()
    entry = _Entry(value, min(_size(value), _LARGEST))
    with _lock:
        _make_room(entry.size)
        return _use(key, entry)


def forget(model: str) -> None:
    with _lock:
        for key in [key for key in _entries if key[0] == model]:
            del _entries[key]


def _size(value: Any) -> int:
    if isinstance(value, tuple):
        return sum(map(_size, value))
    return len(value) if isinstance(value, bytes) else getattr(value, "nbytes", 0)


def _use(key: Key, entry: _Entry) -> Any:
    if (hold := _hold.get()) and hold.claim:
        entry.claims.add(hold.claim)
    _entries[key] = entry
    return entry.value


def _make_room(needed: int) -> None:
    spare = [(key, entry.size) for key, entry in _entries.items() if entry.size > _SMALL and not entry.claims]
    excess = sum(size for _, size in spare) - SPARE
    while excess > 0:
        excess -= _entries.pop(spare.pop(0)[0]).size
    total = sum(entry.size for entry in _entries.values())
    while total + needed > BUDGET or len(_entries) >= MOST_RESULTS:
        total -= _entries.pop(next(iter(_entries))).size
