from collections.abc import Iterator

from ...analysis.heads import HEAD_SCORES
from ...language import capitalised, msg, msg_in
from ...panels import AnyControl, Choice, Page, PanelMaker, Run, Section, View, choices, declared_in
from . import corpus, profile, search, settings, weights

_SECTIONS = {
    "profile": msg("What does this head do?"),
    "classes": msg("Find by part of speech"),
    "words": msg("Find by word"),
}
_SCORES = {name: capitalised(score.title) for name, score in HEAD_SCORES.items()}
_SECTION = Choice(settings.SECTION, msg("Section"), _SECTIONS, style="tabs")
_ACROSS = Choice(settings.ACROSS, msg_in("axis", "Across"), _SCORES, width=175)
_UP = Choice(settings.UP, msg_in("axis", "Up"), _SCORES, width=175)
_PROFILE: dict[str, PanelMaker] = {
    "strongest_links": profile.strongest,
    "head_scatter": profile.scatter,
    "typical_links": profile.typical,
    "word_pairs": profile.word_pairs,
    "weight_by_distance": profile.by_distance,
    "weight_by_class": profile.by_class,
    "promoted_tokens": profile.promotes,
}
_WEIGHTS: dict[str, PanelMaker] = {"composition": weights.feeding_heads, "copying": weights.copying_heads}


def _profile(run: Run, view: View) -> Iterator[Section]:
    controls: list[AnyControl] = [choices.encoder_layer_number, choices.encoder_head_number, _ACROSS, _UP]
    yield Section(controls, list(_PROFILE.values()))
    yield Section([weights.PART], list(_WEIGHTS.values()), title=msg("What its learned matrices say, with no text"))


def _sections(run: Run, view: View) -> Iterator[Section]:
    lead = msg("One sentence can mislead, so here every head is measured over many texts.")
    yield Section([_SECTION, corpus.menu], lead=lead)
    if view[settings.SECTION] == "profile":
        yield from _profile(run, view)
    else:
        yield Section([search.origin, search.goal], [search.best, search.examples, search.every_head])


PAGE = Page(
    "heads",
    msg_in("page", "Heads"),
    _sections,
    declared_in(settings),
    reads_text=lambda _view: False,
    textless_panels={**_PROFILE, **_WEIGHTS, "found_heads": search.best, "found_map": search.every_head},
    controls={
        settings.ACROSS: _ACROSS,
        settings.UP: _UP,
        settings.COMPOSES: weights.PART,
        settings.FROM_CLASS: search.origin,
        settings.TO_CLASS: search.goal,
    },
)
