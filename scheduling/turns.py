"""Who computes next. One page or job runs at a time, since torch takes every core and Python has one lock.

The turn goes to whoever is due first and fits in memory. A page is due when it arrives, and jobs some time after.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(eq=False)
class Turn:
    due: float
    nbytes: int = 0  # what it needs to run
    long: bool = False
    start: Callable[[], object] | None = None  # gives a job its thread, when it first runs
    is_job: bool = False
    holding: int = 0  # what it has now
    go: threading.Event = field(default_factory=threading.Event)


class Turns:
    def __init__(self, budget: int, on_admission: Callable[[int], object]) -> None:
        """`on_admission` is told how much of the budget is left whenever a job takes memory."""
        self.budget = budget
        self.on_admission = on_admission
        self._lock = threading.Lock()
        self._running: Turn | None = None
        self._waiting: list[Turn] = []
        self._admitted: set[Turn] = set()

    def queue(self, turn: Turn, lending: int = 0) -> None:
        """Give up the turn if it has it, and ask for the next. `turn.go` is set when that comes.

        Others may use `lending` of its bytes meanwhile.
        """
        with self._lock:
            turn.go.clear()
            turn.holding -= lending
            self._waiting.append(turn)
            self._pass_on(turn)

    def step_aside(self, turn: Turn) -> None:
        with self._lock:
            self._pass_on(turn)

    def end(self, turn: Turn) -> None:
        with self._lock:
            self._admitted.discard(turn)
            self._pass_on(turn)

    def withdraw(self, turn: Turn) -> bool:
        """Take a job out of the queue, unless it has started."""
        with self._lock:
            if turn.start is None:
                return False
            self._waiting.remove(turn)
            return True

    def is_overtaken(self, turn: Turn, lending: int = 0) -> bool:
        with self._lock:
            return any(each.due < turn.due and self._fits(each, lending) for each in self._waiting)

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
        return self.budget - sum(each.holding for each in self._admitted)

    def _fits(self, turn: Turn, lent: int = 0) -> bool:
        if turn.holding == turn.nbytes:
            return True
        # Long jobs may run for an hour, so together they leave half of the memory for the short ones.
        for_long = sum(each.nbytes for each in self._admitted if each.long)
        if turn.long and turn not in self._admitted and for_long and for_long + turn.nbytes > self.budget // 2:
            return False
        return turn.nbytes - turn.holding <= self._spare() + lent

    def _pass_on(self, giver: Turn) -> None:
        if self._running is giver:
            self._running = None
        if self._running:
            return
        self._running = turn = min(filter(self._fits, self._waiting), key=lambda each: each.due, default=None)
        if turn is None:
            return
        self._waiting.remove(turn)
        start, turn.start = turn.start, None  # it refers to the job's inputs
        if start or turn.holding < turn.nbytes:
            turn.holding = turn.nbytes
            self._admitted.add(turn)
            self.on_admission(self._spare())
        turn.go.set()
        if start:
            start()
