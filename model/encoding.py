"""A tokenized text: its ids, a readable label for each token, and which tokens make each word."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest
from typing import NamedTuple

import regex

from ..language import joined, msg
from .segmentation import without_stray_spaces
from .words import Span

_MARKS = regex.compile(r"\p{M}+")
_TOKEN_BYTES = 450  # Python's objects for a piece, its label and its word, less their characters
_VISIBLE = str.maketrans({" ": "␣", "\n": "↵", "\r": "␍", "\t": "⇥"})


class Piece(NamedTuple):
    """A token as a tokenizer library reports it."""

    id: int
    spelling: str  # the vocabulary's own, such as "Ġcat"
    span: Span | None = None  # where it was typed; None if the tokenizer added it
    part: int = 0  # which text of a pair it comes from
    segment: int = 0  # the segment id that the model reads
    special: bool = False
    unknown: bool = False
    role: str = ""  # of the chat message that it is part of


class Unit(NamedTuple):
    """A word, or a token that the tokenizer added, with the range of tokens that it covers."""

    label: str
    start: int
    end: int
    added: bool
    gap: str = ""  # what was typed between it and the word before


@dataclass(frozen=True)
class Encoding:
    pieces: tuple[Piece, ...]
    labels: tuple[str, ...]
    units: tuple[Unit, ...]
    next_label: str = ""  # of the token that ends a target: its last position writes it, and none reads it
    answer_start: int | None = None  # where a target, or what a decoder wrote, begins

    def __len__(self) -> int:
        return len(self.pieces)

    @property
    def ids(self) -> list[int]:
        return [piece.id for piece in self.pieces]

    @property
    def nbytes(self) -> int:
        """Estimate the memory that it holds. Each token's characters are in its spelling, its label and its word."""
        return _TOKEN_BYTES * len(self) + 3 * sum(map(len, self.labels))

    @property
    def open_length(self) -> int:
        """Without the tokens that a tokenizer adds to close a text. A decoder goes on from there."""
        return self.words[-1].end if self.words else len(self)

    @property
    def words(self) -> list[Unit]:
        return [unit for unit in self.units if not unit.added]

    def doubt(self, word: Unit) -> str:
        """What to write after a word that the model didn't read as it was typed."""
        typed = [piece for piece in self.pieces[word.start : word.end] if piece.spelling.strip("▁")]
        unknown = [piece for piece in typed if piece.unknown and piece.spelling != word.label]
        if not unknown:
            return ""
        return msg(" (unknown)") if unknown == typed else msg(" (partly unknown)")


def preceded_by(added: Sequence[Piece], encoding: Encoding) -> Encoding:
    """A target after the special tokens that start it."""
    units = [Unit(piece.spelling, at, at + 1, True) for at, piece in enumerate(added)]
    units += [unit._replace(start=unit.start + len(added), end=unit.end + len(added)) for unit in encoding.units]
    labels = (*(piece.spelling for piece in added), *encoding.labels)
    return Encoding((*added, *encoding.pieces), labels, tuple(units), encoding.next_label, len(added))


def first_tokens(encoding: Encoding, count: int) -> Encoding:
    units = (unit._replace(end=min(unit.end, count)) for unit in encoding.units if unit.start < count)
    return Encoding(encoding.pieces[:count], encoding.labels[:count], tuple(units))


def followed_by(encoding: Encoding, answer: Encoding) -> Encoding:
    start = len(encoding)
    units = (unit._replace(start=unit.start + start, end=unit.end + start) for unit in answer.units)
    return Encoding(
        encoding.pieces + answer.pieces, encoding.labels + answer.labels, (*encoding.units, *units), "", start
    )


def with_roles(encoding: Encoding, places: Sequence[tuple[str, Span]]) -> Encoding:
    def role(piece: Piece) -> str:
        start, end = piece.span or (0, 0)
        return next((name for name, (low, high) in places if start < high and max(end, start + 1) > low), "")

    return replace(encoding, pieces=tuple(piece._replace(role=role(piece)) for piece in encoding.pieces))


def describe(pieces: Sequence[Piece], texts: Sequence[str], words: Sequence[Sequence[Span]]) -> Encoding:
    """Label the pieces of one or two texts, and group them by the given word spans."""
    pieces = [_trimmed(piece, texts[piece.part]) for piece in pieces]
    pieces = [_with_marks(piece, after, texts[piece.part]) for piece, after in zip_longest(pieces, pieces[1:])]
    labels: list[str] = []
    units: list[Unit] = []
    for (added, part), group in groupby(pieces, key=lambda piece: (piece.span is None, piece.part)):
        run, first = list(group), len(labels)
        if added:
            labels += [piece.spelling for piece in run]
            units += [Unit(piece.spelling, at, at + 1, True) for at, piece in enumerate(run, first)]
        else:
            labels += _labels(run, texts[part])
            units += _words(run, texts[part], words[part], first)
    return Encoding(tuple(pieces), tuple(labels), tuple(units))


def _trimmed(piece: Piece, text: str) -> Piece:
    """Leave spaces out of a piece's span. A piece that is only a word-start mark gets an empty one."""
    if piece.span is None:
        return piece
    start, end = piece.span
    typed = text[start:end]
    if not piece.spelling.strip("▁"):
        return piece._replace(span=(start, start))
    if typed.strip():
        start += len(typed) - len(typed.lstrip())
        end = start + len(typed.strip())
    return piece._replace(span=(start, end))


def _with_marks(piece: Piece, following: Piece | None, text: str) -> Piece:
    """Give a piece back the accents that were typed after its last letter, if normalising took them away."""
    if piece.span is None or piece.span[0] == piece.span[1]:
        return piece
    room = following.span[0] if following and following.span and following.part == piece.part else len(text)
    marks = _MARKS.match(text, piece.span[1], room)
    return piece._replace(span=(piece.span[0], marks.end())) if marks else piece


def _labels(pieces: Sequence[Piece], text: str) -> list[str]:
    """What was typed. Tokens that split one character between them are numbered: 東 (1/3)."""
    sharing: list[list[tuple[Piece, str]]] = []
    reached = 0
    for piece in pieces:
        start, end = piece.span or (0, 0)
        if not sharing or start >= reached or start == end:
            sharing.append([])
        sharing[-1].append((piece, text[start:end]))
        reached = end
    labels = []
    for group in sharing:
        for number, (piece, typed) in enumerate(group, 1):
            label = typed.translate(_VISIBLE) or "␣"
            label = "".join(c if c.isprintable() or len(label) > 1 else f"U+{ord(c):04X}" for c in label)
            if len(group) > 1:
                label += f" ({number}/{len(group)})"
            labels.append(
                joined("", [label, msg(" (unknown)")]) if piece.unknown and typed != piece.spelling else label
            )
    return labels


def _words(pieces: Sequence[Piece], text: str, spans: Sequence[Span], first: int) -> list[Unit]:
    """Group pieces by word. A piece that straddles words joins them; a blank one goes with the next word."""
    starts, ends = [start for start, _ in spans], [end for _, end in spans]
    groups: list[list[int]] = []  # first word, last word, first token, end token
    for at, piece in enumerate(pieces, first):
        start, end = piece.span or (0, 0)
        low = min(bisect_right(ends, start), len(spans) - 1)
        high = max(low, bisect_left(starts, end) - 1)
        if groups and low <= groups[-1][1]:
            groups[-1][1], groups[-1][3] = max(high, groups[-1][1]), at + 1
        else:
            groups.append([low, high, at, at + 1])
    before = [0, *(ends[high] for _, high, _, _ in groups)]
    return [
        Unit(without_stray_spaces(text[starts[low] : ends[high]]), start, end, False, text[after : starts[low]])
        for (low, high, start, end), after in zip(groups, before, strict=False)
    ]
