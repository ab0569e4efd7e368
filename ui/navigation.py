"""Streamlit's menu, made from ours."""

from collections.abc import Callable
from functools import partial

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from ..app_pages.menu import MENU, PAGES
from ..language import translated
from ..panels import Page


def chosen_page(show: Callable[[str], None]) -> StreamlitPage:
    by_path = st.session_state["pages"] = {}
    groups: dict[str, list[StreamlitPage]] = {}
    for group, pages in MENU.items():
        listed = groups[translated(group)] = []
        for page in pages:
            for path in page.path, *page.former_paths:
                by_path[path] = st.Page(
                    partial(show, path),
                    title=translated(page.title),
                    url_path=path,
                    default=path == "attention",
                    visibility="visible" if path == page.path else "hidden",
                )
                listed.append(by_path[path])
    return st.navigation(groups, position="top")


def page_at(path: str) -> Page:
    return PAGES.get(path) or next(page for page in PAGES.values() if path in page.former_paths)


def group_of(page: Page) -> str:
    return next(group for group, pages in MENU.items() if page in pages)


def go_to(path: str) -> None:
    st.switch_page(st.session_state["pages"][path])
