"""Reading treebanks as people save them: Penn trees and CoNLL-U, a sentence at a time."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from io import TextIOWrapper
from itertools import chain
from pathlib import Path
from typing import IO

import conllu
from conllu.exceptions import ParseException

from ..model.errors import InputError, TooLongError
from .tree import Bracket, Tree, unescape

MAX_DEPTH = 200
MAX_LINE_CHARACTERS = 1_000_000
_TOKEN = re.compile(r"[()]|[^\s()]+")
_ROOTS = {"", "TOP", "ROOT", "S1"}
_NEW_ROOT = re.compile(r"\(\s*(?:\(|TOP\b|ROOT\b)")
_CONLLU_ROW = re.compile(r"\s*\d+(?:[-.]\d+)?(?:\t[^\t]*){6}")
_TREE_START = re.compile(r"\s*\(\s*(?:\(|[^\s()]*\s*(?:\(|$))")


@dataclass(frozen=True)
class Dependencies:
    words: tuple[str, ...]
    heads: tuple[int, ...]  # each word's head by position; -1 for the root
    relations: tuple[str, ...]


def read_lines(source: Path | IO[bytes]) -> Iterator[str]:
    """The lines of a UTF-8 file, or of standard input for the path `-`."""
    if isinstance(source, Path) and str(source) == "-":
        source = sys.stdin.buffer
    try:
        with source.open("rb") if isinstance(source, Path) else nullcontext(source) as stream:
            text = TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape")
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
                if len(line) > MAX_LINE_CHARACTERS:
                    raise InputError(f"Line {number} is longer than the limit of {MAX_LINE_CHARACTERS:,} characters.")
                if re.search("[\0\udc80-\udcff]", line):
                    raise InputError(f"Line {number} isn't UTF-8 text. Save the file as UTF-8.")
                yield line
            text.detach()
    except OSError as error:
        raise InputError(f"Can't read {source}: {error.strerror}.") from None


def read_treebank(lines: Iterable[str]) -> Iterator[Tree] | Iterator[Dependencies]:
    """Read either format; the first line of data tells which."""
    lines = iter(lines)
    for above, line in enumerate(lines):
        # Blank stand-ins for the lines above keep the line numbers true.
        if _CONLLU_ROW.match(line):
            return read_conllu(chain(["\n"] * above, [line], lines))
        if _TREE_START.match(line):
            return read_trees(chain(["\n"] * above, [line], lines))
    raise InputError(
        "Found no Penn trees, such as (S (NP (PRP It)) (VP (VBZ works))), and no tab-separated CoNLL-U rows."
    )


def read_trees(lines: Iterable[str]) -> Iterator[Tree]:
    """Read Penn trees, dropping the root, function tags, indices and traces."""
    builder: _Builder | None = None
    for number, line in enumerate(lines, 1):
        if builder is None and not _TREE_START.match(line):
            if line.lstrip().startswith(")") or (line.rstrip().endswith("))") and not line.lstrip().startswith("#")):
                raise InputError(
                    f"Line {number}: this is outside any tree. A '(' is missing, or a ')' above is one too many."
                )
            continue  # a comment or a title
        if builder is not None and _NEW_ROOT.match(line) and builder.words:
            raise builder.unclosed()
        for token in _TOKEN.findall(line):
            if builder is None and token != "(":
                raise InputError(
                    f"Line {number}: {token[:30]!r} comes after the tree has closed. A ')' is one too many."
                )
            builder = builder or _Builder(number)
            builder.take(token, number)
            if not builder.open:
                if builder.words:
                    yield builder.tree()
                builder = None
    if builder is not None:
        raise builder.unclosed()


@dataclass
class _Node:
    start: int
    slot: int
    label: str | None = None
    word: str | None = None
    has_children: bool = False


class _Builder:
    """One tree, read a token at a time."""

    def __init__(self, first_line: int) -> None:
        self.first_line = first_line
        self.open: list[_Node] = []
        self.words: list[str] = []
        self.tags: list[str] = []
        self.slots: list[Bracket | None] = []

    def take(self, token: str, line: int) -> None:
        node = self.open[-1] if self.open else None
        if node is None or token == "(":
            self._open(node, line)
        elif token == ")":
            self._close(self.open.pop(), line)
        elif node.label is None and not node.has_children:
            node.label = token
        elif node.word is None and not node.has_children:
            node.word = token
        else:
            raise InputError(
                f"Line {line}: the word {token[:30]!r} has no tag of its own. Write each word as (TAG word)."
            )

    def _open(self, parent: _Node | None, line: int) -> None:
        if parent is not None:
            if parent.word is not None:
                raise InputError(
                    f"Line {line}: ({parent.label} {parent.word[:30]} needs a ')', or the word needs a tag."
                )
            parent.has_children = True
        if len(self.open) >= MAX_DEPTH:
            raise InputError(f"Line {line}: the tree is nested deeper than the limit of {MAX_DEPTH} brackets.")
        self.open.append(_Node(len(self.words), len(self.slots)))
        self.slots.append(None)

    def _close(self, node: _Node, line: int) -> None:
        label = node.label or ""
        if node.word is not None:
            if label != "-NONE-":
                self.words.append(unescape(node.word))
                self.tags.append(label)
        elif not node.has_children:
            raise InputError(f"Line {line}: ({label}) is empty. Write each word as (TAG word).")
        elif node.start < len(self.words) and (category := re.split("[-=]", label)[0]) not in _ROOTS:
            self.slots[node.slot] = Bracket(category, node.start, len(self.words))

    def tree(self) -> Tree:
        return Tree(tuple(self.words), tuple(self.tags), tuple(filter(None, self.slots)))

    def unclosed(self) -> InputError:
        return InputError(
            f"Line {self.first_line}: the tree that starts here never closes; it lacks {len(self.open)} ')'."
        )


def read_conllu(lines: Iterable[str]) -> Iterator[Dependencies]:
    """Read CoNLL-U, leaving out multiword ranges and empty nodes."""
    rows: list[tuple[int, conllu.Token]] = []
    for number, line in enumerate(chain(lines, [""]), 1):
        token = _conllu_row(line, number) if line.strip() and not line.lstrip().startswith("#") else None
        if rows and (token["id"] == 1 if token else not line.strip("\r\n\t ")):
            yield _dependencies(rows)
            rows = []
        if token and isinstance(token["id"], int):
            rows.append((number, token))


def _conllu_row(line: str, number: int) -> conllu.Token:
    columns = line.strip().split("\t")
    if len(columns) < 8:
        raise InputError(f"Line {number}: a CoNLL-U row has 10 tab-separated columns, and this has {len(columns)}.")
    try:
        # The library also splits on runs of spaces, which a word may hold.
        return conllu.parse("\t".join(re.sub(r"\s+", " ", column).strip() or "_" for column in columns[:8]))[0][0]
    except ParseException as error:
        raise InputError(f"Line {number}: {error}") from None


def _dependencies(rows: list[tuple[int, conllu.Token]]) -> Dependencies:
    for position, (number, token) in enumerate(rows, 1):
        if token["id"] != position:
            raise InputError(f"Line {number}: expected word {position} of the sentence, and found {token['id']}.")
        if token["head"] is None or not 0 <= token["head"] <= len(rows):
            raise InputError(f"Line {number}: the head must be 0 to {len(rows)}, and is {token['head'] or '_'}.")
    words, heads, relations = zip(*((t["form"], t["head"] - 1, t["deprel"]) for _, t in rows), strict=True)
    return Dependencies(words, heads, relations)


def read_one_tree(text: str, most_characters: int) -> Tree:
    """A tree that someone pasted."""
    if len(text) > most_characters:
        raise TooLongError(f"The tree has {len(text):,} characters; the limit is {most_characters:,}.")
    trees = list(read_trees(text.lstrip("\ufeff").splitlines()))
    if len(trees) != 1:
        advice = "The Treebank page takes many." if trees else "A tree looks like (S (NP (PRP She)) (VP (VBD left)))."
        raise InputError(f"Paste one tree; this has {len(trees)}. {advice}")
    return trees[0]
