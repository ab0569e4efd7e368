"""Reading Penn trees, with the habits of the treebanks that use them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..language import msg
from ..model.errors import InputError
from .tree import Bracket, Tree, unescape

MAX_DEPTH = 200
TREE_START = re.compile(r"\s*\(\s*(?:\(|[^\s()]*\s*(?:\(|$)|[A-Z][^()]*\(.*\)\s*$)")
LINE_NAME = re.compile(r"(?:[^\s()]+\t|\d+[.:]? )\s*(?=\(.*\)\s*\)\s*$)")  # before a tree on its line
_TIGER_TAG = r"(?<=\()\$\((?=\s)"  # `$(`, for German's brackets and quotes
# A byte-order mark stands wherever files were joined.
_TOKEN = re.compile(rf"{_TIGER_TAG}|[()]|(?:\\\(|[^\s()\ufeff])+")
_TOKEN_WITH_ESCAPES = re.compile(rf"{_TIGER_TAG}|[()]|(?:\\[()]|[^\s()\ufeff])+")
_NO_BREAK_SPACES = "\u00a0\u2007\u202f"
_ROOTS = {"", "TOP", "ROOT", "S1"}
_NEW_ROOT = re.compile(r"\(\s*(?:\(|TOP\b|ROOT\b)")

# The Penn historical corpora, and those modelled on them, have no -NONE-.
_NOTES = {"CODE", "METADATA", "-DFL-"}  # the last is Switchboard's
_SILENT_PHRASE = re.compile(r"C|W?(?:NP|PP|ADVP|ADJP|QP|NUMP)|CP|IP|VP|WPRO|XP")
_TRACE = re.compile(r"\*(?:0|T|ICH|CL|OP|RNR|EXP|PRO|pro|con|exp|arb)\*(?:-\d+)?|\*-\d+")
_STARRED = re.compile(r"\*[^*]+\*(?:-\d+)?")  # emphasis too, so it counts only in a phrase's place
_NUMBER_TAGS = {"NUM", "CD"}
_IDS_AND_NOTES = msg("IDs and notes")


def read_trees(lines: Iterable[str], dropped: Counter[str] | None = None) -> Iterator[Tree]:
    """Read trees without their root, function tags and indices. What else is left out is counted in `dropped`."""
    dropped = Counter() if dropped is None else dropped
    builder: _Builder | None = None
    for number, line, tokens in _with_token_patterns(lines):
        if builder is None and (name := LINE_NAME.match(line)):
            line = line[name.end() :]
            dropped[_IDS_AND_NOTES] += 1
        if builder is None and not TREE_START.match(line):
            pass_over(line, number, dropped)
            continue
        if builder is not None and _NEW_ROOT.match(line) and builder.words:
            raise builder.unclosed()
        end = 0
        for match in tokens.finditer(line):
            token, gap, end = match.group(), line[end : match.start()], match.end()
            if builder is None and token != "(":
                raise InputError(
                    msg(
                        "Line {number}: {word} comes after the tree has closed. A ')' is one too many.",
                        number=number,
                        word=repr(token[:30]),
                    )
                )
            builder = builder or _Builder(number)
            builder.take(token, gap, number)
            if not builder.open:
                if (tree := builder.tree(dropped)).words:
                    yield tree
                else:
                    dropped[msg("trees with no words")] += 1
                builder = None
    if builder is not None:
        raise builder.unclosed()


def pass_over(line: str, number: int, dropped: Counter[str]) -> None:
    """Count a title or a remark, but refuse what looks like part of a tree."""
    line = line.strip()
    if line.startswith(")") or (line.endswith("))") and not line.startswith("#")):
        raise InputError(
            msg(
                "Line {number}: this is outside any tree. A '(' is missing, or a ')' above is one too many.",
                number=number,
            )
        )
    if line and not line.startswith("#"):
        dropped[msg("lines outside the data")] += 1


def _with_token_patterns(lines: Iterable[str]) -> Iterator[tuple[int, str, re.Pattern[str]]]:
    r"""In `(SYM :\))` the backslash may escape a bracket or end the word. The reading that balances the tree wins."""
    held: list[tuple[int, str]] = []
    depth = 0  # of the held lines, if backslashes escape

    def release() -> Iterator[tuple[int, str, re.Pattern[str]]]:
        yield from ((*each, _TOKEN if depth else _TOKEN_WITH_ESCAPES) for each in held)
        held.clear()

    for number, line in enumerate(lines, 1):
        if depth <= 0 or line.startswith("("):
            yield from release()
            depth = 0
        held.append((number, line))
        depth += line.count("(") - line.count("\\(") - line.count(")") + line.count("\\)")
    yield from release()


@dataclass
class _Node:
    start: int
    slot: int
    label: str | None = None
    word: str | None = None
    has_children: bool = False


def _category(label: str) -> str:
    return re.split("[-=_]", label)[0]


class _Builder:
    """One tree, read a token at a time."""

    def __init__(self, first_line: int) -> None:
        self.first_line = first_line
        self.open: list[_Node] = []
        self.words: list[str] = []
        self.tags: list[str] = []
        self.slots: list[Bracket | None] = []
        self.notes: set[int] = set()  # the words that are about the text, and not of it
        self.has_id = False

    def take(self, token: str, gap: str, line: int) -> None:
        node = self.open[-1] if self.open else None
        if node is None or token == "(":
            self._open(node, line)
        elif token == ")":
            self._close(self.open.pop(), line)
        elif node.label is None and not node.has_children:
            node.label = token
        elif node.word is None and not node.has_children:
            node.word = token
        elif node.word is not None and not gap.strip(_NO_BREAK_SPACES):
            node.word += gap + token
        else:
            raise InputError(
                msg(
                    "Line {number}: the word {word} has no tag of its own. Where tags are missing, write each word as (TAG word).",
                    number=line,
                    word=repr(token[:30]),
                )
            )

    def _open(self, parent: _Node | None, line: int) -> None:
        if parent is not None:
            if parent.word is not None:
                raise InputError(
                    msg(
                        "Line {number}: ({tag} {word} needs a ')', or the word needs a tag.",
                        number=line,
                        tag=parent.label,
                        word=parent.word[:30],
                    )
                )
            parent.has_children = True
        if len(self.open) >= MAX_DEPTH:
            raise InputError(
                msg(
                    "Line {number}: the tree is nested deeper than the limit of {most} brackets.",
                    number=line,
                    most=MAX_DEPTH,
                )
            )
        self.open.append(_Node(len(self.words), len(self.slots)))
        self.slots.append(None)

    def _close(self, node: _Node, line: int) -> None:
        label = node.label or ""
        if node.word is not None:
            self.words.append(unescape(node.word))
            self.tags.append(label)
        elif label and not node.has_children:  # a parser that fails writes (())
            raise InputError(
                msg("Line {number}: ({label}) is empty. Write each word as (TAG word).", number=line, label=label)
            )
        elif _category(label) not in _ROOTS:
            self.slots[node.slot] = Bracket(_category(label), node.start, len(self.words))
        is_id = label == "ID" and len(self.open) == 1 and (self.open[0].label or "") in _ROOTS
        self.has_id |= is_id
        if is_id or label in _NOTES:
            self.notes.update(range(node.start, len(self.words)))

    def _is_silent(self, word: str, tag: str) -> bool:
        if tag == "-NONE-" or _TRACE.fullmatch(word):
            return True
        if word in ("0", "*") or _STARRED.fullmatch(word):
            return bool(_SILENT_PHRASE.fullmatch(_category(tag))) or (
                self.has_id and _category(tag) not in _NUMBER_TAGS
            )
        return False

    def tree(self, dropped: Counter[str]) -> Tree:
        whole = Tree(tuple(self.words), tuple(self.tags), tuple(filter(None, self.slots)))
        silent = {at for at, leaf in enumerate(zip(self.words, self.tags, strict=True)) if self._is_silent(*leaf)}
        dropped += Counter(
            {msg("traces and empty elements"): len(silent - self.notes), _IDS_AND_NOTES: len(self.notes)}
        )
        return whole.without(silent | self.notes)

    def unclosed(self) -> InputError:
        return InputError(
            msg(
                "Line {number}: the tree that starts here never closes; it lacks {count} ')'.",
                number=self.first_line,
                count=len(self.open),
            )
        )
