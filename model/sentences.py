"""Finding where sentences start. docs/syntax.md compares the ways of doing so."""

from collections.abc import Sequence

import nupunkt
import regex

from .words import TITLES, Span, straighten

_PARAGRAPH = regex.compile(r"\n\s*\n")
_CLOSERS = {'"', "'", "''", ")", "]", "」", "』", "）"}
_FULL_WIDTH_STOPS = "。！？"
_TITLE = regex.compile(rf"(?:{TITLES})\.")
# A capitalised plural before a lower-case word is seldom the rest of a name: "in the U.S. Shares fell".
_PLURAL_SUBJECT = regex.compile(r"\p{Lu}\p{Ll}+[^s\W]s \p{Ll}")


def sentence_starts(text: str, spans: Sequence[Span]) -> list[int]:
    """Which of the words at `spans` start a sentence.

    A stop that stands alone before a capital is sure. Punkt decides the rest: abbreviations, dots and lower case.
    """
    text = straighten(text)
    by_punkt = {start for start, _ in nupunkt.sent_spans(text)}
    starts, stop, previous_end = [0], "", 0
    for at, (start, end) in enumerate(spans):
        word, gap = text[start:end], text[previous_end:start]
        closes = not gap and word in _CLOSERS
        if not stop or closes or word[0] in ",;:.)]!?":
            opens = False
        elif stop[-1] in _FULL_WIDTH_STOPS:
            opens = True
        elif not gap or _TITLE.fullmatch(stop):
            opens = False
        elif stop == "." or stop[0] in "!?":
            opens = not word[0].islower() or (stop == "." and start in by_punkt)
        else:
            opens = start in by_punkt or (at - starts[-1] > 3 and bool(_PLURAL_SUBJECT.match(text, start)))
        if at and (opens or _PARAGRAPH.search(gap)):
            starts.append(at)
        if not closes:
            stop = word if word[-1] in f".!?…{_FULL_WIDTH_STOPS}" else ""
        previous_end = end
    return starts if spans else []
