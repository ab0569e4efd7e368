"""Putting a panel's title, figure and caption on the page."""

import re
from dataclasses import replace

import streamlit as st

from ..panels.panel import Panel
from ..panels.wire import PLOTLY_JS, panel_json
from ..viz.explorer import Explorer
from ..viz.heads import HeadChart, HeadMarks
from . import components, explorer, internals, session


def show(panel: Panel, key: str) -> None:
    if isinstance(panel.figure, Explorer):
        explorer.show(panel, panel.figure)
        return
    view = session.current().view
    if isinstance(panel.figure, HeadChart):
        marks = HeadMarks(view.chosen_head, frozenset(view.ablate))
        panel = replace(panel, figure=replace(panel.figure, marks=marks))
    named = re.findall(r"[Hh]ead ((?:cross |decoder )?\d+\.\d+)", f"{panel.title} {panel.caption}")
    # A session keeps the callback, so it must not hold the panel and, through that, a trace that the cache has dropped.
    picks, leads_to = panel.picks, panel.leads_to

    def picked() -> None:
        if picks and (value := st.session_state[key].get("pick")):
            session.current().ask_for(leads_to, picks(value))

    plotly = f"{internals.served_url('plotly', PLOTLY_JS.parent)}/{PLOTLY_JS.name}"
    data = panel_json(panel, pickable=picks is not None, plotly=plotly, heads=named)
    components.mount("panel", key=key, data=data.encode(), on_pick_change=picked)
