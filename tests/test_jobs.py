"""The scheduler's rules. Nothing here depends on how fast the machine is."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import headscope
from headscope.model.pausing import pause
from headscope.panels.bench import Job
from headscope.ui import jobs
from headscope.ui.turns import Turn, Turns

BUDGET, SHORT, LONG, DEADLINE = 10**9, 2 * jobs.TINY, 2 * jobs.LONG, 60


@pytest.fixture
def scheduler(monkeypatch):
    monkeypatch.setattr(jobs, "SLICE", 0)
    monkeypatch.setattr(jobs.torch, "set_num_threads", lambda _: None)
    made = jobs.Scheduler(BUDGET)
    yield made
    made.stop_all()


def join(scheduler, name, work, cost=SHORT, nbytes=0, is_connected=lambda: True):
    return scheduler.join(Job(("model", name), str(name), work, cost, nbytes), is_connected)


def result(interest):
    return interest.task.result.result(DEADLINE)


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
        interests = [join(scheduler, "same", lambda _: runs.append(1) or "done") for _ in range(30)]
    assert ({*map(result, interests)}, result(join(scheduler, "same", None)), runs) == ({"done"}, "done", [1])


def test_jobs_of_one_size_go_in_order_and_know_their_place(scheduler):
    order = []
    with scheduler.page_turn():
        interests = [join(scheduler, at, lambda _, at=at: order.append(at) or "done") for at in range(20)]
        last = join(scheduler, "larger", lambda _: order.append("larger") or "done", 10 * SHORT)
        assert scheduler.turns.ahead_of(last.task.turn) == 20
    assert (result(last), len(interests), order) == ("done", 20, [*range(20), "larger"])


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
        interests = [join(scheduler, name, work(name), LONG) for name in "ab"]
    assert (len([*map(result, interests)]), "".join(steps)) == (2, "abababab")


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
    monkeypatch.setattr(jobs, "PATIENCE", 0.5)
    connected = SimpleNamespace(now=True)
    first = join(scheduler, "shared", endless := Endless(), LONG)
    second = join(scheduler, "shared", None, LONG, is_connected=lambda: connected.now)
    del first
    assert endless.started.wait(DEADLINE)
    with scheduler.page_turn():
        assert not second.task.result.done()
    connected.now = False
    with pytest.raises(jobs.Stopped):
        result(second)
    assert result(join(scheduler, "shared", lambda _: "afresh")) == "afresh"


def test_a_job_that_is_given_up_in_the_queue_never_starts(scheduler):
    with scheduler.page_turn():
        task = join(scheduler, "unwanted", endless := Endless()).task
    assert (type(task.result.exception(DEADLINE)), endless.started.is_set()) == (jobs.Stopped, False)


def test_a_failure_reaches_all_who_wait_and_frees_the_turn(scheduler):
    with pytest.raises(ZeroDivisionError):
        result(join(scheduler, "broken", lambda _: 1 / 0, nbytes=BUDGET))
    assert result(join(scheduler, "next", lambda _: "done", nbytes=BUDGET)) == "done"


def test_what_cannot_fit_is_refused_before_it_starts(scheduler):
    with pytest.raises(headscope.HeadscopeError, match=r"needs about 2\.0 GB of memory, and the budget is 1\.0 GB"):
        scheduler.at_once(Job(("model", "huge"), "huge", None, SHORT, 2 * BUDGET))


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
            interest = join(scheduler, name, work, chance.choice([SHORT, 9 * SHORT, LONG]), nbytes)
            with scheduler.waiting():
                return result(interest).name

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
