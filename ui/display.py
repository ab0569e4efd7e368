"""Putting a panel's title, figure and caption on the page."""

import streamlit as st

from ..panels import Panel, View
from ..panels.wire import PLOTLY_JS, panel_json
from ..viz.explorer import Explorer
from . import components, explorer, internals, session


def show(panel: Panel, key: str, view: View) -> None:
    if isinstance(panel.figure, Explorer):
        explorer.show(panel, panel.figure, view.map_options)
        return
    # A session keeps the callback, so it must not hold the panel, whose figure may hold what the cache has dropped.
    picks, leads_to = panel.picks, panel.leads_to

    def picked() -> None:
        if picks and (value := st.session_state[key].get("pick")):
            session.current().change(picks(value), leads_to)

    plotly = f"{internals.served_url('plotly', PLOTLY_JS.parent, internals.runtime_id())}/{PLOTLY_JS.name}"
    data = panel_json(panel, pickable=picks is not None, plotly=plotly)
    components.mount("panel", key=key, data=data.encode(), on_pick_change=picked)
