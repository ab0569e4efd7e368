"""The banner over every page that runs under an experiment."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from ..app_pages.banner import headline, outcome
from ..language import msg
from ..panels import Button, defaults
from ..panels.view import EXPERIMENT
from .layout import Layout
from .session import LEARN, Session
from .text import paragraph
from .widgets import Widgets


@contextmanager
def over(layout: Layout, visitor: Session) -> Iterator[None]:
    """Show the headline at once. The outcome waits for the panels, since it is about them."""
    view = layout.view
    place = st.container(key="hs-banner-place")  # always there, so that what follows keeps its place
    if not view.experiment:
        yield
        return
    widgets = Widgets("banner")
    with place, st.container(key="hs-banner", horizontal=True, vertical_alignment="center"):
        words = st.container(gap=None)
        buttons = st.container(horizontal=True, width="content", vertical_alignment="center")
    with words:
        paragraph(headline(view), "hs-strong", heads=view.heads_off)
    if not visitor.presenting:
        with buttons:
            widgets.show(Button(msg("Reset"), defaults(*EXPERIMENT), "undo"))
    yield
    with words, layout.messages.explained():
        lines, button = outcome(layout.run, view, layout.panels)
        for line in lines:
            paragraph(line)
        if button and visitor.page != LEARN:
            with buttons:
                widgets.show(button)
