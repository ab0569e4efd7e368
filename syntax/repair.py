"""Turning a parser's tree into the gold one in few steps, after Kummerfeld et al. (2012).

A step relabels a node, moves a run of siblings, or deletes or creates a node. The words keep their order, so a
move only shifts the edges of brackets. The search is greedy: it takes the move that mends most brackets, and never
spoils a right one. So each extra or missing bracket belongs to just one step.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, NamedTuple

from .scoring import positions_without_punctuation, scored_brackets, scored_form
from .tree import Bracket, Tree

_LONGEST_RUN = 8  # of siblings that move together
_MOST_WORK = 500_000  # moves tried in a sentence, times its wrong brackets; past that, they are mended one by one


@dataclass(eq=False)
class Node:
    """A phrase, or a word under its tag. Places are counted without punctuation."""

    label: str
    start: int
    end: int
    source: Bracket | None = None  # as its own tree has it; None for a word and for the root
    wrong: bool = False  # the other tree lacks it
    children: list[Node] = field(default_factory=list, repr=False)
    parent: Node | None = field(default=None, repr=False)

    @property
    def bracket(self) -> Bracket:
        return Bracket(self.label, self.start, self.end)

    @property
    def siblings(self) -> list[Node]:
        """Its parent's children, with itself."""
        return self.parent.children if self.parent else [self]

    def crosses(self, other: Node | Bracket) -> bool:
        return self.start < other.start < self.end < other.end or other.start < self.start < other.end < self.end


class Step(NamedTuple):
    action: Literal["relabel", "move", "delete", "create"]
    nodes: Sequence[Node]  # those that move, or else the one node. They are linked only until the next step
    extra: Sequence[Node]  # the predicted nodes that it mends
    missing: Sequence[Node]  # and the gold ones


class _Move(NamedTuple):
    run: Sequence[Node]
    shifted: dict[Node, Bracket]  # the nodes that it leaves or enters
    matched: dict[Node, Node]  # each shifted node that becomes a gold one
    deleted: list[Node]  # those that end up as a copy of their child or parent, and go
    created: list[Node]  # the gold node that it makes room for

    @property
    def mended(self) -> int:
        return 2 * len(self.matched) + len(self.deleted) + len(self.created)

    @property
    def merit(self) -> tuple[int, ...]:
        """Of two moves that mend as much, the plainer leaves a phrase's head in place, and moves less."""
        first, last = self.run[0], self.run[-1]
        is_head = first.parent is not None and first.label == first.parent.label and first is first.siblings[0]
        has_word = not all(node.children for node in self.run)
        return self.mended, not (is_head or has_word), -len(self.run), first.start - last.end


def repair(gold: Tree, predicted: Tree) -> Iterator[Step]:
    """Give the steps that make the predicted brackets the gold ones, as the scorer sees both."""
    work = _Repair(gold, predicted)
    yield from work.relabel()
    yield from work.move()
    yield from work.relabel()
    yield from work.delete_and_create()


def _phrases(tree: Tree, other: Tree, gold: Tree) -> list[Node]:
    positions = positions_without_punctuation(gold)
    spare = scored_brackets(tree, gold) - scored_brackets(other, gold)
    nodes = []
    for bracket in tree.brackets:
        if scored := scored_form(bracket, positions):
            nodes.append(Node(*scored, bracket, wrong=spare[scored] > 0))
            spare[scored] -= 1
    return nodes


class _Repair:
    def __init__(self, gold: Tree, predicted: Tree) -> None:
        positions = positions_without_punctuation(gold)
        places = zip(gold.tags, positions, positions[1:], strict=False)
        self.words = [Node(tag, start, end) for tag, start, end in places if start < end]
        self.phrases = _phrases(predicted, gold, gold)
        self.gold = _phrases(gold, predicted, gold)

    @property
    def missing(self) -> list[Node]:
        return [node for node in self.gold if node.wrong]

    @property
    def extra(self) -> list[Node]:
        return [node for node in self.phrases if node.wrong]

    def _link(self, phrases: list[Node]) -> None:
        """Make a tree of these and the words. The sorts are stable, so a chain over the same words keeps its order."""
        phrases.sort(key=lambda node: (node.start, -node.end))
        path = [Node("", 0, len(self.words))]
        for node in sorted([*phrases, *self.words], key=lambda node: (node.start, -node.end)):
            while path[-1].end < node.end:
                path.pop()
            node.parent, node.children = path[-1], []
            path[-1].children.append(node)
            path.append(node)

    def relabel(self) -> Iterator[Step]:
        self._link(self.phrases)
        by_span = defaultdict(list)
        for node in self.missing:
            by_span[node.start, node.end].append(node)
        for node in reversed(self.extra):
            if by_span[node.start, node.end]:
                right = by_span[node.start, node.end].pop()
                yield Step("relabel", [node], [node], [right])
                node.label, node.wrong, right.wrong = right.label, False, False

    def move(self) -> Iterator[Step]:
        budget = _MOST_WORK // (len(self.extra) + len(self.missing) + 1)
        while moves := list(islice(self._moves(), budget)):
            budget = max(budget - len(moves) - len(self.extra), 0)
            best = max(moves, key=lambda move: move.merit)
            if best.mended < 2:  # a deletion does as much
                return
            mended = [*best.matched.values(), *best.created]
            yield Step("move", best.run, [*best.matched, *best.deleted], mended)
            for node, (_, start, end) in best.shifted.items():
                node.start, node.end, node.wrong = start, end, node not in best.matched
            self.phrases = [node for node in self.phrases if node not in best.deleted]
            self.phrases += [Node(*node.bracket, node.source) for node in best.created]
            for node in mended:
                node.wrong = False

    def delete_and_create(self) -> Iterator[Step]:
        self._link(self.phrases)
        yield from (Step("delete", [node], [node], []) for node in self.extra)
        self._link(self.gold)
        yield from (Step("create", [node], [], [node]) for node in self.missing)

    def _moves(self) -> Iterator[_Move]:
        self._link(self.phrases)
        extra = self.extra
        wanted_at = defaultdict(list)  # the missing nodes, by either edge
        for node in self.missing:
            wanted_at[node.start].append(node)
            wanted_at[node.end].append(node)
        for run, rightwards in _runs(extra):
            wanted = [*wanted_at[run[0].start], *wanted_at[run[-1].end]]
            for shifted, left in _shifts(run, rightwards):
                yield _outcome(run, shifted, left, wanted, extra)


def _runs(extra: Sequence[Node]) -> Iterator[tuple[list[Node], bool]]:
    """Give the siblings that could leave or enter a wrong node, and whether they would go to the right."""
    for node in extra:
        children, siblings = node.children, node.siblings
        at = siblings.index(node)
        for size in range(1, _LONGEST_RUN + 1):
            if size < len(children):
                yield children[-size:], True
                yield children[:size], False
            if at + size < len(siblings):
                yield siblings[at + 1 : at + 1 + size], False
            if size <= at:
                yield siblings[at - size : at], True


def _shifts(run: Sequence[Node], rightwards: bool) -> Iterator[tuple[dict[Node, Bracket], list[Node]]]:
    """A run climbs out of the nodes that end with it, and may then sink into those that start next to it.

    Give the new bracket of each node on the way, and the nodes that it has left.
    """
    start, end = run[0].start, run[-1].end
    side, step = (-1, 1) if rightwards else (0, -1)
    shifted: dict[Node, Bracket] = {}
    left: list[Node] = []
    node = run[side]
    while node.parent and node is node.siblings[side]:
        node = node.parent
        if not node.wrong:
            return
        shifted[node] = node.bracket._replace(end=start) if rightwards else node.bracket._replace(start=end)
        left.append(node)
        yield dict(shifted), list(left)
    node = node.siblings[node.siblings.index(node) + step]
    while node.wrong:
        shifted[node] = node.bracket._replace(start=start) if rightwards else node.bracket._replace(end=end)
        yield dict(shifted), left
        node = node.children[-1 - side]


def _outcome(
    run: Sequence[Node],
    shifted: dict[Node, Bracket],
    left: Sequence[Node],
    wanted: Sequence[Node],
    extra: Sequence[Node],
) -> _Move:
    by_bracket = {bracket: node for node, bracket in shifted.items()}
    matched = {by_bracket[node.bracket]: node for node in wanted if node.bracket in by_bracket}

    def is_copy(node: Node) -> bool:
        next_in_line = node.children if node in left else filter(None, [node.parent])
        return node not in matched and any(shifted.get(each, each.bracket) == shifted[node] for each in next_in_line)

    def is_freed(node: Node) -> bool:
        if node in matched.values() or not any(map(node.crosses, shifted)):
            return False
        return not any(node.crosses(shifted.get(each, each)) for each in extra)

    return _Move(run, shifted, matched, list(filter(is_copy, shifted)), list(islice(filter(is_freed, wanted), 1)))
