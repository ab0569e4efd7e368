"""The Syntax page: which panels each of its sections has."""

from collections.abc import Iterator
from functools import partial

from ...model.catalogue import model_title
from ...syntax.parser import find_parser
from .. import choices
from ..controls import Choice, Group
from ..panel import PanelMaker, Section, sentences
from ..run import Run
from ..view import View
from . import gold, induced, parses, phrase

_MOST_OTHER_SENTENCES = 8
_LEADS = {
    "tree": "Click a phrase to see which heads find it.",
    "runners": "The parser gives every possible tree a probability. These are the likeliest rivals of the one that it chose.",
    "layers": "A small probe was trained on each layer's output, with the model frozen. Its tree shows how much syntax that layer already holds.",
    "induced": "No training: where two neighbouring words attend very differently, cut the sentence, then cut each half the same way (Kim et al. 2020).",
}


def _section(run: Run, view: View) -> str:
    return view.syntax or next(iter(choices.syntax_sections(run.model)))


def page(run: Run, view: View) -> Iterator[Section]:
    shown = _section(run, view)
    unparsed = f"{model_title(run.model.name)} has no trained parser, so its trees come from attention. The bundled model and BERT have one."
    lead = sentences("" if find_parser(run.model) else unparsed, _LEADS.get(shown, ""))
    if shown == "gold":
        yield Section([section], lead=lead)
        yield Section([gold.box], [gold.scores, gold.gold_tree, gold.predicted_tree])
        yield Section([induced.heads, induced.bias])
    elif shown == "runners":
        yield Section([section, sentence], lead=lead)
        yield Section([parses.rank], [parses.chosen_tree, parses.runner_up])
    elif shown == "layers":
        yield Section(
            [section, sentence, parses.probe], [parses.finished_tree, parses.probed_tree, parses.probes], lead
        )
    elif shown == "induced":
        yield Section([section, sentence], lead=lead)
        yield Section([induced.heads, induced.bias], [induced.tree, induced.baseline, induced.gaps])
    elif shown == "arcs":
        yield Section([section, sentence, induced.layer, induced.head], [induced.arcs], lead)
    else:
        yield from _trees(run, view)


def _trees(run: Run, view: View) -> Iterator[Section]:
    changed = bool(run.experiment)
    if view.phrase:
        tree: PanelMaker = parses.tree_after if changed else parses.tree
        yield Section([section, sentence], [tree, phrase.inside, phrase.costliest])
        yield Section([phrase.layer, phrase.head, phrase.best], [phrase.heatmap, parses.span_chart])
        if changed:
            yield Section(panels=[parses.tree_before])
    elif changed:
        yield Section([section, sentence], [parses.tree_before, parses.tree_after, parses.span_chart], _LEADS["tree"])
    else:
        yield Section([section, sentence], [parses.tree, parses.span_chart], _LEADS["tree"])
    others = [at for at in range(len(run.sentences)) if at != (view.sentence or 0)]
    if others:
        unshown = len(others) - _MOST_OTHER_SENTENCES
        lead = f"The sentence menu above has {unshown} more." if unshown > 0 else ""
        panels = [partial(parses.other_sentence, index=at) for at in others[:_MOST_OTHER_SENTENCES]]
        yield Section(panels=panels, lead=lead, title="The other sentences")


def section(run: Run, view: View) -> Choice:
    return Choice("syntax", "Section", choices.syntax_sections(run.model), _section(run, view), style="tabs")


def sentence(run: Run, view: View) -> Group:
    return Group("sentence", [choices.sentence_choice(run, view.sentence or 0), choices.sentence_splits(run, view)])
