"""A Streamlit widget for each kind of control."""

from collections.abc import Callable
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from wcwidth import width as width_of

from ..language import bound_to_language, translated
from ..panels import Button, Choice, Control, Download, Group, Ordinal, Several, Slider, Text, Upload
from ..panels.files import File
from . import internals, session, uploads
from .text import plain

Bound = Choice | Several | Slider | Ordinal | Text
_LETTER_WIDTH = 7  # in pixels, on average; a Chinese character takes two
_HELP_WIDTH = 24


def row(key: str | None = None) -> DeltaGenerator:
    return st.container(horizontal=True, vertical_alignment="bottom", key=key)


def icon(name: str | None) -> str | None:
    return f":material/{name}:" if name else None


def _wording(control: Choice | Several) -> Callable[[Any], str]:
    """Streamlit words the options again outside the script's run, where no language is set."""
    return {value: translated(text) for value, text in control.options.items()}.__getitem__


class Widgets:
    """The widgets of one part of the page. A control that it has drawn already is skipped."""

    def __init__(self, part: str, labels_beside: bool = False) -> None:
        self.visitor = session.current()
        self.prefix = f"{self.visitor.page}-{part}"
        self.labels_beside = labels_beside
        self.drawn: set[str] = set()

    def new_key(self, control: Control) -> str | None:
        """Give a control its widget's key, or None if it has one already."""
        name = control.label if isinstance(control, Button | Download) else ""
        if isinstance(control, Group):
            name = control.name
        elif isinstance(control, Bound | Upload):
            name = control.setting.name + (control.name if isinstance(control, Choice) else "")
        key = f"hs-{type(control).__name__.lower()}-{self.prefix}-{name}"
        if key in self.drawn:
            return None
        self.drawn.add(key)
        return key

    def show(self, control: Bound | Upload | Button | Download) -> None:
        if not (key := self.new_key(control)):
            return
        match control:
            case Choice():
                self._choice(control, key)
            case Several():
                self._several(control, key)
            case Slider(label=label, limits=(least, most, step)):
                bound = self._bound(control, key, self._value(control))
                tip = translated(control.help) if control.help else None
                width = self._width(label, control.width, tip)
                st.slider(translated(label), least, most, step=step, help=tip, width=width, **bound)
            case Ordinal(first=first):
                bound = self._bound(control, key, self._value(control) + first, lambda shown: (shown or first) - first)
                last = control.count - 1 + first
                st.number_input(translated(control.label), first, last, width=self._width(control.label, 170), **bound)
            case Download():
                file = bound_to_language(control.content), control.file_name, control.mime
                st.download_button(plain(control.label), *file, key=key, on_click="ignore", icon=icon("download"))
            case Text():
                self.text(control, key)
            case Upload():
                self._upload(control, key)
            case Button():
                kind: Any = "tertiary" if control.quiet else "primary" if control.primary else "secondary"
                look = {"icon": icon(control.icon), "disabled": control.disabled, "type": kind}
                clicked = {"on_click": self.visitor.change, "args": (control.changes, control.page)}
                st.button(plain(control.label), key=key, **look, **clicked)  # type: ignore[arg-type]

    def _width(self, label: str, width: int, tip: str | None = None) -> int:
        """Add room for a label that web/page.css puts beside its control."""
        beside = _LETTER_WIDTH * width_of(translated(label)) + (_HELP_WIDTH if tip else 0)
        return width + beside if self.labels_beside else width

    def _value(self, control: Bound) -> Any:
        return self.visitor.view[control.setting] if control.value is None else control.value

    def _bound(
        self, control: Bound, key: str, shown: Any, stored: Callable[[Any], Any] | None = None
    ) -> dict[str, Any]:
        """Give the arguments that make a widget show a value, and change the view when it is used."""
        also = control.also if isinstance(control, Choice | Slider | Text) else {}
        visitor = self.visitor

        def changed() -> None:
            value = st.session_state[key]
            visitor.change({**also, control.setting: stored(value) if stored else value})

        # Setting a text at every run could overwrite what is being typed.
        if not isinstance(control, Text) or st.session_state.get(key) != shown:
            st.session_state[key] = shown
        return {"key": key, "on_change": changed}

    def _choice(self, control: Choice, key: str) -> None:
        current = self._value(control)

        def stored(value: Any) -> Any:
            if value in control.options:
                return value
            # When an option's wording changes, the browser may send back the old words in place of a value.
            return control.setting.codec.read(value) if control.typed and value else current

        given = translated(control.label), list(control.options)
        tip = translated(control.help) if control.help else None
        shared = {"format_func": _wording(control), "help": tip, **self._bound(control, key, current, stored)}
        label: Any = "collapsed" if control.style in ("tabs", "bare menu") else "visible"  # English
        width = self._width(control.label if label == "visible" else "", control.width, tip)
        if control.style in ("menu", "bare menu"):  # English
            st.selectbox(*given, width=width, label_visibility=label, accept_new_options=control.typed, **shared)
        elif control.style == "slider":
            st.select_slider(*given, width=width, **shared)
        else:
            st.segmented_control(*given, required=True, wrap=True, label_visibility=label, **shared)

    def _several(self, control: Several, key: str) -> None:
        given = translated(control.label), list(control.options)
        shared = {
            "format_func": _wording(control),
            **self._bound(control, key, [*self._value(control)], tuple),
        }
        if control.style == "buttons":
            st.pills(*given, selection_mode="multi", wrap=True, **shared)
            return
        st.multiselect(
            *given,
            max_selections=control.most,
            placeholder=translated(control.placeholder),
            width=self._width(control.label, control.width) if control.width else "stretch",
            filter_mode="prefix",  # with this and the next, typing 1.3 and Enter takes that head and not 11.3 too
            select_all=False,
            **shared,
        )

    def text(self, control: Text, key: str) -> None:
        shared = {"placeholder": translated(control.placeholder), **self._bound(control, key, self._value(control))}
        shared["label_visibility"] = "visible" if control.labelled else "collapsed"
        if control.width:
            st.text_input(translated(control.label), width=control.width, autocomplete="off", **shared)
        else:  # web/page.js makes Enter send it
            st.text_area(translated(control.label), height="content", **shared)

    def _upload(self, control: Upload, key: str) -> None:
        visitor = self.visitor

        def take(file: File) -> None:
            uploads.keep(visitor.browser, f"{control.setting.name}/{file.name}", file)
            view = visitor.view
            if view[control.setting] == File(file.name):  # a link named it, so the rest of that link is about it
                visitor.advance(view, view.replace({control.setting: file}))
            else:
                visitor.change({control.setting: file})

        upload_box(control.label, key, control.most_megabytes, take)


def upload_box(label: str, key: str, most_megabytes: int, take: Callable[[File], None]) -> None:
    """Show a box that hands its file over and is then empty again, so that it can't disagree with what is in use."""
    visitor = session.current()
    key = f"{key}-{visitor.upload_count}"

    def uploaded() -> None:
        if file := st.session_state[key]:
            visitor.upload_count += 1
            internals.forget_upload(file.file_id)
            take(File(file.name, file.getvalue()))

    st.file_uploader(translated(label), key=key, on_change=uploaded, max_upload_size=most_megabytes)
