"""Rival readings of one sentence, and their exact probabilities."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from ..model.batching import by_length
from ..model.encoding import Encoding
from ..model.experiment import Experiment
from ..model.model import Model
from ..model.runner import pad, run_batch
from .chart import IMPOSSIBLE, log_partition, span_index
from .parse import Parse, chains_with
from .parser import encode_sentence, layer_hooks, pool_words, require_parser
from .tree import Bracket, Tree

BATCH_TOKENS = 512
SETTLED = 0.7
_BONUS = 1e4  # for a wanted bracket: beside it, the trees that lack one round to nothing


class Reading(NamedTuple):
    """All the trees that have some brackets and lack others."""

    has: frozenset[Bracket]
    lacks: frozenset[Bracket] = frozenset()


class Rivals(NamedTuple):
    """The brackets of two readings, or of one alone. Those that both list tell them apart nowhere."""

    first: tuple[Bracket, ...]
    second: tuple[Bracket, ...] | None = None

    @classmethod
    def of_trees(cls, first: Tree, second: Tree) -> Rivals:
        """Keep the brackets that differ, and the shared ones that would look the same if they were cut off."""
        openings = {(label, start) for label, start, _ in set(first.brackets) ^ set(second.brackets)}
        a, b = (
            tuple(dict.fromkeys(each for each in tree.brackets if each[:2] in openings)) for tree in (first, second)
        )
        return cls(a, b)

    def readings(self, words: int | None = None) -> list[Reading]:
        """Give the readings of the first so many words, or none if nothing there tells them apart."""
        if self.second is None and words is not None and any(words < each.end for each in self.first):
            return []  # cut off, a lone phrase would pass for a shorter one
        first, second = (_cut(brackets or (), words) for brackets in self)
        if first == second:
            return []
        both = [Reading(first - second, second - first), Reading(second - first, first - second)]
        return both[:1] if self.second is None else both


def _cut(brackets: Collection[Bracket], words: int | None) -> frozenset[Bracket]:
    if words is None:
        return frozenset(brackets)
    return frozenset(Bracket(label, start, min(end, words)) for label, start, end in brackets if start < words)


def _favouring(parse: Parse, reading: Reading) -> tuple[Tensor, float]:
    """Give span scores under which only the reading's trees count, and what each of those trees gains."""
    scores, length = parse.scores.double().clone(), len(parse.words)
    for bracket in reading.has:
        scores[span_index(bracket.start, bracket.end, length), ~chains_with(parse.config, bracket, length)] = IMPOSSIBLE
    for bracket in reading.lacks:
        scores[span_index(bracket.start, bracket.end, length), chains_with(parse.config, bracket, length)] = IMPOSSIBLE
    wanted = {span_index(start, end, length) for _, start, end in reading.has}
    scores[list(wanted)] += _BONUS
    return scores, _BONUS * len(wanted)


def probabilities(parse: Parse, readings: Sequence[Reading]) -> Tensor:
    """[reading]: the total probability of its trees."""
    scores, gains = zip(*(_favouring(parse, each) for each in (Reading(frozenset()), *readings)), strict=True)
    totals = log_partition(torch.stack(scores), torch.full((len(scores),), len(parse.words))) - torch.tensor(gains)
    return (totals[1:] - totals[0]).exp().clamp(max=1)


def likeliest_tree(parse: Parse, reading: Reading) -> tuple[Tree, float] | None:
    """Give the reading's likeliest tree with its probability, or None if no tree can have those brackets."""
    tree, probability = parse.best_by(_favouring(parse, reading)[0])
    return (
        (tree, probability) if reading.has <= set(tree.brackets) and reading.lacks.isdisjoint(tree.brackets) else None
    )


def settled_from(values: Sequence[float]) -> int | None:
    """Give the place from which a probability stays above `SETTLED`, if it ends there."""
    start = max((at + 1 for at, value in enumerate(values) if not value > SETTLED), default=0)
    return start if start < len(values) else None


def parse_prefixes(
    model: Model, words: Sequence[str], lengths: Sequence[int], experiment: Experiment
) -> Iterator[Parse]:
    """Parse the first so many words for each of `lengths`. Each is read alone, so an encoder can't see ahead."""
    parser, whole = require_parser(model), encode_sentence(model, words)
    config = parser.network.config
    encodings = [encode_sentence(model, words[:length]) for length in lengths]
    # A batch shares its blocked links, and each prefix has its own.
    for batch in by_length(list(map(len, encodings)), 0 if experiment.blocked else BATCH_TOKENS):
        texts = [encodings[at] for at in batch]
        within = replace(experiment, blocked=_links_within(experiment, whole, texts[0]))
        kept = run_batch(model.network, pad(model.network, texts), layer_hooks(config.layers), experiment=within)
        pooled = pool_words(torch.cat([kept.pop(name) for name in layer_hooks(config.layers)], dim=-1), texts)
        for at, vectors in zip(batch, pooled, strict=True):
            prefix = tuple(words[: lengths[at]])
            scores, tags = parser.score(vectors[None, : len(prefix) + 2], [prefix])
            yield Parse(config, prefix, scores[0], tuple(tags[0].argmax(-1).tolist()))


def _links_within(experiment: Experiment, whole: Encoding, prefix: Encoding) -> list[tuple[int, int]]:
    """Keep the blocked links whose tokens a prefix has. The tokens that close a text move up."""
    places = {at: at for at in range(prefix.open_length)}
    places |= {len(whole) - back: len(prefix) - back for back in range(1, len(prefix) - prefix.open_length + 1)}
    return [(places[query], places[key]) for query, key, _ in experiment.blocked if query in places and key in places]
