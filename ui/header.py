"""The controls for what the model reads: the sentence box, further texts and the examples."""

import streamlit as st

from ..language import current_language, language_name, languages, msg, translated
from ..model.errors import HeadscopeError
from ..panels import Setting, Text, View, chat, inputs, sampling
from ..panels.embedding import compared_text_box
from ..panels.examples import examples
from ..panels.files import File
from .layout import Layout
from .session import Session
from .text import plain
from .widgets import Widgets, upload_box

_FROM_A_FILE = -1  # its place in the Examples menu


def language_menu(visitor: Session) -> None:
    """web/page.css puts it in the page's header."""

    def picked() -> None:
        visitor.change({View.language: st.session_state["hs-language"]})

    name = language_name(current_language())
    st.menu_button(
        name,
        languages(),
        format_func=language_name,
        key="hs-language",
        on_click=picked,
        icon=":material/translate:",
        type="tertiary",
    )


def sentence_box(visitor: Session) -> None:
    box = Text(View.text, msg("Sentence"), msg("Type a sentence and press Enter"), labelled=False)
    Widgets("header").text(box, f"hs-text-sentence-{visitor.page}")


def _is_open(visitor: Session, box: Text) -> bool:
    return bool(visitor.view[box.setting]) or box.setting in visitor.opened


def buttons(visitor: Session, layout: Layout) -> bool:
    """Show the buttons beside the sentence, and return whether the model was asked to write on."""
    model, view = layout.run.model, layout.view
    for label, make in inputs.FURTHER_BOXES.items():
        if (box := make(layout.run, view)) and not _is_open(visitor, box):
            st.button(translated(label), icon=":material/add:", on_click=visitor.opened.add, args=(box.setting,))
    write_on = sampling.can_continue(layout.run) and st.button(translated(msg("Continue")), icon=":material/edit_note:")
    layout.control(sampling.menu)
    if model.inputs.can_chat:
        st.session_state["hs-chat"] = view.chat
        st.container(height=40, border=False, width="content", vertical_alignment="center").toggle(
            translated(msg("Chat")), key="hs-chat", on_change=visitor.change, args=({View.chat: not view.chat},)
        )
    offered = examples(model)

    def picked() -> None:
        at = st.session_state["hs-examples"]
        visitor.asks_for_file, visitor.file_error = at == _FROM_A_FILE, ""
        if not visitor.asks_for_file:
            visitor.opened.clear()
            visitor.change({**offered[at].changes(model), View.turns: ()})

    titles = {_FROM_A_FILE: translated(msg("Your own text, from a file…"))}
    titles |= {at: translated(example.title) for at, example in enumerate(offered)}
    st.menu_button(
        translated(msg("Examples")),
        list(titles),
        format_func=titles.__getitem__,
        key="hs-examples",
        on_click=picked,
    )
    return write_on


def file_box(visitor: Session) -> None:
    def take(file: File) -> None:
        try:
            visitor.change({View.text: file.text()})
        except HeadscopeError as error:
            visitor.file_error = msg("{name}: {value}", name=file.name, value=error)
        else:
            close()

    def close() -> None:
        visitor.asks_for_file, visitor.file_error = False, ""

    if not visitor.asks_for_file:
        return
    upload_box(msg("A plain text file (UTF-8). Its text replaces the one in the box."), "hs-file-of-text", 1, take)
    st.button(translated(msg("Cancel")), "hs-no-file", icon=":material/close:", type="tertiary", on_click=close)
    if visitor.file_error:
        st.error(plain(visitor.file_error), icon=":material/error:")


def further_boxes(visitor: Session, layout: Layout) -> None:
    def remove(setting: Setting[str]) -> None:
        visitor.opened.discard(setting)
        visitor.change({setting: ""})

    layout.control(compared_text_box)
    layout.control(chat.switches)
    for label, make in inputs.FURTHER_BOXES.items():
        if (box := make(layout.run, layout.view)) and _is_open(visitor, box):
            layout.control(box)
            key = f"hs-remove-{label}"
            st.button(
                translated(inputs.CUT_AUTOMATICALLY if box.setting is View.cuts else msg("Remove")),
                key,
                icon=":material/close:",
                type="tertiary",
                on_click=remove,
                args=(box.setting,),
            )
