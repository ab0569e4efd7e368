"""What a neuron's output weights do to the logits, on the straight path that no later layer touches.

Each norm centres and applies its gain. Its rescaling depends on the text, so only signs and ratios mean anything.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..model.config import Config
from ..model.experiment import Experiment
from ..model.linear import linear
from ..model.transformer import Transformer
from .folding import through, widened

RANDOM_NEURONS = 20


class TokenPushes(NamedTuple):
    scores: Tensor  # [vocabulary]: in standard deviations from the mean token's
    chance: float  # the best score that any of some neurons with random weights gives a token


def pushes_cost(config: Config) -> int:
    return (1 + RANDOM_NEURONS) * config.vocab_size * config.embed_width


def _written(network: Transformer, layer: int, neuron: int) -> Tensor:
    return widened(network.blocks.block(layer).mlp.down.weight[:, neuron])


def _at_the_end(network: Transformer, layer: int, vectors: Tensor, experiment: Experiment) -> Tensor:
    """Take a feed-forward's outputs [..., d_model] through every norm that lies on the stream."""
    config, block = network.config, network.blocks.block(layer)
    norms = [block.output_norm("mlp")]
    if config.norm_placement == "post":
        later = (network.blocks.block(at) for at in range(layer + 1, config.n_layers))
        norms += [block.get_submodule("ln2"), *(each.get_submodule(name) for each in later for name in ("ln1", "ln2"))]
    if "norm" in experiment.parts_off(config):
        norms = []
    return through(vectors, *norms, network.blocks.final_norm)


def _through_head(head: nn.Module, vectors: Tensor) -> Tensor:
    """Go through a head's dense layer and norm, if it has them, as if the activation between were a straight line."""
    if isinstance(dense := getattr(head, "dense", None), nn.Linear):
        vectors = vectors @ widened(dense.weight).T
    return through(vectors, getattr(head, "norm", None))


@torch.no_grad()
def token_pushes(network: Transformer, layer: int, neuron: int, sign: int, experiment: Experiment) -> TokenPushes:
    """`sign` is that of the neuron's activation."""
    head = network.head
    assert head is not None
    chance = torch.Generator().manual_seed(0)
    random = torch.randn(RANDOM_NEURONS, network.config.d_model, generator=chance, dtype=torch.float64)
    vectors = torch.cat([sign * _written(network, layer, neuron)[None], random])
    vectors = _through_head(head, _at_the_end(network, layer, vectors, experiment))
    vectors = nn.functional.normalize(vectors, dim=-1)  # many gains can take them out of float32's range
    logits = linear(vectors.to(network.dtype).to(network.device), head.weight, None).float().cpu()
    scores = ((logits - logits.mean(-1, keepdim=True)) / logits.std(-1, keepdim=True)).nan_to_num()
    return TokenPushes(scores[0].clone(), float(scores[1:].max()))


@torch.no_grad()
def class_pushes(network: Transformer, layer: int, neuron: int, sign: int, experiment: Experiment) -> Tensor:
    """[label]: the same for a fine-tuned head, scaled so that the largest is 1 in size."""
    head, task = network.task, network.config.task
    assert head is not None
    assert task is not None
    vector = _through_head(head, _at_the_end(network, layer, sign * _written(network, layer, neuron), experiment))
    pushes = widened(head.out.weight) @ vector
    if task.scores == "softmax" and task.kind != "answer":  # what raises every class changes no probability
        pushes -= pushes.mean()
    return (pushes / pushes.abs().max()).nan_to_num().float()
