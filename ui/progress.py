"""Showing how a job is getting on, with a way to cancel it."""

import streamlit as st

from ..scheduling.task import Task
from . import navigation, server
from .jobs import Jobs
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
    if left <= 3:
        return f"{task.label}…"
    if task.share < 0.01:
        return f"{task.label}: about {duration(left)} left."
    return f"{task.label}: {task.share:.0%} done, about {duration(left)} left."


def cancel_button(jobs: Jobs, digest: int, key: str) -> None:
    st.button("Cancel", icon=":material/close:", key=key, on_click=jobs.cancel, args=(digest,))


def in_place(visitor: Session, digest: int) -> None:
    """Show a background job where its result will be."""
    visitor.jobs.in_place.add(digest)
    st.fragment(_in_place, run_every=_PERIOD)(visitor.jobs, digest)


def _in_place(jobs: Jobs, digest: int) -> None:
    job = jobs.background.get(digest)
    if not job or not (task := job.running):
        st.rerun()
    _under_way(jobs, task)


def in_background(visitor: Session) -> None:
    """Show the other background jobs, at the top of the page."""
    if others := visitor.jobs.elsewhere().values():
        st.fragment(_in_background, run_every=_PERIOD if any(job.running for job in others) else None)(visitor)


def _in_background(visitor: Session) -> None:
    for digest, job in visitor.jobs.elsewhere().items():
        ending = "it has failed. Show why" if job.subscription else "finished. Show the result"
        if task := job.running:
            _under_way(visitor.jobs, task)
        elif st.button(plain(f"{job.label}: {ending}"), icon=":material/arrow_forward:", key=f"hs-ended-{digest}"):
            if not job.subscription:
                del visitor.jobs.background[digest]
            visitor.return_to(navigation.page_at(job.page), job.view)
            navigation.go_to(job.page)


def _under_way(jobs: Jobs, task: Task) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(task.share, plain(status(task)))
        cancel_button(jobs, task.request.digest, f"hs-cancel-job-{task.request.digest}")
