"""The Experiments page: which heads matter, comparing, patching, and word order."""

from dataclasses import replace

import streamlit as st

from ...analysis.compare import order_sensitivity, shuffled_words
from ...analysis.measures import Measure, token_measure, vector_measure
from ...analysis.predictions import predicted_positions, top_predictions
from ...analysis.sweeps import head_effects, patch_heads, patch_stream
from ...model.sites import SITES, site_config
from ...syntax.parser import find_parser
from ...syntax.phrases import phrase_measure
from ...viz import attention, charts, residual
from .. import controls, display, jobs, runs, state
from ..runs import Run
from ..text import caption, paragraph
from . import compare, parses, predictions
from .syntax import chosen_sentence

_SECTIONS = {"heads": "Which heads matter?", "compare": "Compare", "patch": "Patch", "order": "Word order"}


def page(run: Run) -> None:
    section = controls.sections("experiment", _SECTIONS)
    {"heads": _heads, "compare": compare.show, "patch": _patch, "order": _order}[section](run)


def _watches_phrase(run: Run) -> bool:
    return find_parser(run.model) is not None and not predicted_positions(run.trace)


def _measure(run: Run) -> tuple[Measure, tuple[object, ...]]:
    """Let the visitor choose the output to watch. Also returns what identifies that choice."""
    if _watches_phrase(run):
        tree, chosen = run.parse().tree, parses.chosen_phrase(run)
        options = {
            b: f"[{b.label} {charts.shorten(tree.text(b), 50)}]" for b in (*tree.brackets, *filter(None, [chosen]))
        }
        phrase = controls.select(
            "phrase", "Watch the phrase", options, tree.brackets[min(1, len(tree.brackets) - 1)], width=380
        )
        return phrase_measure(run.trace, *phrase), (phrase,)
    if run.model.network.head is None:
        return vector_measure(run.trace), ("vectors",)
    position, _ = predictions.chosen_position(run)
    likeliest = top_predictions(run.trace, position, 1)[0]
    watch = (
        controls.text("watch", "Watch the token", placeholder=likeliest.token, width=190).strip() or likeliest.token_id
    )
    versus = controls.text("versus", "Minus the token", placeholder="optional", width=190).strip() or None
    return token_measure(run.trace, watch, versus, position), (watch, versus, position)


def _sweep_cost(run: Run, site: str, per_layer: int | None = None) -> float:
    config = site_config(run.model.config, site)
    return run.cost * config.n_layers * (per_layer or config.n_heads) / 2


def _heads(run: Run) -> None:
    paragraph(
        "A weight shows where a head looks, not whether it matters. Here each head is switched off in turn, and one output is watched."
    )
    with controls.row():
        site = controls.site(run.model.config)
        if _watches_phrase(run):
            run = run.sentence(chosen_sentence(run))
        measure, choice = _measure(run)
    by = state.get("by")
    changes = jobs.offer(
        run.key("effects", *choice, by, *[site] * (site != "self")),
        "Switch off each head in turn",
        lambda progress: head_effects(run.trace, measure, by, site, progress),
        _sweep_cost(run, site),
    )
    if changes is not None:
        how = "zeroed" if by == "zero" else "set to its mean"
        paragraph(f"Now: {measure.name} = {measure(run.trace):.3f}", "hs-strong")
        reading = f"The change when that head alone is {how}. Orange heads were helping: without them the output falls."
        display.charts(
            [
                charts.head_map(changes, "change", "Effect of switching off each head", reading, signed=True),
                attention.strongest_effects(changes, "change", "The heads that matter most"),
            ]
        )


def _patch(run: Run) -> None:
    paragraph(
        "Run a second sentence B, but copy in one activation from your sentence A. Where that brings A's answer back, the difference is carried."
    )
    other_text = controls.text(
        "other",
        "Sentence B: the same number of tokens, with something changed",
        placeholder="Change one word of the sentence above",
    )
    if not other_text.strip():
        caption("Type sentence B, or choose the example “Who gets the drink?” with GPT-2.")
        return
    target = run.target
    if run.model.config.decoder and target is None:  # both runs must read the same target
        target = runs.generated(run.model, run.text, run.trace.experiment)
    other = runs.run_text(run.model, other_text, run.pair, target, run.trace.experiment)
    with controls.row():
        site = controls.site(run.model.config)
        if _watches_phrase(run):
            run, other = run.sentence(0), other.sentence(0)
        measure, choice = _measure(run)
    stack = SITES[site].stack
    tokens = compare.joint_labels(run, other, stack)

    def work(progress: jobs.Progress) -> tuple:
        by_head = patch_heads(run.trace, other.trace, measure, site, lambda share: progress(share / 2))
        return by_head, patch_stream(run.trace, other.trace, measure, stack, lambda share: progress(0.5 + share / 2))

    cost = _sweep_cost(run, site) + _sweep_cost(run, site, len(tokens))
    patched = jobs.offer(
        run.key("patch", other.key(), *choice, site), "Patch each head and each position", work, cost / 2
    )
    if patched is not None:
        paragraph(f"{measure.name} is {measure(run.trace):.3f} in A and {measure(other.trace):.3f} in B.", "hs-strong")
        reading = "The change in B when that head writes what it wrote in A. Blue raises the measure; orange lowers it."
        display.charts(
            [
                charts.head_map(patched[0], "change", "Patching by head", reading, signed=True),
                attention.strongest_effects(patched[0], "change", "The heads that carry most"),
            ]
        )
        display.chart(residual.patch_chart(patched[1], tokens, "change"))


def _order(run: Run) -> None:
    paragraph(
        "Shuffle the words, run the model again, and compare each token's vector with the one that it had before."
    )
    trace = run.trace
    order = shuffled_words(trace.encodings["blocks"], state.get("shuffle"))
    with st.container(horizontal=True, vertical_alignment="center"):
        if controls.shown("shuffle"):
            st.button(
                "Shuffle again",
                icon=":material/shuffle:",
                on_click=state.put,
                kwargs={"shuffle": state.get("shuffle") + 1},
            )
        paragraph(charts.shorten(" ".join(trace.tokens[token] for token in order), 400), "hs-strong")
    kept = [part for part in trace.experiment.off if part != "positions"]
    variants = [replace(trace.experiment, blocked=(), off=off) for off in (kept, [*kept, "positions"])]
    moved = jobs.run(
        run.key("order", *order),
        "Running the shuffled text…",
        lambda _: tuple(order_sensitivity(trace, order, each) for each in variants),
        4 * run.cost,
    )
    titles = "With positional encoding", "With positional encoding off"
    top = max(float(each.max()) for each in moved)
    display.charts(
        [
            residual.order_chart(each, residual.token_axis(trace), title, top)
            for each, title in zip(moved, titles, strict=True)
        ]
    )
    if trace.config.causal:
        caption(
            "A decoder still feels order without positions, because its mask lets each token see only earlier ones."
        )
    else:
        caption("Without positions an encoder sees a bag of tokens: each gets the same vector wherever it stands.")
