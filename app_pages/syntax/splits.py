"""Letting the visitor say where sentences start."""

from collections.abc import Sequence
from itertools import accumulate

from ...language import msg
from ...panels import AnyControl, Button, Choice, Group, Run, Several, View
from ...syntax.parser import MAX_WORDS
from ...viz import shorten

_MOST_LISTED_SENTENCES = 12
_MOST_LISTED_WORDS = 500


def menu(run: Run, view: View) -> Group | None:
    """Offer to mend the split wherever the text could be read as more than one sentence."""
    words = [word for sentence in run.sentences for word in sentence]
    has_inner_stop = any(word[-1] in ".!?…:;。！？：；" for word in words[:-1])
    if len(run.sentences) == 1 and not has_inner_stop and len(words) <= MAX_WORDS:
        return None
    starts = tuple(accumulate(map(len, run.sentences[:-1])))
    is_short = len(run.sentences) <= _MOST_LISTED_SENTENCES and len(words) <= _MOST_LISTED_WORDS
    controls = [_every_start(words, starts)] if is_short else _one_sentence(run, starts, view.sentence or 0)
    undo = None if view.starts is None else Button(msg("Split automatically"), {View.starts: None}, "undo", quiet=True)
    return Group("splits", [*controls, undo], msg("Fix the split"), "content_cut")


def _place(words: Sequence[str], at: int) -> str:
    word, previous = shorten(words[at], 20), shorten(words[at - 1], 20)
    return msg("{word} (word {number}, after {previous})", word=word, number=at + 1, previous=previous)


def _every_start(words: Sequence[str], starts: tuple[int, ...]) -> AnyControl:
    options = {at: _place(words, at) for at in range(1, len(words))}
    placeholder = msg("nowhere: it is one sentence")
    return Several(View.starts, msg("A new sentence starts at"), options, starts, placeholder=placeholder, width=420)


def _one_sentence(run: Run, starts: tuple[int, ...], index: int) -> list[AnyControl]:
    """An article has too many starts to list, so only the chosen sentence is split or joined."""
    words, first = run.sentences[index], (0, *starts)[index]
    before, after = starts[:index], starts[index:]
    options = {starts: msg("nowhere: it is one sentence")}
    options |= {(*before, first + at, *after): _place(words, at) for at in range(1, min(len(words), MAX_WORDS + 1))}
    stay = {View.sentence: index}
    label = msg("Split sentence {number} before", number=index + 1)
    join = Button(msg("Join it to the next sentence"), {View.starts: (*before, *after[1:]), **stay}, disabled=not after)
    return [Choice(View.starts, label, options, starts, width=420, also=stay), join]
