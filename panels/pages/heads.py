"""The Heads page: what each head does over many texts."""

from collections.abc import Iterator

from ...analysis.heads import HEAD_SCORES
from ...atlas.patterns import FEWEST_CASES
from ...model.sites import parse_head
from ...viz.scatter import HeadScatter
from ...viz.tables import Table
from .. import choices
from ..controls import Choice
from ..panel import Panel, Section, sentences
from ..run import Run
from ..view import View
from . import corpus, head_search, profile

_SECTIONS = {"profile": "What does this head do?", "classes": "Find by part of speech", "words": "Find by word"}
_SCORES = {name: score.title.capitalize() for name, score in HEAD_SCORES.items()}


def page(run: Run, view: View) -> Iterator[Section]:
    yield Section([section, corpus.menu], lead="One sentence misleads. Here every head is measured over many texts.")
    if view.atlas == "profile":
        yield Section([across, up, layer, head], [scatter, *profile.PANELS])
    else:
        yield Section(head_search.CONTROLS, [head_search.best, head_search.every_head])


def section(run: Run, view: View) -> Choice:
    return Choice("atlas", "Section", _SECTIONS, view.atlas, style="tabs")


def across(run: Run, view: View) -> Choice:
    return Choice("across", "Across", _SCORES, view.across, width=175)


def up(run: Run, view: View) -> Choice:
    return Choice("up", "Up", _SCORES, view.up, width=175)


def layer(run: Run, view: View) -> Choice:
    return choices.number("layer", "Layer", run.model.config.n_layers, corpus.profiled_head(run, view).layer)


def head(run: Run, view: View) -> Choice:
    return choices.number("head", "Head", run.model.config.n_heads, corpus.profiled_head(run, view).head)


def scatter(run: Run, view: View) -> Panel:
    atlas, chosen = corpus.atlas(run, view), corpus.profiled_head(run, view)
    count, scores, axes = atlas.count, atlas.scores, dict.fromkeys((view.across, view.up))
    x, y = (f"{HEAD_SCORES[name].title} (chance {atlas.measured[name].chance:.2f})" for name in (view.across, view.up))
    scarce = [name for name in axes if atlas.cases[name] < FEWEST_CASES]
    caption = sentences(
        "Each point is a head; click one for its profile. Chance is a head that looks evenly.",
        *(
            f"Tokens that could show the {HEAD_SCORES[name].title} score: {atlas.cases[name]}, too few to go by. Choose another for that axis."
            for name in scarce
        ),
        "Only the encoder is scanned." if run.model.config.decoder else "",
        f"Texts skipped: {count.skipped:,}." if count.skipped else "",
        *count.reasons,
    )
    every = (
        (*head[:2], *(float(each[head[:2]]) for each in scores.values()))
        for head in choices.all_heads(run.model.config, ["self"])
    )
    rows = list(every)
    name = corpus.source(run, view).name
    return Panel(
        f"One text from {name}" if count.texts == 1 else f"{count.texts:,} texts from {name}",
        HeadScatter(scores[view.across], scores[view.up], x, y),
        caption,
        corpus.about(run, view, "head scores"),
        picks=lambda name: choices.choosing(parse_head(name)),
        behind=lambda: Table(("layer", "head", *scores), rows),
    )
