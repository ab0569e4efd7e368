"""The controls for what the model reads: the sentence box, further texts and the examples."""

import streamlit as st

from ..panels import Setting, Text, View, inputs
from ..panels.examples import examples
from .layout import Layout
from .session import Session
from .widgets import Widgets


def sentence_box(visitor: Session) -> None:
    box = Text(View.text, "Sentence", "Type a sentence and press Enter")
    Widgets("header").text(box, f"hs-text-sentence-{visitor.page}", labelled=False)


def _is_open(visitor: Session, box: Text) -> bool:
    return bool(visitor.view[box.setting]) or box.setting in visitor.opened


def buttons(visitor: Session, layout: Layout) -> bool:
    """Show the buttons beside the sentence, and return whether the model was asked to write on."""
    model, view = layout.run.model, layout.view
    for label, make in inputs.FURTHER_BOXES.items():
        if (box := make(layout.run, view)) and not _is_open(visitor, box):
            st.button(label, icon=":material/add:", on_click=visitor.opened.add, args=(box.setting,))
    can_continue = model.config.causal and not model.config.task and not view.chat
    write_on = can_continue and st.button("Continue", icon=":material/edit_note:")
    if model.inputs.can_chat:
        st.session_state["hs-chat"] = view.chat
        st.container(height=40, border=False, width="content", vertical_alignment="center").toggle(
            "Chat", key="hs-chat", on_change=visitor.change, args=({View.chat: not view.chat},)
        )
    offered = examples(model)

    def picked() -> None:
        visitor.opened.clear()
        visitor.change(offered[st.session_state["hs-examples"]].changes(model))

    titles = [example.title for example in offered]
    st.menu_button("Examples", range(len(titles)), format_func=titles.__getitem__, key="hs-examples", on_click=picked)
    return write_on


def further_boxes(visitor: Session, layout: Layout) -> None:
    def remove(setting: Setting[str]) -> None:
        visitor.opened.discard(setting)
        visitor.change({setting: ""})

    for label, make in inputs.FURTHER_BOXES.items():
        if (box := make(layout.run, layout.view)) and _is_open(visitor, box):
            layout.control(box)
            key = f"hs-remove-{label}"
            st.button("Remove", key, icon=":material/close:", type="tertiary", on_click=remove, args=(box.setting,))
