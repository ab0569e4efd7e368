"""Naming a parser's errors by what has to move to mend them, after Kummerfeld et al. (2012)."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from ..language import msg, msg_in
from ..model.words import Span
from .repair import Node, Step, repair
from .scoring import positions_without_punctuation
from .tree import Bracket, Tree

# The English names are also the ids in links and in CSV.
PP = msg("PP attachment")
CLAUSE = msg("clause attachment")
MODIFIER = msg("modifier attachment")
NP = msg("NP attachment")
VP = msg("VP attachment")
COORDINATION = msg("coordination")
NP_INTERNAL = msg("NP internal")
LABEL = msg_in("kind of error", "label")
UNARY = msg("unary")
SINGLE_WORD = msg_in("kind of error", "single word")
OTHER = msg_in("kind of error", "other")
KINDS: tuple[str, ...] = PP, CLAUSE, MODIFIER, NP, VP, COORDINATION, NP_INTERNAL, LABEL, UNARY, SINGLE_WORD, OTHER

# The labels and tags of the Penn Treebank, of the Chinese one, and of Universal Dependencies.
_ATTACHMENTS: dict[str, set[str]] = {
    PP: {"PP", "WHPP"},
    CLAUSE: {"S", "SBAR", "SBARQ", "SINV", "SQ", "RRC", "IP", "CP"},
    MODIFIER: {"ADJP", "ADVP", "WHADJP", "WHADVP", "JJ", "JJR", "JJS", "RB", "RBR", "RBS", "AD", "ADJ", "ADV"},
    NP: {"NP", "WHNP"},
    VP: {"VP"},
}
_CONJUNCTIONS = {"CC", "CONJP", "CCONJ"}
_NOUN_PHRASES = {"NP", "WHNP", "NAC", "QP"}


class Error(NamedTuple):
    """One mistake, with the brackets that it makes wrong. They are as their own trees have them."""

    kind: str
    extra: tuple[Bracket, ...]
    missing: tuple[Bracket, ...]
    moved: Span | None  # the words that are attached in the wrong place

    @property
    def brackets(self) -> int:
        return len(self.extra) + len(self.missing)


def find_errors(gold: Tree, predicted: Tree) -> list[Error]:
    """Each bracket that the scorer finds extra or missing is in exactly one of the errors."""
    positions = positions_without_punctuation(gold)
    errors: dict[object, Error] = {}
    for number, step in enumerate(repair(gold, predicted)):
        kind, run = _classify(step)
        moved = (bisect_right(positions, run[0].start) - 1, bisect_left(positions, run[-1].end)) if run else None
        # A noun phrase that is too flat or too deep is one mistake, however many nodes it takes.
        key = step.nodes[0].parent if kind == NP_INTERNAL and not run else number
        known = errors.get(key, Error(kind, (), (), moved))
        errors[key] = Error(kind, known.extra + _sources(step.extra), known.missing + _sources(step.missing), moved)
    return list(errors.values())


def _sources(nodes: Sequence[Node]) -> tuple[Bracket, ...]:
    return tuple(node.source for node in nodes if node.source)


def _classify(step: Step) -> tuple[str, Sequence[Node]]:
    """Give a step's kind, and the nodes that are in the wrong place, if any are."""
    node = step.nodes[0]
    if step.action == "move":
        return _kind_of_run(step.nodes), step.nodes
    if node.end - node.start == 1:
        return SINGLE_WORD, []
    if step.action == "relabel":
        return LABEL, []
    if len(node.children) == 1 or (len(node.siblings) == 1 and node.parent and node.parent.source):
        return UNARY, []
    if _is_in_flat_noun_phrase(node):
        return NP_INTERNAL, []
    run = _attached(node)
    kind = _kind_of_run(run) if run else OTHER
    # Only a noun takes these as additions, as in "Anna, my friend". Elsewhere they are a clause's own parts.
    if kind == OTHER or (kind in (NP, VP) and node.label not in _NOUN_PHRASES):
        return OTHER, []
    return kind, [] if node in run else run


def _attached(node: Node) -> Sequence[Node]:
    """Find what one node too many or too few puts at the wrong height.

    In [NP [NP the man] [PP with a hat]] that is the PP, whether the outer NP is at fault or the inner.
    """
    if inner := next((child for child in node.children if child.label == node.label), None):
        return _beside(inner)
    if node.parent and node.parent.label == node.label:
        return _beside(node)
    return [node] if node.label in _ATTACHMENTS[PP] | _ATTACHMENTS[MODIFIER] else []


def _beside(head: Node) -> Sequence[Node]:
    at = head.siblings.index(head)
    return head.siblings[at + 1 :] or head.siblings[:at]


def _is_in_flat_noun_phrase(node: Node) -> bool:
    """Tell whether a node stands among a noun phrase's own words, and not among whole phrases."""
    if node.parent is None or node.parent.label not in _NOUN_PHRASES:
        return False
    return any(not each.children and each.label not in _CONJUNCTIONS for each in node.siblings)


def _kind_of_run(run: Sequence[Node]) -> str:
    siblings = run[0].siblings
    first, last = siblings.index(run[0]), siblings.index(run[-1])
    ends_and_neighbours = [*siblings[max(first - 1, 0) : first + 1], *siblings[last : last + 2]]
    if any(
        node.label in _CONJUNCTIONS and node.start for node in ends_and_neighbours
    ):  # an opening "But" joins nothing
        return COORDINATION
    if not any(node.children for node in run) and _is_in_flat_noun_phrase(run[0]):
        return NP_INTERNAL
    labels = {node.label for node in run}
    return next((kind for kind, own in _ATTACHMENTS.items() if labels & own), OTHER)
