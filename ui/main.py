"""The app's frame: navigation, the link, and the notices."""

import streamlit as st

from ..app_pages import head_actions
from ..language import current_language, in_language, msg, translated
from ..model.native import ASSETS
from ..model.sites import SITES, parse_head
from ..panels import Page
from . import components, header, internals, learn, navigation, progress, screen, server, session
from .session import LEARN, Session
from .streamlit_words import streamlit_words
from .text import plain
from .widgets import Widgets

_NAME = "Headscope"  # English
_MOST_NOTICES = 6
_KEY = "hs-hidden-page"


def main() -> None:
    st.set_page_config(_NAME, str(ASSETS / "icon.svg"), layout="wide", initial_sidebar_state="collapsed")
    st.logo(str(ASSETS / "logo.svg"), size="large")
    with server.scheduler().page_turn(), in_language(session.current().language):
        navigation.chosen_page(show).run()


def show(path: str) -> None:
    visitor = session.current()
    if wanted := visitor.wanted_page:
        visitor.wanted_page = None
        navigation.go_to(wanted)
    page = navigation.page_at(path)
    visitor.arrive(page.path, page.former_paths.get(path, {}))
    if path != page.path:  # or a reload would open the former path's view again
        navigation.go_to(page.path)
    visitor.jobs.in_place = set()
    st.set_page_config(f"{translated(page.title)} · {_NAME}")
    _mount_script(visitor, page)
    if not visitor.presenting:
        header.language_menu(visitor)
    notices = st.container()
    if page.path == LEARN:
        learn.show(visitor)
    else:
        screen.show(visitor, page)
    visitor.notices += visitor.jobs.page_is_drawn(page.path, visitor.view)
    for notice in visitor.notices[:_MOST_NOTICES]:
        notices.warning(plain(notice), icon=":material/info:")
    visitor.notices.clear()
    if not visitor.presenting:
        with notices:
            if visitor.offer:
                Widgets("offer").show(visitor.offer)
            progress.in_background(visitor)
    visitor.update_link()


def _mount_script(visitor: Session, page: Page) -> None:
    """Hand web/page.js what it needs. In a lesson a click only chooses a head, since other pages have another view."""
    sites = () if page.path == LEARN else SITES
    data = {
        "presenting": visitor.presenting,
        "group": translated(navigation.group_of(page)),
        "title": translated(page.title),
        "language": current_language(),
        "streamlitWords": streamlit_words(),
        "skip": translated(msg("Skip to the answer")),
        "browser": visitor.browser,
        "experiment": str(visitor.view.experiment or ""),
        "saveInTheme": visitor.save_in_theme,
        "selectors": internals.SELECTORS,
        "heads": {
            "title": translated(msg("Head {head}", head="{head}")),
            "off": list(map(str, visitor.view.heads_off)),
            "actions": {
                site: [(name, translated(each.label)) for name, each in head_actions.offered(site).items()]
                for site in sites
            },
            "switchOn": ("on", translated(head_actions.ACTIONS["on"].label)),
        },
    }
    components.mount("page", key=_KEY, data=data, on_head_change=_head_clicked)


def _head_clicked() -> None:
    if clicked := st.session_state[_KEY].get("head"):
        visitor = session.current()
        action = head_actions.ACTIONS.get(clicked["action"])
        page = navigation.page_at(visitor.page)
        changes = head_actions.changes(clicked["action"], parse_head(clicked["head"]), page, visitor.view)
        visitor.change(changes, action.page if action else None)
