"""The explorer component, wired to the visitor's view."""

import time
from typing import Any
from uuid import uuid4

import streamlit as st

from ..analysis.maps import AttentionMaps
from ..model.sites import Head
from ..viz import payload
from ..viz.scripts import WEB
from . import controls, display, state
from .runs import Run

_KEY = "explorer"
_HEAD_START = 0.1  # seconds; each element that reaches the browser first would make it render the page again


def selection(view: AttentionMaps) -> payload.Selection:
    overlay = tuple((head.layer, head.head) for head in state.get("overlay"))
    head = state.get("head")
    overlay = tuple(each for each in overlay if each != (state.get("layer"), head))
    return payload.Selection(
        state.get("layer"),
        head,
        state.get("mean") and view.reading != "rollout",
        overlay,
        state.get("token"),
        state.get("key"),
    )


def prepare(run: Run, view: AttentionMaps) -> tuple[str, bytes]:
    """The bulk, and a name that ties it to its detail and tells the browser when it has them already."""
    options = view.site, view.reading, view.unit, view.note
    return run.derive(("bulk", *options), lambda: (uuid4().hex, payload.bulk(view)))


def show(run: Run, view: AttentionMaps, scores: payload.GridScores | None) -> None:
    digest, bulk = prepare(run, view)
    seen = st.session_state.get("explorer_serial", 0)
    focus = payload.focus(view, selection(view), scores, digest=digest, serial=seen, arrows=not controls.presenting())
    styles = WEB / "controls.css", WEB / "explorer.css"
    display.mount("live", *styles, key=_KEY, data=focus + bulk, on_selection_change=_selected)
    if st.session_state.get("explorer_digest") != digest:
        st.session_state["explorer_digest"] = digest
        time.sleep(_HEAD_START)
    # Unchanged, this element is not sent again, as the browser keeps Streamlit's messages.
    display.mount("detail", key="hs-hidden-detail", data=run.derive(digest, lambda: payload.detail(view, digest)))


def _selected() -> None:
    chosen: dict[str, Any] | None = st.session_state[_KEY].get("selection")
    if chosen:
        st.session_state["explorer_serial"] = chosen["serial"]
        overlay = tuple(Head(layer, head) for layer, head in chosen["overlay"][: payload.MAX_OVERLAY])
        state.put(overlay=overlay, **{name: chosen[name] for name in ("layer", "head", "mean", "token", "key")})
