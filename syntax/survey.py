"""Every head, or the parser, against a whole treebank."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..analysis.heads import rank_heads
from ..language import msg, sentences
from ..model.errors import InputError
from ..model.experiment import Experiment
from ..model.model import Model
from .corpus import Analysed, process
from .dependencies import Dependencies, Direction, as_looked
from .error_report import NO_PHRASES, NO_SENTENCES, REASONS_KEPT, ErrorReport, note_on_labels, report_errors
from .induction import distances, split_spans, with_bias, word_attention
from .parser import Parser, find_parser, require_parser
from .scoring import Score, inner_spans, positions_without_punctuation, scored_brackets
from .tree import Tree

ALL = "all"
COLUMNS = ("layer", "head", "label", "score", "baseline", "count")


class Result(NamedTuple):
    """How the heads do on one label. Scores are in percent."""

    scores: Tensor  # [layer, head]
    baselines: dict[str, float]  # the one to beat comes first
    total: int


@dataclass
class Survey:
    of_trees: bool
    results: dict[str, Result] = field(default_factory=dict)  # "all" first, then by frequency
    sentences: int = 0
    skipped: int = 0
    reasons: list[str] = field(default_factory=list)  # for the first few skipped
    parser_score: Score | None = None

    @property
    def too_short(self) -> int:
        """The trees that have no phrase but single words and the whole, and so count only for the parser."""
        return self.sentences - self.results[ALL].total if self.of_trees else 0

    def rows(self) -> Iterator[tuple[int, int, str, float, float, int]]:
        """The table under COLUMNS: each label's heads, best first."""
        for label, (scores, baselines, total) in self.results.items():
            for (layer, head, _), score in rank_heads(scores):
                yield (
                    layer,
                    head,
                    label,
                    round(score, 2),
                    round(next(iter(baselines.values())), 2),
                    total,
                )


def usual_direction(model: Model) -> Direction:
    return "later" if model.config.causal else "dependent"


def note_on_direction(model: Model, direction: Direction) -> str:
    if direction == "later":
        cause = msg("A decoder can't look ahead.") if model.config.causal else ""
        return sentences(msg("Each link is scored from its later word."), cause)
    if not model.config.causal:
        return ""
    if direction == "head":
        return msg("A decoder can't look ahead, so it misses every link whose head comes first.")
    return msg("A decoder can't look ahead, so it misses every link whose dependent comes first.")


def survey_parser(
    model: Model,
    gold: Iterable[Tree | Dependencies],
    experiment: Experiment | None = None,
    on_sentence: Callable[[int, InputError | None], object] | None = None,
    on_words: Callable[[int], object] | None = None,
) -> ErrorReport:
    """Parse each gold sentence's words, and sort the errors. The callbacks are as in `survey`."""
    parser = require_parser(model)

    def checked(sentence: Tree | Dependencies) -> Tree | Dependencies:
        if isinstance(sentence, Dependencies) and not parser.derived:
            raise InputError(NO_PHRASES)
        return sentence

    def use(sentence: Analysed[Any]) -> Tree:
        assert sentence.tree
        if on_words:
            on_words(len(sentence.item.words))
        return sentence.tree

    parses = process(model, map(checked, gold), lambda each: each.words, use, parser=parser, experiment=experiment)
    return report_errors(parses, on_sentence)


def note_on_scheme(report: ErrorReport, parser: Parser) -> str:
    """Say so if the treebank's phrases aren't of the sort that the parser learnt."""
    config = parser.network.config
    known_tags = sum(count for tag, count in report.gold_tags.items() if tag in config.tags)
    if parser.derived and not report.derived and 2 * known_tags < report.gold_tags.total():
        return msg(
            "This treebank's labels are of another scheme than the parser's, so these scores mean little. "
            "The parser learnt phrases that were derived from dependencies, so score it on a CoNLL-U file."
        )
    return note_on_labels(report, config.phrase_labels)


def survey(
    model: Model,
    sentences: Iterable[Tree] | Iterable[Dependencies],
    *,
    bias: float = 0.0,
    direction: Direction | None = None,
    experiment: Experiment | None = None,
    on_sentence: Callable[[int, InputError | None], object] | None = None,
    on_words: Callable[[int], object] | None = None,
) -> Survey:
    """Score induced trees against Penn trees, or attention's argmax against dependencies.

    `bias` is λ for trees. `direction` is which word of a dependency picks the other. `on_sentence` follows
    the file's order, a window at a time; `on_words` is told of each sentence's length as soon as it is done.
    """
    remaining: Iterator[Any] = iter(sentences)
    first = next(remaining, None)
    if first is None:
        raise InputError(NO_SENTENCES)
    report = Survey(isinstance(first, Tree))
    parser = find_parser(model) if report.of_trees else None
    tally = _TreeTally(bias) if report.of_trees else _DependencyTally(direction or usual_direction(model))
    report.parser_score = Score() if parser else None

    def use(sentence: Analysed[Any]) -> Tree | None:
        tally.add(sentence.item, word_attention(sentence.attention, sentence.encoding))
        if on_words:
            on_words(len(sentence.item.words))
        return sentence.tree

    options: dict[str, Any] = {"parser": parser, "attention_layers": model.config.n_layers, "experiment": experiment}
    for number, (gold, outcome) in enumerate(
        process(model, chain([first], remaining), lambda s: s.words, use, **options), 1
    ):
        if isinstance(outcome, InputError):
            report.skipped += 1
            reason = msg("Sentence {number}: {error}", number=number, error=outcome)
            report.reasons = [*report.reasons, reason][:REASONS_KEPT]
        else:
            report.sentences += 1
        if isinstance(outcome, Tree) and report.parser_score:
            report.parser_score.add(gold, outcome)
        if on_sentence:
            on_sentence(number, outcome if isinstance(outcome, InputError) else None)
    shape = model.config.n_layers, model.config.n_heads
    for label in sorted(tally.counts, key=lambda label: (label != ALL, -tally.counts[label], label)):
        percent = 100 * tally.sums[label] / tally.counts[label]
        scores = percent[: shape[0] * shape[1]].reshape(shape)
        scores[list(model.config.no_attention)] = torch.nan
        report.results[label] = Result(scores, tally.baselines(label, percent), tally.counts[label])
    if not report.results and report.reasons:
        raise InputError(msg("No sentence could be scored: {reason}", reason=report.reasons[0]))
    if not report.results:
        raise InputError(msg("No sentence could be scored: all are too short."))
    return report


class _Tally:
    def __init__(self) -> None:
        self.sums: dict[str, Tensor] = {}
        self.counts: Counter[str] = Counter()

    def count(self, label: str, by_head: Tensor) -> None:
        self.sums[label] = self.sums.get(label, 0) + by_head.double()
        self.counts[label] += 1


class _TreeTally(_Tally):
    """Unlabelled sentence F1 under "all", and recall under each phrase label. The baselines ride as two more heads."""

    def __init__(self, bias: float) -> None:
        super().__init__()
        self.bias = bias

    def add(self, gold: Tree, by_word: Tensor) -> None:
        if spans := gold_spans(gold):
            rising = torch.arange(len(gold.words) - 1.0)
            gaps = torch.cat([with_bias(distances(by_word).flatten(0, 1), self.bias), torch.stack([-rising, rising])])
            found = found_spans(gold, gaps)
            self.count(ALL, sentence_f1(spans, found))
            for label, start, end in scored_brackets(gold, gold):
                if (start, end) in spans:
                    self.count(label, found[:, start, end])

    def baselines(self, _label: str, percent: Tensor) -> dict[str, float]:
        return {msg("right-branching"): float(percent[-2]), msg("left-branching"): float(percent[-1])}


def gold_spans(gold: Tree) -> set[tuple[int, int]]:
    return inner_spans(scored_brackets(gold, gold), positions_without_punctuation(gold)[-1])


def found_spans(gold: Tree, gaps: Tensor) -> Tensor:
    """[row, start, end]: the inner spans that each row of gaps gives, counted without punctuation."""
    positions = torch.tensor(positions_without_punctuation(gold))
    length = int(positions[-1])
    starts, ends = (positions[side] for side in split_spans(gaps))
    found = torch.zeros(len(gaps), length + 1, length + 1, dtype=torch.bool)
    found[torch.arange(len(gaps))[:, None], starts, ends] = (ends - starts > 1) & (ends - starts < length)
    return found


def sentence_f1(spans: set[tuple[int, int]], found: Tensor) -> Tensor:
    starts, ends = torch.tensor(list(spans)).T
    return 2 * found[:, starts, ends].sum(-1) / (found.sum((1, 2)) + len(spans))


class _DependencyTally(_Tally):
    """Accuracy by relation, as in Clark et al. (2019)."""

    def __init__(self, direction: Direction) -> None:
        super().__init__()
        self.direction = direction
        self.offsets: defaultdict[str, Counter[int]] = defaultdict(Counter)

    def add(self, sentence: Dependencies, by_word: Tensor) -> None:
        picks = most_attended(by_word).flatten(0, 1)
        for word, (head, relation) in enumerate(zip(sentence.heads, sentence.relations, strict=True)):
            if head >= 0:
                asker, answer = as_looked(word, head, self.direction)
                for label in ALL, relation:
                    self.count(label, picks[:, asker] == answer)
                    self.offsets[label][answer - asker] += 1

    def baselines(self, label: str, _percent: Tensor) -> dict[str, float]:
        offset, hits = self.offsets[label].most_common(1)[0]
        return {msg("best fixed offset ({offset:+d})", offset=offset): 100 * hits / self.counts[label]}


def most_attended(by_word: Tensor) -> Tensor:
    """[..., word]: the other word that each word attends to most, or -1 if it can see no other."""
    weight, word = (by_word * (1 - torch.eye(by_word.shape[-1]))).max(-1)
    return word.masked_fill(weight == 0, -1)
