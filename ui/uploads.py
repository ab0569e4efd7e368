"""Uploads and long texts outlast a reload in the cache, within its budget. Only their own browser gets them back."""

import secrets

import streamlit as st

from ..panels.files import File
from . import server

_COOKIE = "headscope_browser"  # web/page.js sets it


def browser_token() -> str:
    return st.context.cookies.get(_COOKIE) or secrets.token_urlsafe()


def keep(browser: str, place: str, file: File) -> None:
    server.scheduler().keep((browser, place), file, slow=True)


def recall(browser: str, place: str) -> File | None:
    return server.scheduler().cache.recall((browser, place))


def keep_text(browser: str, digest: str, text: str) -> None:
    if recall_text(browser, digest) is None:
        server.scheduler().keep((browser, "text", digest), text, slow=True)


def recall_text(browser: str, digest: str) -> str | None:
    return server.scheduler().cache.recall((browser, "text", digest))
