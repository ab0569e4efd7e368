"""Which readings the page follows, what it calls them, and a tree for each."""

from contextlib import suppress
from dataclasses import replace

import torch
from torch import Tensor

from ...language import joined, listed, msg, sentences
from ...model.errors import HeadscopeError
from ...panels import Panel, Prompt, Run, View
from ...scheduling.request import remembered
from ...syntax.ambiguity import Reading, Rivals, likeliest_tree
from ...syntax.tree import Bracket, Tree
from ...viz import shorten, trees
from .examples import example_of
from .parses import chosen_runner_up, follow_button, parser_panel, percent
from .settings import RANK, RIVALS, SECTION

_MOST_QUOTED_WORDS = 3
_MOST_LISTED = 3


def chosen(sentence: Run, view: View) -> Rivals:
    """Give the readings in the link, or else the chosen phrase, an example's own, or the tree and its runner-up."""
    if rivals := view[RIVALS]:
        return rivals
    if view.phrase:
        return Rivals((view.phrase,))
    if (example := example_of(sentence)) and not view[RANK]:
        return example.rivals
    return Rivals.of_trees(sentence.parse().tree, chosen_runner_up(sentence, view)[0])


def pinned(run: Run, view: View) -> View:
    """Write the readings into the view, so that another model or an experiment is asked the same question."""
    if view[SECTION] in ("layers", "words"):
        with suppress(HeadscopeError):  # the page says what is wrong
            return view.replace({RIVALS: chosen(run.sentence(view.sentence), view)})
    return view


def whole_readings(rivals: Rivals) -> list[Reading]:
    if not (readings := rivals.readings()):
        raise Prompt(msg("These two readings have the same brackets. Choose another runner-up, or a phrase."))
    return readings


def _quoted(sentence: Run, brackets: frozenset[Bracket]) -> list[str]:
    """Write brackets with their words, the widest first."""

    def quote(label: str, start: int, end: int) -> str:
        words = [shorten(word, 14) for word in (sentence.words or ())[start:end]]
        return f"[{label} {' '.join(words if len(words) <= _MOST_QUOTED_WORDS else (words[0], '…', words[-1]))}]"

    return [quote(*each) for each in sorted(brackets, key=lambda each: (each.start - each.end, each))]


def names(sentence: Run, rivals: Rivals) -> list[str]:
    readings, example = whole_readings(rivals), example_of(sentence)
    own = [
        _quoted(sentence, has)[0] if has else msg("no {phrase}", phrase=_quoted(sentence, lacks)[0])
        for has, lacks in readings
    ]
    if len(own) == 1:
        return own if len(readings[0].has) == 1 else [joined(" ", [own[0], "…"])]
    called = example.names if example and example.rivals.readings() == readings else own
    return [msg("{name}: {value}", name=letter, value=name) for letter, name in zip("AB", called, strict=True)]


def sides(names: list[str], values: Tensor) -> tuple[list[str], Tensor]:
    """Give what a sentence calls the two sides, and their probabilities. A lone phrase's rival is its absence."""
    if len(names) == 2:
        return [msg("reading A"), msg("reading B")], values
    (phrase,) = names
    called = [msg("the reading with {phrase}", phrase=phrase), msg("the reading without {phrase}", phrase=phrase)]
    return called, torch.cat([values, 1 - values])


def note_on_rest(values: Tensor) -> str:
    """Say so if two readings leave most of the probability to other trees."""
    rest = 1 - float(values.sum())
    note = msg("In the end, trees that fit neither reading have {share}.", share=percent(max(rest, 0)))
    return note if len(values) == 2 and rest > 0.5 else ""


def _definition(sentence: Run, reading: Reading) -> str:
    def some(brackets: frozenset[Bracket]) -> str:
        quoted = _quoted(sentence, brackets)
        return joined("", [listed(quoted[:_MOST_LISTED]), " …" if len(quoted) > _MOST_LISTED else ""])

    if not reading.lacks:
        return msg("This reading is every tree with {brackets}.", brackets=some(reading.has))
    if not reading.has:
        return msg("This reading is every tree that has none of these: {brackets}.", brackets=some(reading.lacks))
    return msg(
        "This reading is every tree that has {brackets}, and none of these: {others}.",
        brackets=some(reading.has),
        others=some(reading.lacks),
    )


@remembered
def _likeliest(sentence: Run, reading: Reading) -> tuple[Tree, float]:
    if not (found := likeliest_tree(sentence.parse(), reading)):
        raise Prompt(sentences(_definition(sentence, reading), msg("This parser can build no such tree.")))
    return found


def _reading_tree(run: Run, view: View, index: int) -> Panel | None:
    sentence = run.sentence(view.sentence)
    rivals = chosen(sentence, view)
    if index >= len(readings := rivals.readings()):
        return None
    tree, probability = _likeliest(sentence, readings[index])
    caption = msg(
        "The likeliest of them is drawn. Alone, it has a probability of {probability}.",
        probability=percent(probability),
    )
    caption = sentences(_definition(sentence, readings[index]), caption)
    panel = parser_panel(names(sentence, rivals)[index], tree, caption, sentence, trees.gained(readings[index].has))
    own = sentence.parse().tree
    if rivals.second is None and not readings[index].has <= set(own.brackets):
        return replace(panel, controls=[follow_button(run, view, Rivals.of_trees(own, tree))])
    return panel


def first_tree(run: Run, view: View) -> Panel | None:
    return _reading_tree(run, view, 0)


def second_tree(run: Run, view: View) -> Panel | None:
    return _reading_tree(run, view, 1)


def tree_with_phrase(run: Run, view: View) -> Panel | None:
    """Draw the likeliest tree that has the chosen phrase, if the parser's own lacks it."""
    sentence = run.sentence(view.sentence)
    parse = sentence.parse()
    if not view.phrase or view.phrase in parse.tree.brackets:
        return None
    tree, probability = _likeliest(sentence, Reading(frozenset([view.phrase])))
    caption = msg(
        "The parser's tree lacks this bracket, whose probability is {bracket}. This tree's own is {tree}. A bracket marked + is only in this tree.",
        bracket=percent(parse.confidence(view.phrase)),
        tree=percent(probability),
    )
    marks = trees.gained(set(tree.brackets) - set(parse.tree.brackets))
    panel = parser_panel(msg("The likeliest tree that has it"), tree, caption, sentence, marks, view.phrase)
    return replace(panel, controls=[follow_button(run, view, Rivals.of_trees(parse.tree, tree))])
