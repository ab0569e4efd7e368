"""The menu of pages."""

from collections.abc import Callable
from functools import partial

import streamlit as st
from streamlit.navigation.page import StreamlitPage

# By group, each page's URL path and title. Those of the first group stand on their own.
MENU = {
    "": {
        "attention": "Attention",
        "positions": "Positions",
        "residual": "Residual stream",
        "learn": "Learn",
        "train": "Train",
    },
    "Inside the model": {
        "model": "The whole model",
        "block": "Inside a block",
        "hand": "A block by hand",
        "heads": "Heads",
        "predictions": "Predictions",
    },
    "Investigate": {
        "why": "Why that output?",
        "syntax": "Syntax",
        "treebank": "Treebank",
        "experiments": "Experiments",
    },
}


def chosen_page(show: Callable[[str], None]) -> StreamlitPage:
    groups = {
        group: [
            st.Page(partial(show, path), title=title, url_path=path, default=path == "attention")
            for path, title in pages.items()
        ]
        for group, pages in MENU.items()
    }
    st.session_state["pages"] = {
        path: page for group in MENU for path, page in zip(MENU[group], groups[group], strict=True)
    }
    return st.navigation(groups, position="top")


def place_of(path: str) -> tuple[str, str]:
    """A page's group and its title."""
    return next((group, pages[path]) for group, pages in MENU.items() if path in pages)


def go_to(path: str) -> None:
    st.switch_page(st.session_state["pages"][path])
