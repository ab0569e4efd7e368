"""Which heads go from one part of speech to another, or from one word to another."""

from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from ...atlas.batches import Line
from ...atlas.patterns import FEWEST_CASES
from ...atlas.scan import numbered
from ...atlas.search import WordLink, holding, word_link
from ...atlas.word_classes import CHINESE, CLASSES, WORD_CLASSES, classes_in
from ...language import capitalised, msg, msg_in, plural, sentences
from ...model.errors import InputError
from ...panels import Button, Choice, Control, Panel, Prompt, Provenance, Run, Text, View, for_many_texts
from ...panels.choices import encoder_head
from ...panels.files import File
from ...panels.rankings import best_heads, switch_off_top
from ...scheduling.request import Progress, Request
from ...viz import HeadRanking, head_map, shorten
from . import corpus
from .profile import how_tagged, links_panel
from .settings import CHINESE_PRONOUN, FROM_CLASS, FROM_WORD, SECTION, TO_CLASS, TO_WORD

_ABOVE_CHANCE = 1.5  # times
_LEAST_GAIN = 0.05
_FIRST_WORD = msg(
    "A word sees only earlier ones. A text's first word is where heads rest, and is left out: put another, such as “Then”, before it."
)
_WHOLE_WORDS = msg("Only whole words are found, as the Attention page cuts them: 本 is not found in 一本.")


@dataclass(frozen=True)
class LinesHolding(Request[list[Line]]):
    corpus: File
    words: tuple[str, str]

    label = msg("Reading the texts")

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
        return [corpus.length(text) for _, text in self.lines.result()]

    @property
    def label(self) -> str:
        return plural(
            "Scan the {count:,} text with both words", "Scan the {count:,} texts with both words", len(self.lengths)
        )

    def compute(self, progress: Progress) -> WordLink:
        return word_link(self.model, self.lines.result(), *self.lines.words, self.experiment, progress)


class _Found(NamedTuple):
    origin: str
    goal: str
    weights: Tensor  # [layer, head]
    chance: float
    cases: int
    note: str
    by_position: Tensor | None = None  # what each head's usual distances alone would give


def _classes(run: Run, view: View) -> dict[str, str]:
    return {name: capitalised(WORD_CLASSES[name].plural) for name in classes_in(corpus.languages(run, view))}


def _is_chinese(run: Run, view: View) -> bool:
    return corpus.languages(run, view)[0] == CHINESE


def _chosen_classes(run: Run, view: View) -> tuple[str, str]:
    """A class that the corpus's language lacks gives way to the one that it opens on."""
    known = _classes(run, view)
    first = "pronoun" if view[FROM_CLASS] == CHINESE_PRONOUN else view[FROM_CLASS]
    if FROM_CLASS not in view or first not in known:
        first = "measure" if _is_chinese(run, view) else FROM_CLASS.default
    return first, view[TO_CLASS] if view[TO_CLASS] in known else TO_CLASS.default


def _example_words(run: Run, view: View) -> tuple[str, str]:
    return ("但是", "虽然") if _is_chinese(run, view) else ("her", "she")


def origin(run: Run, view: View) -> Control:
    if view[SECTION] == "words":
        return Text(FROM_WORD, msg("From the word"), _example_words(run, view)[0], 190)
    renamed = {"pronoun": CHINESE_PRONOUN} if _is_chinese(run, view) else {}
    options = {renamed.get(name, name): label for name, label in _classes(run, view).items()}
    chosen, _ = _chosen_classes(run, view)
    return Choice(FROM_CLASS, msg_in("word class", "From"), options, renamed.get(chosen, chosen), width=190)


def goal(run: Run, view: View) -> Control:
    if view[SECTION] == "words":
        return Text(TO_WORD, msg("To the word"), _example_words(run, view)[1], 190)
    _, chosen = _chosen_classes(run, view)
    return Choice(TO_CLASS, msg_in("word class", "To"), _classes(run, view), chosen, width=190)


def _by_class(run: Run, view: View) -> _Found:
    atlas = corpus.atlas(run, view)
    first, second = _chosen_classes(run, view)
    a, b = CLASSES.index(first), CLASSES.index(second)
    ends = WORD_CLASSES[first].plural, WORD_CLASSES[second].plural
    weights, chance = atlas.classes.values[..., a, b], float(atlas.classes.chance[a, b])
    note = how_tagged(run, view)
    return _Found(*ends, weights, chance, int(atlas.class_words[a]), note, atlas.by_position[..., a, b])


def _chosen_words(run: Run, view: View) -> tuple[str, str]:
    first, second = view[FROM_WORD].strip(), view[TO_WORD].strip()
    if first and second:
        if len(f"{first} {second}".split()) > 2:
            raise InputError(msg("Type one word in each box."))
        return first, second
    example = _example_words(run, view)
    if not first and not second and corpus.is_built_in(view) and _is_chinese(run, view):
        return example
    label = msg("Try from “{first}” to “{second}”", first=example[0], second=example[1])
    message = msg("Type two words, and the corpus is searched for the heads that look from the first to the second.")
    raise Prompt(message, Button(label, {FROM_WORD: example[0], TO_WORD: example[1]}, "lightbulb"))


def _by_word(run: Run, view: View) -> _Found:
    words = _chosen_words(run, view)
    found = WordSearch(run.model, for_many_texts(run), LinesHolding(corpus.source(run, view), words)).result()
    first, second = (msg("“{word}”", word=shorten(word, 30)) for word in words)
    note = sentences(
        _FIRST_WORD if run.model.config.causal else "",
        _WHOLE_WORDS if not found.cases and CHINESE in corpus.languages(run, view) else "",
    )
    return _Found(first, second, *found, note)


def _found(run: Run, view: View) -> _Found:
    return _by_word(run, view) if view[SECTION] == "words" else _by_class(run, view)


def _of_search(run: Run, view: View, found: _Found) -> Provenance:
    measure = msg("mean weight from {origin} to {goal}", origin=found.origin, goal=found.goal)
    return corpus.of_corpus(run, view, measure)


def _ranking(found: _Found) -> tuple[HeadRanking, str]:
    if found.by_position is None:
        baseline = msg("chance"), found.chance
        chart = best_heads(found.weights, msg("mean weight"), above=_ABOVE_CHANCE * found.chance, baseline=baseline)
        return chart, msg("Chance is the weight of a head that looks evenly.")
    gains = found.weights - found.by_position.clamp(min=found.chance)
    how = msg(
        "A bar is the weight beyond what the head's usual distances, or chance, would give. Otherwise a head that only looks at the next word would often rank high."
    )
    return best_heads(gains, msg("weight beyond position"), above=_LEAST_GAIN), how


def best(run: Run, view: View) -> Panel:
    found = _found(run, view)
    title = msg("The heads that look from {origin} to {goal}", origin=found.origin, goal=found.goal)
    provenance = _of_search(run, view, found)
    if not found.cases or not found.chance:
        caption = sentences(msg("No text of this corpus has such a link to make."), found.note)
        return Panel(title, None, caption, provenance)
    chart, how = _ranking(found)
    if not chart.rows:
        caption = msg("No head is clearly above chance, which is {chance:.3f}.", chance=found.chance)
        return Panel(title, None, caption, provenance)
    cases = msg("Each bar is a mean over {count:,} words.", count=found.cases)
    if found.cases < FEWEST_CASES:
        cases = plural(
            "Take this as a hint, since it rests on only {count} word.",
            "Take this as a hint, since it rests on only {count} words.",
            found.cases,
        )
    return Panel(title, chart, sentences(how, cases, found.note), provenance, controls=switch_off_top(chart, view))


def examples(run: Run, view: View) -> Panel | None:
    """Show the links that were searched for, of the chosen head if it is ranked, or else of the best."""
    found = _found(run, view)
    if view[SECTION] == "words" or not found.cases or not (ranked := _ranking(found)[0].heads):
        return None
    head = encoder_head(run, view) if encoder_head(run, view) in ranked else ranked[0]
    links = corpus.atlas(run, view).class_examples(*head[:2], *_chosen_classes(run, view))
    how = msg("Click a link to open it, or a bar to see another head's links.")
    title = msg(
        "Head {head}'s strongest links from {origin} to {goal}", head=head, origin=found.origin, goal=found.goal
    )
    measure = msg(
        "head {head}: its strongest links from {origin} to {goal}", head=head, origin=found.origin, goal=found.goal
    )
    caption = how if links else msg("None of its links is strong.")
    return links_panel(title, links, caption, head, corpus.of_corpus(run, view, measure))


def every_head(run: Run, view: View) -> Panel | None:
    found = _found(run, view)
    if not found.cases or not found.chance:
        return None
    caption = msg(
        "Each cell is one head's weight from {origin} to {goal}; brighter is more.",
        origin=found.origin,
        goal=found.goal,
    )
    chart = head_map(found.weights, msg("mean weight"))
    return Panel(msg("Every head"), chart, caption, _of_search(run, view, found))
