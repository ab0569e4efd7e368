from collections.abc import Iterator

from ...analysis.heads import HEAD_SCORES
from ...panels import Choice, Page, PanelMaker, Run, Section, View, choices, declared_in
from . import corpus, profile, search, settings

_SECTIONS = {"profile": "What does this head do?", "classes": "Find by part of speech", "words": "Find by word"}
_SCORES = {name: score.title.capitalize() for name, score in HEAD_SCORES.items()}
_SECTION = Choice(settings.SECTION, "Section", _SECTIONS, style="tabs")
_ACROSS = Choice(settings.ACROSS, "Across", _SCORES, width=175)
_UP = Choice(settings.UP, "Up", _SCORES, width=175)
_PROFILE: dict[str, PanelMaker] = {
    "strongest_links": profile.strongest,
    "head_scatter": profile.scatter,
    "typical_links": profile.typical,
    "word_pairs": profile.word_pairs,
    "weight_by_distance": profile.by_distance,
    "weight_by_class": profile.by_class,
    "promoted_tokens": profile.promotes,
}


def _sections(run: Run, view: View) -> Iterator[Section]:
    yield Section([_SECTION, corpus.menu], lead="One sentence misleads. Here every head is measured over many texts.")
    if view[settings.SECTION] == "profile":
        yield Section(
            [choices.encoder_layer_number, choices.encoder_head_number, _ACROSS, _UP], list(_PROFILE.values())
        )
    else:
        yield Section([search.origin, search.goal], [search.best, search.examples, search.every_head])


PAGE = Page(
    "heads",
    "Heads",
    _sections,
    declared_in(settings),
    reads_text=lambda _view: False,
    textless_panels={**_PROFILE, "found_heads": search.best, "found_map": search.every_head},
    controls={
        settings.ACROSS: _ACROSS,
        settings.UP: _UP,
        settings.FROM_CLASS: search.origin,
        settings.TO_CLASS: search.goal,
    },
)
