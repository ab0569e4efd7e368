"""One visitor's view. It lives in the session and is mirrored in the URL, so a link or a reload restores it."""

from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import quote

import streamlit as st

from ..viz.charts import shorten
from .params import LESSON, PARAMS

_ALWAYS_IN_LINK = ("model", "text", "layer", "head")
_LONGEST_IN_LINK = 12_000  # encoded characters; servers refuse much longer URLs


def get(name: str) -> Any:
    return st.session_state.setdefault("view", {}).get(name, PARAMS[name].default)


def put(**values: Any) -> None:
    st.session_state.setdefault("view", {}).update(values)
    st.session_state.update(linked=linked() - set(values), changed=True)


def reset(names: Iterable[str]) -> None:
    put(**{name: PARAMS[name].default for name in names})


def linked() -> set[str]:
    """The names whose values are still the ones that a link gave."""
    return st.session_state.get("linked", set())


def set_aside() -> None:
    """Keep a view in which the visitor typed something, before a lesson takes over."""
    if any(get(name) != PARAMS[name].default for name in ("text", "pair", "target", "other", "gold")):
        st.session_state["set_aside"] = {name: get(name) for name in PARAMS if name not in LESSON}


def take_back() -> None:
    """Return to that view, unless the visitor has since typed a sentence of their own."""
    view = st.session_state.pop("set_aside", None)
    if view and get("text") == st.session_state.get("lesson_text"):
        put(**view)


def notify(message: str) -> None:
    st.session_state.setdefault("notices", []).append(message)


def take_notices() -> list[str]:
    return st.session_state.pop("notices", [])


def valid(name: str, holds: Callable[[Any], bool], reason: str, fallback: Any = None) -> Any:
    """The value if it suits this model and text, or else a default. Only a link's mistake earns a notice."""
    value, default = get(name), PARAMS[name].default if fallback is None else fallback
    if value is None or holds(value):
        return value
    if name in linked():
        _refuse(name, PARAMS[name].write(value), reason)
    put(**{name: default})
    return default


def index(name: str, count: int) -> Any:
    """A number below `count`, or None where the name allows that."""
    fallback = None if PARAMS[name].default is None else 0
    return valid(name, lambda value: value < count, f"here it must be 0 to {count - 1}", fallback)


def _refuse(name: str, text: str, reason: str) -> None:
    notify(f"The link's {name}={shorten(text, 40)} was replaced by the default: {reason.rstrip('.')}.")


def read_link() -> None:
    """Take the view from the URL, unless it is one that we wrote. Changing page empties it, which keeps the view."""
    given = st.query_params.to_dict()
    written = st.session_state.get("written", [])
    # An older link of ours means the Back button, unless a widget changed: then a click outran the newest URL.
    if not given or given in (written if st.session_state.get("changed") else written[-1:]):
        return
    view = {}
    for name, text in given.items():
        try:
            view[name] = PARAMS[name].read(text)
        except KeyError:
            notify(f"The link has an unknown parameter, {shorten(name, 40)}, which was ignored.")
        except ValueError as error:
            _refuse(name, text, shorten(str(error), 120))
    st.session_state.update(view=view, linked=set(view), written=[given], opened_link=True)


def write_link() -> None:
    shown = (name for name, param in PARAMS.items() if name in _ALWAYS_IN_LINK or get(name) != param.default)
    texts = ((name, PARAMS[name].write(get(name))) for name in shown)
    link = {
        n: text
        for n, text in texts
        if len(text) <= _LONGEST_IN_LINK and len(quote(text, errors="replace")) <= _LONGEST_IN_LINK
    }
    st.session_state["changed"] = False
    written = st.session_state.get("written", [])
    st.session_state["written"] = [*(each for each in written if each != link), link][-8:]
    if link != st.query_params.to_dict():
        st.query_params.from_dict(link)
