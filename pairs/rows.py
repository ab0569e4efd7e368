"""Cutting a file into rows of cells: delimited text, a workbook or JSON."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..language import msg
from ..model.pausing import pause
from .likeness import holds_pair, is_closed

PROSE_DELIMITERS = ",", ";"
_LINES_IN_A_ROW = 10
_BROKEN = msg("a quotation mark in it isn't closed where its cell ends, or a cell is too long.")
_EXAMPLE_NUMBER = re.compile(r"^((\(\d{1,3}[a-f]?\)|\d{1,3}[a-f]?[.)]|\(?[a-f][.)])( |$)){1,2}")
_RULE = re.compile(r":?-{2,}:?|:-:?|-:")


class Row(NamedTuple):
    number: int  # from 1, as a spreadsheet counts
    cells: Sequence[str]
    fault: str = ""  # why it has no cells
    is_prose: bool = False  # whether a delimiter stands as in a sentence: after a word, and before a space

    @staticmethod
    def of(number: int, cells: Sequence[str]) -> "Row":
        return Row(number, [" ".join(cell.split()) for cell in cells])

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def holds_pair(self) -> bool:
        return not self.is_prose and holds_pair(self.cells)

    @property
    def is_rule(self) -> bool:
        """Whether it is the line of dashes under a Markdown table's header."""
        return bool(self.filled) and all(map(_RULE.fullmatch, self.filled))

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


def delimited_rows(lines: Sequence[str], delimiter: str) -> Iterator[Row]:
    """A quoted cell may go on over a few lines."""
    at = number = 0
    while at < len(lines):
        pause()
        number += 1
        line = lines[at]
        if delimiter == "|" and line.lstrip().startswith("|"):  # Markdown's outer bars
            line = line.strip()[1:].removesuffix("|")
        cells, used = _quoted(lines, at, line, delimiter) if '"' in line else (line.split(delimiter), 1)
        if cells is None:
            yield Row(number, [], _BROKEN if used == 1 else _joined_lines(at, used))
        else:
            yield Row.of(number, cells)._replace(is_prose=_is_prose(line, delimiter))
        at += used


def _is_prose(line: str, delimiter: str) -> bool:
    if delimiter not in PROSE_DELIMITERS or f"{delimiter} " not in line:
        return False
    unquoted = re.sub(rf'(^|{delimiter}) *"(?:[^"]|"")*("|$)', r"\1.", line)
    return not all(map(is_closed, unquoted.split(f"{delimiter} ")[:-1]))


def _joined_lines(at: int, used: int) -> str:
    return msg(
        "a quotation mark joins lines {first} to {last} into one cell. Close it, or remove it.",
        first=at + 1,
        last=at + used,
    )


def _quoted(lines: Sequence[str], at: int, line: str, delimiter: str) -> tuple[list[str] | None, int]:
    """Give a row's cells, or None if they are in doubt, and how many lines it takes."""
    ahead = [line, *lines[at + 1 : at + _LINES_IN_A_ROW]]
    reader = csv.reader(ahead, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        cells = None
    # Typed and not saved, a sentence may start with a quotation. Only tabs and bars then leave no doubt.
    if (cells is None and delimiter not in PROSE_DELIMITERS) or (delimiter == "\t" and "\t" in "".join(cells or ())):
        return line.split(delimiter), 1
    if cells is None:
        return None, 1
    swallowed = [cell for cell in cells if "\n" in cell and delimiter in cell]
    is_stray = swallowed and any(holds_pair(part.split(delimiter)) for cell in swallowed for part in cell.split("\n"))
    return None if is_stray else cells, reader.line_num


def without_example_numbers(rows: Sequence[Row]) -> Sequence[Row]:
    """Drop the "(1) a." and "2." of a handout, if most rows start so and they aren't all the same."""
    found = [label[0] for row in rows for cell in row.filled if (label := _EXAMPLE_NUMBER.match(cell))]
    numbered = sum(bool(row.filled and _EXAMPLE_NUMBER.match(row.filled[0])) for row in rows)
    if 2 * numbered <= len(rows) or (len(found) > 1 and len(set(found)) == 1):
        return rows
    return [row._replace(cells=[_EXAMPLE_NUMBER.sub("", cell) for cell in row.cells]) for row in rows]


def is_json(lines: Sequence[str]) -> bool:
    start = "".join(lines[:50])
    return bool(
        re.match(r'\s*(\[\s*\[|(\[\s*)?\{)\s*"', start) or re.search(r'^\s*\{\s*"[^"\n]*"\s*:', start, re.MULTILINE)
    )


def whole_json(lines: Sequence[str]) -> Any:
    """Give the one value that the lines hold together, or None, as for JSON Lines."""
    try:
        return json.loads("".join(lines))
    except (ValueError, RecursionError):
        return None


def json_lines(lines: Sequence[str]) -> Iterator[tuple[int, Any]]:
    """Number the lines' values. A line that has none gives its error."""
    for number, line in enumerate(lines, 1):
        pause()
        if line.strip():
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError) as error:
                yield number, error


def record_rows(records: Sequence[tuple[int, Any]], names: Sequence[str]) -> Iterator[Row]:
    for number, record in records:
        if isinstance(record, Exception):
            reason = getattr(record, "msg", msg("too deep"))
            yield Row(number, [], msg("it isn't a line of JSON: {reason}.", reason=reason))
        elif not isinstance(record, dict):
            yield Row(number, [], msg("it isn't a JSON object, with a name for each sentence."))
        else:
            yield Row.of(number, [as_cell(record.get(name)) for name in names])


def as_cell(value: Any) -> str:
    return str(value) if isinstance(value, str | int | float) else ""
