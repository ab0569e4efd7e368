"""The app's frame: navigation, the link, and the notices."""

from uuid import uuid4

import streamlit as st

from ..model.native import ASSETS
from ..model.sites import parse_head
from ..panels.choices import choosing
from ..panels.named import PAGES, WITHOUT_MODEL, reads_text
from . import components, internals, jobs, learn, navigation, progress, screen, session
from .text import plain

_MOST_NOTICES = 6


def main() -> None:
    st.set_page_config("Headscope", str(ASSETS / "icon.svg"), layout="wide", initial_sidebar_state="collapsed")
    st.logo(str(ASSETS / "logo.svg"), size="large")
    with jobs.shared().page_turn():
        navigation.chosen_page(show).run()


def _on_head() -> None:
    if not (asked := st.session_state["hs-hidden-page"].get("head")):
        return
    visitor, head = session.current(), parse_head(asked["head"])
    others = tuple(each for each in visitor.view.ablate if each != head)
    page, changes = {
        "choose": (None, {}),
        "attention": ("attention", {}),
        "profile": ("heads", {"atlas": "profile"}),
        "arcs": ("syntax", {}),
        "off": (None, {"ablate": (*others, head)}),
        "on": (None, {"ablate": others}),
    }[asked["action"]]
    visitor.ask_for(page, choosing(head) | changes)


def show(page: str) -> None:
    visitor = session.current()
    if wanted := visitor.wanted_page:
        visitor.wanted_page = None
        navigation.go_to(wanted)
    visitor.arrive(page)
    group, title = navigation.place_of(page)
    st.set_page_config(f"{title} · Headscope")
    data = {"presenting": visitor.presenting, "group": group, "selectors": internals.SELECTORS}
    actions = [["attention", "Show its attention"], ["profile", "See its profile"], ["arcs", "Draw its arcs"], ["off", "Switch it off"]]
    data |= {
        "heads": {
            "title": "Head {head}",
            "off": list(map(str, visitor.view.ablate)),
            "actions": dict.fromkeys(("self", "decoder", "cross"), actions),
            "switchOn": ["on", "Switch it back on"],
        },
        "title": title,
        "browser": st.session_state.setdefault("browser", uuid4().hex),
        "experiment": str(visitor.view.intervention or ""),
        "skip": "Skip to the answer",
        "saveInTheme": False,
    }
    components.mount("page", key="hs-hidden-page", data=data, on_head_change=_on_head)
    notices = st.container()
    if page == session.LEARN:
        learn.show(visitor)
    elif page in WITHOUT_MODEL:
        screen.show_alone(visitor, PAGES[page])
    else:
        screen.show_page(visitor, PAGES[page], reads_text=reads_text(page, visitor.view))
    for notice in visitor.notices[:_MOST_NOTICES]:
        notices.warning(plain(notice), icon=":material/link_off:")
    visitor.notices.clear()
    visitor.page_is_drawn()
    if not visitor.presenting:
        with notices:
            progress.in_background(visitor)
    visitor.update_link()
