from collections.abc import Iterator

from ...language import msg, sentences
from ...model.errors import HeadscopeError
from ...panels import AnyControl, Choice, Page, PanelMaker, Run, Section, View, declared_in, needs
from ...panels.embedding import compares, is_compared
from ...panels.watching import controls as watching
from ...panels.watching.outputs import kind
from ...panels.watching.watched import lead, watched, watches_answer
from ..experiments import sweeps
from ..predictions import matches
from . import direct, fetching, removals, scope, settings, sources, words

_METHODS = {"occlusion": msg("Hide each word"), "integrated": msg("Integrated gradients")}
_METHOD = Choice(settings.METHOD, msg("Method"), _METHODS, style="tabs")


def _hint(run: Run, view: View) -> str:
    if compares(run, view):
        return ""
    if kind(run) == "phrase" and run.model.network.head:
        return msg(
            "To ask why it guesses a word, type {mask} in that word's place.", mask=run.model.tokenizer.mask_token
        )
    return watching.nothing_hidden(run) if kind(run) == "token" else ""


def _by_word(run: Run, view: View) -> Section:
    said = sentences(lead(run, view), _hint(run, view))
    panels: list[PanelMaker] = [words.effects, words.attention_alone, words.answer_map]
    if compares(run, view):
        panels = [words.effects, words.effects_in_b]
    if watches_answer(run, view):
        panels = [words.effects, words.answer_map, words.attention_alone]
    return Section([watching.WATCHING, scope.unit_choice, _METHOD], panels, said)


def _by_passage(run: Run, view: View) -> Section:
    controls: list[AnyControl] = [watching.WATCHING, scope.sentence_choice, scope.unit_choice]
    said = sentences(lead(run, view), _hint(run, view))
    if not run.answer_ids:
        how, buttons = sources.way_to_an_answer(run)
        return Section([*controls, *buttons], [removals.effects], sentences(said, how))
    if watches_answer(run, view) and run.writes_answer:  # a note above quotes it, and so does the first panel
        said = ""
    return Section(controls, [sources.sources, removals.effects], said)


@needs("heads_off")
def _by_switching_off(run: Run, view: View) -> Section:
    one_sided = msg("That changes text A alone, so a head that moves A's vector far can lead whatever B says.")
    how = sentences(
        direct.why_not(run, view),
        msg("So each head is switched off in turn instead."),
        one_sided if compares(run, view) else "",
    )
    return Section(panels=[sweeps.strongest_effects, sweeps.effects], lead=how, title=msg("Which heads does it need?"))


def _sections(run: Run, view: View) -> Iterator[Section]:
    by_passage = scope.by_passage(run, view)
    yield _by_passage(run, view) if by_passage else _by_word(run, view)
    try:
        watched(run, view)
    except HeadscopeError:  # the panels above have said why, so a heading would stand over nothing
        return
    if compares(run, view) and not is_compared(run):  # a masked encoder's Predictions page keeps to its words
        yield Section(panels=[matches.every_pair, matches.best_pairs])
    if by_passage and run.answer_ids:
        yield Section(panels=[fetching.heads, fetching.without_heads], title=msg("Which heads fetched the answer?"))
    if direct.why_not(run, view):
        yield _by_switching_off(run, view)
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
        "word_effects_in_b": words.effects_in_b,
        "attention_alone": words.attention_alone,
        "answer_map": words.answer_map,
        "direct_heads": direct.heads,
        "strongest_writers": direct.strongest,
        "direct_parts": direct.parts,
        "sources": sources.sources,
        "passage_effects": removals.effects,
        "fetching_heads": fetching.heads,
        "without_fetching_heads": fetching.without_heads,
    },
    controls={
        settings.METHOD: _METHOD,
        settings.ANSWER_SENTENCE: scope.sentence_choice,
        View.unit: scope.unit_choice,
        View.whole: watching.whole,
        View.watch: watching.watch,
        View.versus: watching.versus,
    },
)
