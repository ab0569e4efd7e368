"""Showing text as text, wherever Streamlit would read it as Markdown."""

import re
from collections.abc import Sequence
from html import escape

import streamlit as st

from ..language import current_language, translated
from ..model.sites import SITES, Head, named_at

# Streamlit rewrites arrows, dashes and :shortcodes: after it has undone escapes, so they need an invisible break.
_REWRITTEN = re.compile(r"(?<=:)(?=[\w/+-]+:)|(?<=[-<>])(?=[->=])")


def plain(text: str) -> str:
    """Translate a text, and escape its Markdown."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", _REWRITTEN.sub("\u2060", " ".join(translated(text).split())))


def paragraph(text: str, style: str = "", heads: Sequence[Head] = ()) -> None:
    """Write a paragraph, in which each of `heads` is a link."""
    markup = _with_links(escape(translated(text)), heads) if heads else escape(translated(text))
    st.html(f'<p class="hs-text {style}" lang="{current_language()}">{markup}</p>')


def _with_links(markup: str, heads: Sequence[Head]) -> str:
    by_name = {translated(str(head)): head for head in heads}
    sites = "".join(f"(?<!{re.escape(translated(named_at(site, '')))})" for site in SITES if site != "self")
    names = "|".join(map(re.escape, by_name))

    def link(found: re.Match[str]) -> str:
        return f'<button class="hs-head" data-head="{by_name[found[0]]}">{found[0]}</button>'

    return re.sub(rf"(?<![\d.(（]){sites}(?:{names})(?!\d)", link, markup)


def caption(text: str) -> None:
    paragraph(text, "hs-caption")
