"""Turning what the visitor can mend into a message, so that the rest of the page goes on."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from ..language import message_of
from ..model.abilities import UnableError
from ..model.errors import HeadscopeError
from ..panels import Prompt
from . import progress
from .host import NeedsClick, UnderWay
from .text import plain
from .widgets import Widgets


class Messages:
    """Several panels may fail for one reason, which is said once."""

    def __init__(self) -> None:
        self.said: set[str] = set()
        self.widgets = Widgets("message")

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except HeadscopeError as error:
            said = f"{error} {error.label}" if isinstance(error, NeedsClick) else str(error)
            if said not in self.said:
                self.said.add(said)
                with st.container(key=f"hs-strip-message-{len(self.said)}", gap="xsmall"):
                    self._say(error)

    def _say(self, error: Exception) -> None:
        message = plain(message_of(error))
        if isinstance(error, UnderWay):
            progress.in_place(self.widgets.visitor, error.digest)
        elif isinstance(error, NeedsClick):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.button(plain(error.label), type="primary", icon=":material/play_arrow:", on_click=error.approve)
                st.info(message)
        elif isinstance(error, Prompt):
            st.info(message)
            with st.container(horizontal=True):
                for button in error.buttons:
                    self.widgets.show(button)
        elif isinstance(error, UnableError):
            st.info(message)
        else:
            st.error(message, icon=":material/error:")
