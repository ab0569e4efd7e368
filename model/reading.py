"""Reading people's files: lines of UTF-8, or the rows of an .xlsx workbook."""

import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

from ..language import listed, msg, sentences
from .errors import HeadscopeError, InputError, TooLongError, first_line
from .pausing import pause

Source = Path | IO[bytes]  # the path "-" is standard input
MAX_LINE_CHARACTERS = 1_000_000
MAX_UNPACKED_MB = 50
_MOST_ROWS = 1_048_576  # Excel's own limit
_MOST_COLUMNS = 100
_NUMBER = re.compile(r"[-+]?\d+([.,:/-]\d+)*( \d\d:\d\d:\d\d)?%?")  # or a date
_NO_TEXT = re.compile(r"true|false|nan|#n/a|#(name\?|(value|ref|num|null|div/0)!)", re.IGNORECASE)


def is_workbook(name: str) -> bool:
    return name.lower().endswith(".xlsx")


def is_text(cell: str) -> bool:
    """Tell a cell that may be a sentence from a number, a truth value or a spreadsheet's error."""
    return bool(cell.strip()) and not _NUMBER.fullmatch(cell.strip()) and not _NO_TEXT.fullmatch(cell.strip())


@contextmanager
def _opened(source: Source) -> Iterator[IO[bytes]]:
    if isinstance(source, Path) and str(source) == "-":
        source = sys.stdin.buffer
    try:
        with source.open("rb") if isinstance(source, Path) else nullcontext(source) as stream:
            yield stream
    except OSError as error:
        raise InputError(msg("Can't read {path}: {cause}.", path=source, cause=error.strerror)) from None


def read_lines(source: Source) -> Iterator[str]:
    with _opened(source) as stream:
        text = TextIOWrapper(stream, encoding="utf-8", errors="surrogateescape")
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
            if len(line) > MAX_LINE_CHARACTERS:
                raise InputError(
                    msg(
                        "Line {number} is longer than the limit of {most:,} characters.",
                        number=number,
                        most=MAX_LINE_CHARACTERS,
                    )
                )
            if re.search("[\0\udc80-\udcff]", line):
                advice = msg("Save the file as UTF-8; in Excel that is “CSV UTF-8”.")
                raise InputError(sentences(msg("Line {number} isn't UTF-8 text.", number=number), advice))
            yield line.lstrip("\ufeff")  # files that were joined each bring a byte-order mark
        text.detach()


def check_rows(count: int, most: int | None) -> None:
    if most is not None and count > most:
        raise TooLongError(msg("This file has more than {most:,} rows.", most=most))


def read_workbook(source: Source, most_rows: int | None = None) -> list[list[str]]:
    """Give the rows of the one sheet that has any, each cell as its text."""
    with _opened(source) as stream:
        try:
            sheets = _filled_sheets(stream, most_rows)
        except HeadscopeError:
            raise
        except Exception as error:  # a zip of XML can be wrong in many ways
            advice = msg("Save it again as an Excel workbook with no password, or as “CSV UTF-8”.")
            raise InputError(
                sentences(msg("This isn't a readable .xlsx file ({cause}).", cause=first_line(error)), advice)
            ) from None
    if len(sheets) > 1:
        names = listed(f"“{name}”" for name in islice(sheets, 5))
        raise InputError(
            msg("This workbook has several sheets with data: {names}. Hide or delete all but one.", names=names)
        )
    return next(iter(sheets.values()), [])


def _filled_sheets(stream: IO[bytes], most_rows: int | None) -> dict[str, list[list[str]]]:
    import openpyxl  # slow to import, and seldom needed

    unpacked = sum(part.file_size for part in ZipFile(stream).infolist())  # no part is read past the size it states
    if unpacked > MAX_UNPACKED_MB * 1_000_000:
        raise TooLongError(
            msg(
                "This workbook unpacks to {size:,.0f} MB, and the limit is {most} MB.",
                size=unpacked / 1000000.0,
                most=MAX_UNPACKED_MB,
            )
        )
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles that it wouldn't keep
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        sheets = {sheet.title: _rows(sheet, most_rows) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    return {name: rows for name, rows in sheets.items() if any(rows)}


def _rows(sheet: Any, most_rows: int | None) -> list[list[str]]:
    sheet.reset_dimensions()  # some programs state them wrongly
    rows, filled = [], 0
    for values in islice(sheet.iter_rows(values_only=True), _MOST_ROWS):
        pause()
        # Excel writes a carriage return as _x000D_.
        cells = ["" if value is None else str(value).replace("_x000D_", "") for value in values[:_MOST_COLUMNS]]
        rows.append(cells if any(map(str.strip, cells)) else [])
        filled += bool(rows[-1])
        check_rows(filled, most_rows)
    return rows


def read_texts(name: str, source: Source) -> Iterator[str]:
    """Give a text for each line of a file, or for each row of a workbook's one column of text."""
    if not is_workbook(name):
        yield from read_lines(source)
        return
    rows = read_workbook(source)
    counts = Counter(at for row in rows for at, cell in enumerate(row) if is_text(cell))
    columns = [at for at, count in counts.items() if 2 * count > max(counts.values())]
    if len(columns) > 1:
        raise InputError(
            msg(
                "This workbook has {count} columns of text. Keep only the one that holds your texts.",
                count=len(columns),
            )
        )
    for row in rows if columns else ():
        yield " ".join(row[columns[0]].splitlines()) if columns[0] < len(row) else ""
