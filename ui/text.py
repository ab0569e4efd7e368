"""Showing text as text, wherever Streamlit would read it as Markdown."""

import re
from html import escape

import streamlit as st

# Streamlit rewrites arrows, dashes and :shortcodes: after it has undone escapes, so they need an invisible break.
_REWRITTEN = re.compile(r"(?<=:)(?=[\w/+-]+:)|(?<=[-<>])(?=[->=])")


def plain(text: str) -> str:
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", _REWRITTEN.sub("\u2060", " ".join(text.split())))


def paragraph(text: str, style: str = "", language: str = "en") -> None:
    st.html(f'<p class="hs-text {style}" lang="{language}">{escape(text)}</p>')


def caption(text: str) -> None:
    paragraph(text, "hs-caption")
