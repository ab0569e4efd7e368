"""A panel as the JSON that viz/web/panel.js draws, in the app or in an offline file."""

import json
from base64 import b64encode
from pathlib import Path
from typing import Any

import numpy as np
import plotly

from ..model.sites import Head
from ..viz.charts import Chart
from ..viz.svg import Drawing
from ..viz.tables import Table
from ..viz.worksheet import Worksheet
from .panel import Panel

# Streamlit won't follow a link out of the folder that it serves, and uv may install files as links.
PLOTLY_JS = (Path(plotly.__file__).parent / "package_data" / "plotly.min.js").resolve()


def panel_json(panel: Panel, **more: object) -> str:
    data = {
        "title": panel.title,
        "caption": panel.caption,
        "facts": list(panel.facts.items()),
        "heads": list(map(str, panel.heads)),
        "copies": list(panel.copies.items()),
        "about": panel.provenance.lines,
    }
    return json.dumps(data | _figure(panel.figure) | more, default=_typed_array)


def _figure(figure: object) -> dict[str, Any]:
    if isinstance(figure, Drawing):
        return {"svg": figure.svg}
    if isinstance(figure, Worksheet):
        return {"worksheet": figure.spec()}
    if isinstance(figure, Table):
        return {"table": [figure.columns, *([*map(_cell, row)] for row in figure.rows)]}
    return {"chart": figure.plotly()} if isinstance(figure, Chart) else {}


def number(value: float) -> str:
    return "masked" if value == -np.inf else f"{value:.4f}"


def _cell(value: object) -> object:
    if isinstance(value, Head):
        return {"head": str(value)}
    return number(value) if isinstance(value, float) else str(value)


def _typed_array(values: np.ndarray) -> dict[str, str]:
    """Pack an array in the form that plotly.js reads without parsing its numbers."""
    packed = b64encode(np.asarray(values, "<f4").tobytes()).decode()
    return {"dtype": "f4", "bdata": packed, "shape": ",".join(map(str, values.shape))}
