"""The shared cache: what it keeps for whom, and its bounds."""

import random
from contextvars import Context
from types import SimpleNamespace

import pytest

from headscope.ui import cache


@pytest.fixture(autouse=True)
def entries(monkeypatch):
    monkeypatch.setattr(cache, "_entries", {})
    return cache._entries


def use(hold, text, size, name="trace"):
    """One rerun of a visitor, which has a thread and so a context of its own."""

    def rerun():
        cache.hold_for(hold, text)
        return cache.remember(("model", text, name), lambda: SimpleNamespace(nbytes=size, text=text), size)

    return Context().run(rerun)


def test_a_new_text_frees_the_old_trace_unless_another_visitor_reads_it(entries):
    first, second, large = cache.Hold(), cache.Hold(), 2 * cache.SPARE
    use(first, "a", large)
    use(first, "b", large)
    use(second, "b", large)
    use(first, "c", large)
    assert [key[1] for key in entries] == ["b", "c"]
    del second
    use(first, "d", large)
    assert [key[1] for key in entries] == ["d"]


def test_a_small_slow_result_outlasts_its_text():
    hold = cache.Hold()
    sweep = use(hold, "first", 600, "sweep")
    for number in range(50):
        use(hold, number, cache.SPARE // 3)
    assert use(hold, "first", 600, "sweep") is sweep


def test_any_use_stays_within_the_bounds_and_gives_each_their_own(entries):
    chance, holds = random.Random(0), [cache.Hold() for _ in range(30)]
    for _ in range(1500):
        text = chance.randrange(2000)
        assert use(chance.choice(holds), text, int(10 ** chance.uniform(0, 8.8))).text == text
        assert sum(entry.value.nbytes for entry in entries.values()) <= cache.BUDGET
        assert len(entries) <= cache.MOST_RESULTS
