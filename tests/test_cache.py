"""The shared cache: what it keeps for whom, and its bounds."""

import gc
import random
import weakref
from contextvars import Context
from dataclasses import dataclass, replace
from types import SimpleNamespace

import pytest

from headscope.panels.host import Host
from headscope.panels.run import Run
from headscope.scheduling.cache import MOST_RESULTS, SPARE, Cache, Lease, current_lease
from headscope.scheduling.footprint import footprint

BUDGET = 10**9


@pytest.fixture
def cache():
    return Cache()


def use(cache, lease, text, size, name="trace", slow=False):
    """One rerun of a visitor, which has a thread and so a context of its own."""

    def rerun():
        current_lease.set(lease)
        if (found := cache.recall((text, name))) is None:
            cache.make_room(size, BUDGET)
            cache.keep((text, name), found := SimpleNamespace(nbytes=size, text=text), BUDGET, slow)
        return found

    return Context().run(rerun)


def test_an_old_trace_is_freed_unless_another_visitor_reads_it(cache):
    other = Lease()
    for lease, text in (Lease(), "a"), (other, "b"):
        use(cache, lease, text, 2 * SPARE)
    del lease
    use(cache, Lease(), "c", 2 * SPARE)
    assert [key[0] for key in cache._entries] == ["b", "c"]
    del other
    use(cache, Lease(), "d", 2 * SPARE)
    assert [key[0] for key in cache._entries] == ["d"]


def test_a_small_result_outlasts_its_text(cache):
    sweep = use(cache, Lease(), "first", 600, "sweep")
    for number in range(50):
        use(cache, Lease(), number, SPARE // 3)
    assert use(cache, Lease(), "first", 600, "sweep") is sweep


@pytest.mark.parametrize("why", ["leased", "slow"])
def test_a_crowd_of_tiny_results_evicts_neither_a_slow_one_nor_one_in_use(why, cache):
    lease = Lease() if why == "leased" else None
    precious = use(cache, lease, "precious", 600, slow=why == "slow")
    for number in range(2 * MOST_RESULTS):
        use(cache, None, number, 10)
    assert cache.recall(("precious", "trace")) is precious
    assert cache.recall((0, "trace")) is None


def test_any_use_stays_within_the_bounds_and_gives_each_their_own(cache):
    chance = random.Random(0)
    leases = [Lease() for _ in range(30)]
    for _ in range(1500):
        text = chance.randrange(2000)
        assert use(cache, chance.choice(leases), text, int(10 ** chance.uniform(0, 8.8))).text == text
        assert sum(entry.value.nbytes for entry in cache._entries.values()) <= BUDGET
        assert len(cache._entries) <= MOST_RESULTS


@dataclass
class Report:
    rows: object


@pytest.mark.parametrize("wrap", [list, tuple, set, dict.fromkeys, Report, lambda rows: SimpleNamespace(rows=rows)])
def test_every_kind_of_result_is_counted(wrap):
    lines = [(number, f"{number:01000}") for number in range(1000)]
    assert 1_000_000 < footprint(wrap(lines)).nbytes < 1_300_000


def test_a_forgotten_model_is_freed_and_a_late_result_does_not_bring_it_back(cache, bundled):
    model = replace(bundled)
    with Host().answering():
        early, late = (Run(model, text).trace for text in ("One.", "Two."))
    cache.keep("early", early, BUDGET)
    cache.keep(Run(model, "only its key names the model"), 1, BUDGET)
    cache.keep(Run(bundled, "another's"), 2, BUDGET)
    cache.forget(model)
    cache.keep("late", late, BUDGET)
    alive = weakref.ref(model)
    del model, early, late
    gc.collect()
    assert (alive(), list(cache._entries)) == (None, [Run(bundled, "another's")])
