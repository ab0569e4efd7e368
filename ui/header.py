"""What every page shares: the sentence box, the example menu and the model picker."""

import json
from functools import cache
from typing import Any

import streamlit as st

from ..analysis.heads import repeated_random_text
from ..model.catalogue import BUNDLED, CATALOGUE
from ..model.errors import HeadscopeError
from ..model.model import Model
from ..model.native import ASSETS
from ..viz.charts import shorten
from . import controls, experiment, models, runs, saving, settings, state
from .params import FIRST_SENTENCE, OF_THE_MODEL, OF_THE_TEXT
from .runs import Run
from .text import explained, paragraph, plain

_OTHER = "\0other"
_CONTINUATION_TOKENS = 16


def show(needs_text: bool = True) -> tuple[Model | None, Run | None]:
    """Draw the shared controls. Returns the model and its run, or None where a message says why there is none."""
    top, below = controls.row(), controls.row()
    with top:
        if needs_text:
            _sentence_box()
        menu = st.container(width="content", horizontal=True) if needs_text else None
        _model_picker(below)
    with st.container():
        model = _model()
    if model is None:
        return None, None
    run = None
    if menu:
        with menu:
            _pair_button(model)
            write_on = _continue_button(model)
            _examples(model)
        with below:
            if write_on:
                _continue(model)
            pair, target = _second_text(model)
    banner = st.container()
    with st.container(), explained():
        if needs_text and not state.get("text").strip():
            st.info("Type a sentence above and press Enter, or pick an example.", icon=":material/edit:")
        elif needs_text:
            run = runs.run_text(model, state.get("text"), pair, target, experiment.current(model, pair))
    with top:
        experiment.menu(model, run)
        if run and not controls.presenting():
            saving.menu(run)
    with banner:
        if run and model.config.decoder and run.target is None:
            paragraph(f"The model wrote: “{runs.generated(model, run.text, run.trace.experiment)}”")
        experiment.banner(model, run)
    return model, run


def _sentence_box() -> None:
    key = f"hs-box-{st.session_state['page']}"
    if st.session_state.get(key) != state.get("text"):  # setting it every time could overwrite what is being typed
        st.session_state[key] = state.get("text")

    def changed() -> None:
        state.reset(OF_THE_TEXT)
        state.put(text=st.session_state[key])

    if controls.shown("text"):
        hint = "Type a sentence and press Enter"
        st.text_input(
            "Sentence",
            key=key,
            on_change=changed,
            placeholder=hint,
            label_visibility="collapsed",
            autocomplete="off",
        )


def _describe(name: str) -> str:
    if name not in CATALOGUE:
        return "Another model or folder…" if name == _OTHER else name
    title, architecture, megabytes = CATALOGUE[name]
    return f"{title} · {architecture} · {f'{megabytes} MB' if megabytes else 'built in'}"


def choose_model(name: str) -> None:
    st.session_state.setdefault("approved", set()).add(name)
    state.reset(OF_THE_MODEL)
    state.put(model=name)
    own = next((each["view"] for each in _example_list() if name in each.get("needs", [])), None)
    if own and state.get("text") == FIRST_SENTENCE:  # a model of another language can't read that
        use_text(**own)


def _model_picker(below: Any) -> None:
    if not controls.shown("model"):
        return
    chosen = settings.current()
    names = list(dict.fromkeys([*chosen.offered, *([] if chosen.shared else [state.get("model"), _OTHER])]))
    typing = st.session_state.get("typing_model", False)
    st.session_state["widget-model"] = (
        _OTHER if typing else state.get("model") if state.get("model") in names else BUNDLED
    )

    def picked() -> None:
        st.session_state["typing_model"] = st.session_state["widget-model"] == _OTHER
        if not st.session_state["typing_model"]:
            choose_model(st.session_state["widget-model"])

    def typed() -> None:
        st.session_state["typed_model"] = st.session_state["widget-typed-model"]
        if name := st.session_state["typed_model"].strip():
            choose_model(name)

    st.selectbox(
        "Model",
        names,
        format_func=_describe,
        key="widget-model",
        on_change=picked,
        label_visibility="collapsed",
        width=305,
    )
    if typing:
        st.session_state["widget-typed-model"] = st.session_state.get("typed_model", "")
        hint = "such as distilbert/distilgpt2"
        below.text_input(
            "Hugging Face name or local folder", key="widget-typed-model", on_change=typed, placeholder=hint
        )


def approved(name: str) -> bool:
    """Whether a model may load now. One that only a link or a lesson names waits for a click."""
    chosen, clicked = settings.current(), st.session_state.setdefault("approved", set())
    if chosen.shared or name in chosen.offered or name in clicked:
        return True
    st.warning(
        plain(
            f"This view asks for the model {shorten(name, 120)}, which isn't in the catalogue. Loading it may download its files."
        )
    )
    st.button("Load this model", type="primary", on_click=clicked.add, args=(name,), key=f"approve-{name[:200]}")
    return False


def _model() -> Model | None:
    name, previous = state.get("model"), st.session_state.get("loaded", BUNDLED)
    if not approved(name):
        return None
    try:
        model = models.get(name)
    except HeadscopeError as error:
        if name == previous == BUNDLED:
            raise
        fallback = BUNDLED if name == previous else previous
        st.session_state.update(loaded=fallback, load_error=f"{error} Still showing {models.title(fallback)}.")
        state.put(model=fallback)
        st.rerun()  # so that the picker shows the model that is in use
    if message := st.session_state.pop("load_error", None):
        st.error(plain(message), icon=":material/error:")
    st.session_state["loaded"] = name
    return model


@cache
def _example_list() -> list[dict[str, Any]]:
    return json.loads((ASSETS / "examples.json").read_bytes())


def use_text(text: str, **more: str) -> None:
    state.reset((*OF_THE_TEXT, "pair", "target", "other", "watch", "versus"))
    state.put(text=text, **more)


def _examples(model: Model) -> None:
    if controls.presenting():
        return
    mask = model.tokenizer.mask_token if model.config.language_head else None
    traits = {model.config.architecture, model.name, *["mask"] * bool(mask)}
    examples = {each["title"]: each["view"] for each in _example_list() if traits.issuperset(each.get("needs", []))}

    def picked() -> None:
        view = examples.get(st.session_state["examples"]) or {"text": repeated_random_text(model)}
        use_text(**{name: text.replace("{mask}", mask or "") for name, text in view.items()})

    titles = [*examples, "Repeated random tokens, to find induction heads"]
    st.menu_button("Examples", titles, key="examples", on_click=picked)


def _pair_button(model: Model) -> None:
    has_pair = state.get("pair") or st.session_state.get("pairing")
    if model.config.architecture == "encoder" and not has_pair and not controls.presenting():
        st.button(
            "Pair",
            icon=":material/add:",
            help="Add a second sentence",
            on_click=st.session_state.update,
            kwargs={"pairing": True},
        )


def _continue_button(model: Model) -> bool:
    if model.config.architecture != "decoder" or not controls.shown("generate"):
        return False
    return st.button("Continue", icon=":material/edit_note:", help="Let the model write on")


def _second_text(model: Model) -> tuple[str | None, str | None]:
    """The pair of an encoder and the target of an encoder-decoder."""
    architecture = model.config.architecture
    if architecture == "encoder-decoder":
        hint = "Leave this empty, and the model writes its own"
        return None, controls.text("target", "Target", OF_THE_TEXT, placeholder=hint).strip() or None
    if architecture == "decoder":
        return None, None
    if state.get("pair") or st.session_state.get("pairing"):
        controls.text(
            "pair", "Second sentence (B)", OF_THE_TEXT, placeholder="The model reads both sentences as one input"
        )
        if controls.shown("pair") and st.button("Remove", icon=":material/close:", type="tertiary"):
            st.session_state["pairing"] = False
            state.reset(("pair", *OF_THE_TEXT))
            st.rerun()
    return state.get("pair").strip() or None, None


def _continue(model: Model) -> None:
    with explained():
        text = state.get("text")
        more = runs.generated(model, text, experiment.current(model), _CONTINUATION_TOKENS)
        if not more.strip():
            st.info("The model adds nothing: it ends the text here, or the text is at the token limit.")
            return
        state.put(text=text + " ".join(more.splitlines()))  # the box holds one line
        st.rerun()


def opened_models() -> list[str]:
    """The models outside the catalogue that this visitor has asked for."""
    return sorted(st.session_state.get("approved", ()))
