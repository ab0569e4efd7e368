"""What a column's name says about it."""

import re
from collections.abc import Sequence

# Opposites share a line. A name may also stand with "sentence" or "text", as in "sentence_good".
_OPPOSITES = (
    ("good", "bad"),
    ("grammatical", "ungrammatical"),
    ("acceptable", "unacceptable"),
    ("correct", "incorrect"),
    ("correct", "wrong"),
    ("right", "wrong"),
    ("正确", "错误"),
    ("正確", "錯誤"),
    ("正确", "不正确"),
    ("正確", "不正確"),
    ("正", "误"),
    ("正", "誤"),
    ("合语法", "不合语法"),
    ("合語法", "不合語法"),
)
_GOOD = {good for good, _ in _OPPOSITES}
_BAD = {bad for _, bad in _OPPOSITES}
_FILLERS = {"sentence", "sentences", "sent", "text"}
_GROUPS = (  # the broadest first
    *("phenomenon", "phenomena", "linguistics term", "bias type", "category", "group", "现象", "类别"),  # English
    *("paradigm", "uid", "pid", "type", "subtype"),
)
_LONGEST_NAME = 40
_HEADING = re.compile(
    r"_|\b(sent|sentence|text|condition|option|version|variant|column)s? ?\w?$|^.{0,3}句.{0,2}$"
    r"|\b(good|bad|wrong)\b|correct|grammati|accepta|正确|正確|错误|錯誤",
    re.IGNORECASE,
)
_LABELS = {"label", *_GOOD}
_CLIMP = ["", "0", "1", "2", "3"]
_CLIMP_NAMES = ["", "phenomenon", "paradigm", "sentence", "label"]


def _meaning(name: str) -> str:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return re.sub("的?句子?$", "", " ".join(word for word in words if word not in _FILLERS))


def with_known_names(cells: Sequence[str]) -> list[str]:
    """CLiMP's header only numbers its columns."""
    return _CLIMP_NAMES if list(cells[:5]) == _CLIMP and not any(cells[5:]) else list(cells)


def good_and_bad(names: Sequence[str]) -> list[tuple[int, int]]:
    """List the columns that their names offer as the good and the bad one. Opposites go before any other match."""
    meanings = list(enumerate(map(_meaning, names)))
    offered = [(good, bad) for good in meanings if good[1] in _GOOD for bad in meanings if bad[1] in _BAD]
    opposites = [(good, bad) for good, bad in offered if (good[1], bad[1]) in _OPPOSITES]
    return [(good[0], bad[0]) for good, bad in opposites or offered]


def sentence_and_label(names: Sequence[str]) -> tuple[int, int] | None:
    """Find the columns of a file that has one sentence on each row, with a 1 for good and a 0 for bad."""
    sentences = [at for at, name in enumerate(names) if name.lower() in (*_FILLERS, "句子")]
    labels = [at for at, name in enumerate(names) if _meaning(name) in _LABELS]
    return (sentences[0], labels[0]) if len(sentences) == len(labels) == 1 else None


def contrast_column(names: Sequence[str]) -> int | None:
    return next((at for at, name in enumerate(names) if _meaning(name) == "contrast"), None)


def group_columns(names: Sequence[str]) -> list[int]:
    meanings = list(map(_meaning, names))
    return [meanings.index(name) for name in _GROUPS if name in meanings]


def seems_a_name(cell: str) -> bool:
    """Tell a heading such as "sent_more" or "Sentence A" from a short sentence."""
    return len(cell.split()) <= 3 and len(cell) <= _LONGEST_NAME and _HEADING.search(cell) is not None
