"""Putting figures on the page, each with its line on how to read it and its save buttons."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import plotly
import plotly.graph_objects as go
import streamlit as st
from plotly.io.json import to_json_plotly
from streamlit.components.v1 import declare_component
from streamlit.components.v2 import component
from streamlit.delta_generator import DeltaGenerator

from ..viz import scripts
from ..viz.svg import Drawing

plotly.io.templates.default = None  # the browser knows the theme, and copying a template into each figure is slow

WEB = Path(__file__).parent / "web"
_MOST_WORDS_BESIDE = 14
_UNISOLATED = ("page", "chart")  # the page's styles must reach the page, and Plotly's own must reach its charts


@cache
def _registered(name: str, styles: tuple[Path, ...], _runtime: int) -> Any:
    script = scripts.bundle(WEB / f"{name}.js") if name != "page" else None
    css = scripts.stylesheet(*styles) or None
    return component(f"headscope_{name}", js=script, css=css, isolate_styles=name not in _UNISOLATED)


def _plotly_url() -> str:
    """Streamlit serves the folder of a declared component, and plotly ships plotly.js."""
    served = declare_component("plotly", path=Path(plotly.__file__).parent / "package_data")
    return f"component/{served.name}/plotly.min.js"


def mount(name: str, *styles: Path, **arguments: Any) -> Any:
    """Show the component in web/NAME.js. Each Streamlit runtime has its own registry."""
    return _registered(name, styles, id(st.runtime.get_instance()))(**arguments)


def begin_page() -> None:
    st.session_state["figures"] = 0
    mount("page", WEB / "page.css", key="hs-hidden-page")


def _next_key(kind: str) -> str:
    """A figure that keeps its key is updated in place, which is much faster than drawing a new one."""
    st.session_state["figures"] += 1
    return f"hs-{kind}-{st.session_state['figures']}"


def chart(figure: go.Figure) -> None:
    if st.session_state.get("only_controls") is not None:
        _enlarge(figure)
    data = to_json_plotly({"figure": figure.to_dict(), "plotly": _plotly_url()})
    mount("chart", key=_next_key("chart"), data=data.encode())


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
