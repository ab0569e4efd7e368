"""Heavy jobs take turns and outlive a rerun, and light ones don't wait for them."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from headscope.panels.bench import Job
from headscope.ui import jobs


class RerunError(Exception):
    """Streamlit ends a script by raising in whatever it calls next."""


def rerun(*_):
    raise RerunError


def heavy(name, work):
    return Job(("jobs", name), name, work, 2 * jobs.LIGHT)


def test_a_second_heavy_job_waits_visibly_while_a_light_one_runs():
    started, release, waiting, order = threading.Event(), threading.Event(), threading.Event(), []

    def first(_progress):
        started.set()
        assert release.wait(60)
        order.append("first")

    with ThreadPoolExecutor(2) as pool:
        pool.submit(jobs.run, heavy("first", first), lambda *_: None)
        assert started.wait(60)
        pool.submit(
            jobs.run, heavy("second", lambda _: order.append("second")), lambda _, ahead: ahead and waiting.set()
        )
        assert waiting.wait(60)
        jobs.run(Job(("jobs", "light"), "light", lambda _: order.append("light"), 1), rerun)
        release.set()
    assert order == ["light", "first", "second"]


def test_a_job_goes_on_through_a_rerun_and_is_done_once():
    release, starts = threading.Event(), []

    def work(_progress):
        starts.append(1)
        assert release.wait(60)
        return "done"

    with pytest.raises(RerunError):
        jobs.run(heavy("once", work), rerun)
    assert jobs.run(heavy("once", work), lambda *_: release.set()) == "done"
    assert starts == [1]


def test_a_job_that_nobody_waits_for_gives_up_its_turn(monkeypatch):
    left = threading.Event()

    def endless(progress):
        assert left.wait(60)
        monkeypatch.setattr(jobs, "_PATIENCE", 0)
        try:
            progress(0.5)
            pytest.fail("it went on")
        finally:
            monkeypatch.undo()

    with pytest.raises(RerunError):
        jobs.run(heavy("endless", endless), rerun)
    left.set()
    assert jobs.run(heavy("next", lambda _: "done"), lambda *_: None) == "done"
