"""A small parser on each layer of a frozen model, and the same on random weights as a control."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ...model.batching import by_length
from ...model.loading import assemble
from ...model.model import Model
from ...model.training.workspace import Workspace
from ..network import ParserConfig, SpanNetwork
from ..parser import Parser
from ..scoring import Score
from ..tree import Tree
from .examples import inventory, to_examples
from .frozen import kept_word_vectors, train_on_vectors

_SENTENCES = 3000
_MOST_WORDS = 40
_EPOCHS = 3
_WIDTH, _SPAN_WIDTH = 128, 64
_RANDOM_SPREAD = 0.02  # as BERT and GPT-2 began


def train_probes(model: Model, depth: int, trees: Sequence[Tree], seed: int, workspace: Workspace) -> list[SpanNetwork]:
    """Train a probe on each of the first `depth` blocks, on a sample of the trees."""
    labels, tags = inventory(trees)
    short = [tree for tree in trees if len(tree.words) <= _MOST_WORDS] or list(trees)
    sample = random.Random(seed).sample(short, min(len(short), _SENTENCES))
    examples = to_examples(sample, labels, tags)
    vectors = kept_word_vectors(model, [tree.words for tree in sample], range(depth), workspace)
    probes = []
    for layer in range(depth):
        config = ParserConfig((layer,), model.config.d_model, labels, tags, _SPAN_WIDTH, d_probe=_WIDTH)
        read = _of_layers(vectors, config)
        checkpoint = workspace.path(f"probe{layer}", config, sample, seed, read[0].tolist())
        probes.append(train_on_vectors(config, read, examples, _EPOCHS, seed, checkpoint))
    return probes


def with_random_weights(model: Model, seed: int) -> Model:
    """Give the same network as it was before any training. What a probe finds there, it has learnt by itself."""
    generator = torch.Generator().manual_seed(seed)

    def untrained(name: str, tensor: Tensor) -> Tensor:
        if tensor.dim() > 1:
            return torch.randn(tensor.shape, generator=generator) * _RANDOM_SPREAD
        return torch.zeros_like(tensor) if name.endswith("bias") else torch.ones_like(tensor)

    tensors = {name: untrained(name, tensor) for name, tensor in model.network.state_dict().items()}
    return replace(model, network=assemble(model.config, tensors, model.device, torch.float32))


def labelled_f1(
    model: Model, networks: Sequence[SpanNetwork], dev: Sequence[Tree], workspace: Workspace
) -> list[float]:
    """Score each network on the dev trees."""
    depth = 1 + max(layer for network in networks for layer in network.config.layers)
    vectors = kept_word_vectors(model, [tree.words for tree in dev], range(depth), workspace)
    scores = []
    for network in networks:
        score, read = Score(), _of_layers(vectors, network.config)
        for batch in by_length([len(tree.words) for tree in dev], 1500, exact=True):
            found = Parser(network).trees(torch.stack([read[at] for at in batch]), [dev[at].words for at in batch])
            for at, tree in zip(batch, found, strict=True):
                score.add(dev[at], tree)
        scores.append(round(score.labelled_f1, 1))
    return scores


def measure(model: Model, parser: Parser, dev: Sequence[Tree], workspace: Workspace) -> dict[str, Any]:
    own, *probed = labelled_f1(model, [parser.network, *parser.probes], dev, workspace)
    return {"dev_trees": len(dev), "f1": own, "probe_f1": probed}


def _of_layers(vectors: Sequence[Tensor], config: ParserConfig) -> list[Tensor]:
    """From the outputs of all the first blocks, side by side, take those that a network reads."""
    return [rows.unflatten(1, (-1, config.d_model))[:, config.layers].flatten(1) for rows in vectors]
