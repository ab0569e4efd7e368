"""Laying out a page's sections: each row of controls, and its panels in turn."""

from collections.abc import Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ..panels import AnyControl, Group, Panel, Run, View
from ..panels.needs import is_usable
from ..panels.page import Section, Sections
from . import display
from .messages import Messages
from .text import paragraph, plain
from .widgets import Widgets, icon, row


class Layout:
    """It keeps the panels that it has drawn, which the banner and Save are then made from."""

    def __init__(self, run: Run, view: View, messages: Messages, most_panels: int | None = None) -> None:
        self.run = run
        self.view = view
        self.messages = messages
        self.most_panels = most_panels  # on a slide
        self.widgets = Widgets("page", labels_beside=most_panels is None)
        self.panels: list[Panel] = []
        self.control_rows: list[DeltaGenerator] = []

    def control(self, control: AnyControl, widgets: Widgets | None = None) -> None:
        widgets = widgets or self.widgets
        made = control(self.run, self.view) if callable(control) else control
        if not isinstance(made, Group):
            if made and is_usable(made, self.run.model.config):
                widgets.show(made)
        elif not made.label:
            for each in made.controls:
                self.control(each, widgets)
        elif key := widgets.new_key(made):
            menu = st.popover(plain(made.label), icon=icon(made.icon), key=key, on_change="rerun")
            if menu.open:
                with menu:
                    self.control(Group(made.name, made.controls), Widgets(made.name))

    def controls(self, controls: Sequence[AnyControl], place: DeltaGenerator) -> None:
        for control in controls:
            if isinstance(control, Group) and not control.label:  # one that fails mustn't take the others with it
                self.controls(control.controls, place)
                continue
            with self.messages.explained(), place:
                self.control(control)

    def sections(self, sections: Sections) -> None:
        with self.messages.explained():
            for number, section in enumerate(sections(self.run, self.view)):
                self._section(section, number)

    def _section(self, section: Section, number: int) -> None:
        if section.title:
            paragraph(section.title, "hs-heading")
        # Streamlit rebuilds whatever moves, which shuts its menus. So a missing lead or row keeps its place.
        if section.lead or section.controls:
            self.control_rows.append(place := row(f"hs-controls-{number}"))
            with place:
                if section.lead:
                    paragraph(section.lead, "hs-lead", heads=section.heads)
                else:
                    st.empty()
            self.controls(section.controls, place)
        else:
            st.empty()
        if section.panels:
            with st.container(horizontal=True, key=f"hs-panels-{number}"):
                for make in section.panels:
                    if len(self.panels) == self.most_panels:
                        break
                    with self.messages.explained():
                        if panel := make(self.run, self.view):
                            self._panel(panel.marked(self.run, self.view.chosen_head))

    def _panel(self, panel: Panel) -> None:
        self.panels.append(panel)
        number = len(self.panels)
        key = f"hs-{panel.size}-{number}"
        if not (panel.equation or (panel.controls and not self.most_panels)):
            display.show(panel, key, self.view)
            return
        with st.container(key=key, gap=None):
            if panel.equation:
                st.latex(panel.equation)
            display.show(panel, f"hs-inner-{number}", self.view)
            widgets = Widgets(f"panel-{number}")  # two rankings may offer the same heads
            for control in () if self.most_panels else panel.controls:
                self.control(control, widgets)
