"""The Save menu. A file is built only when its button is clicked."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import streamlit as st

from ..app_pages.downloads import FORMATS, Format, value_count
from ..language import bound_to_language, msg, sentences, translated
from ..model.sites import site_names
from ..panels import Panel, Run, View
from ..scheduling.request import Progress, Request
from ..viz.charts import Chart
from ..viz.document import Document
from ..viz.explorer import Explorer
from ..viz.svg import Drawing
from . import internals, server, session
from .text import caption, paragraph, plain

_COST_OF_A_VALUE = 1e5  # writing one as text takes as long as this many multiply-adds
_WHOLE_RUN = {
    "html": (msg("Offline page"), msg("The explorer as the Attention page has it, in one file that needs no network.")),
    "json": ("JSON", msg("Attention weights, residual norms and tokens.")),
    "npz": ("NPZ", msg("The same as NumPy arrays, readable without pickle.")),
}


@dataclass(frozen=True)
class _Saving(Request[bytes]):
    build: Callable[[], bytes]
    form: Format
    count: int  # of the numbers in it

    label = msg("Saving")
    is_shared = False

    @property
    def cost(self) -> float:
        return _COST_OF_A_VALUE * self.count

    @property
    def held_bytes(self) -> int:
        return self.form.bytes_per_value * self.count

    def compute(self, progress: Progress) -> bytes:
        return self.build()


def _offer(label: str, about: str, build: Callable[[], bytes], name: str, key: str, count: int) -> None:
    form = FORMATS[name.rpartition(".")[2]]
    saving = _Saving(bound_to_language(build), form, count)
    is_connected = internals.connection()
    refusal = ""
    if form.most_values and count > form.most_values:
        refusal = msg("It has more than the limit of {most_values:,} numbers.", most_values=form.most_values)
    elif saving.held_bytes > server.scheduler().turns.budget:
        refusal = msg("It needs more memory than this server has.")

    def content() -> bytes:
        subscription = server.scheduler().subscribe(saving, is_connected)
        return subscription.task.result.result()

    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.download_button(
            plain(label),
            content,
            name,
            form.mime,
            key=f"hs-save-{key}",
            on_click="ignore",
            disabled=bool(refusal),
            width=120,
        )
        caption(sentences(about, refusal))


def panel_files(panels: Sequence[Panel]) -> None:
    tabled = [panel for panel in panels if panel.table and panel.is_result]
    if tabled:
        titles = [translated(panel.title) for panel in tabled]
        label = translated(msg("The numbers on this page"))
        panel = tabled[st.selectbox(f"**{label}**", range(len(titles)), format_func=titles.__getitem__)]
        name = "-".join(re.findall(r"\w+(?:\.\d+)?", translated(panel.title).lower()))[:80]
        count = panel.figure.maps.values.numel() if isinstance(panel.figure, Explorer) else 0
        _offer("CSV", msg("That figure as a table."), panel.csv, f"{name}.csv", "panel", count)
    if any(isinstance(panel.figure, Chart | Document | Drawing | Explorer) for panel in panels):
        caption(msg("Each figure has its own PNG and SVG buttons. They save it dark on white, as a paper needs it."))
        _theme_switch(session.current())
    caption(msg("To share this exact view, copy the address bar."))


def _theme_switch(visitor: session.Session) -> None:
    flip = partial(setattr, visitor, "save_in_theme", not visitor.save_in_theme)
    st.session_state["hs-save-in-theme"] = visitor.save_in_theme
    st.toggle(translated(msg("Save pictures in the screen's colours instead")), key="hs-save-in-theme", on_change=flip)


def run_files(run: Run, view: View) -> None:
    count = sum(value_count(run, view, site) for site in site_names(run.model.config))
    paragraph(msg("The attention of the text in the box"), "hs-strong")
    if run.is_long:
        caption(msg("This text is long, so these files hold a summary: the attention between its passages."))
        view = view.replace({View.reading: "weights"}) if view.reading == "rollout" else view
    for kind, (label, about) in _WHOLE_RUN.items():
        build = partial(FORMATS[kind].write, run, view)
        _offer(label, about, build, f"headscope.{kind}", kind, count)
