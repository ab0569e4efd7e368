from collections.abc import Iterator

from ...language import msg, sentences
from ...model.errors import HeadscopeError
from ...panels import Choice, Page, Run, Section, View, declared_in
from ...panels.watching import controls as watching
from ...panels.watching.outputs import kind
from ...panels.watching.watched import lead, watched, watches_answer
from ..experiments import sweeps
from . import direct, settings, words

_METHODS = {"occlusion": msg("Hide each word"), "integrated": msg("Integrated gradients")}
_METHOD = Choice(settings.METHOD, msg("Method"), _METHODS, style="tabs")


def _hint(run: Run) -> str:
    if kind(run) == "phrase" and run.model.network.head:
        return msg(
            "To ask why it guesses a word, type {mask} in that word's place.", mask=run.model.tokenizer.mask_token
        )
    return watching.nothing_hidden(run) if kind(run) == "token" else ""


def _sections(run: Run, view: View) -> Iterator[Section]:
    said = sentences(lead(run, view), _hint(run))
    panels = [words.effects, words.attention_alone, words.answer_map]
    if watches_answer(run, view):
        panels = [words.effects, words.answer_map, words.attention_alone]
    yield Section([watching.WATCHING, _METHOD], panels, said)
    try:
        watched(run, view)
    except HeadscopeError:  # the panels above have said why, so a heading would stand over nothing
        return
    if reason := direct.why_not(run, view):
        how = sentences(reason, msg("So each head is switched off in turn instead."))
        yield Section(
            panels=[sweeps.strongest_effects, sweeps.effects], lead=how, title=msg("Which heads does it need?")
        )
    else:
        yield Section(
            panels=[direct.strongest, direct.heads, direct.parts], title=msg("Which heads write for that output?")
        )


PAGE = Page(
    "why",
    msg("Why that output?"),
    _sections,
    declared_in(settings),
    panels={
        "word_effects": words.effects,
        "attention_alone": words.attention_alone,
        "answer_map": words.answer_map,
        "direct_heads": direct.heads,
        "strongest_writers": direct.strongest,
        "direct_parts": direct.parts,
    },
    controls={
        settings.METHOD: _METHOD,
        View.whole: watching.whole,
        View.watch: watching.watch,
        View.versus: watching.versus,
    },
)
