"""Which heads go from one part of speech to another, or from one word to another."""

from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from ...atlas.batches import Line
from ...atlas.patterns import FEWEST_CASES
from ...atlas.scan import numbered
from ...atlas.search import WordLink, holding, word_link
from ...atlas.word_classes import CLASSES, PLURALS
from ...language import sentences
from ...model.errors import InputError
from ...panels import Button, Choice, Control, Panel, Prompt, Run, Text, View, for_many_texts
from ...panels.choices import encoder_head
from ...panels.files import File
from ...panels.rankings import best_heads, switch_off_top
from ...scheduling.request import Progress, Request
from ...viz import HeadRanking, head_map, shorten
from . import corpus
from .profile import TAGGED, links_panel
from .settings import FROM_CLASS, FROM_WORD, SECTION, TO_CLASS, TO_WORD

_CLASSES = {name: plural.capitalize() for name, plural in PLURALS.items()}
_ABOVE_CHANCE = 1.5  # times
_LEAST_GAIN = 0.05
_FIRST_WORD = "A word sees only earlier ones. A text's first word is where heads rest, and is left out: put another, such as “Then”, before it."


@dataclass(frozen=True)
class LinesHolding(Request[list[Line]]):
    corpus: File
    words: tuple[str, str]

    label = "Reading the texts"

    @property
    def cost(self) -> float:
        return 5e3 * len(self.corpus.read())

    def compute(self, progress: Progress) -> list[Line]:
        return holding(numbered(self.corpus.lines()), *self.words)


@dataclass(frozen=True)
class WordSearch(corpus.OverTexts[WordLink]):
    lines: LinesHolding

    @property
    def lengths(self) -> list[int]:
        return [len(text) for _, text in self.lines.result()]

    @property
    def label(self) -> str:
        return f"Scan the {len(self.lengths):,} texts with both words"

    def compute(self, progress: Progress) -> WordLink:
        return word_link(self.model, self.lines.result(), *self.lines.words, self.experiment, progress)


class _Found(NamedTuple):
    link: str
    weights: Tensor  # [layer, head]
    chance: float
    cases: int
    note: str
    by_position: Tensor | None = None  # what each head's usual distances alone would give


def origin(run: Run, view: View) -> Control:
    if view[SECTION] == "words":
        return Text(FROM_WORD, "From the word", "she", 190)
    return Choice(FROM_CLASS, "From", _CLASSES, width=190)


def goal(run: Run, view: View) -> Control:
    if view[SECTION] == "words":
        return Text(TO_WORD, "To the word", "her", 190)
    return Choice(TO_CLASS, "To", _CLASSES, width=190)


def _by_class(run: Run, view: View) -> _Found:
    atlas = corpus.atlas(run, view)
    a, b = CLASSES.index(view[FROM_CLASS]), CLASSES.index(view[TO_CLASS])
    link = f"from {PLURALS[view[FROM_CLASS]]} to {PLURALS[view[TO_CLASS]]}"
    weights, chance = atlas.classes.values[..., a, b], float(atlas.classes.chance[a, b])
    return _Found(link, weights, chance, int(atlas.class_words[a]), TAGGED, atlas.by_position[..., a, b])


def _by_word(run: Run, view: View) -> _Found:
    first, second = view[FROM_WORD].strip(), view[TO_WORD].strip()
    if not first or not second:
        example = Button("Try from “her” to “she”", {FROM_WORD: "her", TO_WORD: "she"}, "lightbulb")
        message = "Type two words, and the corpus is searched for the heads that look from the first to the second."
        raise Prompt(message, example)
    if len(f"{first} {second}".split()) > 2:
        raise InputError("Type one word in each box.")
    found = WordSearch(run.model, for_many_texts(run), LinesHolding(corpus.source(run, view), (first, second))).result()
    link = f"from “{shorten(first, 30)}” to “{shorten(second, 30)}”"
    return _Found(link, *found, _FIRST_WORD if run.model.config.causal else "")


def _found(run: Run, view: View) -> _Found:
    return _by_word(run, view) if view[SECTION] == "words" else _by_class(run, view)


def _ranking(found: _Found) -> tuple[HeadRanking, str]:
    if found.by_position is None:
        baseline = "chance", found.chance
        chart = best_heads(found.weights, "mean weight", above=_ABOVE_CHANCE * found.chance, baseline=baseline)
        return chart, "Chance is a head that looks evenly."
    gains = found.weights - found.by_position.clamp(min=found.chance)
    how = "A head that only looks at the next word often hits such a link too. So this is the weight beyond what a head's usual distances, or chance, would give."
    return best_heads(gains, "weight beyond position", above=_LEAST_GAIN), how


def best(run: Run, view: View) -> Panel:
    found = _found(run, view)
    title = f"The heads that look {found.link}"
    provenance = corpus.of_corpus(run, view, f"mean weight {found.link}")
    if not found.cases or not found.chance:
        return Panel(title, None, sentences("No text of this corpus has such a link to make.", found.note), provenance)
    chart, how = _ranking(found)
    if not chart.rows:
        return Panel(title, None, f"No head is clearly above chance, which is {found.chance:.3f}.", provenance)
    cases = f"It is a mean over {found.cases:,} words."
    if found.cases < FEWEST_CASES:
        cases = f"Take this as a hint, since the number of words behind it is only {found.cases}."
    return Panel(title, chart, sentences(how, cases, found.note), provenance, controls=switch_off_top(chart, view))


def examples(run: Run, view: View) -> Panel | None:
    """Show the links that were searched for, of the chosen head if it is ranked, or else of the best."""
    found = _found(run, view)
    if view[SECTION] == "words" or not found.cases or not (ranked := _ranking(found)[0].heads):
        return None
    head = encoder_head(run, view) if encoder_head(run, view) in ranked else ranked[0]
    links = corpus.atlas(run, view).class_examples(*head[:2], view[FROM_CLASS], view[TO_CLASS])
    caption = "Click a bar for another head's, or a link to open it." if links else "None of its links is strong."
    provenance = corpus.of_corpus(run, view, f"head {head}: its strongest links {found.link}")
    return links_panel(f"Head {head}'s strongest links {found.link}", links, caption, head, provenance)


def every_head(run: Run, view: View) -> Panel | None:
    found = _found(run, view)
    if not found.cases or not found.chance:
        return None
    caption = f"Every head's weight {found.link}; brighter is more."
    provenance = corpus.of_corpus(run, view, f"mean weight {found.link}")
    return Panel("Every head", head_map(found.weights, "mean weight"), caption, provenance)
