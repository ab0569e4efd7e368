"""The controls for what the model reads: the sentence box, a second text and the examples."""

import streamlit as st

from ..panels import inputs
from ..panels.controls import Text
from ..panels.run import Run
from ..panels.view import View
from .session import Session
from .widgets import Widgets


def sentence_box(visitor: Session) -> None:
    box = Text("text", "Sentence", visitor.view.text, "Type a sentence and press Enter")
    Widgets("header").text(box, f"hs-text-sentence-{visitor.page}", labelled=False)


def buttons(visitor: Session, run: Run, view: View) -> bool:
    """Returns whether the model was asked to write on."""
    model, write_on = run.model, False
    if model.config.takes_pair and not (view.pair or visitor.pairing):
        st.button(
            "Pair",
            icon=":material/add:",
            on_click=setattr,
            args=(visitor, "pairing", True),
        )
    if model.config.causal and not model.config.task and not view.chat:
        write_on = st.button("Continue", icon=":material/edit_note:")
    if model.inputs.can_chat:
        st.session_state["hs-chat"] = view.chat
        st.container(height=40, border=False, width="content", vertical_alignment="center").toggle(
            "Chat", key="hs-chat", on_change=visitor.change, kwargs={"chat": not view.chat}
        )

    def picked() -> None:
        visitor.pairing = False
        visitor.change(**inputs.examples(model)[st.session_state["hs-examples"]].changes(model))

    titles = [example.title for example in inputs.examples(model)]
    st.menu_button("Examples", range(len(titles)), format_func=titles.__getitem__, key="hs-examples", on_click=picked)
    return write_on


def second_text(visitor: Session, run: Run, view: View) -> None:
    def remove() -> None:
        visitor.pairing = False
        visitor.change(pair="")

    widgets, pair = Widgets("header"), inputs.pair_box(run, view)
    widgets.show(inputs.snapshot_slider(run, view))
    widgets.show(inputs.target_box(run, view))
    widgets.show(inputs.system_box(run, view))
    if pair and (view.pair or visitor.pairing):
        widgets.show(pair)
        st.button("Remove", icon=":material/close:", type="tertiary", on_click=remove)
