"""Showing how a job is getting on, with a way to cancel it."""

import streamlit as st

from ..scheduling.task import Task
from . import navigation, server
from .jobs import BackgroundJob, Jobs
from .session import Session
from .text import plain

_PERIOD = 1.0  # seconds


def duration(seconds: float) -> str:
    if seconds < 55:
        return f"{max(5 * round(seconds / 5), 5)} seconds"
    if seconds < 90:
        return "a minute"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.0f} hours"


def status(task: Task) -> str:
    if ahead := server.scheduler().turns.ahead_of(task.turn):
        return f"Waiting for a turn. Jobs ahead of this one: {ahead}."
    if task.so_far is not None and (own := task.request.status(task.so_far)):
        return own
    left = task.seconds_left()
    return f"{task.label}: {task.share:.0%} done, about {duration(left)} left." if left > 3 else f"{task.label}…"


def cancel_button(jobs: Jobs, key: int, widget_key: str) -> None:
    st.button("Cancel", icon=":material/close:", key=widget_key, on_click=jobs.cancel, args=(key,))


def in_place(visitor: Session, key: int) -> None:
    """Show a background job where its result will be."""
    visitor.jobs.in_place.add(key)
    st.fragment(_in_place, run_every=_PERIOD)(visitor.jobs, key)


def _in_place(jobs: Jobs, key: int) -> None:
    task = next((job.task for request, job in jobs.background.items() if hash(request) == key), None)
    if task is None or task.result.done():
        st.rerun()
    _under_way(jobs, task)


def in_background(visitor: Session) -> None:
    """Show the other background jobs, at the top of the page."""
    if others := _elsewhere(visitor.jobs):
        running = any(not job.task.result.done() for job in others)
        st.fragment(_in_background, run_every=_PERIOD if running else None)(visitor)


def _elsewhere(jobs: Jobs) -> list[BackgroundJob]:
    return [job for request, job in jobs.background.items() if hash(request) not in jobs.in_place]


def _in_background(visitor: Session) -> None:
    for job in _elsewhere(visitor.jobs):
        label = plain(f"{job.task.label}: finished. Show the result")
        if not job.task.result.done():
            _under_way(visitor.jobs, job.task)
        elif st.button(label, icon=":material/check:", key=f"hs-finished-{hash(job.task.request)}"):
            visitor.page = job.page
            visitor.view = job.view
            navigation.go_to(job.page)


def _under_way(jobs: Jobs, task: Task) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(task.share, plain(status(task)))
        cancel_button(jobs, hash(task.request), f"hs-cancel-job-{hash(task.request)}")
