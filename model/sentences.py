"""Finding where sentences start. docs/syntax.md compares the ways of doing so."""

from collections.abc import Sequence

import nupunkt
import regex

from .segmentation import CJK
from .words import TITLES, Span, straighten

_PARAGRAPH = regex.compile(r"\n\s*\n")
_CLOSERS = {'"', "'", "''", ")", "]", "」", "』", "）", "》", "】"}
_FULL_WIDTH_STOPS = "。．｡！？"
_NEVER_FIRST = f",;:.)]!?，、；：…{_FULL_WIDTH_STOPS}"
_OPENERS = "“‘"
_UNSPACED = regex.compile(CJK)
_TITLE = regex.compile(rf"(?:{TITLES})\.")
# A capitalised plural before a lower-case word is seldom the rest of a name: "in the U.S. Shares fell".
_PLURAL_SUBJECT = regex.compile(r"\p{Lu}\p{Ll}+[^s\W]s \p{Ll}")


def sentence_starts(text: str, spans: Sequence[Span]) -> list[int]:
    """Which of the words at `spans` start a sentence.

    A stop that stands alone before a capital is sure. Punkt decides the rest: abbreviations, dots and lower case.
    """
    typed, text = text, straighten(text)
    by_punkt = {start for start, _ in nupunkt.sent_spans(text)}
    starts = [0]
    stop = last_letter = ""
    previous_end = 0
    for at, (start, end) in enumerate(spans):
        word, gap = text[start:end], text[previous_end:start]
        closes = not gap and word in _CLOSERS and typed[start] not in _OPENERS
        if not stop or closes or word[0] in _NEVER_FIRST:
            opens = False
        elif stop[-1] in _FULL_WIDTH_STOPS:
            opens = not (stop == "．" and word[0].isdigit())  # a decimal point
        elif _UNSPACED.match(word) and _UNSPACED.match(last_letter):  # Chinese that was typed with English stops
            opens = stop == "." or stop[0] in "!?"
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
        if word[-1].isalnum():
            last_letter = word[-1]
        previous_end = end
    return starts if spans else []
