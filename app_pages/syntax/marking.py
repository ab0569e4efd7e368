"""Letting the visitor mark any bracket, whether or not a likely tree has it."""

from ...language import joined, msg
from ...panels import Button, Choice, Control, Group, Run, View
from ...syntax.parser import require_parser
from ...syntax.tree import Bracket
from ...viz import shorten
from ..treebank.meanings import meaning_of
from .settings import MARK_FIRST, MARK_LABEL, MARK_LAST, RIVALS


def menu(run: Run, view: View) -> Group:
    words = run.sentences[view.sentence or 0]
    known = sorted(require_parser(run.model).network.config.phrase_labels)
    labels = {label: joined(" · ", filter(None, [label, meaning_of(label)])) for label in known}
    places = {at: joined(": ", [at + 1, shorten(word)]) for at, word in enumerate(words)}
    label = view[MARK_LABEL] if view[MARK_LABEL] in labels else known[0]
    first = min(view[MARK_FIRST], len(words) - 1)
    last = min(max(view[MARK_LAST], first), len(words) - 1)
    controls: list[Control] = [
        Choice(MARK_LABEL, msg("Phrase label"), labels, label, width=280),
        Choice(MARK_FIRST, msg("First word"), places, first, width=280),
        Choice(MARK_LAST, msg("Last word"), {at: places[at] for at in range(first, len(words))}, last, width=280),
        Button(msg("Show its probability"), {View.phrase: Bracket(label, first, last + 1), RIVALS: None}, primary=True),
    ]
    # A new phrase gives the menu a new name, which shuts it.
    return Group("-".join(map(str, ("mark", *(view.phrase or ())))), controls, msg("Mark a bracket"), "data_array")
