"""The Syntax page: its sections, and the trees that need no trained parser."""

import streamlit as st

from ...syntax import induction
from ...syntax.parser import find_parser
from ...syntax.phrases import unmatched
from ...syntax.scoring import Score
from ...syntax.survey import most_attended
from ...syntax.tree import Tree
from ...syntax.treebank import read_one_tree
from ...viz import syntax, trees
from ...viz.charts import shorten
from .. import controls, display, models, runs, state
from ..experiment import current
from ..runs import Run
from ..text import caption, paragraph, readouts
from . import parses

_MOST_GOLD_CHARACTERS = 50_000


def page(run: Run) -> None:
    parser = find_parser(run.model)
    sections = {"tree": "Tree", "runners": "Runner-up trees"} if parser else {}
    sections |= {"layers": "Layer by layer"} if parser and parser.probes else {}
    sections |= {"induced": "From attention alone", "arcs": "A head's arcs", "gold": "Compare with gold"}
    with controls.row():
        section = controls.sections("syntax", sections)
        if section != "gold":
            index = chosen_sentence(run)
    if section == "gold":
        _gold(run)
        return
    if not parser:
        caption(
            f"{models.title(run.model.name)} has no trained parser, so its trees come from attention. The bundled model and BERT have one."
        )
    views = {
        "tree": parses.tree,
        "runners": parses.runners_up,
        "layers": parses.layers,
        "induced": _induced,
        "arcs": _arcs,
    }
    views[section](run.sentence(index))
    if section == "tree" and len(run.sentences()) > 1:
        parses.other_sentences(run, index)


def chosen_sentence(run: Run) -> int:
    sentences = run.sentences()
    index = state.index("sentence", len(sentences))
    if len(sentences) > 1:
        options = {
            at: f"{at + 1} of {len(sentences)}: {shorten(' '.join(words), 50)}" for at, words in enumerate(sentences)
        }
        controls.select(
            "sentence", "Sentence", options, resets=("phrase", "rank"), width=380, label_visibility="collapsed"
        )
    return index


def _induction(run: Run) -> induction.Induction:
    default = induction.default_induction(run.model)
    with controls.row():
        heads = controls.several("tree_heads", "Heads", controls.all_heads(run.model.config, ["self"]), default.heads)
        bias = controls.bias("bias", float(default.bias))
    return induction.Induction(heads or default.heads, bias)


def _induced(run: Run) -> None:
    paragraph(
        "No training: where two neighbouring words attend very differently, cut the sentence, then cut each half the same way (Kim et al. 2020)."
    )
    gaps = induction.mean_gaps(run.trace.attention, run.trace.encodings["blocks"], _induction(run))
    words = run.trace.words
    tree = induction.tree_from_gaps(words, gaps)
    first, second = display.places(len(words))
    with first:
        display.drawing(
            trees.draw_tree(tree),
            "Induced from attention",
            "Attention shows where phrases are, not what they are, so there are no labels.",
        )
    with second:
        reading = (
            "Always cutting off the first word is often right in English. A head shows syntax only if it beats this."
        )
        display.drawing(trees.draw_tree(induction.right_branching(words)), "Right-branching baseline", reading)
    if len(words) > 1:
        display.chart(syntax.gap_chart(words, gaps))
    parses.copyable(tree)


def _arcs(run: Run) -> None:
    with controls.row():
        head = controls.head(run.model.config)
    picks = most_attended(
        induction.word_attention(run.trace.attention[head.layer, head.head], run.trace.encodings["blocks"])
    )
    reading = "Each arrow goes from a word to the other word that it attends to most. The Treebank page scores these against dependencies."
    display.drawing(trees.draw_arcs(run.trace.words, picks.tolist()), f"Arcs of head {head}", reading)


def _gold(run: Run) -> None:
    hint = "(S (NP (PRP She)) (VP (VBD left)) (. .))"
    st.text_area(
        "A gold tree in Penn brackets", placeholder=hint, height=110, **controls.bind("gold", state.get("gold"))
    )
    if not state.get("gold").strip():
        caption("Paste a tree and press Ctrl+Enter. The model parses that tree's own words.")
        return
    gold = read_one_tree(state.get("gold"), _MOST_GOLD_CHARACTERS)
    read = runs.run_words(run.model, gold.words, current(run.model, with_links=False))
    has_parser = find_parser(run.model) is not None
    induced = induction.induce(read.trace.attention, read.trace.encodings["blocks"], _induction(run))
    predicted = read.parse().tree if has_parser else induced
    scores = {"Parser, labelled F1": f"{Score().add(gold, predicted).labelled_f1:.1f}"} if has_parser else {}
    for name, tree in ("Induced tree", induced), ("Right-branching", induction.right_branching(gold.words)):
        score = Score().add(gold, tree)
        scores[f"{name}, unlabelled F1"] = f"{score.unlabelled_f1:.1f}" if score.unlabelled_count else "too short"
    readouts(scores)
    _against_gold(gold, predicted, has_parser)


def _against_gold(gold: Tree, predicted: Tree, labelled: bool) -> None:
    missed = trees.lost(unmatched(gold, predicted, gold)) if labelled else None
    extra = trees.gained(unmatched(predicted, gold, gold)) if labelled else None
    first, second = display.places(len(gold.words))
    with first:
        display.drawing(
            trees.draw_tree(gold, marks=missed), "Gold", "The parser missed the brackets marked −." * labelled
        )
    with second:
        reading = "The brackets marked + aren't in the gold tree. Punctuation doesn't count." * labelled
        display.drawing(
            trees.draw_tree(predicted, marks=extra),
            "The parser's tree" if labelled else "Induced from attention",
            reading,
        )


def phrase(run: Run) -> None:
    """The chosen phrase's heads without the tree above them, for lessons."""
    parses.phrase_heads(run.sentence(chosen_sentence(run)))
