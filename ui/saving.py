"""The Save menu. A file is built only when its button is clicked."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from uuid import uuid4

import streamlit as st

from ..panels.bench import Job
from ..panels.files import FORMATS, weight_count
from ..panels.panel import Panel, sentences
from ..panels.run import Run
from ..panels.view import View
from ..viz.charts import Chart
from ..viz.explorer import Explorer
from ..viz.svg import Drawing
from . import internals, jobs
from .text import caption, paragraph

_COST_OF_A_VALUE = 1e5  # writing one as text takes as long as this many multiply-adds
_WHOLE_RUN = {
    "html": ("Offline page", "The explorer as the Attention page has it, in one file that needs no network."),
    "json": ("JSON", "Attention weights, residual norms and tokens."),
    "npz": ("NPZ", "The same as NumPy arrays, readable without pickle."),
}


def _offer(label: str, about: str, build: Callable[[], bytes], name: str, key: str, count: int) -> None:
    form, scheduler, is_connected = FORMATS[name.rpartition(".")[2]], jobs.shared(), internals.connection()
    job = Job(("", uuid4()), "Saving…", lambda _: build(), _COST_OF_A_VALUE * count, form.bytes_per_value * count)
    refusal = ""
    if form.most_values and count > form.most_values:
        refusal = f"It has more than the limit of {form.most_values:,} numbers."
    elif job.nbytes > scheduler.turns.budget:
        refusal = "It needs more memory than this server has."

    def content() -> bytes:
        interest = scheduler.join(job, is_connected)
        return interest.task.result.result()

    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.download_button(
            label, content, name, form.mime, key=f"hs-save-{key}", on_click="ignore", disabled=bool(refusal), width=120
        )
        caption(sentences(about, refusal))


def panel_files(panels: Sequence[Panel]) -> None:
    tabled = [panel for panel in panels if panel.table]
    if tabled:
        titles = [panel.title for panel in tabled]
        panel = tabled[st.selectbox("**The numbers on this page**", range(len(titles)), format_func=titles.__getitem__)]
        name = "-".join(re.findall(r"\w+(?:\.\d+)?", panel.title.lower()))[:80]
        count = panel.figure.maps.values.numel() if isinstance(panel.figure, Explorer) else 0
        _offer("CSV", "That figure as a table.", panel.csv, f"{name}.csv", "panel", count)
    drawn = any(isinstance(panel.figure, Chart | Drawing | Explorer) for panel in panels)
    pictures = "Each figure has its own PNG and SVG buttons." if drawn else ""
    caption(sentences(pictures, "To share this exact view, copy the address bar."))


def run_files(run: Run, view: View) -> None:
    count = weight_count(run)
    paragraph("The attention of the text in the box", "hs-strong")
    for kind, (label, about) in _WHOLE_RUN.items():
        build = partial(FORMATS[kind].write, run, view)
        _offer(label, about, build, f"headscope.{kind}", kind, count)
