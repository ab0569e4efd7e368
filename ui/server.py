"""What all visitors share: one scheduler and its cache."""

import threading
from functools import cache

from ..scheduling.scheduler import Scheduler
from . import flags

_for_budget = cache(Scheduler)
_lock = threading.Lock()


def scheduler() -> Scheduler:
    with _lock:
        return _for_budget(flags.current().memory)
