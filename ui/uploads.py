"""Uploads outlast a reload in the cache, and so within its budget. Only the browser that sent one gets it back."""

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
