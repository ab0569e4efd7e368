"""Mounting our own components, whose scripts and styles are in web/."""

from functools import cache
from pathlib import Path
from string import Template
from typing import Any

from streamlit.components.v2 import component

from ..viz import scripts
from . import internals

WEB = Path(__file__).parent / "web"
_STYLES = {
    "page": (WEB / "page.css", scripts.WEB / "panel.css", WEB / "panel.css", WEB / "presenting.css"),
    "explorer": (scripts.WEB / "controls.css", scripts.WEB / "explorer.css"),
}
_ISOLATED = ("explorer", "detail")  # the page's styles must reach the page, and Plotly's own must reach its charts


@cache
def _registered(name: str, _runtime: int) -> Any:
    css = Template(scripts.stylesheet(*_STYLES.get(name, ()))).substitute(internals.SELECTORS)
    script = scripts.bundle(WEB / f"{name}.js")
    return component(f"headscope_{name}", js=script, css=css or None, isolate_styles=name in _ISOLATED)


def mount(name: str, **arguments: Any) -> Any:
    """A component that keeps its key is updated in place, which is much faster than drawing a new one."""
    return _registered(name, internals.runtime_id())(**arguments)
