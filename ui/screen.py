"""What goes where on the screen, for a page and for a slide."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ..app_pages.learn.steps import SLIDE_PANELS
from ..language import msg, msg_in, translated
from ..model.catalogue import BUNDLED
from ..model.errors import HeadscopeError
from ..panels import AnyControl, Page, Run, View, inputs, writing
from ..panels.fit import fit, within_limits
from ..panels.library import note_on_library
from ..panels.switches import SWITCHES
from ..scheduling.cache import Lease, current_lease
from . import banner, header, picker, saving
from .host import AppHost
from .layout import Layout
from .session import Session
from .text import paragraph
from .ways_on import PageMessages
from .widgets import Widgets, row


def show(visitor: Session, page: Page, controls: Sequence[AnyControl] = (), with_picker: bool = False) -> None:
    """Draw a page. A lesson's step has `controls` of its own, and may ask for the picker on its slide."""
    if not page.reads_model:
        _show_alone(visitor, page, controls)
    elif visitor.presenting:
        _show_slide(visitor, page, controls, with_picker)
    else:
        _show_page(visitor, page, controls)


def _show_page(visitor: Session, page: Page, controls: Sequence[AnyControl]) -> None:
    reads_text = page.reads_text(visitor.view)
    top, below, notes = row("hs-top"), row("hs-below"), st.container()
    with top:
        if reads_text:
            header.sentence_box(visitor)
        buttons = st.container(width="content", horizontal=True)
        picker.menu(visitor)
    with below:
        picker.name_box(visitor)
    with _opened(visitor, page, notes) as layout:
        if not layout:
            return
        if reads_text:
            with buttons:
                write_on = header.buttons(visitor, layout)
            with below:
                header.further_boxes(visitor, layout)
                header.file_box(visitor)
            if write_on or layout.view.redrawn:
                _write_on(visitor, layout, notes)
            makers = inputs.NOTES_BY_SENTENCE if page.path == inputs.SYNTAX else (*inputs.NOTES, *writing.NOTES)
            _notes(layout, makers, below, notes)
        else:
            _notes(layout, [note_on_library], below, notes)
        with notes:
            layout.controls([inputs.snapshot_slider, *controls], below)
        if layout.run.model.config.can("heads_off"):
            _switch_off_menu(top, layout)
        save = _save_menu(top)
        with banner.over(layout, visitor):
            layout.sections(page.sections)
        if save.open:
            with save, st.container(width=400, gap="xsmall"):
                saving.panel_files(layout.panels)
                if reads_text:
                    with suppress(HeadscopeError):  # the page says what is wrong with the text
                        saving.run_files(layout.run, layout.view)


def _show_alone(visitor: Session, page: Page, controls: Sequence[AnyControl]) -> None:
    """Draw a page or a slide that brings its own model, and so leaves the visitor's alone."""
    top = row()
    with _opened(visitor, page, st.container()) as layout:
        if not layout:
            return
        layout.controls(controls, top)
        layout.sections(page.sections)
        if layout.panels and not visitor.presenting and (save := _save_menu([*layout.control_rows, top][0])).open:
            with save, st.container(width=400, gap="xsmall"):
                saving.panel_files(layout.panels)


def _show_slide(visitor: Session, page: Page, controls: Sequence[AnyControl], with_picker: bool) -> None:
    top, notes = row(), st.container()
    with top:
        if page.reads_text(visitor.view):
            header.sentence_box(visitor)
        if with_picker:
            picker.menu(visitor)
            picker.name_box(visitor)
    with _opened(visitor, page, notes) as layout:
        if not layout:
            return
        if page.reads_text(layout.view):
            if layout.view.redrawn:
                _write_on(visitor, layout, notes)
            _notes(layout, (*inputs.NOTES_ON_A_SLIDE, *writing.NOTES_ON_A_SLIDE), notes, notes)
        with notes:
            layout.controls(controls, top)
        with banner.over(layout, visitor):
            layout.sections(page.sections)


@contextmanager
def _opened(visitor: Session, page: Page, notes: DeltaGenerator) -> Iterator[Layout | None]:
    """Load the model, fit the view, and answer the page's requests. Without a model, a message says why."""
    asked = visitor.view
    subject = asked.text, asked.second_text, asked.target
    if visitor.lease.subject != subject:
        visitor.lease = Lease(subject)
    current_lease.set(visitor.lease)
    host = AppHost(visitor, notes.container(key="hs-waiting").empty())
    messages = PageMessages()
    layout = None
    with host.answering():
        with notes, messages.explained():
            if page.reads_model:
                run, view, misfits = fit(asked, picker.load(visitor, asked, host), page.settings)
                view = page.prepare(run, view)
            else:
                run = Run(host.model(BUNDLED), "")
                view, misfits = within_limits(asked, run.model, page.settings)
            visitor.settle(asked, view, misfits)
            if inputs.overflows_its_box(run):  # its run is slow, and a reload meanwhile mustn't lose it
                visitor.update_link()
            layout = Layout(run, view, messages, SLIDE_PANELS if visitor.presenting else None)
        yield layout
        # An estimate is on the screen by now, and stays there while its exact sweep runs.
        with layout.control_rows[-1] if layout and layout.control_rows else notes, messages.explained():
            if host.catch_up():
                st.rerun()


def _write_on(visitor: Session, layout: Layout, errors: DeltaGenerator) -> None:
    view = layout.view.replace({View.redrawn: 0})  # it is asked for once, even if it fails
    visitor.advance(layout.view, view)
    with errors, layout.messages.explained():
        visitor.advance(view, writing.continued(layout.run, view, layout.view.redrawn))
        st.rerun()


def _notes(layout: Layout, makers: Sequence[inputs.NoteMaker], place: DeltaGenerator, errors: DeltaGenerator) -> None:
    for make in makers:
        with errors, layout.messages.explained():
            if note := make(layout.run, layout.view):
                key = f"hs-note-{'warning' if note.warns else 'plain'}-{make.__name__}"
                with place, st.container(horizontal=True, vertical_alignment="center", key=key):
                    paragraph(note.text)
                    for button in note.buttons:
                        layout.control(button)


def _save_menu(place: DeltaGenerator) -> Any:
    return place.popover(translated(msg("Save")), icon=":material/download:", key="hs-save", on_change="rerun")


def _switch_off_menu(place: DeltaGenerator, layout: Layout) -> None:
    menu = place.popover(
        translated(msg_in("menu", "Switch off")), icon=":material/science:", key="hs-switch-off", on_change="rerun"
    )
    if menu.open:
        with menu, st.container(horizontal=True, vertical_alignment="bottom", width=520):
            widgets = Widgets("switches")
            for control in SWITCHES.values():
                with suppress(HeadscopeError):  # the page says what is wrong with the text
                    layout.control(control, widgets)
