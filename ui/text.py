"""Showing text as text, wherever Streamlit would read it as Markdown."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from html import escape

import streamlit as st

from ..model.errors import HeadscopeError

# Streamlit rewrites arrows, dashes and :shortcodes: after it has undone escapes, so they need an invisible break.
_REWRITTEN = re.compile(r"(?<=:)(?=[\w/+-]+:)|(?<=[-<>])(?=[->=])")


def plain(text: str) -> str:
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", _REWRITTEN.sub("\u2060", " ".join(text.split())))


def paragraph(text: str, style: str = "", language: str = "en") -> None:
    st.html(f'<p class="hs-text {style}" lang="{language}">{escape(text)}</p>')


def caption(text: str) -> None:
    paragraph(text, "hs-caption")


def readouts(values: Mapping[str, str]) -> None:
    """Large numbers under their names. A row of st.metric takes far longer to render."""
    items = (f"<div><dt>{escape(name)}</dt><dd>{escape(value)}</dd></div>" for name, value in values.items())
    st.html(f'<dl class="hs-readouts">{"".join(items)}</dl>')


@contextmanager
def explained() -> Iterator[None]:
    """Turn a mistake that the user can mend into a message, and go on with the rest of the page."""
    try:
        yield
    except HeadscopeError as error:
        st.error(plain(str(error)), icon=":material/error:")
