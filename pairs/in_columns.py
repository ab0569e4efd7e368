"""Pairs whose two sentences stand side by side."""

from collections.abc import Iterator, Sequence
from itertools import islice

from ..language import listed, msg, sentences
from ..model.reading import is_text
from . import names
from .likeness import seem_a_pair, seem_cut
from .pair import QUOTE_IT, Pair, Undecided, Unusable, badness, checked_pair, groups_of, unmarked
from .sheets import Sheet

_NAMES_LISTED = 12
_WHICH = {
    "column": msg("The table doesn't say which column has the good sentence, and which the bad one."),
    "field": msg("The data doesn't say which field has the good sentence, and which the bad one."),
    "condition": msg("The data doesn't say which condition has the good sentence, and which the bad one."),
}
_THE_SAME = {
    "column": msg("The good and the bad sentence can't be the same column."),
    "field": msg("The good and the bad sentence can't be the same field."),
    "condition": msg("The good and the bad sentence can't be the same condition."),
}


def side_by_side(sheet: Sheet, wanted: Sequence[str]) -> Iterator[Pair | Unusable]:
    good, bad = _chosen_columns(sheet, wanted)  # before the first pair is asked for
    if not sheet.header and not wanted:
        return _two_unnamed_columns(sheet)
    return _named_columns(sheet, good, bad)


def plain_columns(sheet: Sheet) -> tuple[int, int] | None:
    """Give the good and the bad column, if the file leaves no doubt about them."""
    if sheet.header:
        offered = names.good_and_bad(sheet.headings)
        with_text = [each for each in offered if set(each) <= set(sheet.text_columns)]
        return offered[0] if len(offered) == 1 else with_text[0] if len(with_text) == 1 else None
    twos = [row for row in sheet.sample if len(row.filled) == 2]
    if not sheet.holds_pairs or 2 * len(twos) <= sum(len(row.filled) > 1 for row in sheet.sample):
        return None
    good, bad = (at for at, cell in enumerate(twos[0].cells) if cell)
    return good, bad


def _chosen_columns(sheet: Sheet, wanted: Sequence[str]) -> tuple[int, int]:
    kind, known = sheet.column_is, sheet.names
    with_text = [f"“{known[at][:40]}”" for at in islice(sheet.text_columns, _NAMES_LISTED)]
    offer = msg("Those with text are {names}.", names=listed(with_text)) if with_text else msg("None of them has text.")
    if not wanted:
        if plain := plain_columns(sheet):
            return plain
        raise Undecided(sentences(_WHICH[kind], offer), "columns")

    def find(name: str) -> int:
        if name in known:
            return known.index(name)
        if len(alike := [at for at, each in enumerate(known) if each.casefold() == name.casefold()]) == 1:
            return alike[0]
        if name.isdecimal() and 1 <= int(name[:9]) <= len(known):
            return int(name) - 1
        raise Undecided(sentences(_has_no(kind, name[:40]), offer), "columns")

    good, bad = map(find, wanted)
    if good == bad:
        raise Undecided(_THE_SAME[kind], "columns")
    return good, bad


def _has_no(kind: str, name: str) -> str:
    return {
        "column": msg("The table has no column “{name}”.", name=name),
        "field": msg("The data has no field “{name}”.", name=name),
        "condition": msg("The data has no condition “{name}”.", name=name),
    }[kind]


def _too_many(cells: int, wanted: int) -> str:
    return sentences(msg("it has {cells} cells, not {wanted}.", cells=cells, wanted=wanted), QUOTE_IT)


def _named_columns(sheet: Sheet, good: int, bad: int) -> Iterator[Pair | Unusable]:
    contrast = names.contrast_column(sheet.headings)
    groups = groups_of(sheet, good, bad)
    width = len(sheet.headings) or _usual_width(sheet)
    yield from (Unusable(row.number, msg("it lies above the header.")) for row in sheet.above if row.holds_pair)
    if sheet.header and sheet.is_guessed and len(sheet.header.cell(good).split()) > 2:
        yield Unusable(
            sheet.header.number, msg("it was taken for a header. If it is a pair, put good and bad above it.")
        )
    for row in sheet.rows:
        if row.fault:
            yield Unusable(row.number, row.fault)
        elif any(row.cells[width:]) and (sheet.cuts_prose or sheet.header):
            yield Unusable(row.number, _too_many(len(row.cells), width))
        elif row.is_prose and _is_cut(row.cell(min(good, bad)), row.cell(max(good, bad))):
            yield Unusable(row.number, sentences(msg("it looks like a sentence that was cut in two."), QUOTE_IT))
        else:
            yield checked_pair(row.number, row.cell(good), row.cell(bad), row.cell(contrast), groups[row.number])


def _usual_width(sheet: Sheet) -> int:
    widths = [len(row.cells) for row in sheet.sample]
    return max(sorted(widths), key=widths.count)


def _is_cut(first: str, second: str) -> bool:
    return is_text(first) and is_text(second) and seem_cut(unmarked(first), unmarked(second))


def _two_unnamed_columns(sheet: Sheet) -> Iterator[Pair | Unusable]:
    """The first is the good one, unless the marks say otherwise."""
    twos = [row.filled for row in sheet.rows if len(row.filled) == 2]
    marks_first = any(badness(first) > badness(second) for first, second in twos)
    for row in sheet.rows:
        if row.fault or len(row.filled) != 2:
            many = _too_many(len(row.filled), 2)
            yield Unusable(row.number, row.fault or (many if row.filled[1:] else msg("it has only one sentence.")))
            continue
        first, second = row.filled
        if sheet.cuts_prose and (row.is_prose or not seem_a_pair(unmarked(first), unmarked(second))):
            yield Unusable(
                row.number, msg("its two cells don't look like a pair. If they are, name the columns good and bad.")
            )
        elif marks_first and badness(first) == badness(second):
            yield Unusable(row.number, msg("it stars neither sentence, while other rows star their first."))
        else:
            yield checked_pair(row.number, *sorted(row.filled, key=badness))
