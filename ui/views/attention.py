"""The Attention page: every head, one head in three ways, and why one token looks at another."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ...analysis.heads import HEAD_SCORES, head_score, strongest_link
from ...analysis.maps import AttentionMaps, tick_at
from ...analysis.pair import explain_pair
from ...model.sites import SITES, Head, site_config, site_names
from ...viz import attention
from ...viz.payload import GridScores
from .. import controls, display, explorer, state
from ..runs import Run
from ..text import caption, paragraph, readouts

_READINGS = {
    "weights": "Weights",
    "scores": "Scores before the softmax",
    "norms": "Norm-weighted",
    "rollout": "Rollout",
}
_SPECIAL = {"shown": "Show", "renormalised": "Hide, and renormalise rows", "hidden": "Hide, and keep the weights"}
_SCORES = {
    "": "Layer and head",
    **{name: score.title.capitalize() for name, score in HEAD_SCORES.items()},
    "link": "Weight on the chosen pair",
}


def page(run: Run) -> None:
    heads(run)
    left, right = st.columns(2, gap="large")
    with left:
        heatmap(run)
    with right:
        _pair_picker(run)
        _pair_arithmetic(run)
    _pair_softmax(run)


def chosen_view(run: Run) -> AttentionMaps:
    """The view that the visitor's options ask for. Also brings the selection within this model and text."""
    site = state.valid("site", lambda name: name in site_names(run.model.config), "this model doesn't have it")
    config, encodings = site_config(run.model.config, site), run.trace.encodings
    state.index("layer", config.n_layers)
    state.index("head", config.n_heads)
    state.valid(
        "overlay",
        lambda heads: all(h.layer < config.n_layers and h.head < config.n_heads for h in heads),
        "this model doesn't have them all",
    )
    state.index("token", len(encodings[SITES[site].stack]))
    state.index("key", len(encodings[SITES[site].key_stack]))
    special = state.get("special")
    return run.view(
        site=site,
        reading=state.get("reading"),
        unit=state.get("unit"),
        hide_special=special != "shown",
        renormalised=special == "renormalised",
    )


def heads(run: Run) -> None:
    view = chosen_view(run)
    explorer.prepare(run, view)  # now, so that the options and the explorer reach the browser together
    with controls.row():
        controls.site(run.model.config)
        controls.segments("unit", "Unit", {"piece": "Pieces", "word": "Words"}, label_visibility="collapsed")
        if controls.presenting():
            controls.segments("reading", "Reading", _READINGS, label_visibility="collapsed")
        menus = None if controls.presenting() else _menus()
    explorer.show(run, view, _grid_scores(run, view))
    if menus:  # filled last, since they are closed as a rule and the explorer shouldn't wait for them
        with menus[0]:
            controls.select("reading", "Reading of attention", _READINGS, width=280)
            controls.select("special", "Special tokens", _SPECIAL, width=280)
        with menus[1]:
            controls.select("score", "Arrange the grid by", _SCORES, width=280)
            controls.segments("grid", "Show the score by", {"sort": "Sorting", "colour": "Colouring"})


def _menus() -> tuple[DeltaGenerator, DeltaGenerator]:
    reading, score = state.get("reading"), state.get("score")
    view = "View" if reading == "weights" else f"View: {_READINGS[reading].lower()}"
    find = f"Find heads: {_SCORES[score].lower()}" if score else "Find heads"
    return (
        st.popover(view, icon=":material/tune:", key="view-menu"),
        st.popover(find, icon=":material/search:", key="find-menu"),
    )


def _grid_scores(run: Run, view: AttentionMaps) -> GridScores | None:
    name, sort = state.get("score"), state.get("grid") == "sort"
    with st.container():
        if not name:
            return None
        if view.reading == "rollout":
            caption(
                "Rollout averages each layer's heads, so there are none to score. Choose another reading under View."
            )
            return None
        if name == "link":
            query, key = _pair(run)
            caption(
                f"Each head's weight from {_name(run, query, key)}. To choose another pair, pin a token on each side of the lines."
            )
            return GridScores("weight on the pair", run.trace.pattern(view.site)[:, :, query, key], sort)
        values = run.derive(("score", name, view.site), lambda: head_score(run.trace, name, view.site))
        hint = "" if values.any() else " Nothing in this text can show it: try the example with repeated random tokens."
        caption(f"{HEAD_SCORES[name].title.capitalize()}: {HEAD_SCORES[name].meaning}.{hint}")
        return GridScores(HEAD_SCORES[name].title, values, sort)


def heatmap(run: Run) -> None:
    view = chosen_view(run)
    head = None if state.get("mean") else state.get("head")
    display.chart(
        attention.attention_heatmap(view, state.get("layer"), head, tick_at(view.queries, state.get("token")))
    )


def _head() -> Head:
    return Head(state.get("layer"), state.get("head"), state.get("site"))


def _pair(run: Run) -> tuple[int, int]:
    return strongest_link(run.trace, _head(), state.get("token"), state.get("key"))


def _labels(run: Run) -> tuple[list[str], list[str]]:
    view = run.view(site=state.get("site"))
    return attention.tick_labels(view.queries), attention.tick_labels(view.keys)


def _name(run: Run, query: int, key: int) -> str:
    queries, keys = _labels(run)
    return f"“{queries[query]}” to “{keys[key]}”"


def _pair_picker(run: Run) -> None:
    (query, key), (queries, keys) = _pair(run), _labels(run)
    paragraph(f"Why this weight in head {_head()}?", "hs-strong")
    with controls.row():
        controls.token("token", "From (query)", queries, query)
        controls.token("key", "To (key)", keys, key)


def _pair_arithmetic(run: Run) -> None:
    (query, key), (queries, keys) = _pair(run), _labels(run)
    pair = explain_pair(run.trace, _head(), query, key)
    display.chart(attention.pair_vectors(pair, queries[query], keys[key]))
    score, weight = float(pair.scores[key]), float(pair.weights[key])
    scaled = f"÷ √{len(pair.q)}" if pair.divisor != 1 else "unscaled"
    scaled += f", {pair.bias:+.4f} for the distance" if pair.bias else ""
    shown_score = "masked" if score == float("-inf") else f"{score:.4f}"
    readouts(
        {"q·k": f"{pair.product:.4f}", f"Score: {scaled}": shown_score, "Weight, after the softmax": f"{weight:.4f}"}
    )


def _pair_softmax(run: Run) -> None:
    (query, key), (queries, keys) = _pair(run), _labels(run)
    pair = explain_pair(run.trace, _head(), query, key)
    scores = attention.pair_row(
        pair.scores,
        keys,
        key,
        "score",
        f"Scores of “{queries[query]}”",
        "One score for each key. The chosen key is blue.",
    )
    reading = "The softmax raises e to each score and divides by the total, so the weights sum to 1."
    display.charts([scores, attention.pair_row(pair.weights, keys, key, "weight", "After the softmax", reading)])
    if not controls.presenting():
        _linking_heads(run, query, key)


def _linking_heads(run: Run, query: int, key: int) -> None:
    expander = st.expander("Which heads link these two tokens?", key="linking-heads", on_change="rerun")
    if expander.open:
        with expander:
            weights = run.trace.pattern(state.get("site"))[:, :, query, key]
            reading = "To see them all as thumbnails, choose “Weight on the chosen pair” under Find heads."
            display.chart(
                attention.head_ranking(weights, "attention weight", f"Strongest from {_name(run, query, key)}", reading)
            )


def why(run: Run) -> None:
    """The pair's arithmetic alone, for lessons."""
    chosen_view(run)
    left, right = st.columns(2, gap="large")
    with left:
        _pair_picker(run)
        _pair_arithmetic(run)
    with right:
        heatmap(run)


def softmax(run: Run) -> None:
    chosen_view(run)
    _pair_picker(run)
    paragraph(f"From {_name(run, *_pair(run))}.", "hs-caption")
    _pair_softmax(run)
