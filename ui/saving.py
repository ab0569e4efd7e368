"""The menu that saves a run. A file is built only when its button is clicked."""

from functools import partial

import streamlit as st

from ..viz.exports import FORMATS, export, fits
from . import explorer
from .runs import Run
from .text import caption
from .views.attention import chosen_view

_ABOUT = {
    "html": "The explorer for all heads, in one file that needs no network.",
    "csv": "A row for each head and pair of tokens, as shown now.",
    "json": "Attention weights, residual norms and tokens.",
    "npz": "The same as NumPy arrays, readable without pickle.",
}


def menu(run: Run) -> None:
    popover = st.popover("Save", icon=":material/download:", key="save-menu", on_change="rerun")
    if not popover.open:
        return
    view = chosen_view(run)
    with popover, st.container(width=400):
        for kind, (title, mime, limit) in FORMATS.items():
            possible = fits(kind, run.trace)
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                build = partial(export, kind, run.trace, view, explorer.selection(view))
                st.download_button(
                    title, build, f"headscope.{kind}", mime, on_click="ignore", disabled=not possible, width=120
                )
                caption(_ABOUT[kind] if possible else f"This run has more than the limit of {limit:,} numbers.")
        caption("Each figure has its own PNG and SVG buttons. To share this exact view, copy the address bar.")
