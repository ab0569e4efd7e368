"""Showing text as text, wherever Streamlit would read it as Markdown."""

import re
from collections.abc import Sequence
from html import escape

import streamlit as st

from ..model.sites import Head

# Streamlit rewrites arrows, dashes and :shortcodes: after it has undone escapes, so they need an invisible break.
_REWRITTEN = re.compile(r"(?<=:)(?=[\w/+-]+:)|(?<=[-<>])(?=[->=])")


def plain(text: str) -> str:
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", _REWRITTEN.sub("\u2060", " ".join(text.split())))


def paragraph(text: str, style: str = "", language: str = "en", heads: Sequence[Head] = ()) -> None:
    """Write a paragraph, in which each of `heads` is a link."""
    markup = escape(text)
    if heads:
        names = "|".join(re.escape(str(head)) for head in heads)
        link = r'<button class="hs-head" data-head="\g<0>">\g<0></button>'
        markup = re.sub(rf"(?<![\d.(])(?<!cross )(?<!decoder )(?:{names})(?!\d)", link, markup)
    st.html(f'<p class="hs-text {style}" lang="{language}">{markup}</p>')


def caption(text: str) -> None:
    paragraph(text, "hs-caption")
