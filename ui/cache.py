"""Results that all visitors share, in the memory that jobs leave. A key holds every input, so nobody gets another's.

What belongs to a visitor's present text stays while there is room. Of the rest only a little is kept, so that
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

SPARE = 50_000_000  # for results that no visitor has in use
_SMALL_WORK = 5_000_000  # not worth looking through every entry for
MOST_RESULTS = 2000
_SMALL = 20_000
_SMALL_IF_SLOW = 60_000_000  # an atlas, or a toy's snapshots


class _Claim:
    """On the results for one text. It ends when nothing refers to it."""

    def __init__(self, subject: Hashable) -> None:
        self.subject = subject


@dataclass
class Hold:
    """What one visitor has in use. It ends with their session."""

    claim: _Claim | None = None


_hold: ContextVar[Hold | None] = ContextVar("hold", default=None)


def hold_for(hold: Hold, subject: Hashable) -> None:
    """Add what this thread uses from now on to `hold`, which first lets go of any other subject."""
    if hold.claim is None or hold.claim.subject != subject:
        hold.claim = _Claim(subject)
    _hold.set(hold)


@dataclass
class _Entry:
    value: Any
    size: int
    lasting: bool  # it outlasts its text
    claims: WeakSet[_Claim] = field(default_factory=WeakSet)


class Cache:
    def __init__(self, room: Callable[[], int]) -> None:
        self.room, self.nbytes, self._swept_at = room, 0, 0
        # Least recently used first. Keys hold whole texts and are slow to hash, so nothing hashes them all.
        self._entries: dict[Key, _Entry] = {}
        self._lock = threading.Lock()

    def recall(self, key: Key) -> Any:
        with self._lock:
            entry = self._entries.pop(key, None)
            return entry and self._use(key, entry)

    def remember(self, key: Key, compute: Callable[[], T], working_bytes: int = 0) -> T:
        """Room is made first, so that an old large result and a new one are never both held."""
        if (found := self.recall(key)) is not None:
            return found
        if working_bytes > _SMALL_WORK or self.nbytes > self._swept_at + SPARE:
            self.shrink(self.room() - working_bytes)
        self.keep(key, value := compute())
        return value

    def keep(self, key: Key, value: Any, freeing: int = 0, slow: bool = False) -> None:
        """`freeing` is what the job that made the value is about to give back."""
        size, room = max(_size(value), _SMALL), self.room() + freeing
        entry = _Entry(value, size, lasting=size <= (_SMALL_IF_SLOW if slow else _SMALL))
        with self._lock:
            self._drop(key)
            if entry.size <= room:
                self._evict(room - entry.size)
                self.nbytes += entry.size
                self._use(key, entry)

    def shrink(self, most_bytes: int) -> None:
        with self._lock:
            spare = [(key, each.size) for key, each in self._entries.items() if not each.lasting and not each.claims]
            excess = sum(size for _, size in spare) - SPARE
            while excess > 0:
                excess -= self._drop(spare.pop(0)[0])
            self._evict(most_bytes)
            self._swept_at = self.nbytes

    def forget(self, model: str) -> None:
        with self._lock:
            for key in [key for key in self._entries if key[0] == model]:
                self._drop(key)

    def _use(self, key: Key, entry: _Entry) -> Any:
        if (hold := _hold.get()) and hold.claim:
            entry.claims.add(hold.claim)
        self._entries[key] = entry
        return entry.value

    def _evict(self, most_bytes: int) -> None:
        while self._entries and (self.nbytes > most_bytes or len(self._entries) >= MOST_RESULTS):
            self._drop(next(iter(self._entries)))

    def _drop(self, key: Key) -> int:
        size = entry.size if (entry := self._entries.pop(key, None)) else 0
        self.nbytes -= size
        return size


def _size(value: Any) -> int:
    if hasattr(value, "nbytes"):
        return value.nbytes
    if isinstance(value, tuple | dict):
        return sum(map(_size, value.values() if isinstance(value, dict) else value))
    return len(value) if isinstance(value, bytes) else 0
