"""Comparing trees, with EVALB's Collins settings."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from ..language import msg
from ..model.errors import InputError
from ..model.words import Span
from .punctuation import is_punctuation
from .tree import Bracket, Tree

IGNORED_LABELS = frozenset({"NML", "NX"})  # treebanks disagree on these


def positions_without_punctuation(gold: Tree) -> list[int]:
    """Where each gap between words falls once punctuation is taken out."""
    return [0, *accumulate(int(not marks) for marks in map(is_punctuation, gold.words, gold.tags))]


def scored_form(bracket: Bracket, positions: Sequence[int]) -> Bracket | None:
    """A bracket as it is compared, or None if it doesn't count."""
    start, end = positions[bracket.start], positions[bracket.end]
    if bracket.label in IGNORED_LABELS or start == end:
        return None
    return Bracket("ADVP" if bracket.label == "PRT" else bracket.label, start, end)


def scored_brackets(tree: Tree, gold: Tree) -> Counter[Bracket]:
    if len(tree.words) != len(gold.words):
        raise InputError(
            msg(
                "The gold tree has {gold} words, and the sentence has {count}.",
                gold=len(gold.words),
                count=len(tree.words),
            )
        )
    positions = positions_without_punctuation(gold)
    return Counter(filter(None, (scored_form(bracket, positions) for bracket in tree.brackets)))


def inner_spans(brackets: Iterable[Bracket], length: int) -> set[Span]:
    """The spans that unlabelled F1 counts: single words and the whole sentence are free, so they are left out."""
    return {(start, end) for _, start, end in brackets if 1 < end - start < length}


def span_f1(gold: set[Span], predicted: set[Span]) -> float:
    return 200 * len(gold & predicted) / (len(gold) + len(predicted))


@dataclass
class Score:
    """Running totals over sentences. Scores are in percent."""

    matched: int = 0
    gold_count: int = 0
    predicted_count: int = 0
    unlabelled_sum: float = 0.0
    unlabelled_count: int = 0
    right_tags: int = 0
    words: int = 0

    def add(self, gold: Tree, predicted: Tree) -> "Score":
        wanted, found = scored_brackets(gold, gold), scored_brackets(predicted, gold)
        self.matched += (wanted & found).total()
        self.gold_count += wanted.total()
        self.predicted_count += found.total()
        length = positions_without_punctuation(gold)[-1]
        if spans := inner_spans(wanted, length):
            self.unlabelled_sum += span_f1(spans, inner_spans(found, length))
            self.unlabelled_count += 1
        self.right_tags += sum(a == b for a, b in zip(gold.tags, predicted.tags, strict=True))
        self.words += len(gold.words)
        return self

    @property
    def precision(self) -> float:
        return 100 * self.matched / self.predicted_count if self.predicted_count else 100.0

    @property
    def recall(self) -> float:
        return 100 * self.matched / self.gold_count if self.gold_count else 100.0

    @property
    def labelled_f1(self) -> float:
        total = self.gold_count + self.predicted_count
        return 200 * self.matched / total if total else 100.0

    @property
    def unlabelled_f1(self) -> float:
        """The mean over sentences that have a bracket to find."""
        return self.unlabelled_sum / max(self.unlabelled_count, 1)

    @property
    def tag_accuracy(self) -> float:
        return 100 * self.right_tags / max(self.words, 1)
