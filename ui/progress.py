"""Showing how a job is getting on, with a way to cancel it."""

import streamlit as st

from ..panels.bench import Key
from . import jobs, navigation
from .session import Session
from .text import plain

_BACKGROUND_PERIOD = 2.0  # seconds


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
    label = task.label.rstrip("…")
    return f"{label}: {task.share:.0%} done, about {duration(left)} left." if left > 3 else f"{label}…"


def cancel_button(visitor: Session, job: Key, key: str) -> None:
    st.button("Cancel", icon=":material/close:", key=key, on_click=visitor.cancel, args=(job,))


def in_background(visitor: Session) -> None:
    """The job that the visitor started, on a page that doesn't wait for it."""
    if visitor.errand:
        st.fragment(_errand, run_every=None if visitor.errand.task.result.done() else _BACKGROUND_PERIOD)(visitor)


def _errand(visitor: Session) -> None:
    if (errand := visitor.errand) is None:
        return
    task = errand.task
    with st.container(horizontal=True, vertical_alignment="center"):
        if task.result.done():
            st.progress(1.0, plain(f"{task.label}: finished."))
            if st.button("Show the result", key="hs-errand-result"):
                visitor.page = errand.page
                visitor.view = errand.view
                navigation.go_to(errand.page)
        else:
            st.progress(task.share, plain(status(task)))
            cancel_button(visitor, task.key, "hs-cancel-errand")
