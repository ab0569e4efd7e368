"""A parser against a whole treebank: its scores by label, and its errors by kind."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..language import listed, msg
from ..model.errors import InputError
from .dependencies import Dependencies
from .derivation import derive_tree
from .error_kinds import KINDS, Error, find_errors
from .scoring import Score, positions_without_punctuation, scored_brackets, scored_form
from .tree import Tree

NO_SENTENCES = msg("The treebank has no sentences with words. Some are published with their words withheld.")
DERIVED = msg("The gold phrases are derived from the file's dependencies by rule, as the parser's own were.")
NO_PHRASES = msg(
    "This file has dependencies, and no phrases to compare with. Only a parser that was trained from CoNLL-U can be scored on it; any other needs Penn trees."
)
EXAMPLES_KEPT = 20
REASONS_KEPT = 5
_BEYOND_NOISE = 2.6  # standard errors: by chance, one of the eleven kinds would pass this once in twenty times
_FOREIGN_SHARE = 0.1  # of the gold brackets


class Example(NamedTuple):
    number: int  # of the sentence, from 1
    gold: Tree
    predicted: Tree
    error: Error
    other_errors: int  # in the same sentence


class Miss(NamedTuple):
    number: int
    f1: float
    gold: Tree


@dataclass
class ErrorReport:
    """Running totals. Only the clearest examples and the worst sentences are kept."""

    sentences: int = 0
    skipped: int = 0
    reasons: list[str] = field(default_factory=list)  # for the first few skipped
    derived: bool = False  # whether gold trees came from dependencies
    score: Score = field(default_factory=Score)
    gold_labels: Counter[str] = field(default_factory=Counter)
    predicted_labels: Counter[str] = field(default_factory=Counter)
    matched_labels: Counter[str] = field(default_factory=Counter)
    gold_tags: Counter[str] = field(default_factory=Counter)
    confusions: Counter[tuple[str, str]] = field(default_factory=Counter)  # the gold label, and the parser's
    brackets: Counter[str] = field(default_factory=Counter)  # by kind
    errors: dict[str, Counter[int]] = field(default_factory=lambda: {kind: Counter() for kind in KINDS})  # by sentence
    examples: dict[str, list[Example]] = field(default_factory=lambda: {kind: [] for kind in KINDS})
    worst: list[Miss] = field(default_factory=list)

    def count(self, kind: str) -> int:
        return self.errors[kind].total()

    @staticmethod
    def columns(before: "ErrorReport | None" = None) -> tuple[str, ...]:
        return "type", "errors", "brackets", *(("errors_before", "brackets_before") if before else ())

    def rows(self, before: "ErrorReport | None" = None) -> Iterator[tuple[Any, ...]]:
        """The commonest kind comes first. `before` is the report without an experiment."""
        for kind in sorted(KINDS, key=self.count, reverse=True):
            old = (before.count(kind), before.brackets[kind]) if before else ()
            yield kind, self.count(kind), self.brackets[kind], *old

    def add(self, number: int, gold: Tree, predicted: Tree) -> None:
        wanted, found = scored_brackets(gold, gold), scored_brackets(predicted, gold)
        self.sentences += 1
        self.score.add(gold, predicted)
        self.gold_tags.update(gold.tags)
        self.gold_labels.update(each.label for each in wanted.elements())
        self.predicted_labels.update(each.label for each in found.elements())
        self.matched_labels.update(each.label for each in (wanted & found).elements())
        errors = find_errors(gold, predicted)
        for error in errors:
            self.errors[error.kind][number] += 1
            self.brackets[error.kind] += error.brackets
            self.confusions.update(_confusion(error, gold))
            examples = [*self.examples[error.kind], Example(number, gold, predicted, error, len(errors) - 1)]
            self.examples[error.kind] = heapq.nsmallest(EXAMPLES_KEPT, examples, _clutter)
        if errors:
            miss = Miss(number, Score().add(gold, predicted).labelled_f1, gold)
            # A short sentence is all right or all wrong, so among equals the longer teaches more.
            self.worst = heapq.nsmallest(EXAMPLES_KEPT, [*self.worst, miss], lambda m: (m.f1, -len(m.gold.words)))


def _clutter(example: Example) -> tuple[int, bool, int]:
    return example.other_errors, example.error.moved is None, len(example.gold.words)


def _confusion(error: Error, gold: Tree) -> Iterator[tuple[str, str]]:
    if len(error.extra) == len(error.missing) == 1:
        positions = positions_without_punctuation(gold)
        wanted, found = (scored_form(each, positions) for each in (*error.missing, *error.extra))
        if wanted and found and wanted[1:] == found[1:]:
            yield wanted.label, found.label


def report_errors(
    parses: Iterable[tuple[Tree | Dependencies, Tree | InputError]],
    on_sentence: Callable[[int, InputError | None], object] | None = None,
) -> ErrorReport:
    """Each gold sentence comes with the parser's tree, or with the reason why it has none."""
    report = ErrorReport()
    for number, (gold, predicted) in enumerate(parses, 1):
        report.derived |= isinstance(gold, Dependencies)
        skipped = predicted if isinstance(predicted, InputError) else None
        if isinstance(predicted, Tree):
            try:
                report.add(number, derive_tree(gold) if isinstance(gold, Dependencies) else gold, predicted)
            except InputError as error:
                skipped = error
        if skipped:
            report.skipped += 1
            reason = msg("Sentence {number}: {error}", number=number, error=skipped)
            report.reasons = [*report.reasons, reason][:REASONS_KEPT]
        if on_sentence:
            on_sentence(number, skipped)
    if not report.sentences and report.reasons:
        raise InputError(msg("No sentence could be scored: {reason}", reason=report.reasons[0]))
    if not report.sentences:
        raise InputError(NO_SENTENCES)
    return report


def _grows(old: Counter[int], new: Counter[int]) -> bool:
    """Tell whether the errors in each sentence rise by more than chance would explain.

    If a change did nothing systematic, each sentence's difference would be as likely to have the other sign. Their
    sum would then have a variance of the sum of their squares.
    """
    differences = [new[number] - old[number] for number in old.keys() | new.keys()]
    return sum(differences) > _BEYOND_NOISE * math.hypot(*differences)


def growing(before: ErrorReport, after: ErrorReport) -> list[str]:
    """Give the kinds that grow beyond noise, the largest rise first."""
    kinds = (kind for kind in KINDS if _grows(before.errors[kind], after.errors[kind]))
    return sorted(kinds, key=lambda kind: before.count(kind) - after.count(kind))


def note_on_growth(before: ErrorReport, after: ErrorReport) -> str:
    rises = [
        msg("{kind} (from {before:,} to {after:,})", kind=kind, before=before.count(kind), after=after.count(kind))
        for kind in growing(before, after)
    ]
    if rises:
        return msg("These errors grow by more than chance would explain: {kinds}.", kinds=listed(rises))
    old, new = (sum(each.errors.values(), Counter[int]()) for each in (before, after))
    if not _grows(old, new):
        return msg("No kind of error grows by more than chance would explain.")
    return msg(
        "The errors grow from {before:,} to {after:,} in all, but these sentences are too few to tell which kinds do.",
        before=old.total(),
        after=new.total(),
    )


def note_on_labels(report: ErrorReport, known: Collection[str]) -> str:
    """Say so if the treebank follows another scheme than a parser that has the `known` labels."""
    foreign = Counter({label: count for label, count in report.gold_labels.items() if label not in known})
    if foreign.total() <= _FOREIGN_SHARE * report.gold_labels.total():
        return ""
    return msg(
        "This treebank's labels are of another scheme than the parser's, so these scores mean little. "
        "The parser never gives labels such as {labels}, which {share:.0%} of the gold phrases have.",
        labels=listed(label for label, _ in foreign.most_common(3)),
        share=foreign.total() / report.gold_labels.total(),
    )
