"""The explorer component, wired to the visitor's view."""

from functools import partial
from typing import Any
from uuid import uuid4

import streamlit as st
from torch import Tensor

from ..app_pages import head_actions
from ..model.sites import Head
from ..panels import MapOptions, Panel, Run, View
from ..panels.host import current_host
from ..scheduling.request import remembered
from ..viz import payload
from ..viz.explorer import Explorer
from . import components, internals, session


@remembered
def _thumbnails(run: Run, options: MapOptions) -> tuple[str, Tensor]:
    """Make the thumbnails. The digest ties them to their detail, and tells the browser when it has them already."""
    return uuid4().hex, payload.thumbnails(run.maps(options))


@remembered
def _detail(run: Run, options: MapOptions, digest: str) -> bytes:
    return payload.detail(run.maps(options), digest)


def show(panel: Panel, figure: Explorer, options: MapOptions) -> None:
    visitor = session.current()
    run = panel.provenance.run
    assert run is not None
    digest, thumbnails = _thumbnails(run, options)
    bulk = payload.bulk(figure.maps, small=thumbnails)  # it holds words, so visitors can't share it
    can_switch = run.model.config.can("heads_off")
    actions = {} if visitor.page == session.LEARN else head_actions.offered(options.site, can_switch)
    focus = payload.focus(
        figure.maps,
        figure.selection,
        figure.scores,
        off=figure.off,
        actions=[(name, action.short_label) for name, action in actions.items() if name != "attention"],
        switchOn=("on", head_actions.ACTIONS["on"].short_label),
        about=figure.about,
        help=panel.caption,
        digest=digest,
        serial=visitor.explorer_serial,
        slide=visitor.presenting,
        gridOnly=figure.grid_only,
        idle=", ".join(["body", internals.SELECTORS["app"], internals.SELECTORS["scroller"]]),
        menu=internals.SELECTORS["open_menu"],
    )
    key = f"hs-{panel.size}-explorer"
    components.mount("explorer", key=key, data=focus + bulk, on_selection_change=partial(_selected, key))
    if figure.grid_only:
        return
    current_host().let_browser_draw()
    # Unchanged, this element is not sent again, as the browser keeps Streamlit's messages.
    components.mount("detail", key="hs-hidden-detail", data=_detail(run, options, digest))


def _selected(key: str) -> None:
    chosen: dict[str, Any] | None = st.session_state[key].get("selection")
    if chosen:
        visitor = session.current()
        visitor.explorer_serial = chosen["serial"]
        overlay = tuple(Head(layer, head) for layer, head in chosen["overlay"][: payload.MAX_OVERLAY])
        selected = {each: chosen[each.name] for each in (View.layer, View.head, View.mean, View.query, View.key)}
        visitor.change({**selected, View.overlay: overlay})
