"""Views of a trained parser's work on one sentence."""

import streamlit as st

from ...analysis.heads import rank_heads
from ...analysis.sweeps import head_effects
from ...model.experiment import Experiment
from ...model.sites import Head
from ...syntax.parser import require_parser
from ...syntax.phrases import kept_inside, only_in, phrase_measure
from ...syntax.tree import Bracket, Tree
from ...viz import attention, charts, syntax, trees
from .. import controls, display, jobs, state
from ..experiment import both_trees
from ..params import PARAMS
from ..runs import Run
from ..text import caption, explained, paragraph

_RUNNERS_UP = 5
_MOST_OTHER_SENTENCES = 8


def chosen_phrase(run: Run) -> Bracket | None:
    parse = run.parse()
    labels = {part for chain in parse.config.labels for part in chain.split("+")}
    return state.valid(
        "phrase", lambda b: b.label in labels and b.start < b.end <= len(parse.words), "this sentence doesn't have it"
    )


def _pick(key: str) -> None:
    picked = PARAMS["phrase"].read(key)
    state.put(phrase=None if picked == state.get("phrase") else picked)


def tree(run: Run) -> None:
    parse, phrase = run.parse(), chosen_phrase(run)
    before = run.under(Experiment()).parse().tree if run.trace.experiment else None
    first, second = display.places(len(parse.words))
    hint = "Click a phrase to see which heads find it."
    with first:
        if before:
            display.drawing(
                trees.draw_tree(before, marks=trees.lost(only_in(before, parse.tree))),
                "Before the change",
                "Lost brackets are marked −.",
            )
        else:
            display.drawing(
                trees.draw_tree(parse.tree, phrase, None, parse.confidence), "The parser's tree", hint, _pick
            )
    with second:
        if before:
            picture = trees.draw_tree(parse.tree, phrase, trees.gained(only_in(parse.tree, before)), parse.confidence)
            display.drawing(picture, "After the change", f"Gained brackets are marked +. {hint}", _pick)
    with st.container() if before else second:
        display.chart(syntax.span_chart(parse, phrase))
    if phrase:
        phrase_heads(run)
    if not controls.presenting():
        copyable(parse.tree)


def phrase_heads(run: Run) -> None:
    parse, phrase = run.parse(), chosen_phrase(run)
    if phrase is None:
        caption("Select a phrase in the tree first.")
        return
    paragraph(
        f"[{phrase.label} {parse.tree.text(phrase)}] has probability {parse.confidence(phrase):.3f}.", "hs-strong"
    )
    shares, chance = run.derive(("inside", phrase), lambda: kept_inside(run.trace, phrase.start, phrase.end))
    left, right = st.columns(2, gap="large")
    with left:
        with controls.row():
            head = controls.head(run.model.config)
            best = rank_heads(shares, 1)[0][0]
            if controls.shown("head"):
                st.button(f"Show the best, {best}", on_click=state.put, kwargs={"layer": best.layer, "head": best.head})
        display.chart(syntax.phrase_heatmap(run.view(unit="word"), head.layer, head.head, phrase))
    with right:
        reading = "The share of the phrase's attention to other words that stays inside it. Chance is attention spread evenly."
        if phrase.end - phrase.start == 1:
            reading = "The phrase is one word, so this is its attention to itself. Chance is attention spread evenly."
        figure = attention.head_ranking(shares, "share kept inside", "Heads that look inside the phrase", reading, 6)
        charts.add_baseline(figure, chance, f"chance: {chance:.3f}")
        display.chart(figure)
        _costliest(run, phrase)


def _costliest(run: Run, phrase: Bracket) -> None:
    measure, config = phrase_measure(run.trace, *phrase), run.model.config
    changes = jobs.offer(
        run.key("effects", phrase, "zero"),
        "Switch off each head in turn",
        lambda progress: head_effects(run.trace, measure, progress=progress),
        run.cost * config.n_layers * config.n_heads / 2,
    )
    if changes is None:
        return
    reading = "How far the phrase's log-odds fall when that head alone is zeroed. Looking at a phrase and mattering to it can differ."
    display.chart(attention.head_ranking(-changes, "fall in log-odds", "Heads whose removal costs it most", reading, 6))
    if controls.shown("ablate"):
        costly: list[Head] = [head for head, _ in rank_heads(-changes, 3)]
        heads = tuple(dict.fromkeys([*state.get("ablate"), *costly]))
        st.button(
            f"Switch off {', '.join(map(str, costly))}",
            icon=":material/science:",
            on_click=state.put,
            kwargs={"ablate": heads},
        )


def copyable(shown: Tree) -> None:
    with st.expander("Copy as brackets or as LaTeX"):
        st.code(str(shown), language=None, wrap_lines=True)
        st.code(shown.forest(), language="latex", height=220)


def other_sentences(run: Run, chosen: int) -> None:
    others = [index for index in range(len(run.sentences())) if index != chosen]
    for index in others[:_MOST_OTHER_SENTENCES]:
        with explained():
            display.drawing(trees.draw_tree(run.sentence(index).parse().tree), f"Sentence {index + 1}")
    if len(others) > _MOST_OTHER_SENTENCES:
        caption(f"The sentence menu above has the other {len(others) - _MOST_OTHER_SENTENCES}.")


def runners_up(run: Run) -> None:
    parse = run.parse()
    ranked = run.derive("ranked", lambda: parse.ranked(_RUNNERS_UP + 1))
    others = [(each, probability) for each, probability in ranked if each != parse.tree][:_RUNNERS_UP]
    paragraph(
        "The parser gives every possible tree a probability. These are the likeliest rivals of the one that it chose."
    )
    if not others:
        caption("There is no other tree.")
        return
    state.index("rank", len(others))
    rank = controls.segments(
        "rank", "Runner-up and its probability", {at: f"{at + 1} · {_percent(p)}" for at, (_, p) in enumerate(others)}
    )
    both_trees(
        parse.tree,
        others[rank][0],
        (f"The parser's tree: {_percent(parse.probability)}", f"Runner-up {rank + 1}: {_percent(others[rank][1])}"),
    )


def _percent(probability: float) -> str:
    return f"{probability:.1%}" if probability >= 0.001 else f"{100 * probability:.1g}%"


def layers(run: Run) -> None:
    parser, final = require_parser(run.model), run.parse().tree
    paragraph(
        "A small probe was trained on each layer's output, with the model frozen. Its tree shows how much syntax that layer already holds."
    )
    state.index("layer", len(parser.probes))
    layer = controls.segments("layer", "Read after layer", {at: str(at) for at in range(len(parser.probes))})
    probed = [run.parse(probe).tree for probe in range(len(parser.probes))]
    both_trees(final, probed[layer], ("The finished tree", f"After layer {layer}"))
    display.chart(syntax.probe_chart(probed, final, parser.notes or {}))
