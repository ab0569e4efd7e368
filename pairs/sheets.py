"""Finding the table in a file of pairs: its delimiter, its header and its rows."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from ..language import msg
from ..model.errors import InputError
from ..model.reading import Source, check_rows, is_text, is_workbook, read_lines, read_workbook
from . import names, syntaxgym
from .likeness import is_closed
from .rows import (
    PROSE_DELIMITERS,
    Row,
    as_cell,
    delimited_rows,
    is_json,
    json_lines,
    record_rows,
    whole_json,
    without_example_numbers,
)

_DELIMITERS = "\t", ";", "|", ","  # of two that fit equally, the one that prose uses less
_BETWEEN_SENTENCES = re.compile(
    " / |(?<=[。！？])[；，]|(?<=[.!?])；"
)  # a slash, or a Chinese mark where no sentence has one
_SAMPLE = 50  # rows
_MOST_JSON_NAMES = 100


@dataclass(frozen=True)
class Sheet:
    rows: Sequence[Row]  # those with anything in them, below any header
    header: Row | None = None
    above: Sequence[Row] = ()
    is_guessed: bool = False  # whether the header only looks like one
    cuts_prose: bool = False  # whether its delimiter may also stand in a sentence
    column_is: Literal["column", "field", "condition"] = "column"  # what the file calls one

    @property
    def names(self) -> list[str]:
        """Name each column by its heading, or by its number if it has none of its own."""
        given = self.headings
        width = len(given) or max((len(row.cells) for row in self.sample), default=0)
        own = [name if given.count(name) == 1 else "" for name in given] or [""] * width
        return [name or str(number) for number, name in enumerate(own, 1)]

    @property
    def headings(self) -> list[str]:
        return names.with_known_names(self.header.cells) if self.header else []

    @property
    def sample(self) -> Sequence[Row]:
        return self.rows[:_SAMPLE]

    @property
    def text_columns(self) -> list[int]:
        counts = [sum(is_text(row.cell(at)) for row in self.sample) for at in range(len(self.names))]
        return [at for at, count in enumerate(counts) if count and 2 * count >= max(counts)]

    @property
    def holds_pairs(self) -> bool:
        """Whether at least half of the rows seem to, after any title."""
        first = next((at for at, row in enumerate(self.sample) if len(row.filled) > 1), 0)
        rows = self.sample[first:]
        return bool(rows) and 2 * sum(row.holds_pair for row in rows) >= len(rows)


def read_sheet(name: str, source: Source, wanted: Sequence[str] = (), most_rows: int | None = None) -> Sheet:
    """`wanted` are the columns that the user has named, which help to tell the header."""
    if is_workbook(name):
        rows = [Row.of(number, cells) for number, cells in enumerate(read_workbook(source, most_rows), 1)]
        return _with_suite_joined(_sheet_of(rows, wanted))
    lines = ["\n" if line.startswith("```") else line for line in read_lines(source)]  # Markdown's fences
    whole = whole_json(lines) if is_json(lines) else None
    if not syntaxgym.is_suite(whole):  # which takes a hundred lines for a pair
        check_rows(len(whole) if isinstance(whole, list) else sum(not line.isspace() for line in lines), most_rows)
    return _json_sheet(lines, whole) if is_json(lines) else _with_suite_joined(_delimited_sheet(lines, wanted))


def _json_sheet(lines: Sequence[str], whole: Any) -> Sheet:
    if syntaxgym.is_suite(whole):
        return _suite(syntaxgym.regions_of_json(whole))
    if isinstance(whole, list) and all(isinstance(each, list) for each in whole):
        return _sheet_of([Row.of(number, list(map(as_cell, each))) for number, each in enumerate(whole, 1)], ())
    if whole is None:
        records = list(json_lines(lines))
    else:
        records = list(enumerate(whole if isinstance(whole, list) else [whole], 1))
    keys = dict.fromkeys(key for _, record in records if isinstance(record, dict) for key in record)
    given = list(keys)[:_MOST_JSON_NAMES]
    return Sheet(list(record_rows(records, given)), Row(0, given), column_is="field")


def _with_suite_joined(sheet: Sheet) -> Sheet:
    if syntaxgym.columns_of(sheet.headings) and not names.good_and_bad(sheet.headings):
        return _suite(list(syntaxgym.regions_of_table(sheet.headings, sheet.rows)))
    return sheet


def _suite(regions: Sequence[Row]) -> Sheet:
    conditions, rows = syntaxgym.by_condition(regions)
    return Sheet(rows, Row(0, conditions), column_is="condition")


def _delimited_sheet(lines: list[str], wanted: Sequence[str]) -> Sheet:
    if lines and lines[0].strip().strip('"').lower() in ("sep=", *(f"sep={each}" for each in _DELIMITERS)):
        lines[0] = "\n"  # Excel's hint

    def cut(some: Sequence[str], delimiter: str) -> Sheet:
        sheet = _sheet_of(list(delimited_rows(some, delimiter)), wanted)
        return replace(sheet, cuts_prose=delimiter in PROSE_DELIMITERS)

    fits = {delimiter: _fit(cut(lines[:_SAMPLE], delimiter), wanted) for delimiter in _DELIMITERS}
    best = max(fits, key=fits.__getitem__)
    if any(fits[best]):
        return cut(lines, best)
    parted = [_BETWEEN_SENTENCES.sub("\t", line) for line in lines]
    return cut(parted, "\t") if cut(parted[:_SAMPLE], "\t").holds_pairs else _whole_lines(lines)


def _fit(sheet: Sheet, wanted: Sequence[str]) -> tuple[int, ...]:
    """Weigh the evidence for a delimiter, the strongest first. All zeros mean that it parts no cells here."""
    rows = sheet.sample
    pairs = [row for row in rows if row.holds_pair] if sheet.holds_pairs else []
    several = [row for row in rows if len(row.filled) > 1]
    is_table = 2 * len(several) > len(rows)
    is_numbered = is_table and all(map(_is_numbered, several))
    return (
        bool(sheet.header) and not sheet.is_guessed,
        is_table and not sheet.cuts_prose,
        bool(sheet.header and pairs),
        sum(len(row.filled) == 2 for row in pairs),
        len(pairs),
        is_numbered,
        is_table and all(len(row.cells) == len(several[0].cells) > 2 and _is_saved(row) for row in several),
        is_table and bool(wanted),
    )


def _is_saved(row: Row) -> bool:
    """Tell whether a row's delimiters stand as a spreadsheet writes them, and not as in a list or in 1,000,000."""
    return not row.is_prose and not any(re.match(r"\d{3}\b", cell) for cell in row.cells[1:])


def _is_numbered(row: Row) -> bool:
    """Tell "7,Dogs bark." from "1,000 dogs bark." and "1990, she left."."""
    number, text, *_ = row.filled
    return number.isdecimal() and not text[0].isdigit() and not row.is_prose


def _whole_lines(lines: Sequence[str]) -> Sheet:
    """Take each line as one cell. A spreadsheet that saved them has quoted all that hold a comma or a quotation."""
    texts = [line.strip() for line in lines]
    if any("," in text or '""' in text for text in texts):
        try:
            cells = [next(csv.reader([text], strict=True), []) for text in texts]
        except csv.Error:
            cells = []
        if cells and all(len(each) < 2 for each in cells):
            texts = ["".join(each) for each in cells]
    return Sheet(_data_rows([Row.of(number, [text]) for number, text in enumerate(texts, 1) if text.strip()]))


def _sheet_of(rows: Sequence[Row], wanted: Sequence[str]) -> Sheet:
    rows = [row for row in rows if row.filled or row.fault]
    start = rows[:_SAMPLE]
    at = next((at for at, row in enumerate(start) if _is_known_header(row, wanted)), None)
    is_guessed = at is None
    if at is None:
        first = next((at for at, row in enumerate(start) if len(row.filled) > 1), None)
        if first is None or not _seems_a_header(start[first], start[first + 1 :]):
            return Sheet(_data_rows(rows))
        at = first
    header = rows[at]
    below = [row for row in rows[at + 1 :] if row.filled != header.filled]  # joined files repeat it
    return Sheet(_data_rows(below), header, rows[:at], is_guessed)


def _data_rows(rows: Sequence[Row]) -> Sequence[Row]:
    for row in rows:
        if sum(map(names.seems_a_name, row.cells)) > 1 and names.good_and_bad(row.cells):
            raise InputError(
                msg(
                    "Row {row} is another header, with other columns. Give each table a file of its own.",
                    row=row.number,
                )
            )
    return without_example_numbers([row for row in rows if not row.is_rule])


def _is_known_header(row: Row, wanted: Sequence[str]) -> bool:
    headings = names.with_known_names(row.cells)
    by_name = {name.casefold() for name in wanted if not name.isdecimal()}
    return bool(
        names.good_and_bad(headings)
        or names.sentence_and_label(headings)
        or syntaxgym.columns_of(headings)
        or (by_name and len(row.filled) > 1 and by_name <= {cell.casefold() for cell in headings})
    )


def _seems_a_header(row: Row, below: Sequence[Row]) -> bool:
    if below and below[0].is_rule:
        return True
    pairs = [each for each in below if each.holds_pair]
    closed = sum(map(is_closed, row.filled))
    if not pairs or closed > (len(row.filled) > 2):  # among several headings, one may be "No."
        return False
    if not row.holds_pair or sum(map(names.seems_a_name, row.filled)) > 1:
        return True
    # Its cells are alike, as a pair's are. It is a header only if it differs from all the pairs in kind.
    has_stops = all(any(map(is_closed, each.cells)) for each in pairs) and not any(map(is_closed, row.cells))
    has_spaces = all(" " in "".join(each.cells) for each in pairs) and " " not in "".join(row.cells)
    return has_stops or has_spaces
