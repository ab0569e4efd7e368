"""The app's frame: navigation, the link, and the notices."""

from functools import partial
from importlib import import_module

import streamlit as st

from ..model.native import ASSETS
from . import cache, display, header, state
from .text import explained, plain

# The module in views/, which is also the URL path, and its title.
PAGES = {
    "attention": "Attention",
    "positions": "Positions",
    "residual": "Residual stream",
    "block": "Inside a block",
    "predictions": "Predictions",
    "syntax": "Syntax",
    "treebank": "Treebank",
    "experiments": "Experiments",
    "learn": "Learn",
}
_MOST_NOTICES = 6


def main() -> None:
    st.set_page_config("Headscope", str(ASSETS / "icon.svg"), layout="wide", initial_sidebar_state="collapsed")
    st.logo(str(ASSETS / "logo.svg"), size="large")
    pages = {
        name: st.Page(partial(_show, name), title=title, url_path=name, default=name == "attention")
        for name, title in PAGES.items()
    }
    st.session_state.update(pages=pages, only_controls=None)
    chosen = st.navigation(list(pages.values()), position="top")
    state.read_link()
    cache.hold_for(st.session_state.setdefault("hold", cache.Hold()), tuple(map(state.get, ("text", "pair", "target"))))
    display.begin_page()
    notices = st.container()
    with explained():
        chosen.run()
    for notice in state.take_notices()[:_MOST_NOTICES]:
        notices.warning(plain(notice), icon=":material/link_off:")
    st.session_state.pop("opened_link", None)
    state.write_link()


def _show(name: str) -> None:
    st.session_state.update(previous_page=st.session_state.get("page"), page=name)
    if name != "learn":
        state.take_back()
    view = import_module(f"headscope.ui.views.{name}")
    if hasattr(view, "whole_page"):  # it places the shared controls itself
        view.whole_page()
    elif run := header.show()[1]:
        view.page(run)
