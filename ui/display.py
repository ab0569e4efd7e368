"""Putting a panel's title, figure and caption on the page."""

import json
from base64 import b64encode
from pathlib import Path
from typing import Any

import numpy as np
import plotly
import streamlit as st

from ..panels.pages.why import number
from ..panels.panel import Panel
from ..viz.charts import Chart
from ..viz.explorer import Explorer
from ..viz.svg import Drawing
from ..viz.tables import Table
from . import components, explorer, internals, session


def show(panel: Panel, key: str) -> None:
    if isinstance(panel.figure, Explorer):
        explorer.show(panel, panel.figure)
        return
    picks = panel.picks

    def picked() -> None:
        if picks and (value := st.session_state[key].get("pick")):
            session.current().ask_for(panel.leads_to, picks(value))

    data = {
        "title": panel.title,
        "caption": panel.caption,
        "facts": list(panel.facts.items()),
        "copies": list(panel.copies.items()),
        "pickable": picks is not None,
        "about": panel.shows.lines,
        **_figure(panel.figure),
    }
    components.mount("panel", key=key, data=json.dumps(data, default=_typed_array).encode(), on_pick_change=picked)


def _figure(figure: Chart | Drawing | Table | None) -> dict[str, Any]:
    if isinstance(figure, Drawing):
        return {"svg": figure.svg}
    if isinstance(figure, Table):
        rows = [[number(cell) if isinstance(cell, float) else str(cell) for cell in row] for row in figure.rows]
        return {"table": [figure.columns, *rows]}
    if figure is None:
        return {}
    # Streamlit won't follow a link out of the folder that it serves, and uv may install files as links.
    script = (Path(plotly.__file__).parent / "package_data" / "plotly.min.js").resolve()
    return {"chart": figure.plotly(), "plotly": f"{internals.served_url('plotly', script.parent)}/{script.name}"}


def _typed_array(values: np.ndarray) -> dict[str, str]:
    """plotly.js reads arrays in this form without parsing their numbers."""
    packed = b64encode(np.asarray(values, "<f4").tobytes()).decode()
    return {"dtype": "f4", "bdata": packed, "shape": ",".join(map(str, values.shape))}
