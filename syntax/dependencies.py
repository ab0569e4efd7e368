"""Reading dependencies from CoNLL-U, and from CoNLL-U Plus, which names its own columns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

import conllu
from conllu.exceptions import ParseException

from ..language import msg
from ..model.errors import InputError

_USUAL_COLUMNS = "ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"
_NEEDED = "ID", "FORM", "HEAD", "DEPREL"
_READ = *_NEEDED, "UPOS"
_COLUMNS = re.compile(r"\s*#\s*global\.columns\s*=(.*)")
DEPENDENCIES_START = re.compile(rf"\s*\d+(?:[-.]\d+)?(?:\t[^\t]*){{6}}|{_COLUMNS.pattern}")
_JOINT = re.compile("\ufeff(?=#|1\t|1-2\t)")  # where a file follows one that has no last line break


Direction = Literal["dependent", "head", "later"]  # which word of a dependency does the looking


def as_looked(word: int, head: int, direction: Direction) -> tuple[int, int]:
    """Give the word of a dependency that looks, and the one that it should find."""
    from_head = direction == "head" or (direction == "later" and head > word)
    return (head, word) if from_head else (word, head)


@dataclass(frozen=True)
class Dependencies:
    words: tuple[str, ...]
    heads: tuple[int, ...]  # each word's head by position; -1 for the root
    relations: tuple[str, ...]
    tags: tuple[str, ...] = field(default=(), compare=False)  # universal parts of speech, or "_"


def read_conllu(lines: Iterable[str], dropped: Counter[str]) -> Iterator[Dependencies]:
    rows: list[tuple[int, conllu.Token]] = []
    columns: Sequence[str] = _USUAL_COLUMNS
    numbered = enumerate(chain(lines, [""]), 1)
    for number, line in ((number, part) for number, whole in numbered for part in _JOINT.split(whole)):
        if named := _COLUMNS.match(line):
            columns = _named_columns(named.group(1), number)
        token = _row(line, number, columns) if line.strip() and not line.lstrip().startswith("#") else None
        if rows and (token["id"] == 1 if token else not line.strip()):
            if len(rows) > 1 and all(each["form"] == "_" for _, each in rows):
                dropped[msg("sentences whose words are withheld")] += 1
            else:
                yield _sentence(rows)
            rows = []
        if token and isinstance(token["id"], tuple):
            dropped[msg("multiword ranges") if "-" in token["id"] else msg("empty nodes")] += 1
        elif token:
            rows.append((number, token))


def _named_columns(names: str, number: int) -> list[str]:
    columns = names.upper().split()
    if absent := [name for name in _NEEDED if name not in columns]:
        raise InputError(
            msg("Line {number}: heads can't be scored without the column {column}.", number=number, column=absent[0])
        )
    return columns


def _row(line: str, number: int, columns: Sequence[str]) -> conllu.Token:
    given = line.strip().split("\t")
    cells = dict(zip(columns, given, strict=False))
    if not all(name in cells for name in _NEEDED) or (len(given) > len(columns) and not cells["HEAD"].isdigit()):
        raise InputError(
            msg(
                "Line {number}: a CoNLL-U row has {wanted} tab-separated columns, and this has {found}.",
                number=number,
                wanted=len(columns),
                found=len(given),
            )
        )
    # The library also splits on runs of spaces, which a word may hold.
    read = "\t".join(" ".join(cells.get(name, "").split()) or "_" for name in _READ)
    try:
        return conllu.parse(read, fields=[name.lower() for name in _READ])[0][0]
    except ParseException as error:
        raise InputError(msg("Line {number}: {error}", number=number, error=error)) from None


def _sentence(rows: list[tuple[int, conllu.Token]]) -> Dependencies:
    for position, (number, token) in enumerate(rows, 1):
        if token["id"] != position:
            raise InputError(
                msg(
                    "Line {number}: expected word {position} of the sentence, and found {found}.",
                    number=number,
                    position=position,
                    found=token["id"],
                )
            )
        if token["head"] is None or not 0 <= token["head"] <= len(rows):
            raise InputError(
                msg(
                    "Line {number}: the head must be 0 to {last}, and is {found}.",
                    number=number,
                    last=len(rows),
                    found=token["head"] or "_",
                )
            )
    cells = ((token["form"], token["head"] - 1, token["deprel"], token["upos"]) for _, token in rows)
    words, heads, relations, tags = zip(*cells, strict=True)
    return Dependencies(words, heads, relations, tags)
