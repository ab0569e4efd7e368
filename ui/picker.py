"""The model picker."""

import streamlit as st

from ..language import joined, message_of, msg, sentences, translated
from ..model.catalogue import BUNDLED, CATALOGUE, canonical, model_title
from ..model.errors import HeadscopeError, LoadError
from ..model.model import Model
from ..panels import View
from ..panels.examples import with_model
from ..panels.host import Host
from ..scheduling.request import NotYet
from ..toys.recipe import is_toy
from . import flags
from .session import LEARN, Session
from .text import plain

_OTHER = "\0other"
_ARCHITECTURES = {"encoder": msg("encoder"), "decoder": msg("decoder"), "encoder-decoder": msg("encoder-decoder")}


def _describe(name: str) -> str:
    if name == _OTHER:
        return msg("Another model or folder…")
    dtype = flags.current().dtype
    held = [] if dtype == "float32" else [dtype]
    if name not in CATALOGUE:
        return joined(" · ", [model_title(name), *held])
    entry = CATALOGUE[name]
    size = f"{entry.megabytes} MB" if entry.megabytes else msg("built in")
    return joined(" · ", [entry.title, *held, _ARCHITECTURES[entry.architecture], size])


def menu(visitor: Session) -> None:
    """Show the model in use, the one on its way, or that a name is being typed."""
    chosen = flags.current()
    key = "hs-model"
    shown = visitor.wanted_model or visitor.view.model
    others = filter(is_toy, [shown]) if chosen.shared else (shown, _OTHER)
    names = list(dict.fromkeys([*chosen.offered, *others]))
    st.session_state[key] = _OTHER if visitor.typed_model is not None else shown if shown in names else None

    def picked() -> None:
        visitor.typed_model = "" if st.session_state[key] == _OTHER else None
        if visitor.typed_model is None:
            visitor.change({View.model: st.session_state[key]})

    titles = {name: translated(_describe(name)) for name in names}
    st.selectbox(
        translated(msg("Model")),
        names,
        format_func=titles.__getitem__,
        key=key,
        on_change=picked,
        label_visibility="collapsed",
        width=305,
    )


def name_box(visitor: Session) -> None:
    if visitor.typed_model is None:
        return
    key = f"hs-typed-model-{visitor.page}"
    st.session_state.setdefault(key, visitor.typed_model)

    def typed() -> None:
        visitor.typed_model = st.session_state[key]
        if name := st.session_state[key].strip():
            visitor.change({View.model: canonical(name)})

    st.text_input(
        translated(msg("Hugging Face name or local folder")),
        key=key,
        on_change=typed,
        placeholder=translated(msg("such as distilbert/distilgpt2, or EleutherAI/pythia-70m@step1000")),
    )


def load(visitor: Session, view: View, host: Host) -> Model:
    """Load the visitor's model. One that fails leaves the view as it was, unless a lesson needs it."""
    wanted = visitor.wanted_model
    name = wanted or view.model
    try:
        model = host.model(name)
    except NotYet:
        raise
    except HeadscopeError as error:
        if visitor.page == LEARN and not wanted:
            raise LoadError(
                sentences(msg("This lesson needs {model}.", model=model_title(name)), message_of(error))
            ) from None
        if name == view.model == BUNDLED:
            raise
        if not wanted:  # a link's model, or one that has since gone
            visitor.advance(view, view.change({View.model: BUNDLED}))
        if visitor.wanted_model == wanted:
            visitor.wanted_model = None
        visitor.load_error = sentences(
            message_of(error), msg("Still showing {model}.", model=model_title(visitor.view.model))
        )
        st.rerun()  # so that the picker names the model in use
    if wanted:
        moved = with_model(view, model, wanted).change(visitor.asked_with_model)
        if visitor.wanted_model == wanted and visitor.advance(view, moved, moved=True):
            visitor.wanted_model = visitor.typed_model = None
        st.rerun()  # the text may have changed with it
    if visitor.load_error:
        st.error(plain(visitor.load_error), icon=":material/error:")
        visitor.load_error = ""
    return model
