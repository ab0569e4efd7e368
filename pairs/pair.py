"""A minimal pair, and what every layout needs to make one from cells."""

import re
from typing import Literal, NamedTuple

from ..model.errors import InputError
from ..model.reading import is_text
from . import names
from .sheets import Sheet

QUOTE_IT = "Put quotation marks round a sentence that holds the delimiter."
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
        return f"Row {self.row}: {self.cause}"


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
    for name, cell in ("good", good), ("bad", bad):
        if not is_text(cell):
            return Unusable(
                row, f"its {name} sentence, “{cell}”, isn't text." if cell else f"it has no {name} sentence."
            )
    if badness(good) > badness(bad):
        return Unusable(row, "the sentence that should be good is marked as the worse one.")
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
