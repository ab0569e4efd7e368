"""From a file's table to its minimal pairs. What the file doesn't make plain is asked, never guessed."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from ..model.errors import InputError
from ..model.reading import is_text
from . import names
from .likeness import seem_a_pair, seem_cut
from .rows import Row
from .sheets import Sheet

ORDERS = "good-first", "bad-first"  # of two alternating lines
NO_PAIRS = "Found no pairs. Give a good and a bad sentence on each row, as two columns."
_JUDGEMENT = re.compile(
    r"([*?#]*\*[*?#]*(?= ?[^\s*][^*]*$)|[?#]+(?= ?[^\W\d])) ?"
)  # a linguist's mark before a sentence
_LABELS = dict.fromkeys(("1", "1.0", "true", "good"), True) | dict.fromkeys(("0", "0.0", "false", "bad"), False)
_QUOTE_IT = "Put quotation marks round a sentence that holds the delimiter."
_NAMES_LISTED = 12


class Pair(NamedTuple):
    row: int  # from 1, as a spreadsheet counts
    good: str
    bad: str
    contrast: str = ""  # what to patch into, in place of `bad`
    group: str = ""  # such as its phenomenon


class Unusable(NamedTuple):
    row: int
    cause: str

    def __str__(self) -> str:
        return f"Row {self.row}: {self.cause}"


class Undecided(InputError):
    """The file can be read once the user has said more."""

    def __init__(self, message: str, about: Literal["columns", "order"]) -> None:
        super().__init__(message)
        self.about = about


Layout = Literal["columns", "labelled rows", "starred lines", "lines"]


def layout_of(sheet: Sheet) -> Layout:
    if not names.good_and_bad(sheet.headings) and names.sentence_and_label(sheet.headings):
        return "labelled rows"
    has_columns = sheet.header or sheet.holds_pairs or len(sheet.text_columns) > 1
    if has_columns:
        return "columns"
    marks = [max(map(_badness, row.cells), default=0) for row in sheet.rows]
    is_starred = len(marks) > 1 and all(first != second for first, second in zip(marks[::2], marks[1::2], strict=False))
    return "starred lines" if is_starred else "lines"


def read_pairs(sheet: Sheet, columns: Sequence[str] = (), order: str = "") -> Iterator[Pair | Unusable]:
    """`columns` names the good one and the bad one. `order` is one of ORDERS, for a file with a sentence a line."""
    if not sheet.rows:
        raise InputError(NO_PAIRS)
    layout = "columns" if columns and len(sheet.names) > 1 else layout_of(sheet)
    if layout == "lines" and not order:
        raise _about_lines(sheet)
    if layout in ("lines", "starred lines"):
        return _alternating(sheet, order)
    if order and layout == "columns":
        raise Undecided("This file has several columns of text, and not one sentence on each line.", "columns")
    return _labelled(sheet) if layout == "labelled rows" else _side_by_side(sheet, columns)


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
    listed = ", ".join(f"“{known[at][:40]}”" for at in islice(sheet.text_columns, _NAMES_LISTED))
    if not wanted:
        if plain := plain_columns(sheet):
            return plain
        question = f"This file doesn't say which {kind} has the good sentence, and which the bad one."
        raise Undecided(f"{question} The {kind}s with text are {listed or 'none'}.", "columns")

    def find(name: str) -> int:
        if name in known:
            return known.index(name)
        if len(alike := [at for at, each in enumerate(known) if each.casefold() == name.casefold()]) == 1:
            return alike[0]
        if name.isdecimal() and 1 <= int(name[:9]) <= len(known):
            return int(name) - 1
        raise Undecided(f"This file has no {kind} “{name[:40]}”. Those with text are {listed}.", "columns")

    good, bad = map(find, wanted)
    if good == bad:
        raise Undecided(f"The good and the bad sentence can't be the same {kind}.", "columns")
    return good, bad


def _side_by_side(sheet: Sheet, wanted: Sequence[str]) -> Iterator[Pair | Unusable]:
    good, bad = _chosen_columns(sheet, wanted)  # before the first pair is asked for
    if not sheet.header and not wanted:
        return _two_unnamed_columns(sheet)
    return _named_columns(sheet, good, bad)


def _named_columns(sheet: Sheet, good: int, bad: int) -> Iterator[Pair | Unusable]:
    contrast = names.contrast_column(sheet.headings)
    groups = _groups(sheet, good, bad)
    width = len(sheet.headings) or _usual_width(sheet)
    yield from (Unusable(row.number, "it lies above the header.") for row in sheet.above if row.holds_pair)
    if sheet.header and sheet.is_guessed and len(sheet.header.cell(good).split()) > 2:
        yield Unusable(sheet.header.number, "it was taken for a header. If it is a pair, put good and bad above it.")
    for row in sheet.rows:
        if row.fault:
            yield Unusable(row.number, row.fault)
        elif any(row.cells[width:]) and (sheet.cuts_prose or sheet.header):
            yield Unusable(row.number, f"it has {len(row.cells)} cells, not {width}. {_QUOTE_IT}")
        elif row.is_prose and _is_cut(row.cell(min(good, bad)), row.cell(max(good, bad))):
            yield Unusable(row.number, f"it looks like a sentence that was cut in two. {_QUOTE_IT}")
        else:
            yield _pair(row.number, row.cell(good), row.cell(bad), row.cell(contrast), groups[row.number])


def _usual_width(sheet: Sheet) -> int:
    widths = [len(row.cells) for row in sheet.sample]
    return max(sorted(widths), key=widths.count)


def _is_cut(first: str, second: str) -> bool:
    return is_text(first) and is_text(second) and seem_cut(_unmarked(first), _unmarked(second))


def _two_unnamed_columns(sheet: Sheet) -> Iterator[Pair | Unusable]:
    """The first is the good one, unless the marks say otherwise."""
    twos = [row.filled for row in sheet.rows if len(row.filled) == 2]
    marks_first = any(_badness(first) > _badness(second) for first, second in twos)
    for row in sheet.rows:
        if row.fault or len(row.filled) != 2:
            many = f"it has {len(row.filled)} cells, not 2. {_QUOTE_IT}"
            yield Unusable(row.number, row.fault or (many if row.filled[1:] else "it has only one sentence."))
            continue
        first, second = row.filled
        if sheet.cuts_prose and (row.is_prose or not seem_a_pair(_unmarked(first), _unmarked(second))):
            yield Unusable(
                row.number, "its two cells don't look like a pair. If they are, name the columns good and bad."
            )
        elif marks_first and _badness(first) == _badness(second):
            yield Unusable(row.number, "it stars neither sentence, while other rows star their first.")
        else:
            yield _pair(row.number, *sorted(row.filled, key=_badness))


def _labelled(sheet: Sheet) -> Iterator[Pair | Unusable]:
    """Each two rows are a pair, and a label tells the good one."""
    sentence, label = names.sentence_and_label(sheet.headings) or (0, 0)
    groups = _groups(sheet, sentence, label)
    twos = _in_twos(sheet.rows)
    for first, second in twos:
        for row in first, second:
            if any(row.cells[len(sheet.headings) :]) or row.cell(label).lower() not in _LABELS:
                raise InputError(
                    f"Row {row.number}: {row.fault or f'its label must be 1 for good or 0 for bad. {_QUOTE_IT}'}"
                )
        if _LABELS[first.cell(label).lower()] == _LABELS[second.cell(label).lower()]:
            raise InputError(f"Rows {first.number} and {second.number} should be a pair, but have the same label.")
    ordered = (two if _LABELS[two[0].cell(label).lower()] else two[::-1] for two in twos)
    return (
        _pair(min(good.number, bad.number), good.cell(sentence), bad.cell(sentence), group=groups[good.number])
        for good, bad in ordered
    )


def _about_lines(sheet: Sheet) -> Undecided:
    question = "If each two lines make a pair, say which of them is the good sentence."
    if mark := next((mark for mark in ";," if all(mark in row.cell(0) for row in sheet.sample)), None):
        question = f"If “{mark}” does part two sentences, put good{mark}bad on a first line. {question}"
    return Undecided(f"No line holds a pair of sentences. {question}", "order")


def _alternating(sheet: Sheet, order: str) -> Iterator[Pair | Unusable]:
    """Each two lines are a pair. Without an order, the marks tell the good one."""
    rows = sheet.rows
    if len(rows) % 2 and re.fullmatch(r"sentences?|texts?|句子", rows[0].filled[-1] if rows[0].filled else "", re.I):
        rows = rows[1:]
    texts = {row.number: [cell for cell in row.cells if is_text(cell)] for row in rows}
    for row in rows:
        if len(texts[row.number]) != 1:  # without it, all later lines would be paired wrongly
            raise InputError(f"Row {row.number}: {row.fault or 'it should hold exactly one sentence.'}")
    for first, second in _in_twos(rows):
        two = texts[first.number] + texts[second.number]
        good, bad = sorted(two, key=_badness) if not order else two if order == "good-first" else two[::-1]
        yield _pair(first.number, good, bad)


def _in_twos(rows: Sequence[Row]) -> list[tuple[Row, Row]]:
    if len(rows) % 2:
        raise InputError(f"There are {len(rows):,} sentences, so one has no partner. Remove any title or stray line.")
    return list(zip(rows[::2], rows[1::2], strict=True))


def _groups(sheet: Sheet, *taken: int) -> dict[int, str]:
    """Give each row's group, from the broadest column that sorts the pairs into several named ones."""
    numbers = [row.number for row in sheet.rows]
    for column in names.group_columns(sheet.headings):
        cells = [row.cell(column) for row in sheet.rows]
        named = [cell for cell in cells if cell]
        if column not in taken and len(set(named)) > 1 and any(map(is_text, named)):
            if cells[0] and len(set(named)) == len(named):  # merged cells name a group only where it starts
                for at in range(1, len(cells)):
                    cells[at] = cells[at] or cells[at - 1]
            return dict(zip(numbers, cells, strict=True))
    return dict.fromkeys(numbers, "")


def _badness(sentence: str) -> int:
    mark = _JUDGEMENT.match(sentence)
    return 0 if not mark else 2 if "*" in mark[1] else 1


def _unmarked(sentence: str) -> str:
    mark = _JUDGEMENT.match(sentence)
    return sentence[mark.end() :] if mark else sentence


def _pair(row: int, good: str, bad: str, contrast: str = "", group: str = "") -> Pair | Unusable:
    for name, cell in ("good", good), ("bad", bad):
        if not is_text(cell):
            return Unusable(
                row, f"its {name} sentence, “{cell}”, isn't text." if cell else f"it has no {name} sentence."
            )
    if _badness(good) > _badness(bad):
        return Unusable(row, "the sentence that should be good is marked as the worse one.")
    return Pair(row, _unmarked(good), _unmarked(bad), _unmarked(contrast), group)
