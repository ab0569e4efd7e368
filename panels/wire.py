"""A panel as the JSON that viz/web/panel.js draws, in the app or in an offline file."""

import json
from base64 import b64encode
from pathlib import Path
from typing import Any

import numpy as np
import plotly

from ..viz.charts import Chart
from ..viz.svg import Drawing
from ..viz.tables import Table
from ..viz.worksheet import Worksheet
from .pages.why import number
from .panel import Panel

# Streamlit won't follow a link out of the folder that it serves, and uv may install files as links.
PLOTLY_JS = (Path(plotly.__file__).parent / "package_data" / "plotly.min.js").resolve()


def panel_json(panel: Panel, **more: object) -> str:
    data = {
        "title": panel.title,
        "caption": panel.caption,
        "facts": list(panel.facts.items()),
        "copies": list(panel.copies.items()),
        "about": panel.shows.lines,
    }
    return json.dumps(data | _figure(panel.figure) | more, default=_typed_array)


def _figure(figure: object) -> dict[str, Any]:
    if isinstance(figure, Drawing):
        return {"svg": figure.svg}
    if isinstance(figure, Worksheet):
        return {"worksheet": figure.spec()}
    if isinstance(figure, Table):
        rows = [[number(cell) if isinstance(cell, float) else str(cell) for cell in row] for row in figure.rows]
        return {"table": [figure.columns, *rows]}
    return {"chart": figure.plotly()} if isinstance(figure, Chart) else {}


def _typed_array(values: np.ndarray) -> dict[str, str]:
    """plotly.js reads arrays in this form without parsing their numbers."""
    packed = b64encode(np.asarray(values, "<f4").tobytes()).decode()
    return {"dtype": "f4", "bdata": packed, "shape": ",".join(map(str, values.shape))}
