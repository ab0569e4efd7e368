"""Running a page without a browser."""

from streamlit.testing.v1 import AppTest


def _app(page):
    from unittest.mock import patch

    import streamlit as st

    from headscope.ui import main

    # AppTest can't open a page that is a function, so the navigation is told which to choose.
    with patch.object(st, "navigation", lambda *_, **__: type("Chosen", (), {"run": lambda _: main._show(page)})()):
        main.main()


def open_page(page, **parameters):
    app = AppTest.from_function(_app, args=(page,), default_timeout=120)
    app.query_params.update(parameters)
    app.run()
    assert not app.exception, (page, parameters, app.exception[0].message, app.exception[0].stack_trace)
    return app


def messages(elements):
    return " ".join(element.value for element in elements).replace("\\", "")


def draws(app):
    return len(app.get("bidi_component")) > 1


def everything_shown(app):
    """What the figures and paragraphs hold, to tell two pages apart."""
    figures = (each.proto.json.encode() + each.proto.bytes for each in app.get("bidi_component"))
    return (*figures, *(each.proto.body for each in app.get("html")))
