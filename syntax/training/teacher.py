"""Labelling plain text with a trained parser, keeping its doubts."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ...model.batching import by_length
from ...model.model import Model
from ..chart import marginals, span_list
from ..parser import require_parser
from .frozen import word_vectors

_LEAST_PROBABILITY = 0.002


def label(teacher: Model, sentences: Sequence[Sequence[str]]) -> list[tuple[Tensor, Tensor, Tensor]]:
    """For each sentence: its tags, its likely spans as (label, start, end), and their probabilities."""
    parser = require_parser(teacher)
    vectors = word_vectors(teacher, sentences, parser.network.config.layers)
    labelled = {}
    for batch in by_length([len(words) for words in sentences], 1500, exact=True):
        length = len(sentences[batch[0]])
        scores, tags = parser.score(
            torch.stack([vectors[index] for index in batch]), [sentences[index] for index in batch]
        )
        probabilities, _ = marginals(scores, torch.full((len(batch),), length))
        starts, ends = span_list(length)
        for index, tag_scores, chart in zip(batch, tags, probabilities, strict=True):
            span, name = (chart > _LEAST_PROBABILITY).nonzero().unbind(1)
            spans = torch.stack([name, starts[span], ends[span]], dim=1)
            labelled[index] = tag_scores.argmax(-1), spans, chart[span, name]
    return [labelled[index] for index in range(len(sentences))]
