"""Pairs whose two sentences stand one under the other."""

import re
from collections.abc import Iterator, Sequence

from ..language import msg, plural, sentences
from ..model.errors import InputError
from ..model.reading import is_text
from . import names
from .pair import QUOTE_IT, Pair, Undecided, Unusable, badness, checked_pair, groups_of, refusal
from .rows import Row
from .sheets import Sheet

_LABELS = dict.fromkeys(("1", "1.0", "true", "good"), True) | dict.fromkeys(("0", "0.0", "false", "bad"), False)


def labelled(sheet: Sheet) -> Iterator[Pair | Unusable]:
    """Each two rows are a pair, and a label tells the good one."""
    sentence, label = names.sentence_and_label(sheet.headings) or (0, 0)
    groups = groups_of(sheet, sentence, label)

    def is_good(row: Row) -> bool:
        if any(row.cells[len(sheet.headings) :]) or row.cell(label).lower() not in _LABELS:
            raise refusal(
                row.number, row.fault or sentences(msg("its label must be 1 for good or 0 for bad."), QUOTE_IT)
            )
        return _LABELS[row.cell(label).lower()]

    for first, second in _in_twos(sheet.rows):
        if is_good(first) == is_good(second):
            raise InputError(
                msg(
                    "Rows {first} and {second} should be a pair, but have the same label.",
                    first=first.number,
                    second=second.number,
                )
            )
        good, bad = (first, second) if is_good(first) else (second, first)
        yield checked_pair(first.number, good.cell(sentence), bad.cell(sentence), group=groups[first.number])


def stars_decide(sheet: Sheet) -> bool:
    """Tell whether one line of each two is marked as the worse."""
    marks = [max(map(badness, row.cells), default=0) for row in sheet.rows]
    return len(marks) > 1 and all(first != second for first, second in zip(marks[::2], marks[1::2], strict=False))


def about_lines(sheet: Sheet) -> Undecided:
    question = msg("If each two lines make a pair, say which of them is the good sentence.")
    if mark := next((mark for mark in ";," if all(mark in row.cell(0) for row in sheet.sample)), None):
        question = sentences(
            msg("If “{mark}” does separate two sentences, put good{mark}bad on a first line.", mark=mark), question
        )
    else:
        separator = msg("To put a pair on one line, end both sentences with a full stop, and put “;” between them.")
        question = sentences(separator, question)
    return Undecided(sentences(msg("No line holds a pair of sentences."), question), "order")


def alternating(sheet: Sheet, order: str) -> Iterator[Pair | Unusable]:
    """Each two lines are a pair. Without an order, the marks tell the good one."""
    rows = sheet.rows
    if len(rows) % 2 and re.fullmatch(r"sentences?|texts?|句子", rows[0].filled[-1] if rows[0].filled else "", re.I):
        rows = rows[1:]
    texts = {row.number: [cell for cell in row.cells if is_text(cell)] for row in rows}
    for row in rows:
        if len(texts[row.number]) != 1:  # without it, all later lines would be paired wrongly
            raise refusal(row.number, row.fault or msg("it should hold exactly one sentence."))
    for first, second in _in_twos(rows):
        two = texts[first.number] + texts[second.number]
        good, bad = {"good-first": two, "bad-first": two[::-1], "": sorted(two, key=badness)}[order]
        yield checked_pair(first.number, good, bad)


def _in_twos(rows: Sequence[Row]) -> list[tuple[Row, Row]]:
    if len(rows) % 2:
        raise InputError(
            plural(
                "There is {count:,} sentence, so it has no partner. Remove any title or stray line.",
                "There are {count:,} sentences, so one has no partner. Remove any title or stray line.",
                len(rows),
            )
        )
    return list(zip(rows[::2], rows[1::2], strict=True))
