"""From a file's table to its minimal pairs. What the file doesn't make plain is asked, never guessed."""

from collections.abc import Iterator, Sequence
from typing import Literal

from ..language import msg
from ..model.errors import InputError
from . import names
from .in_columns import side_by_side
from .in_lines import about_lines, alternating, labelled, stars_decide
from .pair import Pair, Undecided, Unusable
from .sheets import Sheet

ORDERS = "good-first", "bad-first"  # of two alternating lines
NO_PAIRS = msg("Found no pairs. Give a good and a bad sentence on each row, as two columns.")


Layout = Literal["columns", "labelled", "starred", "lines"]


def layout_of(sheet: Sheet) -> Layout:
    if not names.good_and_bad(sheet.headings) and names.sentence_and_label(sheet.headings):
        return "labelled"
    if sheet.header or sheet.holds_pairs or len(sheet.text_columns) > 1:
        return "columns"
    return "starred" if stars_decide(sheet) else "lines"


def read_pairs(sheet: Sheet, columns: Sequence[str] = (), order: str = "") -> Iterator[Pair | Unusable]:
    """`columns` names the good one and the bad one. `order` is one of ORDERS, for a file with a sentence a line."""
    if not sheet.rows:
        raise InputError(NO_PAIRS)
    layout = "columns" if columns and len(sheet.names) > 1 else layout_of(sheet)
    if layout == "lines" and not order:
        raise about_lines(sheet)
    if layout in ("lines", "starred"):
        return alternating(sheet, order)
    if order and layout == "columns":
        raise Undecided(msg("There are several columns of text, and not one sentence on each line."), "columns")
    return labelled(sheet) if layout == "labelled" else side_by_side(sheet, columns)
