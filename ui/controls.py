"""Widgets that show and change the visitor's view. While presenting, they hide unless the step asks for them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ..model.config import Config
from ..model.sites import Head, site_config, site_names
from ..viz.charts import shorten
from ..viz.explorer import SITE_TITLES
from . import state


def presenting() -> bool:
    return st.session_state.get("only_controls") is not None


def shown(name: str) -> bool:
    return not presenting() or name in st.session_state["only_controls"]


def row() -> DeltaGenerator:
    return st.container(horizontal=True, vertical_alignment="bottom")


def bind(
    name: str, value: Any, resets: Iterable[str] = (), store: Callable[[Any], Any] | None = None
) -> dict[str, Any]:
    """The arguments that make a widget show `value` and store its changes under `name`."""
    key = f"widget-{name}"
    st.session_state[key] = value

    def changed() -> None:
        state.reset(resets)
        state.put(**{name: store(st.session_state[key]) if store else st.session_state[key]})

    return {"key": key, "on_change": changed}


def segments(name: str, label: str, options: Mapping[Any, str], resets: Iterable[str] = (), **extra: Any) -> Any:
    value = state.valid(name, lambda value: value in options, "this model doesn't have it", next(iter(options)))
    if shown(name) and len(options) > 1:
        st.segmented_control(
            label, list(options), format_func=options.__getitem__, required=True, **bind(name, value, resets), **extra
        )
    return value


def sections(name: str, options: Mapping[str, str]) -> str:
    """Tabs of which only the open one is computed."""
    return segments(name, "Section", options, label_visibility="collapsed", wrap=True)


def select(
    name: str,
    label: str,
    options: Mapping[Any, str],
    value: Any = None,
    resets: Iterable[str] = (),
    width: int = 220,
    **extra: Any,
) -> Any:
    """`value` stands in while the view holds none."""
    stored = state.valid(name, lambda value: value in options, "it isn't among the choices here")
    value = stored if stored in options else value if value in options else next(iter(options))
    if shown(name):
        st.selectbox(
            label, list(options), format_func=options.__getitem__, **bind(name, value, resets), width=width, **extra
        )
    return value


def number(name: str, label: str, count: int) -> int:
    state.index(name, count)
    return select(name, label, {value: str(value) for value in range(count)}, width=96)


def token(name: str, label: str, labels: Sequence[str], value: int) -> int:
    return select(name, label, {at: f"{at}: {shorten(text, 24)}" for at, text in enumerate(labels)}, value, width=190)


def several(name: str, label: str, options: Sequence[Any], value: Sequence[Any] = (), **extra: Any) -> tuple[Any, ...]:
    stored = state.valid(name, lambda values: set(values) <= set(options), "this model doesn't have them all")
    chosen = tuple(value if stored is None else stored)
    if shown(name):
        st.multiselect(label, options, format_func=str, **extra, **bind(name, list(chosen), store=tuple))
    return chosen


def slider(name: str, label: str, limits: tuple[Any, Any, Any], value: Any = None, **extra: Any) -> Any:
    """`limits` are the least, the most and the step."""
    value = value if state.get(name) is None else state.get(name)
    if shown(name):
        st.slider(label, limits[0], limits[1], step=limits[2], **bind(name, value), width=260, **extra)
    return value


def bias(name: str, value: float | None = None) -> float:
    meaning = (
        "Higher values favour cutting near the start of a phrase, as English often does. At 0 only attention decides."
    )
    return slider(name, "Right-branching bias λ", (0.0, 3.0, 0.25), value, help=meaning)


def text(name: str, label: str, resets: Iterable[str] = (), **extra: Any) -> str:
    if shown(name):
        st.text_input(label, autocomplete="off", **bind(name, state.get(name), resets), **extra)
    return state.get(name)


def site(config: Config, stacks_only: bool = False) -> str:
    """Which attention of an encoder-decoder, or which of its two stacks."""
    titles = {name: SITE_TITLES[name] for name in site_names(config)}
    if stacks_only and config.decoder:
        del titles["decoder" if state.get("site") == "cross" else "cross"]
        titles = {name: "Encoder" if name == "self" else "Decoder" for name in titles}
    return segments("site", "Part of the model", titles, ("token", "key", "overlay"), label_visibility="collapsed")


def head(config: Config, site: str = "self") -> Head:
    stack = site_config(config, site)
    return Head(number("layer", "Layer", stack.n_layers), number("head", "Head", stack.n_heads), site)


def all_heads(config: Config, sites: Iterable[str] | None = None) -> list[Head]:
    stacks = ((name, site_config(config, name)) for name in sites or site_names(config))
    return [
        Head(layer, head, name)
        for name, stack in stacks
        for layer in range(stack.n_layers)
        for head in range(stack.n_heads)
    ]
