"""What the heads do for one phrase, and how two trees differ."""

from collections import Counter
from collections.abc import Mapping

import torch
from torch import Tensor

from ..analysis.measures import Measure
from ..analysis.words import renormalise
from ..language import msg
from ..model.encoding import Encoding
from ..model.model import Model
from ..model.trace import Trace
from .chart import marginals
from .induction import word_attention
from .parse import bracket_probability
from .parser import layer_hooks, pool_words, require_parser
from .scoring import positions_without_punctuation, scored_brackets, scored_form
from .tree import Bracket, Tree


def kept_inside(trace: Trace, start: int, end: int) -> tuple[Tensor, float]:
    """[layer, head]: the share of a phrase's attention to other words that stays in it, and the share by chance.

    A word's attention to itself is left out, since it would put every self-attending head first.
    """
    by_word = word_attention(trace.attention, trace.encodings["blocks"])
    length = by_word.shape[-1]
    if end - start == 1:
        return renormalise(by_word)[..., start, start], 1 / (start + 1 if trace.config.causal else length)
    others = 1 - torch.eye(length)
    others = others.tril() if trace.config.causal else others

    def inside(weights: Tensor) -> Tensor:
        return renormalise(weights * others)[..., start:end, start:end].sum(-1).mean(-1)

    return inside(by_word), float(inside(others))


def phrase_measure(trace: Trace, label: str, start: int, end: int) -> Measure:
    """The parser's log-odds that words[start:end] are a phrase with this label."""
    return measure_of_phrase(trace.model, trace.encodings["blocks"], Bracket(label, start, end))


def measure_of_phrase(model: Model, encoding: Encoding, bracket: Bracket) -> Measure:
    parser, (label, start, end) = require_parser(model), bracket
    config, words = parser.network.config, [word.label for word in encoding.words]

    def compute(activations: Mapping[str, Tensor]) -> Tensor:
        states = torch.cat([activations[name] for name in layer_hooks(config.layers)], dim=-1)
        scores, _ = parser.score(pool_words(states, [encoding] * len(states)), [words] * len(states))
        probabilities, _ = marginals(scores.double(), torch.full((len(states),), len(words)), scores.requires_grad)
        probability = bracket_probability(probabilities, config, bracket, len(words))
        # A tiny probability keeps its digits, and one near 1 doesn't.
        return probability.clamp_min(1e-300).log() - (1 - probability).clamp_min(1e-12).log()

    inside = encoding.words[start:end] or encoding.words
    name = msg("log-odds of {phrase}", phrase=f"[{label} {' '.join(words[start:end])}]")
    return Measure(
        name, tuple(layer_hooks(config.layers)), compute, positions=tuple(range(inside[0].start, inside[-1].end))
    )


def only_in(tree: Tree, other: Tree) -> set[Bracket]:
    """The brackets of `tree` that `other` lacks."""
    return set(Counter(tree.brackets) - Counter(other.brackets))


def unmatched(tree: Tree, other: Tree, gold: Tree) -> set[Bracket]:
    """The same, by the scorer's rules: punctuation, found by the gold tags, makes no difference."""
    positions = positions_without_punctuation(gold)
    extra = scored_brackets(tree, gold) - scored_brackets(other, gold)
    return {bracket for bracket in tree.brackets if scored_form(bracket, positions) in extra}
