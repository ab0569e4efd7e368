"""The shared cache: what it keeps for whom, and its bounds."""

import random
from contextvars import Context
from types import SimpleNamespace

import pytest

from headscope.ui import cache

BUDGET = 10**9


@pytest.fixture
def results():
    return cache.Cache(lambda: BUDGET)


def use(results, hold, text, size, name="trace"):
    """One rerun of a visitor, which has a thread and so a context of its own."""

    def rerun():
        cache.hold_for(hold, text)
        return results.remember(("model", text, name), lambda: SimpleNamespace(nbytes=size, text=text), size)

    return Context().run(rerun)


def test_a_new_text_frees_the_old_trace_unless_another_visitor_reads_it(results):
    first, second, large = cache.Hold(), cache.Hold(), 2 * cache.SPARE
    use(results, first, "a", large)
    use(results, first, "b", large)
    use(results, second, "b", large)
    use(results, first, "c", large)
    assert [key[1] for key in results._entries] == ["b", "c"]
    del second
    use(results, first, "d", large)
    assert [key[1] for key in results._entries] == ["d"]


def test_a_small_slow_result_outlasts_its_text(results):
    hold = cache.Hold()
    sweep = use(results, hold, "first", 600, "sweep")
    for number in range(50):
        use(results, hold, number, cache.SPARE // 3)
    assert use(results, hold, "first", 600, "sweep") is sweep


def test_any_use_stays_within_the_bounds_and_gives_each_their_own(results):
    chance, holds = random.Random(0), [cache.Hold() for _ in range(30)]
    for _ in range(1500):
        text = chance.randrange(2000)
        assert use(results, chance.choice(holds), text, int(10 ** chance.uniform(0, 8.8))).text == text
        assert sum(entry.value.nbytes for entry in results._entries.values()) <= BUDGET
        assert len(results._entries) <= cache.MOST_RESULTS
