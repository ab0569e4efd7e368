"""The Save menu. A file is built only when its button is clicked."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from ..panels.files import FORMATS
from ..panels.panel import Panel
from ..panels.run import Run
from ..panels.view import View
from ..viz.explorer import Explorer
from ..viz.exports import weight_count
from ..viz.tables import MAX_TEXT_VALUES
from .text import caption, paragraph

_WHOLE_RUN = {
    "html": ("Offline page", "The explorer as the Attention page has it, in one file that needs no network."),
    "json": ("JSON", "Attention weights, residual norms and tokens."),
    "npz": ("NPZ", "The same as NumPy arrays, readable without pickle."),
}


def _offer(
    label: str, about: str, build: Callable[[], bytes], name: str, key: str, count: int = 0, limit: int | None = None
) -> None:
    too_many = limit is not None and count > limit
    mime = FORMATS[name.rpartition(".")[2]].mime
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.download_button(
            label, build, name, mime, key=f"hs-save-{key}", on_click="ignore", disabled=too_many, width=120
        )
        caption(f"{about} It has more than the limit of {limit:,} numbers." if too_many else about)


def panel_files(panels: Sequence[Panel]) -> None:
    tabled = [panel for panel in panels if panel.table]
    if tabled:
        paragraph("The numbers on this page", "hs-strong")
    for at, panel in enumerate(tabled):
        name = "-".join(re.findall(r"[\w.]+", panel.title.lower()))[:80]
        count = panel.figure.maps.values.numel() if isinstance(panel.figure, Explorer) else 0
        _offer("CSV", panel.title, panel.csv, f"{name}.csv", f"panel-{at}", count, MAX_TEXT_VALUES)
    caption("Each figure has its own PNG and SVG buttons. To share this exact view, copy the address bar.")


def run_files(run: Run, view: View) -> None:
    count = weight_count(run.trace)
    paragraph("The attention of the text in the box", "hs-strong")
    for kind, (label, about) in _WHOLE_RUN.items():
        build = partial(FORMATS[kind].write, run, view)
        _offer(label, about, build, f"headscope.{kind}", kind, count, FORMATS[kind].most_values)
