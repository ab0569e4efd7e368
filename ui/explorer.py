"""The explorer component, wired to the visitor's view."""

import time
from typing import Any

import streamlit as st

from headscope.analysis.view import AttentionView
from headscope.model.sites import Head
from headscope.ui import controls, display, state
from headscope.ui.runs import Run
from headscope.viz import payload
from headscope.viz.scripts import WEB

_KEY = "explorer"
_HEAD_START, _BYTES_A_SECOND = 0.15, 15e6


def selection(view: AttentionView) -> payload.Selection:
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


def show(run: Run, view: AttentionView, scores: payload.GridScores | None) -> None:
    digest, bulk = run.derive(("bulk", view.site, view.reading, view.unit, view.note), lambda: payload.bulk(view))
    # The bulk has its own element: unchanged, it is not sent again, as the browser keeps Streamlit's messages.
    with st.container(key="hs-hidden-bulk"):
        display.mount("bulk", key="bulk", data=digest.encode().ljust(32) + bulk)
    seen = st.session_state.get("explorer_serial", 0)
    focus = payload.focus(view, selection(view), scores, digest=digest, serial=seen, arrows=not controls.presenting())
    display.mount(
        "focus", WEB / "controls.css", WEB / "explorer.css", key=_KEY, data=focus, on_selection_change=_selected
    )
    if st.session_state.get("explorer_digest") != digest:
        st.session_state["explorer_digest"] = digest
        # Plotly holds the browser's only thread for long, so the charts below must not arrive before this is painted.
        time.sleep(_HEAD_START + len(bulk) / _BYTES_A_SECOND)


def _selected() -> None:
    chosen: dict[str, Any] | None = st.session_state[_KEY].get("selection")
    if chosen:
        st.session_state["explorer_serial"] = chosen["serial"]
        overlay = tuple(Head(layer, head) for layer, head in chosen["overlay"][: payload.MAX_OVERLAY])
        state.put(overlay=overlay, **{name: chosen[name] for name in ("layer", "head", "mean", "token", "key")})
