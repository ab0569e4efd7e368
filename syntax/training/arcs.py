"""Links between words, read off a constituency tree. As in Universal Dependencies, content words head phrases."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...language import msg
from ..tree import Bracket, Tree

# A head that is taught one of these looks from the first word to the second.
RELATIONS = {
    "subject": msg("from a subject to its verb or predicate"),
    "auxiliary": msg("from an auxiliary to its main verb or predicate"),
    "marker": msg("from “that”, “because” or “to” to the verb of the clause that it opens"),
    "adverb": msg("from an adverb to the word that it modifies"),
    "verb-modifier": msg("from the noun of a prepositional phrase to the verb that the phrase attaches to"),
    "noun-modifier": msg("from a phrase or clause to the noun that it attaches to"),
    "clause": msg("from the verb of a subordinate clause to the verb above it"),
    "conjunct": msg("from a conjunct to the first conjunct"),
    "coordinator": msg("from “and”, “or” or “but” to the conjunct after it"),
    "punctuation": msg("from a mark to the head of the phrase that it sets off"),
}
_BE = {"am", "is", "are", "was", "were", "be", "been", "being", "'s", "'m", "'re"}
_VERBS = "VB", "MD", "TO"
_CLAUSES = {"S", "SQ", "SINV", "SBAR", "SBARQ"}
_MARKS = {",", ".", ":", "``", "''", "-LRB-", "-RRB-", "HYPH", "NFP"}
_NOUNS = "NN", "PRP", "CD", "$", "EX"


class Arc(NamedTuple):
    word: int
    head: int
    relation: str


class _Node(NamedTuple):
    label: str  # of a phrase, or a word's tag
    head: int


def arcs(tree: Tree) -> list[Arc]:
    """Only those of RELATIONS, so a word may have none."""
    found: list[Arc] = []

    def phrase(bracket: Bracket, children: Sequence[_Node]) -> _Node:
        conjuncts = _conjuncts(children)
        main = conjuncts[0] if conjuncts else _head_child(bracket.label, children, tree.words)
        found.extend(_arcs_within(bracket.label, children, main, conjuncts))
        return _Node(bracket.label, main.head)

    tree.fold(lambda at: _Node(tree.tags[at], at), phrase)
    return found


def _conjuncts(children: Sequence[_Node]) -> list[_Node]:
    """The children of a like kind on both sides of a coordinator."""
    words = [child for child in children if child.label not in _MARKS]
    for at, child in enumerate(words[1:-1], 1):
        if child.label in ("CC", "CONJP"):
            like = [each for each in words if each.label[:2] == words[at - 1].label[:2]]
            return like if like[-1].head > child.head else []
    return []


def _head_child(label: str, children: Sequence[_Node], words: Sequence[str]) -> _Node:
    content = [child for child in children if child.label not in _MARKS] or list(children)

    def among(*starts: str) -> list[_Node]:
        return [child for child in content if child.label.startswith(starts)]

    if label == "VP":
        verbs = among(*_VERBS)
        is_copula = verbs and words[verbs[0].head].lower() in _BE
        choices = among("VP") or (is_copula and among("NP", "ADJP", "PP")) or verbs
    elif label in ("SBAR", "SBARQ"):
        choices = [child for child in content if child.label in _CLAUSES]
    elif label in _CLAUSES:
        choices = among("VP") or [child for child in content if child.label in _CLAUSES] or among("ADJP", "NP")[::-1]
    elif label in ("NP", "WHNP"):
        choices = among(*_NOUNS)[::-1] or among("NP", "WHNP")
    elif label in ("ADJP", "ADVP"):
        choices = among("JJ", "VB", "ADJP") or among("ADVP") or among("RB")[::-1]
    else:
        choices = among("NP", "S")
    return (choices or content[::-1])[0]


def _arcs_within(label: str, children: Sequence[_Node], main: _Node, conjuncts: Sequence[_Node]) -> Iterator[Arc]:
    for child in children:
        following = next((each for each in conjuncts if each.head > child.head), None)
        if child is main:
            continue
        if child in conjuncts:
            yield Arc(child.head, main.head, "conjunct")
        elif child.label == "CC":
            yield Arc(child.head, (following or main).head, "coordinator")
        elif child.label in _MARKS:
            yield Arc(child.head, _set_off(child, children, main, following).head, "punctuation")
        elif relation := _relation(label, child.label):
            yield Arc(child.head, main.head, relation)


def _set_off(mark: _Node, children: Sequence[_Node], main: _Node, conjunct: _Node | None) -> _Node:
    """A comma goes with the phrase on its far side from the head. Other marks go with the head."""
    if mark.label != ",":
        return main
    others = [child for child in children if child.label not in _MARKS]
    before, after = (
        [each for each in others if each.head < mark.head],
        [each for each in others if each.head > mark.head],
    )
    return conjunct or next(iter(after if mark.head > main.head else reversed(before)), main)


def _relation(parent: str, child: str) -> str | None:
    if child.startswith(("RB", "ADVP", "WHADVP")):
        return "adverb"
    if parent == "NP":
        return "noun-modifier" if child in ("PP", "VP", *_CLAUSES) else None
    if child == "PP":
        return "verb-modifier"
    if child in _CLAUSES:
        return "clause"
    if (parent, child) in (("SBAR", "IN"), ("VP", "TO")):
        return "marker"
    if parent in _CLAUSES and child == "NP":
        return "subject"
    return "auxiliary" if parent in ("VP", "SQ", "SINV") and child.startswith(_VERBS) else None
