"""Runs of sentences that a new encoder reads at once, so that its heads also meet long texts."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import torch
from torch import Tensor

from .examples import Example

Passage = tuple[Example, ...]  # often just one
_MOST_WORDS = 130


def words_of(passage: Passage) -> tuple[str, ...]:
    return tuple(word for example in passage for word in example.words)


def runs(examples: Sequence[Example]) -> list[Passage]:
    """Neighbouring sentences, as many at a time as fit."""
    made: list[Passage] = [()]
    for example in examples:
        if len(words_of(made[-1])) + len(example.words) > _MOST_WORDS:
            made.append(())
        made[-1] += (example,)
    return [passage for passage in made if len(passage) > 1]


def sentence_rows(passage: Passage, words: Tensor) -> Iterator[Tensor]:
    """From a passage's [word + 2, width] to each sentence's, which all take the passage's own two ends."""
    bounds = list(accumulate((len(example.words) for example in passage), initial=1))
    for start, end in pairwise(bounds):
        yield torch.cat([words[:1], words[start:end], words[bounds[-1] : bounds[-1] + 1]])
