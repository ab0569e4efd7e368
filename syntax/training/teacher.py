"""Labelling plain text with trained parsers, keeping their doubts."""

import random
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from ...model.batching import by_length
from ...model.errors import InputError
from ...model.model import Model
from ...model.training.workspace import Workspace
from ..chart import marginals, span_list
from ..parser import Parser, require_parser
from .examples import Example
from .frozen import kept_word_vectors

_LEAST_PROBABILITY = 0.002
_TAUGHT_WORDS = range(4, 46)
Sentence = tuple[str, ...]


class Teaching(NamedTuple):
    examples: list[Example]
    labels: tuple[str, ...]
    tags: tuple[str, ...]


def unlabelled(teachers: Sequence[Model], text: Sequence[Sentence], known: set[Sentence], seed: int) -> list[Sentence]:
    """The sentences of a useful length that aren't `known`, in random order."""
    sentences = [words for words in text if len(words) in _TAUGHT_WORDS and words not in known]
    random.Random(seed).shuffle(sentences)
    limit = min(teacher.token_limit for teacher in teachers)
    return [words for words in sentences if sum(len(word.encode()) + 1 for word in words) + 2 <= limit]


def teach(teachers: Sequence[Model], sentences: Sequence[Sentence], workspace: Workspace) -> Teaching:
    """Span probabilities are the mean of the teachers', and tags are the first teacher's."""
    parsers = [require_parser(teacher) for teacher in teachers]
    config = parsers[0].network.config
    if any(parser.network.config.labels != config.labels for parser in parsers):
        raise InputError("The teachers have different phrase labels. Train them on the same treebanks.")
    opinions = []
    for teacher, parser in zip(teachers, parsers, strict=True):
        identity = teacher.name, parser.network.label.bias.tolist()
        opinions.append(workspace.map("labels", identity, sentences, partial(_label, teacher, parser, workspace)))
    examples = []
    for words, *given in zip(sentences, *opinions, strict=True):
        tags, spans, probabilities = zip(*given, strict=True)
        examples.append(Example(words, tags[0], torch.cat(spans), torch.cat(probabilities) / len(teachers)))
    return Teaching(examples, config.labels, config.tags)


@torch.no_grad()
def _label(
    teacher: Model, parser: Parser, workspace: Workspace, sentences: Sequence[Sentence]
) -> list[tuple[Tensor, Tensor, Tensor]]:
    """For each sentence: its tags, its likely spans as (label, start, end), and their probabilities."""
    vectors = kept_word_vectors(teacher, sentences, parser.network.config.layers, workspace)
    labelled = {}
    for batch in by_length([len(words) for words in sentences], 1500, exact=True):
        length = len(sentences[batch[0]])
        scores, tags = parser.score(
            torch.stack([vectors[index].float() for index in batch]), [sentences[index] for index in batch]
        )
        probabilities, _ = marginals(scores, torch.full((len(batch),), length))
        starts, ends = span_list(length)
        for index, tag_scores, chart in zip(batch, tags, probabilities, strict=True):
            span, name = (chart > _LEAST_PROBABILITY).nonzero().unbind(1)
            spans = torch.stack([name, starts[span], ends[span]], dim=1)
            labelled[index] = tag_scores.argmax(-1), spans, chart[span, name]
    return [labelled[index] for index in range(len(sentences))]
