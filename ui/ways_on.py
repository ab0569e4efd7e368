"""What a visitor can do with a text that is too long for their model."""

import streamlit as st

from ..panels import inputs
from ..panels.run import TextTooLongError
from . import flags
from .messages import Messages
from .session import LEARN
from .text import paragraph


class PageMessages(Messages):
    """A refusal of the visitor's text for its length comes with the ways on."""

    def _say(self, error: Exception) -> None:
        super()._say(error)
        visitor = self.widgets.visitor
        if not isinstance(error, TextTooLongError) or visitor.page in (LEARN, inputs.SYNTAX):
            return
        if error.run.text == visitor.view.text and (ways := inputs.ways_on(error.run, flags.current().max_tokens)):
            with st.container(horizontal=True, vertical_alignment="center"):
                paragraph(ways.text)
                for button in ways.buttons:
                    self.widgets.show(button)
