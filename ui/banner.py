"""The banner over every page that runs under an experiment."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from ..panels.banner import headline, outcome
from ..panels.controls import Button
from ..panels.view import EXPERIMENT, defaults
from .sections import Sheet
from .session import LEARN, Session
from .text import paragraph


@contextmanager
def over(sheet: Sheet, visitor: Session) -> Iterator[None]:
    """The headline comes at once. The outcome waits for the panels, since it is about them."""
    with st.container(key="hs-banner-place"):  # always there, so that what follows keeps its place
        if not sheet.view.intervention:
            words = buttons = None
        else:
            with st.container(key="hs-banner", horizontal=True, vertical_alignment="center"):
                words = st.container(gap=None)
                buttons = st.container(horizontal=True, width="content", vertical_alignment="center")
            with words:
                paragraph(headline(sheet.view), "hs-strong")
            if not visitor.presenting:
                with buttons:
                    sheet.widgets.show(Button("Reset", defaults(*EXPERIMENT), "undo"))
    yield
    if words and buttons:
        with words, sheet.messages.explained():
            lines, button = outcome(sheet.run, sheet.view, sheet.panels)
            for line in lines:
                paragraph(line)
            if visitor.page != LEARN:
                with buttons:
                    sheet.widgets.show(button)
