"""Whether a head makes the token that it looks at likelier, by the weights alone (Elhage et al. 2021).

From token to token, a head's effect on the logits is W_E W_V W_O W_U. That matrix is too large to make, but its
eigenvalues that aren't zero are those of W_O (W_U W_E) W_V, which is d_head wide.

After layer 0, W_E includes the first feed-forward, which GPT-2 uses as a part of its embedding. Without it, the name
mover 9.9 would score 0.2, and 11.10, which suppresses names, 0.99.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ..model.config import Config
from ..model.costs import multiply_adds
from ..model.experiment import Experiment
from ..model.network import Batch, Tokens
from ..model.runner import run_batch
from ..model.transformer import Transformer
from .folding import Folded, folding_bytes, through, widened

MOST_TOKENS = 2048  # spread evenly over the vocabulary
_TOKENS_AT_ONCE = 256
_CLEAR_SCORE = 0.5  # three quarters of the eigenvalues' size then have one sign
_CLEAR_SPREADS = 2
_SQUARES_HELD = 4  # matrices of d_model by d_model
_EMBEDDINGS = ("blocks.0.hook_resid_pre", "blocks.0.hook_resid_post")  # what layer 0 reads, and what the rest do
_TOKEN_ALONE = Experiment(attention_layers=[0], off=["positions"])


class Copying(NamedTuple):
    scores: Tensor  # [layer, head]: Σλ / Σ|λ|, from −1 to 1
    spreads: Tensor  # the standard deviation of a score whose eigenvalues had random signs

    def is_clear(self, layer: int, head: int) -> bool:
        least = max(_CLEAR_SCORE, _CLEAR_SPREADS * float(self.spreads[layer, head]))
        return abs(float(self.scores[layer, head])) > least


def can_copy(config: Config) -> bool:
    """Tell whether the first stack's heads have a linear path to the logits. BERT's language head isn't linear."""
    return config.language_head == "linear" and not config.decoder and "residual" not in config.without


def copying_cost(config: Config) -> float:
    for_a_token = multiply_adds(config, {"blocks": 1}) / config.n_layers + 4 * config.d_model**2
    for_a_head = 2 * config.d_head * config.d_model**2  # float64 takes twice as long
    return min(config.vocab_size, MOST_TOKENS) * for_a_token + config.n_layers * config.n_heads * for_a_head


def copying_bytes(config: Config) -> int:
    numbers = _SQUARES_HELD * config.d_model**2 + (MOST_TOKENS + _TOKENS_AT_ONCE) * config.d_model
    return folding_bytes(config) + (numbers + 2 * _TOKENS_AT_ONCE * config.d_mlp) * torch.float64.itemsize


def copying(network: Transformer, progress: Callable[[float], object] = lambda _: None) -> Copying:
    layers, folded = network.config.n_layers, Folded(network.blocks)
    round_trips = _round_trips(network, lambda share: progress(share / 2))
    by_layer = []
    for layer in range(layers):
        start = min(layer, 1)
        written = through(folded.outputs(layer), *folded.stream_norms(layer, layers), folded.final_norm)
        by_layer.append(torch.linalg.eigvals(folded.values_of(written @ round_trips[start], start, layer)))
        progress(0.5 + (layer + 1) / layers / 2)
    eigenvalues = torch.stack(by_layer)
    shares = (eigenvalues.real / eigenvalues.abs().sum(-1, keepdim=True)).nan_to_num()  # a head may be all zeros
    together = 1 + (eigenvalues.imag != 0)  # a complex pair has one sign
    return Copying(shares.sum(-1).float(), (together * shares.square()).sum(-1).sqrt().float())


def _round_trips(network: Transformer, progress: Callable[[float], object]) -> Tensor:
    """[embedding, d_model, d_model]: W_U W_E, with every token's vector scaled to one length, as a norm would."""
    config = network.config
    ids = torch.linspace(0, config.vocab_size - 1, min(config.vocab_size, MOST_TOKENS)).round().long()
    unembedding = _unembedding(network, ids)
    trips = torch.zeros(len(_EMBEDDINGS), config.d_model, config.d_model, dtype=torch.float64)
    for start in range(0, len(ids), _TOKENS_AT_ONCE):
        rows = slice(start, start + _TOKENS_AT_ONCE)
        tokens = Tokens(ids[rows, None].to(network.device), (1,) * len(ids[rows]))
        kept = run_batch(network, Batch(tokens), _EMBEDDINGS, experiment=_TOKEN_ALONE)
        for trip, name in zip(trips, _EMBEDDINGS, strict=True):
            trip.addmm_(unembedding[rows].T, functional.normalize(widened(kept[name][:, 0])))
        progress(start / len(ids))
    return trips


def _unembedding(network: Transformer, ids: Tensor) -> Tensor:
    """[token, d_model]. It is centred, since what raises all logits alike changes no probability."""
    head = network.head
    assert head is not None
    rows = widened(head.weight[ids.to(network.device)])
    if network.config.d_embed:
        rows = rows @ widened(head.dense.weight)
    return rows - rows.mean(0)
