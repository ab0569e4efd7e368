"""The one output that a sweep watches."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from ...analysis.measures import Measure, token_measure, vector_measure
from ...analysis.predictions import Prediction, top_predictions
from ...model.errors import HeadscopeError
from ...syntax.parser import find_parser
from ...syntax.phrases import phrase_measure
from ...syntax.tree import Bracket
from ...viz.axes import shorten
from .. import choices
from ..controls import Choice, Control, Text
from ..run import Run
from ..view import View
from . import predictions


class Watched(NamedTuple):
    run: Run  # one sentence of the text, if a phrase is watched
    measure: Measure
    key: Hashable  # tells this measure from others of the same run


def watches_phrase(run: Run) -> bool:
    return find_parser(run.model) is not None and not run.asked_positions


def _watches_token(run: Run) -> bool:
    return run.model.network.head is not None and not watches_phrase(run)


def watched_sentence(run: Run, view: View) -> int:
    """Until one is chosen, the first in which text B differs."""
    if view.sentence is not None or view.phrase or not view.other.strip():
        return view.sentence or 0
    try:
        theirs = replace(run, text=view.other, written=()).sentences
    except HeadscopeError:  # the panels that run B say why
        return 0
    return next((at for at, (a, b) in enumerate(zip(run.sentences, theirs, strict=False)) if a != b), 0)


def chosen_phrase(sentence: Run, view: View) -> Bracket:
    """Until one is chosen, the first inside the sentence."""
    brackets = sentence.parse().tree.brackets
    return view.phrase or brackets[min(1, len(brackets) - 1)]


def _likeliest(run: Run, view: View) -> Prediction:
    at, trace = predictions.chosen_position(run, view), run.trace
    return run.derive(("top", at), lambda: top_predictions(trace, at))[0]


def watched(run: Run, view: View) -> Watched:
    if watches_phrase(run):
        sentence = run.sentence(watched_sentence(run, view))
        chosen = chosen_phrase(sentence, view)
        return Watched(sentence, phrase_measure(sentence.trace.without_attention(), *chosen), chosen)
    if not _watches_token(run):
        return Watched(run, vector_measure(run.trace.without_attention()), "vectors")
    token, at = view.watch.strip() or _likeliest(run, view).token_id, predictions.chosen_position(run, view)
    rival = view.versus.strip() or None
    return Watched(run, token_measure(run.trace, token, rival, at), (token, rival, at))


def sentence(run: Run, view: View) -> Choice | None:
    return choices.sentence_choice(run, watched_sentence(run, view)) if watches_phrase(run) else None


def phrase(run: Run, view: View) -> Choice | None:
    if not watches_phrase(run):
        return None
    index = watched_sentence(run, view)
    tree, chosen = run.sentence(index).parse().tree, chosen_phrase(run.sentence(index), view)
    options = {each: f"[{each.label} {shorten(tree.text(each), 50)}]" for each in (*tree.brackets, chosen)}
    return Choice("phrase", "Watch the phrase", options, chosen, width=380, also={"sentence": index})


def position(run: Run, view: View) -> Control | None:
    return predictions.position(run, view) if _watches_token(run) else None


def watch(run: Run, view: View) -> Text | None:
    return (
        Text("watch", "Watch the token", view.watch, _likeliest(run, view).token, 150) if _watches_token(run) else None
    )


def versus(run: Run, view: View) -> Text | None:
    return Text("versus", "Minus the token", view.versus, "optional", 150) if _watches_token(run) else None


CONTROLS = (sentence, phrase, position, watch, versus)
