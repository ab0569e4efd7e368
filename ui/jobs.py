"""Heavy work takes turns, so that one visitor's sweep doesn't freeze the rest."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import streamlit as st

from ..model.model import Model
from . import cache
from .text import plain

T = TypeVar("T")
Progress = Callable[[float], object]

# Costs are multiply-adds. A laptop does some 5e10 a second.
LIGHT = 2e10  # runs at once, outside the queue
_UNASKED = 2e11  # starts without a click

_PROGRESS_PERIOD = 0.4  # seconds; the browser renders the whole page for each update

_queue: list[object] = []
_moved = threading.Condition()


def cost(model: Model, tokens: int) -> float:
    """Of one forward pass, roughly."""
    stacks = filter(None, (model.config, model.config.decoder))
    return sum(tokens * c.n_layers * c.d_model * (4 * c.d_model + 2 * c.d_mlp + 2 * tokens) for c in stacks)


def trace_bytes(model: Model, tokens: int) -> int:
    """Of one trace, roughly."""
    stacks = filter(None, (model.config, model.config.decoder))
    return sum(4 * tokens * c.n_layers * (2 * c.n_heads * tokens + 2 * c.d_mlp + 10 * c.d_model) for c in stacks)


@contextmanager
def turn(label: str) -> Iterator[Progress]:
    """Wait visibly for the jobs ahead, then show a progress bar. Leaving the page gives up the place."""
    bar, ticket = st.empty(), object()
    shown_at = 0.0

    def progress(share: float) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at > _PROGRESS_PERIOD:
            shown_at = time.monotonic()
            bar.progress(min(share, 1.0), plain(label))

    with _moved:
        _queue.append(ticket)
    try:
        while ahead := _queue.index(ticket):
            bar.progress(0.0, f"Waiting for {ahead} other job{'s' * (ahead > 1)} to finish…")
            with _moved:
                _moved.wait_for(lambda: _queue[0] is ticket, timeout=0.5)
        progress(0.0)
        yield progress
    finally:
        with _moved:
            _queue.remove(ticket)
            _moved.notify_all()
    bar.empty()


def run(key: cache.Key, label: str, work: Callable[[Progress], T], size: float, expected_bytes: int = 0) -> T:
    """A cached result, or else `work`, in its turn if it is heavy. It always takes one place on the page."""
    with st.container(gap=None):
        if size <= LIGHT or cache.recall(key) is not None:
            return cache.remember(key, lambda: work(lambda _share: None), expected_bytes)
        with turn(label) as progress:
            return cache.remember(key, lambda: work(progress), expected_bytes)


def offer(key: cache.Key, label: str, work: Callable[[Progress], T], size: float) -> T | None:
    """The same, but a job of more than a few seconds waits for a click."""
    if size > _UNASKED and cache.recall(key) is None:
        button = st.empty()
        if not button.button(
            plain(label), type="primary", icon=":material/play_arrow:", help="This takes a while, so it waits for you."
        ):
            return None
        button.empty()
    return run(key, label, work, size)
