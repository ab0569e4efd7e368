"""The scheduler's rules. Nothing here depends on how fast the machine is."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest

import headscope
from headscope.model.pausing import pause
from headscope.scheduling import scheduler as scheduling
from headscope.scheduling import task
from headscope.scheduling.request import Request
from headscope.scheduling.turns import Turn, Turns

BUDGET, SHORT, LONG, DEADLINE = 10**9, 2 * scheduling.TINY, 2 * scheduling.LONG, 60


@pytest.fixture
def scheduler(monkeypatch):
    monkeypatch.setattr(scheduling, "SLICE", 0)
    monkeypatch.setattr(scheduling.torch, "set_num_threads", lambda _: None)
    made = scheduling.Scheduler(BUDGET)
    yield made
    made.stop_all()


@dataclass(frozen=True)
class Work(Request):
    name: object
    work: object = field(compare=False)
    cost: float = SHORT
    held_bytes: int = 0
    batch_bytes: int = 0

    def compute(self, progress):
        return self.work(progress)


def join(scheduler, *work, is_connected=lambda: True, **sizes):
    return scheduler.subscribe(Work(*work, **sizes), is_connected)


def result(subscription):
    return subscription.task.result.result(DEADLINE)


class Endless:
    """A job that pauses as a model's run does, until it is told to end."""

    def __init__(self):
        self.started, self.end = threading.Event(), threading.Event()

    def __call__(self, _progress):
        self.started.set()
        while not self.end.is_set():
            pause()
        return "ended"


def test_the_same_work_is_done_once_for_all_who_ask(scheduler):
    runs = []
    with scheduler.page_turn():
        subscriptions = [join(scheduler, "same", lambda _: runs.append(1) or "done") for _ in range(30)]
    assert ({*map(result, subscriptions)}, result(join(scheduler, "same", None)), runs) == ({"done"}, "done", [1])


def test_jobs_of_one_size_go_in_order_and_know_their_place(scheduler):
    order = []
    with scheduler.page_turn():
        subscriptions = [join(scheduler, at, lambda _, at=at: order.append(at) or "done") for at in range(20)]
        last = join(scheduler, "larger", lambda _: order.append("larger") or "done", 10 * SHORT)
        assert scheduler.turns.ahead_of(last.task.turn) == 20
    assert (result(last), len(subscriptions), order) == ("done", 20, [*range(20), "larger"])


def test_short_jobs_and_pages_pass_a_long_one(scheduler):
    long = join(scheduler, "long", endless := Endless(), LONG)
    assert endless.started.wait(DEADLINE)
    assert result(join(scheduler, "short", lambda _: "done")) == "done"
    with scheduler.page_turn():
        assert not long.task.result.done()
        endless.end.set()
    assert result(long) == "ended"


def test_long_jobs_take_turns(scheduler):
    steps = []

    def work(name):
        return lambda progress: [steps.append(name) or progress(step / 4) for step in range(4)]

    with scheduler.page_turn():
        subscriptions = [join(scheduler, name, work(name), LONG) for name in "ab"]
    assert (len([*map(result, subscriptions)]), "".join(steps)) == (2, "abababab")


def test_a_models_run_pauses_between_its_steps(scheduler, bundled):
    started = threading.Event()

    def runs(_progress):
        while True:
            started.set()
            bundled.run("The cat sat.")

    long = join(scheduler, "runs", runs, LONG)
    assert started.wait(DEADLINE)
    assert (result(join(scheduler, "short", lambda _: "done")), long.task.result.done()) == ("done", False)


def test_a_job_stops_when_the_last_who_wanted_it_leaves(scheduler, monkeypatch):
    monkeypatch.setattr(task, "PATIENCE", 0.5)
    connected = SimpleNamespace(now=True)
    first = join(scheduler, "shared", endless := Endless(), LONG)
    second = join(scheduler, "shared", None, LONG, is_connected=lambda: connected.now)
    del first
    assert endless.started.wait(DEADLINE)
    with scheduler.page_turn():
        assert not second.task.result.done()
    connected.now = False
    with pytest.raises(task.Stopped):
        result(second)
    assert result(join(scheduler, "shared", lambda _: "afresh")) == "afresh"


def test_a_job_that_is_given_up_in_the_queue_never_starts(scheduler):
    with scheduler.page_turn():
        unwanted = join(scheduler, "unwanted", endless := Endless()).task
    assert (type(unwanted.result.exception(DEADLINE)), endless.started.is_set()) == (task.Stopped, False)


def test_a_failure_reaches_all_who_wait_and_frees_the_turn(scheduler):
    with pytest.raises(ZeroDivisionError):
        result(join(scheduler, "broken", lambda _: 1 / 0, held_bytes=BUDGET))
    assert result(join(scheduler, "next", lambda _: "done", held_bytes=BUDGET)) == "done"


def test_what_cannot_fit_is_refused_before_it_starts(scheduler):
    with pytest.raises(headscope.HeadscopeError, match=r"needs about 2\.0 GB of memory, and the budget is 1\.0 GB"):
        scheduler.at_once(Work("huge", None, SHORT, 2 * BUDGET))


def test_runs_and_the_cache_share_one_budget_and_each_gets_their_own(scheduler):
    running, peaks = {}, []

    def visit(name):
        chance = random.Random(name)
        nbytes = chance.randrange(BUDGET // 2)

        def work(_progress):
            running[name] = nbytes
            for _ in range(3):
                peaks.append(sum(running.values()) + scheduler.cache.nbytes)
                pause()
            return SimpleNamespace(name=name, nbytes=running.pop(name) // 3)

        with scheduler.page_turn():
            subscription = join(scheduler, name, work, chance.choice([SHORT, 9 * SHORT, LONG]), nbytes)
            with scheduler.waiting():
                return result(subscription).name

    with ThreadPoolExecutor(20) as visitors:
        assert list(visitors.map(visit, range(100))) == list(range(100))
    assert BUDGET / 2 < max(peaks) <= BUDGET


def test_long_jobs_leave_half_of_the_memory_to_short_ones():
    turns, started = Turns(100, lambda _spare: None), []
    first, second, short = (
        Turn(due, nbytes, long, lambda due=due: started.append(due))
        for due, nbytes, long in ((1, 40, True), (2, 40, True), (3, 60, False))
    )
    for turn in first, second, short:
        turns.queue(turn)
    turns.step_aside(first)
    assert started == [1, 3]
    turns.end(first)
    turns.end(short)
    assert started == [1, 3, 2]


def test_a_short_job_borrows_the_memory_that_a_long_one_frees_between_batches(scheduler):
    started, end = threading.Event(), threading.Event()

    def batches(progress):
        started.set()
        while not end.is_set():
            progress(0.5)
        return "ended"

    long = join(scheduler, "long", batches, LONG, held_bytes=BUDGET // 10, batch_bytes=8 * BUDGET // 10)
    assert started.wait(DEADLINE)
    short = join(scheduler, "short", lambda _: scheduler.turns.spare_bytes, held_bytes=BUDGET // 2)
    assert result(short) == 4 * BUDGET // 10
    end.set()
    assert result(long) == "ended"


def test_an_abandoned_job_leaves_the_queue_though_it_cannot_start(scheduler, monkeypatch):
    monkeypatch.setattr(scheduling, "QUEUE_CHECK", 0)
    long = join(scheduler, "long", endless := Endless(), LONG, BUDGET)
    assert endless.started.wait(DEADLINE)
    abandoned = join(scheduler, "abandoned", None, SHORT, BUDGET // 2).task
    assert (type(abandoned.result.exception(DEADLINE)), long.task.result.done()) == (task.Stopped, False)
    assert scheduler.turns.ahead_of(Turn(float("inf"))) == 1


def test_a_job_waits_until_its_memory_is_free():
    left, started = [], []
    turns = Turns(100, left.append)
    first, second = (Turn(due, 60, start=lambda due=due: started.append(due)) for due in (1, 2))
    turns.queue(first)
    turns.queue(second)
    turns.step_aside(first)
    assert started == [1]
    turns.end(first)
    assert (started, left) == ([1, 2], [40, 40])
