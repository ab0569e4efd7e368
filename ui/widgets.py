"""A Streamlit widget for each kind of control."""

from collections.abc import Callable
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ..panels.bench import File
from ..panels.controls import Button, Choice, Control, Download, Group, Ordinal, Several, Slider, Text, Upload
from . import session
from .text import plain


def row(key: str | None = None) -> DeltaGenerator:
    return st.container(horizontal=True, vertical_alignment="bottom", key=key)


def icon(name: str | None) -> str | None:
    return f":material/{name}:" if name else None


class Widgets:
    """The widgets of one part of the page. A control that it has drawn already is skipped."""

    def __init__(self, part: str) -> None:
        self.visitor = session.current()
        self.prefix = f"{self.visitor.page}-{part}"
        self.drawn: set[str] = set()

    def show(self, control: Control | None) -> None:
        if control is None:
            return
        name = control.label if isinstance(control, Button) else control.name
        key = f"hs-{type(control).__name__.lower()}-{self.prefix}-{name}"
        if key in self.drawn:
            return
        self.drawn.add(key)
        match control:
            case Choice():
                self._choice(control, key)
            case Several():
                self._several(control, key)
            case Slider(label=label, limits=(least, most, step)):
                st.slider(
                    label,
                    least,
                    most,
                    step=step,
                    help=control.help,
                    width=260,
                    **self._bound(control, key, control.value),
                )
            case Ordinal(first=first):
                bound = self._bound(control, key, control.value + first, lambda shown: (shown or first) - first)
                st.number_input(control.label, first, control.count - 1 + first, width=170, **bound)
            case Download():
                file = control.content, control.file_name, control.mime
                st.download_button(control.label, *file, key=key, on_click="ignore", icon=icon("download"))
            case Text():
                self.text(control, key)
            case Upload():
                self._upload(control, key)
            case Button():
                self._button(control, key)
            case Group():
                self._group(control, key)

    def _bound(self, control: Any, key: str, shown: Any, stored: Callable[[Any], Any] | None = None) -> dict[str, Any]:
        """The arguments that make a widget show a value, and change the view when it is used."""
        name, also, visitor = control.name, getattr(control, "also", {}), self.visitor

        def changed() -> None:
            value = st.session_state[key]
            visitor.change(**also, **{name: stored(value) if stored else value})

        # Setting a text at every run could overwrite what is being typed.
        if not isinstance(control, Text) or st.session_state.get(key) != shown:
            st.session_state[key] = shown
        return {"key": key, "on_change": changed}

    def _choice(self, control: Choice, key: str) -> None:
        def stored(value: Any) -> Any:
            if value in control.options:
                return value
            # When an option's wording changes, the browser may send back the old words in place of a value.
            return control.typed(value) if control.typed and value else control.value

        shared = {"format_func": control.options.__getitem__, **self._bound(control, key, control.value, stored)}
        if control.typed:
            shared["accept_new_options"] = True
        label: Any = "collapsed" if control.style in ("tabs", "bare menu") else "visible"
        if control.style in ("menu", "bare menu"):
            st.selectbox(control.label, list(control.options), width=control.width, label_visibility=label, **shared)
        elif control.style == "slider":
            st.select_slider(control.label, list(control.options), width=control.width, **shared)
        else:
            st.segmented_control(
                control.label, list(control.options), required=True, wrap=True, label_visibility=label, **shared
            )

    def _several(self, control: Several, key: str) -> None:
        shared = {"format_func": control.options.__getitem__, **self._bound(control, key, list(control.value), tuple)}
        if control.style == "buttons":
            st.pills(control.label, list(control.options), selection_mode="multi", wrap=True, **shared)
            return
        st.multiselect(
            control.label,
            list(control.options),
            max_selections=control.most,
            placeholder=control.placeholder,
            width=control.width or "stretch",
            filter_mode="prefix",  # with this and the next, typing 1.3 and Enter takes that head and not 11.3 too
            select_all=False,
            **shared,
        )

    def text(self, control: Text, key: str, labelled: bool = True) -> None:
        shared = {"placeholder": control.placeholder, **self._bound(control, key, control.value)}
        if control.width:
            st.text_input(control.label, width=control.width, autocomplete="off", **shared)
        else:  # web/page.js makes Enter send it
            st.text_area(
                control.label, height="content", label_visibility="visible" if labelled else "collapsed", **shared
            )

    def _upload(self, control: Upload, key: str) -> None:
        name, visitor = control.name, self.visitor

        def uploaded() -> None:
            file = st.session_state[key]
            visitor.files.pop(name, None)
            if file:
                visitor.files[name] = File(file.name, file.getvalue())
            visitor.change(**{name: file.name if file else ""})

        st.file_uploader(control.label, key=key, on_change=uploaded, max_upload_size=control.most_megabytes)

    def _button(self, control: Button, key: str) -> None:
        look: dict[str, Any] = {"icon": icon(control.icon), "disabled": control.disabled, "key": key}
        look["type"] = "tertiary" if control.quiet else "primary" if control.primary else "secondary"
        st.button(plain(control.label), on_click=self.visitor.ask_for, args=(control.page, control.changes), **look)

    def _group(self, control: Group, key: str) -> None:
        if not control.label:
            for each in control.controls:
                self.show(each)
            return
        menu = st.popover(plain(control.label), icon=icon(control.icon), key=key, on_change="rerun")
        if menu.open:
            with menu:
                inside = Widgets(control.name)
                for each in control.controls:
                    inside.show(each)
