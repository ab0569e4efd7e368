"""Which heads go from one part of speech to another, or from one word to another."""

from typing import NamedTuple

from torch import Tensor

from ...atlas.patterns import FEWEST_CASES
from ...atlas.scan import numbered
from ...atlas.search import holding, word_link
from ...atlas.word_classes import CLASSES, PLURALS
from ...model.errors import InputError
from ...model.sites import parse_head
from ...viz.axes import shorten
from ...viz.charts import Ranking
from ...viz.heads import head_map
from .. import choices
from ..bench import Job
from ..controls import Choice, Control, Prompt, Text
from ..panel import Panel, sentences
from ..run import Run
from ..view import View
from . import corpus
from .profile import TAGGED
from .rankings import best_heads

_CLASSES = {name: plural.capitalize() for name, plural in PLURALS.items()}
_ABOVE_CHANCE = 1.5  # times
_LEAST_GAIN = 0.05


class _Found(NamedTuple):
    link: str
    weights: Tensor  # [layer, head]
    chance: float
    cases: int
    note: str
    by_position: Tensor | None = None  # what each head's usual distances alone would give

    @property
    def measure(self) -> str:
        return f"mean weight {self.link}"


def origin(run: Run, view: View) -> Control:
    if view.atlas == "words":
        return Text("from_word", "From the word", view.from_word, "she", 190)
    return Choice("from_class", "From", _CLASSES, view.from_class, width=190)


def goal(run: Run, view: View) -> Control:
    if view.atlas == "words":
        return Text("to_word", "To the word", view.to_word, "her", 190)
    return Choice("to_class", "To", _CLASSES, view.to_class, width=190)


CONTROLS = (origin, goal)


def _by_class(run: Run, view: View) -> _Found:
    atlas, a, b = corpus.atlas(run, view), CLASSES.index(view.from_class), CLASSES.index(view.to_class)
    link = f"from {PLURALS[view.from_class]} to {PLURALS[view.to_class]}"
    weights, chance = atlas.classes.values[..., a, b], float(atlas.classes.chance[a, b])
    return _Found(link, weights, chance, int(atlas.class_words[a]), TAGGED, atlas.by_position[..., a, b])


def _by_word(run: Run, view: View) -> _Found:
    first, second = view.from_word.strip(), view.to_word.strip()
    if not first or not second:
        raise Prompt("Type two words, and the corpus is searched for the heads that look from the first to the second.")
    if len(f"{first} {second}".split()) > 2:
        raise InputError("Type one word in each box.")
    texts, model, changes = corpus.source(run, view), run.model, corpus.experiment(run)
    key = "", "holding", texts.digest, first, second
    lines = run.bench.do(
        Job(
            key,
            "Reading the texts…",
            lambda _: holding(numbered(texts.lines()), first, second),
            5e3 * len(texts.content),
        )
    )
    sizes = [len(text) for _, text in lines]
    job = Job(
        corpus.key(run, view, first, second),
        f"Scan the {len(lines):,} texts with both words",
        lambda progress: word_link(model, lines, first, second, changes, progress),
        *corpus.demands(run, len(lines), sum(sizes), max(sizes, default=0)),
        optional=True,
    )
    note = (
        "A word sees only earlier ones. A text's first word is where heads rest, and is left out: put another, such as “Then”, before it."
        if model.config.causal
        else ""
    )
    return _Found(f"from “{shorten(first, 30)}” to “{shorten(second, 30)}”", *run.bench.do(job), note)


def _found(run: Run, view: View) -> _Found:
    return _by_word(run, view) if view.atlas == "words" else _by_class(run, view)


def _to_profile(name: str) -> dict[str, object]:
    return choices.choosing(parse_head(name)) | {"atlas": "profile"}


def _ranking(found: _Found) -> tuple[Ranking, str]:
    if found.by_position is None:
        baseline = "chance", found.chance
        chart = best_heads(found.weights, "mean weight", above=_ABOVE_CHANCE * found.chance, baseline=baseline)
        return chart, "Chance is a head that looks evenly."
    gains = found.weights - found.by_position.clamp(min=found.chance)
    how = "A head that only looks at the next word often hits such a link too. So this is the weight beyond what a head's usual distances, or chance, would give."
    return best_heads(gains, "weight beyond position", above=_LEAST_GAIN), how


def best(run: Run, view: View) -> Panel:
    found = _found(run, view)
    title, about = f"The heads that look {found.link}", corpus.about(run, view, found.measure)
    if not found.cases or not found.chance:
        return Panel(title, None, sentences("No text of this corpus has such a link to make.", found.note), about)
    chart, how = _ranking(found)
    if not chart.rows:
        return Panel(title, None, f"None: no head is clearly above chance, which is {found.chance:.3f}.", about)
    cases = (
        f"Cases: {found.cases:,}."
        if found.cases >= FEWEST_CASES
        else f"Cases: only {found.cases}, so take this as a hint."
    )
    caption = sentences(how, "Click a bar for that head's profile.", cases, found.note)
    return Panel(title, chart, caption, about, picks=_to_profile)


def every_head(run: Run, view: View) -> Panel | None:
    found = _found(run, view)
    if not found.cases or not found.chance:
        return None
    caption = f"Every head's weight {found.link}; brighter is more."
    return Panel("Every head", head_map(found.weights, "mean weight"), caption, corpus.about(run, view, found.measure))
