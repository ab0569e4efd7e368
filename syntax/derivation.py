"""Phrases from Universal Dependencies, for the many languages that have no treebank with phrases.

A word and all that depends on it is a phrase. Inside that, the word takes its dependents in shells, from the
nearest in kind to the furthest: a noun's modifiers before its preposition, a verb's objects before its subject.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import accumulate

from ..language import msg
from ..model.errors import InputError
from .dependencies import Dependencies
from .tree import Bracket, Tree


class Shell(IntEnum):
    MODIFIERS = 0  # [the old man]
    LIKE_WORDS = 1  # [[cats] and dogs]
    CASE = 2  # [in [the house]]
    LIKE_CASES = 3  # [[in Rome] and in Paris]
    PREDICATE = 4  # [saw [the man] today]
    LIKE_PREDICATES = 5  # [[came in] and sat]
    CLAUSE = 6  # [she [left]]
    LIKE_CLAUSES = 7  # [[she left] and he stayed]
    MARKER = 8  # [because [she left]]
    COORDINATOR = 9  # [and [dogs]]


_SUBJECTS = {"nsubj", "csubj", "expl"}
_WITHIN_A_WORD = {"compound", "fixed", "flat", "goeswith"}
_MODIFIERS = _WITHIN_A_WORD | {"acl", "amod", "appos", "clf", "det", "nmod", "nummod"}
_AROUND_A_CLAUSE = _SUBJECTS | {"discourse", "dislocated", "vocative"}
_FUNCTION_WORDS = _WITHIN_A_WORD | {"amod", "aux", "case", "cc", "clf", "cop", "det", "mark", "nummod", "punct"}
_LOOSE = {"cc", "discourse", "mark"}  # these may stand in the middle of a phrase, and then belong to it
_LABEL_OF_TAG = {"ADJ": "ADJP", "ADP": "PP", "ADV": "ADVP", "AUX": "VP", "INTJ": "INTJ", "VERB": "VP"}
_NOUNS = {"NOUN", "PRON", "PROPN"}


def derive_tree(sentence: Dependencies) -> Tree:
    """Every subtree of two words or more is one of the tree's brackets, once crossing arcs are lifted."""
    if not sentence.tags or "_" in sentence.tags:
        raise InputError(msg("A word has no part of speech in the UPOS column, which gives the phrases their labels."))
    return Tree.of(sentence.words, sentence.tags, _Derivation(sentence).brackets())


def projective_heads(heads: Sequence[int]) -> list[int]:
    """Attach a word to its head's head for as long as its arc crosses another (Nivre and Nilsson 2005)."""
    if -1 not in heads:
        raise InputError(msg("No word is the root, with head 0."))
    root = heads.index(-1)
    lifted = [root if head < 0 and word != root else head for word, head in enumerate(heads)]

    def crosses(word: int) -> bool:
        first, last = sorted((word, lifted[word]))
        return any(lifted[word] not in _ancestors(between, lifted) for between in range(first + 1, last))

    for word in range(len(heads)):
        _ancestors(word, lifted)
    while crossing := [word for word in range(len(heads)) if word != root and crosses(word)]:
        shortest = min(crossing, key=lambda word: abs(word - lifted[word]))
        lifted[shortest] = lifted[lifted[shortest]]
    return lifted


def _ancestors(word: int, heads: Sequence[int]) -> list[int]:
    found: list[int] = []
    while (word := heads[word]) >= 0:
        if word in found:
            raise InputError(msg("The words' heads go round in a circle."))
        found.append(word)
    return found


class _Derivation:
    def __init__(self, sentence: Dependencies) -> None:
        self.tags, self.full_relations = sentence.tags, sentence.relations
        self.relations = [relation.partition(":")[0] for relation in sentence.relations]
        self.heads = projective_heads(sentence.heads)
        self.words = range(len(self.heads))
        self.dependents = [[word for word in self.words if self.heads[word] == head] for head in self.words]
        self.starts, self.ends = list(self.words), [word + 1 for word in self.words]
        for word in self.words:
            for ancestor in _ancestors(word, self.heads):
                self.starts[ancestor] = min(self.starts[ancestor], word)
                self.ends[ancestor] = max(self.ends[ancestor], word + 1)

    def brackets(self) -> Iterator[Bracket]:
        for word in self.words:
            yield from reversed(list(dict.fromkeys(self._phrases(word))))

    def _phrases(self, word: int) -> Iterator[Bracket]:
        """Give the phrases that a word heads, from the inside out."""
        shells, is_predicate = self._shells(word), self._is_predicate(word)
        start, end, label = word, word + 1, self._own_label(word)
        for shell in Shell:
            taken = [dependent for dependent, its in shells.items() if its == shell]
            start = min([start, *(self.starts[dependent] for dependent in taken)])
            end = max([end, *(self.ends[dependent] for dependent in taken)])
            if shell == Shell.CASE and any(self.tags[dependent] == "ADP" for dependent in taken):
                label = "PP"
            elif shell == Shell.PREDICATE and is_predicate:
                label = "VP"
            elif shell in (Shell.CLAUSE, Shell.LIKE_CLAUSES) and is_predicate and taken:
                label = "S"
            elif shell == Shell.MARKER and is_predicate and taken:
                label = "SBAR"
            elif shell == Shell.COORDINATOR and taken:
                label = "CONJP"
            if (
                taken
                or (shell == Shell.PREDICATE and is_predicate)
                or (shell == Shell.MODIFIERS and self._stands_alone(word))
            ):
                yield Bracket(label, start, end)

    def _own_label(self, word: int) -> str:
        if self.tags[word] == "NUM" and self.relations[word] == "nummod":
            return "QP"
        return _LABEL_OF_TAG.get(self.tags[word], "NP")

    def _stands_alone(self, word: int) -> bool:
        """Tell whether a word is a phrase even with no modifiers, as a noun is unless it is part of a name."""
        return self.tags[word] in _NOUNS and self.relations[word] not in _FUNCTION_WORDS

    def _has(self, word: int, relations: set[str]) -> bool:
        return any(self.relations[dependent] in relations for dependent in self.dependents[word])

    def _is_predicate(self, word: int) -> bool:
        is_verb = self.tags[word] in ("VERB", "AUX") and self.relations[word] not in _FUNCTION_WORDS
        return is_verb or self._has(word, _SUBJECTS | {"cop", "obj"})

    def _shells(self, head: int) -> dict[int, Shell]:
        """Put each dependent in a shell, so that on either side the shells only grow with distance."""
        dependents = self.dependents[head]
        sides = [word for word in dependents if word < head], [word for word in reversed(dependents) if word > head]
        shells: dict[int, Shell] = {}
        for side in sides:
            outer, words = max(Shell), [word for word in side if self.relations[word] != "punct"]
            for word in words:
                wanted = self._shell(word, head)
                shells[word] = outer = min(wanted, outer) if self.relations[word] in _LOOSE else wanted
            shells.update(
                zip(reversed(words), accumulate((shells[word] for word in reversed(words)), max), strict=True)
            )

        # Punctuation makes no phrase of its own. It joins the next word further out, or else the outermost phrase.
        least = Shell.CLAUSE if self.heads[head] < 0 else Shell.PREDICATE
        outermost = max([least if self._is_predicate(head) else Shell.MODIFIERS, *shells.values()])
        for side in sides:
            outer = outermost
            for word in side:
                outer = shells.setdefault(word, outer)
        return shells

    def _shell(self, word: int, head: int) -> Shell:
        relation, in_clause = self.relations[word], self._is_predicate(head)
        is_verb = self._own_label(head) == "VP"
        if relation == "cc":
            return Shell.CLAUSE if self.heads[head] < 0 else Shell.COORDINATOR
        if relation == "conj":
            return self._conjunct_shell(word, head)
        if relation == "parataxis":
            return Shell.LIKE_CLAUSES
        if relation in _AROUND_A_CLAUSE or (relation == "advcl" and word < head):
            return Shell.CLAUSE
        if relation == "mark" and self._follows_subject(word, head):
            return Shell.PREDICATE  # such as 也 "also", which some treebanks count as a marker
        if relation in ("case", "mark") and self.full_relations[word] != "mark:prt":
            if not (is_verb or (in_clause and relation == "mark")):
                return Shell.CASE
            return Shell.CLAUSE if self.relations[head] in ("root", "parataxis") else Shell.MARKER
        if is_verb and in_clause:
            return Shell.PREDICATE
        grades = relation == "advmod" and self.tags[head] in ("ADJ", "ADV")
        return Shell.MODIFIERS if relation in _MODIFIERS or grades or not in_clause else Shell.PREDICATE

    def _follows_subject(self, word: int, head: int) -> bool:
        return any(other < word < head and self.relations[other] in _SUBJECTS for other in self.dependents[head])

    def _conjunct_shell(self, word: int, head: int) -> Shell:
        """Conjuncts share what only the first one has: a subject, a copula or a preposition."""
        if self._has(word, _SUBJECTS):
            return Shell.LIKE_CLAUSES
        if self._is_predicate(word) and self._is_predicate(head):
            return Shell.LIKE_PREDICATES
        return Shell.LIKE_CASES if self._has(word, {"case"}) else Shell.LIKE_WORDS
