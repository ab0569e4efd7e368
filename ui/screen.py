"""What goes where on the screen, for a page and for a slide."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ..model.catalogue import BUNDLED
from ..model.errors import HeadscopeError
from ..panels import inputs, switches
from ..panels.fit import open_run
from ..panels.panel import ControlMaker, Page
from ..panels.run import Run
from ..panels.slides import SLIDE_PANELS
from . import banner, cache, header, picker, saving
from .bench import AppBench
from .messages import Messages
from .sections import Sheet
from .session import Session
from .text import paragraph
from .widgets import Widgets, row


def show_page(visitor: Session, page: Page, *, reads_text: bool = True, controls: Sequence[ControlMaker] = ()) -> None:
    top, below, notes = row("hs-top"), row(), st.container()
    with top:
        if reads_text:
            header.sentence_box(visitor)
        buttons = st.container(width="content", horizontal=True)
        picker.menu(visitor)
    with below:
        picker.name_box(visitor)
    with notes:
        if not (sheet := _open(visitor)):
            return
        if reads_text:
            with buttons:
                write_on = header.buttons(visitor, sheet.run, sheet.view)
            with below:
                header.second_text(visitor, sheet.run, sheet.view)
            if write_on:
                _write_on(visitor, sheet)
            _notes(sheet)
        sheet.controls(controls, below)
    _switch_off_menu(top, sheet)
    save = _save_menu(top)
    with banner.over(sheet, visitor):
        sheet.page(page)
    if save.open:
        with save, st.container(width=400, gap="xsmall"):
            saving.panel_files(sheet.panels)
            if reads_text:
                with suppress(HeadscopeError):  # the page says what is wrong with the text
                    saving.run_files(sheet.run, sheet.view)
    _catch_up(sheet, notes)


def _save_menu(place: DeltaGenerator) -> Any:
    return place.popover("Save", icon=":material/download:", key="hs-save", on_change="rerun")


def show_alone(visitor: Session, page: Page, controls: Sequence[ControlMaker] = ()) -> None:
    """A page or a slide that brings its own model, and so leaves the visitor's alone."""
    top = row()
    bench = AppBench(visitor, st.container().empty())
    run = Run(bench.model(BUNDLED), bench, "")
    sheet = Sheet(run, visitor.view, Messages(), SLIDE_PANELS if visitor.presenting else None)
    sheet.controls(controls, top)
    sheet.page(page)
    if sheet.panels and not visitor.presenting and (save := _save_menu(next(iter(sheet.control_rows), top))).open:
        with save, st.container(width=400, gap="xsmall"):
            saving.panel_files(sheet.panels)
    _catch_up(sheet, top)


def show_slide(visitor: Session, page: Page, controls: Sequence[ControlMaker], has_picker: bool) -> None:
    top = row()
    with top:
        header.sentence_box(visitor)
        if has_picker:
            picker.menu(visitor)
            picker.name_box(visitor)
    with (notes := st.container()):
        if not (sheet := _open(visitor, SLIDE_PANELS)):
            return
        _notes(sheet)
        sheet.controls(controls, top)
    with banner.over(sheet, visitor):
        sheet.page(page)
    _catch_up(sheet, notes)


def _catch_up(sheet: Sheet, place: DeltaGenerator) -> None:
    """An estimate is on the screen by now, and stays there while its exact sweep runs."""
    bench = sheet.run.bench
    assert isinstance(bench, AppBench)
    with sheet.control_rows[-1] if sheet.control_rows else place, sheet.messages.explained():
        if bench.catch_up():
            st.rerun()


def _open(visitor: Session, slide_panels: int | None = None) -> Sheet | None:
    """None where a message says why there is no model."""
    bench, messages = AppBench(visitor, st.container().empty()), Messages()
    cache.hold_for(visitor.hold, (visitor.view.text, visitor.view.pair, visitor.view.target))
    with messages.explained():
        model = picker.load(visitor, bench)
        run, view, changes = open_run(visitor.view, model, bench)
        visitor.settle(view, changes)
        return Sheet(run, view, messages, slide_panels)
    return None


def _write_on(visitor: Session, sheet: Sheet) -> None:
    with sheet.messages.explained():
        visitor.view = inputs.continued(sheet.run, sheet.view)
        st.rerun()


def _notes(sheet: Sheet) -> None:
    for make in inputs.NOTES:
        with sheet.messages.explained():
            if note := make(sheet.run, sheet.view):
                with st.container(horizontal=True, vertical_alignment="center"):
                    paragraph(note.text)
                    for button in note.buttons:
                        sheet.widgets.show(button)


def _switch_off_menu(place: DeltaGenerator, sheet: Sheet) -> None:
    menu = place.popover("Switch off", icon=":material/science:", key="hs-switch-off", on_change="rerun")
    if menu.open:
        with menu, st.container(horizontal=True, vertical_alignment="bottom", width=520):
            widgets = Widgets("switches")
            for make in switches.ALL:
                with suppress(HeadscopeError):  # the page says what is wrong with the text
                    widgets.show(make(sheet.run, sheet.view))
