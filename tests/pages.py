"""Running a page of the real app without a browser, and reading the panels that it drew."""

import csv
import html
import io
import re
from contextlib import contextmanager

from streamlit.testing.v1 import AppTest

from headscope.app_pages.link import read_link
from headscope.panels.view import View
from headscope.ui import flags


def _app(page, cookies):
    from unittest.mock import patch

    import streamlit as st

    from headscope.ui import display, main, navigation

    drawn = st.session_state["drawn"] = []

    def draw(panel, *place, draw=display.show):
        drawn.append(panel)
        draw(panel, *place)

    def go_to(path):
        st.session_state["go_to"] = path
        st.rerun()

    # AppTest can't open a page that is a function, so the navigation is told which to choose.
    chosen = type("Chosen", (), {"run": lambda _: main.show(st.session_state.get("go_to", page))})()
    with (
        patch.object(st, "navigation", lambda *_, **__: chosen),
        patch.object(navigation, "go_to", go_to),
        patch.object(display, "show", draw),
        patch.object(type(st.context), "cookies", cookies),
    ):
        main.main()


def _checked(app):
    assert not app.exception, (app.query_params, app.exception[0].message, app.exception[0].stack_trace)
    return app


def open_page(page, browser=None, **parameters):
    """Without `browser`, the visitor comes with no cookie."""
    app = AppTest.from_function(_app, args=(page, {"headscope_browser": browser}), default_timeout=120)
    app.query_params.update({name: str(value) for name, value in parameters.items()})
    return _checked(app.run())


def view_of(**parameters):
    values, notices = read_link({name: str(value) for name, value in parameters.items()})
    assert not notices
    return View(values)


def change(app, changes, page=None):
    """What a click in a figure does, which AppTest can't make itself."""
    app.session_state["session"].change(changes)
    return go_to(app, page) if page else _checked(app.run())


def open_menu(app, name):
    app.session_state[f"hs-group-{app.session_state['session'].page}-page-{name}"] = True
    return _checked(app.run())


def upload(app, menu, name, content):
    open_menu(app, menu).get("file_uploader")[0].set_value((name, content, "text/plain"))
    return open_menu(app, menu)


def go_to(app, page):
    app.session_state["go_to"] = page
    return _checked(app.run())


@contextmanager
def hosting(*arguments, models=()):
    flags.use(["--device=cpu", *arguments, *(f"--allow={name}" for name in models)])
    try:
        yield
    finally:
        flags.use([])


def panels(app):
    return app.session_state["drawn"]


def panel(app, title):
    """The one panel whose title starts so."""
    found = [each for each in panels(app) if each.title.startswith(title)]
    assert len(found) == 1, (title, [each.title for each in panels(app)], messages([*app.error, *app.info]))
    return found[0]


def figures(app):
    return [each.figure for each in panels(app) if each.figure is not None]


def saved_rows(shown):
    return list(csv.DictReader(io.StringIO(shown.csv().decode("utf-8-sig"))))


def messages(elements):
    return " ".join(element.value for element in elements).replace("\\", "").replace("\u2060", "")


def words(app):
    """The page's own paragraphs: leads, notes and the banner."""
    return html.unescape(" ".join(re.sub("<[^>]*>", "", each.proto.body) for each in app.get("html")))


def widget(app, label):
    kinds = "button", "selectbox", "multiselect", "text_area", "text_input", "button_group", "number_input"
    found = [each for kind in kinds for each in app.get(kind) if each.label.replace("\\", "") == label]
    assert found, label
    return found[0]


def click(app, label):
    return _checked(widget(app, label).click().run())


def choose(app, label, value):
    return _checked(widget(app, label).set_value(value).run())


def everything_shown(app):
    """What the figures and paragraphs hold, to tell two pages apart."""
    browser = app.session_state["session"].browser
    drawn = (each.proto.json.replace(browser, "").encode() + each.proto.bytes for each in app.get("bidi_component"))
    return (*drawn, *(each.proto.body for each in app.get("html")))
