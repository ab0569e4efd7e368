"""A minimal pair, and what every layout needs to make one from cells."""

import re
from typing import Literal, NamedTuple

from ..language import msg
from ..model.errors import InputError
from ..model.reading import is_text
from . import names
from .sheets import Sheet

QUOTE_IT = msg("Put quotation marks round a sentence that holds the delimiter.")
# A linguist's mark before a sentence. A star that another one closes is Markdown's.
_JUDGEMENT = re.compile(r"([*?#]*\*[*?#]*(?= ?[^\s*][^*]*$)|[?#]+(?= ?[^\W\d])) ?")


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
        return msg("Row {row}: {cause}", row=self.row, cause=self.cause)


def refusal(row: int, cause: str) -> InputError:
    """Refuse a whole file for one row's fault."""
    return InputError(str(Unusable(row, cause)))


class Undecided(InputError):
    """The file can be read once the user has said more."""

    def __init__(self, message: str, about: Literal["columns", "order"]) -> None:
        super().__init__(message)
        self.about = about


def badness(sentence: str) -> int:
    mark = _JUDGEMENT.match(sentence)
    return 0 if not mark else 2 if "*" in mark[1] else 1


def unmarked(sentence: str) -> str:
    mark = _JUDGEMENT.match(sentence)
    return sentence[mark.end() :] if mark else sentence


def checked_pair(row: int, good: str, bad: str, contrast: str = "", group: str = "") -> Pair | Unusable:
    if not is_text(good):
        cause = msg("its good sentence, “{cell}”, isn't text.", cell=good) if good else msg("it has no good sentence.")
        return Unusable(row, cause)
    if not is_text(bad):
        cause = msg("its bad sentence, “{cell}”, isn't text.", cell=bad) if bad else msg("it has no bad sentence.")
        return Unusable(row, cause)
    if badness(good) > badness(bad):
        return Unusable(row, msg("the sentence that should be good is marked as the worse one."))
    return Pair(row, unmarked(good), unmarked(bad), unmarked(contrast), group)


def groups_of(sheet: Sheet, *taken: int) -> dict[int, str]:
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
