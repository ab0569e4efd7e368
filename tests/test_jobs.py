"""Heavy jobs take turns, and light ones don't wait for them."""

import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import MagicMock

from headscope.ui import jobs


def test_a_second_heavy_job_waits_visibly_while_a_light_one_runs(monkeypatch):
    started, release, waiting, order = threading.Event(), threading.Event(), threading.Event(), []
    screen = MagicMock()
    screen.empty().progress.side_effect = lambda _share, text: "Waiting for 1 other job" in text and waiting.set()
    monkeypatch.setattr(jobs, "st", screen)

    def job(name, size):
        def work(_progress):
            if name == "first":
                started.set()
                assert release.wait(60)
            order.append(name)

        jobs.run(("jobs", name), name, work, size)

    with ThreadPoolExecutor(2) as pool:
        pool.submit(job, "first", 2 * jobs.LIGHT)
        assert started.wait(60)
        pool.submit(job, "second", 2 * jobs.LIGHT)
        assert waiting.wait(60)
        job("light", 1)
        release.set()
    assert order == ["light", "first", "second"]
