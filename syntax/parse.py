"""One sentence's span scores, and the trees and probabilities that follow from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..language import msg
from ..model.errors import InputError
from ..model.lazy import lazy
from .chart import LabelledSpan, best_trees, marginals, ranked_trees, span_index, span_list, surest_trees
from .network import ParserConfig
from .tree import Bracket, Tree


def build_tree(config: ParserConfig, words: Sequence[str], tags: Iterable[int], spans: Iterable[LabelledSpan]) -> Tree:
    brackets = (Bracket(part, start, end) for label, start, end in spans for part in config.labels[label].split("+"))
    return Tree.of(words, (config.tags[tag] for tag in tags), brackets)


@dataclass(frozen=True, eq=False)
class Parse:
    config: ParserConfig
    words: tuple[str, ...]
    scores: Tensor  # [span, label]
    tag_ids: tuple[int, ...]

    @lazy
    def _spans(self) -> list[LabelledSpan]:
        return surest_trees(self._marginals[0], torch.tensor([len(self.words)]), self.config.labels)[0]

    @lazy
    def tree(self) -> Tree:
        """The tree with the fewest expected bracket errors."""
        return build_tree(self.config, self.words, self.tag_ids, self._spans)

    @property
    def probability(self) -> float:
        """That of `tree` as a whole."""
        return self._probability_of(self._spans)

    def _probability_of(self, spans: Iterable[LabelledSpan]) -> float:
        score = sum(self.scores[span_index(start, end, len(self.words)), label].double() for label, start, end in spans)
        return float((score - self._marginals[1][0]).exp())

    def best_by(self, scores: Tensor) -> tuple[Tree, float]:
        """Give the tree that is best by other span scores, with its probability by these."""
        spans = best_trees(scores[None], torch.tensor([len(self.words)]))[0]
        return build_tree(self.config, self.words, self.tag_ids, spans), self._probability_of(spans)

    @property
    def nbytes(self) -> int:
        return 3 * self.scores.nbytes  # with the marginals, in double precision

    @lazy
    def _marginals(self) -> tuple[Tensor, Tensor]:
        return marginals(self.scores[None].double(), torch.tensor([len(self.words)]))

    def confidence(self, bracket: tuple[str, int, int]) -> float:
        """The probability that the tree has this bracket."""
        return float(bracket_probability(self._marginals[0], self.config, Bracket(*bracket), len(self.words)))

    def span_chart(self) -> tuple[Tensor, Tensor]:
        """[first word, last word]: the probability that the span is a phrase, and its likeliest label."""
        length, probabilities = len(self.words), self._marginals[0][0]
        starts, ends = span_list(length)
        chart = torch.full((length, length), torch.nan, dtype=torch.float64)
        labels = torch.zeros((length, length), dtype=torch.long)
        chart[starts, ends - 1], labels[starts, ends - 1] = probabilities.sum(-1), probabilities.argmax(-1)
        return chart, labels

    def ranked(self, count: int = 5) -> list[tuple[Tree, float]]:
        """The most probable trees with their probabilities, best first."""
        total = self._marginals[1][0]
        found = ranked_trees(self.scores, len(self.words), count)
        return [
            (build_tree(self.config, self.words, self.tag_ids, spans), float((s - total).exp())) for s, spans in found
        ]


def bracket_probability(probabilities: Tensor, config: ParserConfig, bracket: Bracket, length: int) -> Tensor:
    """Sum the marginals [batch, span, label] of every chain of labels that holds the bracket's."""
    chains = chains_with(config, bracket, length)
    return probabilities[:, span_index(bracket.start, bracket.end, length), chains].sum(-1)


def chains_with(config: ParserConfig, bracket: Bracket, length: int) -> Tensor:
    """[label]: whether that chain of labels holds the bracket's. A bracket that no tree can have is refused."""
    if not 0 <= bracket.start < bracket.end <= length:
        raise InputError(
            msg(
                "Words {start} to {end} aren't a span of this {length}-word sentence.",
                start=bracket.start,
                end=bracket.end,
                length=length,
            )
        )
    chains = torch.tensor([bracket.label in chain.split("+") for chain in config.labels])
    if not chains.any():
        raise InputError(msg("The parser has no label {label}.", label=repr(bracket.label)))
    return chains
