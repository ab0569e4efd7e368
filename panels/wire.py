"""A panel as the JSON that viz/web/panel.js draws, in the app or in an offline file."""

import json
from base64 import b64encode
from pathlib import Path
from typing import Any

import numpy as np
import plotly

from ..language import msg, translated
from ..model.sites import Head
from ..viz import labels
from ..viz.charts import Chart
from ..viz.document import Document
from ..viz.heads import HeadChart
from ..viz.svg import Drawing
from ..viz.tables import Table
from ..viz.worksheet import Worksheet
from .panel import Panel

# Streamlit won't follow a link out of the folder that it serves, and uv may install files as links.
PLOTLY_JS = (Path(plotly.__file__).parent / "package_data" / "plotly.min.js").resolve()


def panel_json(panel: Panel, **more: object) -> str:
    words = {
        "title": panel.title,
        "caption": panel.caption,
        "facts": list(panel.facts.items()),
        "copies": list(panel.copies.items()),
        "about": panel.provenance.lines,
        "labels": figure_labels(panel.figure),
    }
    data = labels.worded(words) | {"heads": list(map(str, panel.heads))}  # a click sends a head's English name back
    return json.dumps(data | _figure(panel.figure) | more, default=_typed_array)


def figure_labels(figure: object) -> labels.Labels:
    """Every panel carries the script's labels, so each has only those that its figure needs."""
    needs = (
        (Chart, labels.CHART),
        (HeadChart, labels.HEAD_CHART),
        (Worksheet, labels.WORKSHEET),
        (Document, labels.DOCUMENT),
    )
    return labels.PANEL | {name: each for kind, own in needs if isinstance(figure, kind) for name, each in own.items()}


def _figure(figure: object) -> dict[str, Any]:
    if isinstance(figure, Drawing):
        return {"svg": figure.svg}
    if isinstance(figure, Worksheet):
        return {"worksheet": figure.spec()}
    if isinstance(figure, Document):
        return {"document": figure.spec()}
    if isinstance(figure, Table):
        return {"table": [list(map(translated, figure.columns)), *([*map(_cell, row)] for row in figure.rows)]}
    return {"chart": figure.plotly()} if isinstance(figure, Chart) else {}


def number(value: float) -> str:
    return msg("masked") if value == -np.inf else f"{value:.4f}"


def _cell(value: object) -> object:
    if isinstance(value, Head):
        return {"head": str(value)}
    return translated(number(value) if isinstance(value, float) else str(value))


def _typed_array(values: np.ndarray) -> dict[str, str]:
    """Pack an array in the form that plotly.js reads without parsing its numbers."""
    packed = b64encode(np.asarray(values, "<f4").tobytes()).decode()
    return {"dtype": "f4", "bdata": packed, "shape": ",".join(map(str, values.shape))}
