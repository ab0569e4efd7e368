"""Putting figures on the page, each with its line on how to read it and its save buttons."""

from collections.abc import Callable, Sequence
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
import streamlit as st
from streamlit.components.v2 import component
from streamlit.delta_generator import DeltaGenerator

from headscope.viz import scripts
from headscope.viz.charts import how_to_read
from headscope.viz.svg import Drawing

WEB = Path(__file__).parent / "web"
_MOST_WORDS_BESIDE = 14
_PLOTLY = {"displaylogo": False, "modeBarButtons": [["zoom2d", "pan2d", "resetScale2d"]], "showTips": False}
_SAVE = "".join(
    f'<button data-save="{kind}" aria-label="Save chart as {kind.upper()}">{kind.upper()}</button>'
    for kind in ("png", "svg")
)


@cache
def _registered(name: str, styles: tuple[Path, ...], _runtime: int) -> Any:
    script = scripts.bundle(WEB / f"{name}.js")
    return component(
        f"headscope_{name}", js=script, css=scripts.stylesheet(*styles) or None, isolate_styles=name != "page"
    )


def mount(name: str, *styles: Path, **arguments: Any) -> Any:
    """Show the component in web/NAME.js. Each Streamlit runtime has its own registry."""
    return _registered(name, styles, id(st.runtime.get_instance()))(**arguments)


def begin_page() -> None:
    st.session_state["figures"] = 0
    with st.container(key="hs-hidden-page"):
        mount("page", WEB / "page.css", key="page-script")


def _next_key(kind: str) -> str:
    """A figure that keeps its key is updated in place, which is much faster than drawing a new one."""
    st.session_state["figures"] += 1
    return f"hs-{kind}-{st.session_state['figures']}"


def chart(figure: go.Figure) -> None:
    key = _next_key("chart")
    if st.session_state.get("only_controls") is not None:
        _enlarge(figure)
    with st.container(key=key, gap=None):
        st.plotly_chart(
            figure, key=f"plot{key}", config=_PLOTLY, height=figure.layout.height, alt=figure.layout.title.text
        )
        st.html(
            f'<div class="hs-under"><p class="hs-caption">{escape(how_to_read(figure))}</p><span class="hs-save">{_SAVE}</span></div>'
        )


def _enlarge(figure: go.Figure) -> None:
    axis = {"tickfont": {"size": 17}, "title": {"font": {"size": 18}}}
    figure.update_layout(
        xaxis=axis, yaxis=axis, title_font_size=20, legend_font_size=16, height=int(figure.layout.height * 1.1)
    )


def charts(figures: Sequence[go.Figure]) -> None:
    """Side by side, where the window has room."""
    tallest = max(figure.layout.height for figure in figures)
    for figure in figures:
        if 1.6 * figure.layout.height > tallest:  # near enough that a ragged edge would look like a mistake
            figure.layout.height = tallest
    for column, figure in zip(st.columns(len(figures), gap="large"), figures, strict=True):
        with column:
            chart(figure)


def drawing(picture: Drawing, title: str, reading: str = "", on_pick: Callable[[str], object] | None = None) -> None:
    key = _next_key("drawing")

    def picked() -> None:
        if on_pick and (value := st.session_state[key].get("pick")):
            on_pick(value)

    data = {"svg": picture.svg, "title": title, "reading": reading}
    mount("drawing", scripts.WEB / "controls.css", WEB / "drawing.css", key=key, data=data, on_pick_change=picked)


def places(words: int) -> Sequence[DeltaGenerator]:
    """Room for two trees: side by side for a short sentence, or else one above the other."""
    return st.columns(2, gap="large") if words <= _MOST_WORDS_BESIDE else [st.container(), st.container()]
