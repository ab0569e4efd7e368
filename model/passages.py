"""A tokenized text's sentences and paragraphs."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

import regex

from ..language import listed, msg
from .encoding import Encoding, Unit
from .errors import InputError
from .segmentation import Segmenter
from .sentences import sentence_starts
from .words import split_words

PASSAGE_UNITS = ("sentence", "paragraph")
_AFTER_BLANK_LINE = regex.compile(r"\n\s*\n\s*(?=\S)")
_AFTER_LINE_BREAK = regex.compile(r"\n\s*(?=\S)")


class Passage(NamedTuple):
    text: str
    start: int  # in tokens
    end: int
    is_answer: bool  # the model wrote it, or it is a target


def passages(encoding: Encoding, unit: str) -> list[Passage]:
    """Cut each text or message into sentences or paragraphs. Added tokens and a chat's template belong to none."""
    if unit not in PASSAGE_UNITS:
        raise InputError(
            msg("There is no unit {unit}. Choose from {units}.", unit=repr(unit), units=listed(PASSAGE_UNITS))
        )
    is_chat = any(piece.role for piece in encoding.pieces)
    answer_start = len(encoding) if encoding.answer_start is None else encoding.answer_start

    def source(word: Unit) -> tuple[int, str, bool]:
        last = encoding.pieces[word.end - 1]
        return last.part, last.role, word.start >= answer_start

    found = []
    for (_, role, is_answer), words in groupby(encoding.words, source):
        if role or not is_chat:
            found += [
                Passage(_typed(each).strip(), each[0].start, each[-1].end, is_answer) for each in _cut([*words], unit)
            ]
    return [each for each in found if each.text]


def _typed(words: Sequence[Unit]) -> str:
    return "".join(word.gap + word.label for word in words)


def _cut(words: Sequence[Unit], unit: str) -> Iterator[Sequence[Unit]]:
    text = _typed(words)
    ends = list(accumulate(len(word.gap) + len(word.label) for word in words))
    starts = {bisect_right(ends, at) for at in _paragraph_starts(text)}
    if unit == "sentence":
        spans = split_words(text, segmenter=Segmenter())
        starts = {bisect_right(ends, spans[at][0]) for at in sentence_starts(text, spans)} | _ended_lines(words, starts)
    leading = next((at for at, word in enumerate(words) if word.label.strip()), 0)
    for start, end in pairwise(sorted({0, len(words), *(at for at in starts if at > leading)})):
        yield words[start:end]


def _paragraph_starts(text: str) -> list[int]:
    """Blank lines part paragraphs. In a text that has none, line breaks do."""
    return [found.end() for found in [*_AFTER_BLANK_LINE.finditer(text)] or _AFTER_LINE_BREAK.finditer(text)]


def _ended_lines(words: Sequence[Unit], starts: set[int]) -> set[int]:
    """Of the starts of paragraphs, those that surely start a sentence. Before a small letter, a line was only wrapped."""
    return {at for at in starts if at < len(words) and not words[at].label[:1].islower()}
