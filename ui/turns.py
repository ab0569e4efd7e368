"""Who computes next. One page or job runs at a time, since torch takes every core and Python has one lock.

The turn goes to whoever is due first and fits in memory. A page is due when it arrives, and jobs some time after.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(eq=False)
class Turn:
    due: float
    nbytes: int = 0  # held from when it first runs until it ends
    long: bool = False
    start: Callable[[], object] | None = None  # gives a job its thread, when it first runs
    is_job: bool = False
    go: threading.Event = field(default_factory=threading.Event)


class Turns:
    def __init__(self, budget: int, on_admission: Callable[[int], object]) -> None:
        """`on_admission` is told how much of the budget is then left."""
        self.budget, self.on_admission = budget, on_admission
        self._lock = threading.Lock()
        self._running: Turn | None = None
        self._waiting: list[Turn] = []
        self._admitted: set[Turn] = set()

    def queue(self, turn: Turn) -> None:
        """Give up the turn if it has it, and ask for the next. `turn.go` is set when that comes."""
        with self._lock:
            turn.go.clear()
            self._waiting.append(turn)
            self._pass_on(turn)

    def step_aside(self, turn: Turn) -> None:
        with self._lock:
            self._pass_on(turn)

    def end(self, turn: Turn) -> None:
        with self._lock:
            self._admitted.discard(turn)
            self._pass_on(turn)

    def is_overtaken(self, turn: Turn) -> bool:
        with self._lock:
            return any(each.due < turn.due and self._fits(each) for each in self._waiting)

    def ahead_of(self, turn: Turn) -> int | None:
        """How many jobs start before this one, or None once it has."""
        with self._lock:
            if turn in self._admitted:
                return None
            others = {*self._admitted, *(each for each in self._waiting if each.due < turn.due)}
            return sum(each.is_job for each in others)

    @property
    def spare_bytes(self) -> int:
        with self._lock:
            return self._spare()

    def _spare(self) -> int:
        return self.budget - sum(each.nbytes for each in self._admitted)

    def _fits(self, turn: Turn) -> bool:
        if turn in self._admitted or not turn.nbytes:
            return True
        # Long jobs may sit on their memory for an hour, so together they leave half for the short ones.
        held_long = sum(each.nbytes for each in self._admitted if each.long)
        if turn.long and held_long and held_long + turn.nbytes > self.budget // 2:
            return False
        return turn.nbytes <= self._spare()

    def _pass_on(self, giver: Turn) -> None:
        if self._running is giver:
            self._running = None
        if self._running:
            return
        self._running = turn = min(filter(self._fits, self._waiting), key=lambda each: each.due, default=None)
        if turn is None:
            return
        self._waiting.remove(turn)
        turn.go.set()
        if start := turn.start:
            turn.start = None  # it refers to the job's inputs
            self._admitted.add(turn)
            self.on_admission(self._spare())
            start()
