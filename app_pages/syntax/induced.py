"""Structure from attention alone, which any model has."""

from itertools import pairwise

from torch import Tensor

from ...language import listed, msg, sentences
from ...model.sites import Head
from ...panels import Panel, Prompt, Provenance, Run, Several, Slider, View, choices, of_run
from ...panels.origins import origin
from ...syntax import induction
from ...syntax.dependencies import Direction
from ...syntax.survey import most_attended
from ...viz import Axis, Lines, Series, Table, shorten, trees
from .parses import if_unreadable, tree_panel
from .settings import BIAS, TREE_HEADS


def _chosen(run: Run, view: View) -> induction.Induction:
    usual = induction.default_induction(run.model)
    heads, bias = view[TREE_HEADS], view[BIAS]
    return induction.Induction(usual.heads if heads is None else heads, usual.bias if bias is None else bias)


def heads(run: Run, view: View) -> Several:
    options = choices.all_heads(run.model.config, ["self"])
    return Several(
        TREE_HEADS, msg("Heads of the induced tree"), options, _chosen(run, view).heads, placeholder=msg("layer.head")
    )


def bias(run: Run, view: View) -> Slider:
    return choices.bias_slider(BIAS, _chosen(run, view).bias)


def sentence_gaps(sentence: Run, view: View) -> Tensor:
    chosen = _chosen(sentence, view)
    if not chosen.heads:
        raise Prompt(msg("Choose one or more heads to draw a tree from."))
    return induction.mean_gaps(sentence.trace.attention, sentence.source, chosen)


def of_induction(sentence: Run, view: View) -> Provenance:
    chosen = _chosen(sentence, view)
    return of_run(
        sentence, msg("distances in heads {heads}, with bias {bias:g}", heads=listed(chosen.heads), bias=chosen.bias)
    )


def tree(run: Run, view: View) -> Panel:
    sentence = run.sentence(view.sentence)
    induced = induction.tree_from_gaps(sentence.trace.words, sentence_gaps(sentence, view))
    caption = msg("Attention shows where phrases are, not what they are, so there are no labels.")
    return tree_panel(msg("Induced from attention"), induced, caption, of_induction(sentence, view))


def baseline(run: Run, view: View) -> Panel:
    words = run.sentence(view.sentence).words or ()
    caption = msg(
        "Always cutting off the first word is often right in English. A head shows syntax only if it beats this."
    )
    return tree_panel(
        msg("Right-branching baseline"), induction.right_branching(words), caption, Provenance("", " ".join(words), "")
    )


def gaps(run: Run, view: View) -> Panel | None:
    sentence = run.sentence(view.sentence)
    between = [f"{shorten(left, 8)} | {shorten(right, 8)}" for left, right in pairwise(sentence.trace.words)]
    if not between:
        return None
    chart = Lines(
        [Series(msg("distance"), sentence_gaps(sentence, view))],
        Axis(msg("gap between words"), between),
        msg("distance"),
        bars=True,
    )
    caption = msg(
        "Each bar shows how differently two neighbouring words attend (the Hellinger distance), plus the bias. The tallest bar is the first cut."
    )
    return Panel(msg("Where the sentence is cut"), chart, caption, of_induction(sentence, view), size="wide")


def arcs_panel(
    sentence: Run, chosen: Head, caption: str, gold: list[trees.Dependency], direction: Direction = "dependent"
) -> Panel:
    words = sentence.trace.words
    picks = most_attended(induction.word_attention(sentence.trace.attention[chosen[:2]], sentence.source)).tolist()

    def table() -> Table:
        rows = [(at, words[at], pick, words[pick]) for at, pick in enumerate(picks) if pick >= 0]
        return Table(("word number", "word", "attended number", "attended word"), rows)  # English: only in CSV

    picture = trees.draw_arcs(words, picks, gold, direction)
    provenance = of_run(sentence, msg("the most attended other word"))
    caption = sentences(if_unreadable(provenance), caption, origin(sentence.model, chosen))
    return Panel(
        msg("Arcs of head {head}", head=chosen), picture, caption, provenance, size="wide", heads=[chosen], behind=table
    )


def arcs(run: Run, view: View) -> Panel:
    caption = msg(
        "Each arrow goes from a word to the other word that it attends to most. The Treebank page scores these against dependencies."
    )
    return arcs_panel(run.sentence(view.sentence), choices.encoder_head(run, view), caption, [])
