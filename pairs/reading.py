"""Reading minimal pairs: CSV or TSV as spreadsheets save them, and BLiMP's JSON Lines."""

import csv
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from ..model.errors import InputError

_NAMES = {
    "good": {"good", "grammatical", "acceptable", "correct"},
    "bad": {"bad", "ungrammatical", "unacceptable", "incorrect"},
    "contrast": {"contrast"},
}
_DELIMITERS = "\t;,|"
_LOOK_AHEAD = 50  # lines
_LINES_IN_A_ROW = 10
_JUDGEMENT = re.compile(r"^[*?#]+ ?(?=[^\W\d])")  # a linguist's mark, which is no part of the sentence
_BROKEN = "a quotation mark in it isn't closed where its cell ends, or a cell is too long."
NO_PAIRS = "Found no pairs. Give a good and a bad sentence on each row, as two columns, or BLiMP's JSON Lines."


class Pair(NamedTuple):
    row: int  # from 1, as a spreadsheet counts
    good: str
    bad: str
    contrast: str = ""  # what to patch into, in place of `bad`


class Unusable(NamedTuple):
    row: int
    cause: str

    def __str__(self) -> str:
        return f"Row {self.row}: {self.cause}"


def read_pairs(lines: Iterable[str]) -> Iterator[Pair | Unusable]:
    lines = iter(lines)
    start = list(islice(lines, _LOOK_AHEAD))
    if any(re.match(r'\s*\{\s*"', line) for line in start):
        return _json_pairs(chain(start, lines))
    return _table_pairs(start, chain(start, lines))


def _column(name: str) -> str | None:
    """Which of our columns a heading such as "Good sentence" or "sentence_bad" is."""
    words = set(re.findall(r"[^\W_]+", name.lower())) - {"sentence", "sentences", "text"}
    return next((column for column, names in _NAMES.items() if len(words) == 1 and words <= names), None)


def _pair(row: int, cells: dict[str | None, object]) -> Pair | Unusable:
    given = {column: cells.get(column) or "" for column in _NAMES}
    for column, cell in given.items():
        if not isinstance(cell, str):
            return Unusable(row, f"the {column} sentence isn't text.")
        if not cell.strip() and column != "contrast":
            return Unusable(row, f"it has no {column} sentence.")
    return Pair(row, *(_JUDGEMENT.sub("", " ".join(str(cell).split())) for cell in given.values()))


def _json_pairs(lines: Iterable[str]) -> Iterator[Pair | Unusable]:
    for row, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError) as error:
            yield Unusable(row, f"it isn't a line of JSON: {getattr(error, 'msg', 'too deep')}.")
            continue
        if isinstance(fields, dict):
            yield _pair(row, {_column(name): value for name, value in fields.items()})
        else:
            yield Unusable(row, "it isn't a JSON object with sentence_good and sentence_bad.")


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str] | str]:
    """Each row's cells, or why it has none. A quoted cell may go on over a few lines."""
    lines, ahead = iter(lines), deque[str]()
    while True:
        ahead.extend(islice(lines, _LINES_IN_A_ROW - len(ahead)))
        if not ahead:
            return
        reader = csv.reader(list(ahead), delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            yield next(reader)
            used = reader.line_num
        except csv.Error:
            # Typed and not saved, a sentence may start with a quotation. Only tabs then leave no doubt.
            yield ahead[0].split("\t") if delimiter == "\t" else _BROKEN
            used = 1
        for _ in range(used):
            ahead.popleft()


def _header(rows: Iterable[Sequence[str]]) -> tuple[int, list[str | None]] | None:
    for row, cells in enumerate(rows, 1):
        if {"good", "bad"} <= set(columns := list(map(_column, cells))):
            return row, columns
    return None


def _layout(start: Sequence[str]) -> tuple[str, int, list[str | None] | None]:
    """The delimiter, and the header's row and columns if there is one."""
    tables = {delimiter: list(_rows(start, delimiter)) for delimiter in _DELIMITERS}
    for delimiter, rows in tables.items():
        if header := _header(rows):
            return delimiter, *header
    in_two = {each: sum(len(_filled(cells)) == 2 for cells in rows) for each, rows in tables.items()}
    if not any(in_two.values()):
        raise InputError(f"{NO_PAIRS} With more columns, name two of them good and bad in a first row.")
    return "\t" if in_two["\t"] else max(in_two, key=in_two.__getitem__), 0, None


def _unknown_heading(rows: Iterable[Sequence[str]]) -> int:
    """The first row of two cells, if it alone has no closing punctuation. Otherwise 0."""
    pairs = [(row, _filled(cells)) for row, cells in enumerate(rows, 1) if len(_filled(cells)) == 2]
    unclosed = [row for row, cells in pairs if all(cell.strip()[-1].isalnum() for cell in cells)]
    return pairs[0][0] if len(pairs) > 1 and unclosed == [pairs[0][0]] else 0


def _filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _table_pairs(start: Sequence[str], lines: Iterable[str]) -> Iterator[Pair | Unusable]:
    delimiter, header_row, columns = _layout(start)
    heading = 0 if columns else _unknown_heading(list(_rows(start, delimiter)))
    advice = "Put quotation marks round a sentence that holds the delimiter."
    for row, cells in islice(enumerate(_rows(lines, delimiter), 1), header_row, None):
        if isinstance(cells, str):
            yield Unusable(row, cells)
        elif not (filled := _filled(cells)) or _header([cells]) or filled[0].lower() in ("sep=", "sep=;", "sep=,"):
            continue
        elif row == heading:
            yield Unusable(row, "it looks like a header. The first column is taken as good, and the second as bad.")
        elif columns is None:
            two = len(filled) == 2
            yield (
                _pair(row, {"good": filled[0], "bad": filled[1]})
                if two
                else Unusable(row, _miscount(len(filled), 2, advice))
            )
        elif _filled(cells[len(columns) :]):
            yield Unusable(row, _miscount(len(cells), len(columns), advice))
        else:
            yield _pair(row, dict(zip(columns, cells, strict=False)))


def _miscount(found: int, wanted: int, advice: str) -> str:
    return "it has only one sentence." if found == 1 else f"it has {found} cells, not {wanted}. {advice}"
