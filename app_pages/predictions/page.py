from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...language import msg, sentences
from ...model.catalogue import model_title
from ...panels import (
    AnyControl,
    Button,
    Changes,
    Group,
    Page,
    Panel,
    Run,
    Section,
    Setting,
    View,
    choices,
    sampling,
    steering,
)
from ...panels.embedding import SIMILARITY, is_compared
from ...panels.watching.controls import language_position, nothing_hidden
from ...panels.watching.outputs import kind, predicted_position
from ..syntax.parses import tree
from . import fine_tuned, language, next_token, phrases, similarity

_SLIDERS: dict[Setting[Any], AnyControl] = {
    View.temperature: sampling.temperature,
    View.top_k: sampling.top_k,
    View.top_p: sampling.top_p,
}
_DRAWING = Group("drawing", [next_token.draw, steering.undo])


def _sections(run: Run, view: View) -> Iterator[Section]:
    name = model_title(run.model.name)
    if is_compared(run):
        yield from similarity.sections(run, view)
    elif run.model.config.task:
        yield Section([_why], [fine_tuned.output, fine_tuned.answer_in_place])
    elif run.model.network.head and run.model.config.output.causal:
        controls: list[AnyControl] = [_position, *_SLIDERS.values(), _DRAWING]
        yield Section(controls, [_candidates, language.lens, language.surprisal])
    elif run.model.network.head:
        yield Section([_position, _why], [language.top_tokens, language.lens, language.surprisal], nothing_hidden(run))
    elif kind(run) == "phrase":
        lead = sentences(
            msg("{model} predicts the phrases of a sentence, and not its words.", model=name),
            language.who_predicts(run),
        )
        controls = [choices.sentence_choice(run, view.sentence or 0), *language.predictor_buttons(run)]
        yield Section(controls, [phrases.found, tree], lead)
    else:
        yield from similarity.sections(run, view)


def _position(run: Run, view: View) -> Group:
    return language_position(run, view, language.position(run, view))


def _candidates(run: Run, view: View) -> Panel:
    return replace(next_token.candidates(run, view), controls=[*filter(None, [_why(run, view)])])


def _why(run: Run, view: View) -> Button | None:
    """Lead to the Why page, which must then explain the output that is shown here."""
    if kind(run) == "phrase":  # there it would explain the parser
        return None
    shown: Changes = {View.position: predicted_position(run, view), View.whole: False} if run.answer_ids else {}
    changes: Changes = {**shown, View.watch: "", View.versus: "", SIMILARITY: False}
    return Button(msg("Why? See which words made it say so"), changes, "help", page="why", quiet=True)


PAGE = Page(
    "predictions",
    msg("Predictions"),
    _sections,
    panels={
        "top_tokens": language.top_tokens,
        "next_token": next_token.candidates,
        "logit_lens": language.lens,
        "surprisal": language.surprisal,
        "output": fine_tuned.output,
        "answer_in_place": fine_tuned.answer_in_place,
        **similarity.PANELS,
    },
    controls={View.position: _position, **_SLIDERS, View.seed: _DRAWING},
)
