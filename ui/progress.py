"""Showing how a job is getting on, with a way to cancel it."""

import streamlit as st

from ..panels.bench import Key
from . import jobs, navigation
from .session import Session
from .text import plain

_PERIOD = 1.0  # seconds


def duration(seconds: float) -> str:
    if seconds < 55:
        return f"{max(5 * round(seconds / 5), 5)} seconds"
    if seconds < 90:
        return "a minute"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.0f} hours"


def status(task: jobs.Task) -> str:
    ahead, left = jobs.shared().turns.ahead_of(task.turn), task.seconds_left()
    if ahead:
        return f"Waiting for a turn. Jobs ahead of this one: {ahead}."
    if task.so_far and (text := task.so_far().strip()):
        return f"The model is writing: “{text}”"
    label = task.label.rstrip("…")
    return f"{label}: {task.share:.0%} done, about {duration(left)} left." if left > 3 else f"{label}…"


def cancel_button(visitor: Session, job: Key, key: str) -> None:
    st.button("Cancel", icon=":material/close:", key=key, on_click=visitor.cancel, args=(job,))


def in_place(visitor: Session) -> None:
    """The visitor's errand, where its result will be."""
    visitor.errand_is_shown = True
    st.fragment(_in_place, run_every=_PERIOD)(visitor)


def _in_place(visitor: Session) -> None:
    if visitor.errand is None or visitor.errand.task.result.done():
        st.rerun()
    _under_way(visitor, visitor.errand.task)


def in_background(visitor: Session) -> None:
    """The same at the top of any other page."""
    if visitor.errand and not visitor.errand_is_shown:
        st.fragment(_in_background, run_every=None if visitor.errand.task.result.done() else _PERIOD)(visitor)


def _in_background(visitor: Session) -> None:
    if (errand := visitor.errand) is None:
        return
    if not errand.task.result.done():
        _under_way(visitor, errand.task)
    elif st.button(plain(f"{errand.task.label}: finished. Show the result"), icon=":material/check:"):
        visitor.page = errand.page
        visitor.view = errand.view
        navigation.go_to(errand.page)


def _under_way(visitor: Session, task: jobs.Task) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(task.share, plain(status(task)))
        cancel_button(visitor, task.key, "hs-cancel-errand")
