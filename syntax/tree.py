"""A constituency tree: tagged words, and labelled brackets over them."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple, TypeVar

T = TypeVar("T")

ESCAPES = {"(": "-LRB-", ")": "-RRB-", "{": "-LCB-", "}": "-RCB-", "[": "-LSB-", "]": "-RSB-"}
_WRITTEN = str.maketrans({"(": ESCAPES["("], ")": ESCAPES[")"], " ": "\u00a0"})
_LATEX = str.maketrans(
    {
        **{c: f"\\{c}" for c in "#$%&_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
    }
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


class Bracket(NamedTuple):
    """A phrase over words[start:end]."""

    label: str
    start: int
    end: int


@dataclass(frozen=True)
class Tree:
    """Brackets are in reading order, a parent before its children. The root is implied."""

    words: tuple[str, ...]
    tags: tuple[str, ...]
    brackets: tuple[Bracket, ...]

    @classmethod
    def of(cls, words: Iterable[str], tags: Iterable[str], brackets: Iterable[Bracket]) -> "Tree":
        """Order the brackets. Those over the same words keep their order, outermost first."""
        return cls(tuple(words), tuple(tags), tuple(sorted(brackets, key=lambda b: (b.start, -b.end))))

    def __str__(self) -> str:
        """Penn brackets on one line."""
        tops = self.fold(
            lambda at: f"({self.tags[at]} {self.words[at].translate(_WRITTEN)})",
            lambda bracket, children: f"({bracket.label} {' '.join(children)})",
        )
        return f"(TOP {' '.join(tops)})"

    def forest(self) -> str:
        """The tree for LaTeX's forest package."""
        tops = self.fold(
            lambda at: f"[{_latex(self.tags[at])} [{_latex(self.words[at])}]]",
            lambda bracket, children: "\n".join([f"[{_latex(bracket.label)}", *map(_indent, children)]) + "]",
        )
        body = tops[0] if len(tops) == 1 else "\n".join(["[{TOP}", *map(_indent, tops)]) + "]"
        return f"\\begin{{forest}}\n{body}\n\\end{{forest}}"

    def fold(self, leaf: Callable[[int], T], phrase: Callable[[Bracket, Sequence[T]], T]) -> list[T]:
        """Combine from the words upwards, without recursion, and return the root's children."""
        top: list[T] = []
        unopened = list(reversed(self.brackets))
        path: list[tuple[Bracket, list[T]]] = []
        for at in range(len(self.words)):
            while unopened and unopened[-1].start == at:
                path.append((unopened.pop(), []))
            (path[-1][1] if path else top).append(leaf(at))
            while path and path[-1][0].end == at + 1:
                made = phrase(*path.pop())
                (path[-1][1] if path else top).append(made)
        return top

    def without(self, places: Collection[int]) -> "Tree":
        """Leave out some words, and the brackets that then hold none."""
        kept = [at for at in range(len(self.words)) if at not in places]
        moved = [0, *accumulate(int(at not in places) for at in range(len(self.words)))]
        brackets = (Bracket(label, moved[start], moved[end]) for label, start, end in self.brackets)
        words, tags = (tuple(each[at] for at in kept) for each in (self.words, self.tags))
        return Tree(words, tags, tuple(each for each in brackets if each.start < each.end))

    def text(self, bracket: Bracket) -> str:
        return " ".join(self.words[bracket.start : bracket.end])


def unescape(word: str) -> str:
    for bracket, escape in ESCAPES.items():
        word = word.replace(escape, bracket)
    return re.sub(r"\\([/*()])", r"\1", word)


def _latex(text: str) -> str:
    return "{" + text.translate(_LATEX) + "}"  # the braces protect commas, equals signs and square brackets


def _indent(text: str) -> str:
    return re.sub("(?m)^", "  ", text)
