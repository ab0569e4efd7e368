"""The one output that is watched. The banner, sweeps, patching and attribution all take it from here."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Literal, NamedTuple

from ...analysis.maps import ticks
from ...analysis.measures import Measure, answer_measure, spelt_ids, token_measure, vector_measure
from ...analysis.outputs import label_measure, likeliest_spans, span_measure, span_text, task_of
from ...analysis.predictions import Prediction, top_predictions
from ...model.errors import HeadscopeError, InputError
from ...syntax.parser import find_parser
from ...syntax.phrases import phrase_measure
from ...syntax.tree import Bracket
from ...viz.axes import shorten
from .. import choices
from ..controls import Choice, Control, Text
from ..run import Run
from ..view import View
from . import outputs, predictions

Kind = Literal["text", "tokens", "answer", "phrase", "token", "vectors"]
_NO_RIVAL = "-"


class Watched(NamedTuple):
    run: Run  # one sentence, if a phrase is watched; with the answer added, if one of several tokens is
    measure: Measure
    key: Hashable  # tells this measure from others of the same run


def kind(run: Run) -> Kind:
    if task := run.model.config.task:
        return task.kind
    if find_parser(run.model) and not run.asked_positions:
        return "phrase"
    return "token" if run.model.network.head else "vectors"


def is_chosen(view: View) -> bool:
    return bool(view.watch.strip() or view.versus.strip() or view.phrase or view.whole)


def watched(run: Run, view: View) -> Watched:
    return run.once(("watched", view), lambda: _watched(run, view))


def _watched(run: Run, view: View) -> Watched:
    if run.measure:
        return Watched(run, run.measure, run.measure)
    match kind(run):
        case "phrase":
            sentence = run.sentence(watched_sentence(run, view))
            chosen = chosen_phrase(sentence, view)
            return Watched(sentence, phrase_measure(sentence.trace.without_attention(), *chosen), chosen)
        case "text" | "tokens":
            choice = *_classes(run, view), _tagged_position(run, view)
            return Watched(run, label_measure(run.trace, *choice), choice)
        case "answer":
            span = _span(run, view)
            return Watched(run, span_measure(run.trace, *span), span)
        case "token":
            return _watched_tokens(run, view)
    return Watched(run, vector_measure(run.trace.without_attention()), "vectors")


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


def _tagged_position(run: Run, view: View) -> int | None:
    if kind(run) == "text":
        return None
    return outputs.first_tagged(run.trace) if view.position is None else view.position


def _classes(run: Run, view: View) -> tuple[str, str | None]:
    """By default the winner's lead over the runner-up, since a sure model's probability hardly moves."""
    ranked = [name for name, _ in outputs.ranked_classes(run.trace, _tagged_position(run, view))]
    label = view.watch or ranked[0]
    if view.versus in ranked and view.versus != label:
        return label, view.versus
    compared = view.versus != _NO_RIVAL and task_of(run.trace).scores == "softmax"
    return label, next(name for name in ranked if name != label) if compared else None


def _span(run: Run, view: View) -> tuple[int, int]:
    outputs.require_passage(run)
    if not (typed := "".join(view.watch.split())):
        return likeliest_spans(run.trace)[0][:2]
    words = [word for word in run.source.words if run.source.pieces[word.start].part]
    for at, first in enumerate(words):
        spelt = ""
        for last in words[at : at + len(typed)]:
            if (spelt := spelt + last.label) == typed:
                return first.start, last.end - 1
    raise InputError(f"The passage doesn't have the words “{shorten(view.watch, 60)}”.")


def _likeliest(run: Run, view: View) -> Prediction:
    at, trace = predictions.chosen_position(run, view), run.trace
    return run.derive(("top", at), lambda: top_predictions(trace, at))[0]


def _watches_answer(run: Run, view: View) -> bool:
    return view.whole and run.has_answer


def _watched_tokens(run: Run, view: View) -> Watched:
    if _watches_answer(run, view):
        return Watched(run, answer_measure(run.trace), "answer")
    typed, rival, at = view.watch.strip(), view.versus.strip() or None, predictions.chosen_position(run, view)
    ids = spelt_ids(run.model, typed, run.output_encoding.ids[: at + 1]) if typed else [_likeliest(run, view).token_id]
    if len(ids) == 1 or rival or not run.model.config.output.causal:
        token = ids[0] if len(ids) == 1 else typed  # the measure says how several are read
        return Watched(run, token_measure(run.trace, token, rival, at), (token, rival, at))
    longer = replace(run, going_on=(at + 1, tuple(ids)))
    return Watched(longer, answer_measure(longer.trace), "answer")


def sentence(run: Run, view: View) -> Choice | None:
    return choices.sentence_choice(run, watched_sentence(run, view)) if kind(run) == "phrase" else None


def phrase(run: Run, view: View) -> Choice | None:
    if kind(run) != "phrase":
        return None
    index = watched_sentence(run, view)
    tree, chosen = run.sentence(index).parse().tree, chosen_phrase(run.sentence(index), view)
    options = {each: f"[{each.label} {shorten(tree.text(each), 50)}]" for each in (*tree.brackets, chosen)}
    return Choice("phrase", "Watch the phrase", options, chosen, width=380, also={"sentence": index})


def whole(run: Run, view: View) -> Choice | None:
    options = {False: "One token", True: "The whole answer"}
    return Choice("whole", "Watch", options, view.whole, style="tabs") if run.has_answer else None


def position(run: Run, view: View) -> Control | None:
    if kind(run) == "tokens":
        return choices.token_choice("position", "The tag of", ticks(run.source), _tagged_position(run, view) or 0)
    return predictions.position(run, view) if kind(run) == "token" and not _watches_answer(run, view) else None


def watch(run: Run, view: View) -> Control | None:
    match kind(run):
        case "text" | "tokens" if len(labels := task_of(run.trace).labels) > 1:
            return Choice(
                "watch", "Watch the class", {name: name for name in labels}, _classes(run, view)[0], width=175
            )
        case "answer" if run.pair:
            best = span_text(run.trace, *likeliest_spans(run.trace)[0][:2])
            return Text("watch", "Watch the answer", view.watch, best, 240)
        case "token" if not _watches_answer(run, view):
            return Text("watch", "Watch the token", view.watch, _likeliest(run, view).token, 150)
    return None


def versus(run: Run, view: View) -> Control | None:
    match kind(run):
        case "text" | "tokens" if len(labels := task_of(run.trace).labels) > 1:
            label, rival = _classes(run, view)
            options = {**{name: name for name in labels if name != label}, _NO_RIVAL: "nothing"}
            return Choice("versus", "Against", options, rival or _NO_RIVAL, width=175)
        case "token" if not _watches_answer(run, view):
            return Text("versus", "Minus the token", view.versus, "optional", 150)
    return None


CONTROLS = (sentence, phrase, whole, position, watch, versus)
