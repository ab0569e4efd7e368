"""Laying out a page's sections: each row of controls, and its panels in turn."""

from collections.abc import Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ..panels.panel import ControlMaker, Page, Panel, Section
from ..panels.run import Run
from ..panels.view import View
from . import display
from .messages import Messages
from .text import paragraph
from .widgets import Widgets, row


class Sheet:
    """It keeps the panels that it has drawn, which the banner and Save are then made from."""

    def __init__(self, run: Run, view: View, messages: Messages, slide_panels: int | None = None) -> None:
        self.run, self.view, self.messages, self.slide_panels = run, view, messages, slide_panels
        self.widgets = Widgets("page")
        self.panels: list[Panel] = []
        self.control_rows: list[DeltaGenerator] = []

    def controls(self, makers: Sequence[ControlMaker], place: DeltaGenerator) -> None:
        for make in makers:
            with self.messages.explained():
                control = make(self.run, self.view)
                with place:
                    self.widgets.show(control)

    def page(self, page: Page) -> None:
        with self.messages.explained():
            for number, section in enumerate(page(self.run, self.view)):
                self._section(section, number)

    def _section(self, section: Section, number: int) -> None:
        if section.title:
            paragraph(section.title, "hs-heading")
        # Streamlit rebuilds whatever moves, which shuts its menus. So a missing lead or row keeps its place.
        if section.lead or section.controls:
            self.control_rows.append(place := row(f"hs-controls-{number}"))
            with place:
                if section.lead:
                    paragraph(section.lead, "hs-lead")
                else:
                    st.empty()
            self.controls(section.controls, place)
        else:
            st.empty()
        if section.panels:
            with st.container(horizontal=True, key=f"hs-panels-{number}"):
                for make in section.panels:
                    if len(self.panels) == self.slide_panels:
                        break
                    with self.messages.explained():
                        if panel := make(self.run, self.view):
                            self._panel(panel)

    def _panel(self, panel: Panel) -> None:
        self.panels.append(panel)
        key = f"hs-{panel.size}-{len(self.panels)}"
        controls = () if self.slide_panels else panel.controls
        if not controls and not panel.equation:
            display.show(panel, key)
            return
        with st.container(key=key, gap=None):
            if panel.equation:
                st.latex(panel.equation)
            display.show(panel, f"hs-inner-{len(self.panels)}")
            for control in controls:
                self.widgets.show(control)
