"""Training a span network on word vectors that don't change: a pretrained model's head, or a probe."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from ...model.batching import by_length, shuffled_epochs
from ...model.model import Model
from ...model.training.loop import fit
from ...model.training.workspace import Workspace
from ..network import ParserConfig, SpanNetwork, case_ids
from ..parser import read_words
from .examples import Example, summed_loss

_BATCH_WORDS = 700
_FEATURE_DROPOUT = 0.2
_WORD_DROPOUT = 0.1
_TEMPERATURE = 1.3


def halved(states: Tensor) -> Tensor:
    """Give float16. A few numbers in some large models' streams are past its range."""
    most = torch.finfo(torch.float16).max
    return states.clamp(-most, most).half()


@torch.no_grad()
def word_vectors(model: Model, sentences: Sequence[Sequence[str]], layers: Sequence[int]) -> list[Tensor]:
    """For each sentence, [word + 2, width] in half precision."""
    encodings = [model.inputs.encode_words(words) for words in sentences]
    vectors = {}
    for batch in by_length([len(encoding) for encoding in encodings], 1500):
        read = read_words(model, [encodings[index] for index in batch], layers).cpu()
        for index, rows in zip(batch, read, strict=True):
            vectors[index] = halved(rows[: len(sentences[index]) + 2])
    return [vectors[index] for index in range(len(sentences))]


def kept_word_vectors(
    model: Model, sentences: Sequence[Sequence[str]], layers: Sequence[int], workspace: Workspace
) -> list[Tensor]:
    """They are filed under the weights and not the name, so a head shares them with its base."""
    weights = [float(parameter.flatten()[-1]) for parameter in model.network.parameters()]
    return workspace.map("features", (weights, tuple(layers)), sentences, partial(word_vectors, model, layers=layers))


def train_on_vectors(
    config: ParserConfig,
    vectors: Sequence[Tensor],
    examples: Sequence[Example],
    epochs: int,
    seed: int,
    checkpoint: Path,
    start: SpanNetwork | None = None,
) -> SpanNetwork:
    """With `start`, go on from that network, gently. Hiding some words keeps its own labels from being too easy."""
    torch.manual_seed(seed)
    network = SpanNetwork(config)
    if start:
        network.load_state_dict(start.state_dict())
    dropout = _FEATURE_DROPOUT if config.d_reader else 0.0  # a probe is too small to overfit

    def loss_of(indices: list[int]) -> Tensor:
        batch = [examples[index] for index in indices]
        words = torch.stack([vectors[index].float() for index in indices])
        words *= torch.nn.functional.dropout(torch.ones_like(words[:, :1]), dropout)  # one mask for a sentence
        if start:
            words *= torch.rand_like(words[..., :1]) > _WORD_DROPOUT
        lengths = torch.tensor([len(example.words) for example in batch])
        scores, tags = network(words, case_ids([example.words for example in batch]), lengths)
        return summed_loss(scores, tags, batch) / _BATCH_WORDS

    rate = 1e-3 if start else 2e-3 if config.d_reader else 6e-3
    optimiser = torch.optim.AdamW(network.parameters(), rate, (0.9, 0.98), weight_decay=0.1, fused=True)
    batches = shuffled_epochs([len(example.words) for example in examples], _BATCH_WORDS, epochs, seed, exact=True)
    fit(network, [optimiser], batches, loss_of, checkpoint)
    return network


@torch.no_grad()
def blend(first: SpanNetwork, second: SpanNetwork) -> SpanNetwork:
    """Average two stages of one run into the first, and soften its span scores, which long training makes too sure."""
    for ours, theirs in zip(first.parameters(), second.parameters(), strict=True):
        ours.lerp_(theirs, 0.5)
    queries = slice(2 * first.config.d_span, 3 * first.config.d_span)
    for part in first.label.weight, first.label.bias, first.edges.weight[queries], first.edges.bias[queries]:
        part /= _TEMPERATURE
    return first
