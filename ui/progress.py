"""Showing how a job is getting on, with a way to cancel it."""

import streamlit as st

from ..language import bound_to_language, msg, translated
from ..scheduling.task import Task
from . import navigation, server
from .jobs import Jobs
from .session import Session
from .text import plain

_PERIOD = 1.0  # seconds


def duration(seconds: float) -> str:
    if seconds < 55:
        return msg("{count} seconds", count=max(5 * round(seconds / 5), 5))
    if seconds < 90:
        return msg("a minute")
    if seconds < 7200:
        return msg("{count} minutes", count=round(seconds / 60))
    return msg("{count} hours", count=round(seconds / 3600))


def status(task: Task) -> str:
    if ahead := server.scheduler().turns.ahead_of(task.turn):
        return msg("Waiting for a turn. Jobs ahead of this one: {ahead}.", ahead=ahead)
    if task.so_far is not None and (own := task.request.status(task.so_far)):
        return own
    left = task.seconds_left()
    if left <= 3:
        return msg("{work}…", work=task.label)
    if task.share < 0.01:
        return msg("{work}: about {time} left.", work=task.label, time=duration(left))
    return msg("{work}: {share:.0%} done, about {time} left.", work=task.label, share=task.share, time=duration(left))


def cancel_button(jobs: Jobs, digest: int, key: str) -> None:
    st.button(translated(msg("Cancel")), icon=":material/close:", key=key, on_click=jobs.cancel, args=(digest,))


def in_place(visitor: Session, digest: int) -> None:
    """Show a background job where its result will be."""
    visitor.jobs.in_place.add(digest)
    st.fragment(bound_to_language(_in_place), run_every=_PERIOD)(visitor.jobs, digest)


def _in_place(jobs: Jobs, digest: int) -> None:
    job = jobs.background.get(digest)
    if not job or not (task := job.running):
        st.rerun()
    _under_way(jobs, task)


def in_background(visitor: Session) -> None:
    """Show the other background jobs, at the top of the page."""
    if others := visitor.jobs.elsewhere().values():
        period = _PERIOD if any(job.running for job in others) else None
        st.fragment(bound_to_language(_in_background), run_every=period)(visitor)


def _in_background(visitor: Session) -> None:
    for digest, job in visitor.jobs.elsewhere().items():
        if job.subscription:
            ending = msg("{work}: it has failed. Show why", work=job.label)
        else:
            ending = msg("{work}: finished. Show the result", work=job.label)
        if task := job.running:
            _under_way(visitor.jobs, task)
        elif st.button(plain(ending), icon=":material/arrow_forward:", key=f"hs-ended-{digest}"):
            if not job.subscription:
                del visitor.jobs.background[digest]
            visitor.return_to(navigation.page_at(job.page), job.view)
            navigation.go_to(job.page)


def _under_way(jobs: Jobs, task: Task) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(task.share, plain(status(task)))
        cancel_button(jobs, task.request.digest, f"hs-cancel-job-{task.request.digest}")
