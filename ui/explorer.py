"""The explorer component, wired to the visitor's view."""

from typing import Any
from uuid import uuid4

import streamlit as st

from ..model.sites import Head
from ..panels.panel import Panel
from ..viz import payload
from ..viz.explorer import Explorer
from . import components, internals, session

_KEY = "hs-wide-explorer"


def show(panel: Panel, figure: Explorer) -> None:
    run, maps, visitor = panel.shows.run, figure.maps, session.current()
    assert run is not None
    # The digest ties the bulk to its detail, and tells the browser when it has them already.
    name = "bulk", maps.site, maps.reading, maps.unit, maps.note
    digest, bulk = run.derive(name, lambda: (uuid4().hex, payload.bulk(maps)))
    focus = payload.focus(
        maps,
        figure.selection,
        figure.scores,
        off=figure.off,
        actions=[["profile", "Profile"], ["arcs", "Arcs"], ["off", "Switch off"]],
        switchOn=["on", "Switch on"],
        about=figure.about,
        help=panel.caption,
        digest=digest,
        serial=visitor.explorer_serial,
        slide=visitor.presenting,
        idle=", ".join(["body", internals.SELECTORS["app"], internals.SELECTORS["scroller"]]),
        menu=internals.SELECTORS["open_menu"],
    )
    components.mount("explorer", key=_KEY, data=focus + bulk, on_selection_change=_selected)
    # Unchanged, this element is not sent again, as the browser keeps Streamlit's messages.
    components.mount("detail", key="hs-hidden-detail", data=run.derive(digest, lambda: payload.detail(maps, digest)))


def _selected() -> None:
    chosen: dict[str, Any] | None = st.session_state[_KEY].get("selection")
    if chosen:
        visitor = session.current()
        visitor.explorer_serial = chosen["serial"]
        overlay = tuple(Head(layer, head) for layer, head in chosen["overlay"][: payload.MAX_OVERLAY])
        visitor.change(overlay=overlay, **{name: chosen[name] for name in ("layer", "head", "mean", "token", "key")})
