"""Tuning a pretrained model with a LoRA adapter under the span scorer, so that its attention does the parsing."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout
from torch.nn.utils.rnn import pad_sequence

from ...model.batching import shuffled_epochs
from ...model.linear import Linear
from ...model.loading import assemble
from ...model.lora_writing import Factors
from ...model.model import Model
from ...model.network import Resume
from ...model.runner import pad, run_batch
from ...model.training.loop import Muon, fit
from ...model.transformer import Transformer
from ..network import ParserConfig, SpanNetwork, case_ids
from ..parser import layer_hooks, pool_words, require_parser
from .examples import Example, summed_loss
from .frozen import blend, halved

RANK = 32
_BATCH_TOKENS = 500
_DROPOUT = 0.1
_ADAPTER_RATE = 2e-3
_SCORER_RATE = 1e-3
_POLISHING_PACE = 0.5  # of those rates


class Tuned(NamedTuple):
    factors: dict[str, Factors]
    scorer: SpanNetwork


def tuned_layers(depth: int) -> range:
    """Give the middle half of the blocks. Those below need little change, and those above turn back to words."""
    return range(depth // 4, max(3 * depth // 4, 1))


class Adapted(nn.Module):
    """A frozen linear layer plus a low-rank one that learns: W + BA (Hu et al. 2021)."""

    def __init__(self, frozen: Linear, writes_to_stream: bool) -> None:
        super().__init__()
        self.frozen = frozen.forward  # not the module, whose weights would join every checkpoint
        self.dropout = _DROPOUT if writes_to_stream else 0.0
        bound = frozen.in_features**-0.5
        self.a = nn.Parameter(torch.empty(RANK, frozen.in_features).uniform_(-bound, bound))
        self.b = nn.Parameter(torch.zeros(frozen.out_features, RANK))

    @torch.no_grad()
    def start_from(self, a: Tensor, b: Tensor) -> None:
        self.a[: len(a)] = a
        self.b[:, : len(a)] = b

    def forward(self, x: Tensor) -> Tensor:
        return dropout(self.frozen(x) + x @ self.a.T @ self.b.T, self.dropout, self.training)


def _matrices(network: Transformer, layers: range) -> dict[str, Linear]:
    return {
        name: module
        for layer in layers
        for name, module in network.blocks.layers[layer].named_modules(prefix=f"blocks.layers.{layer}")
        if isinstance(module, Linear)
    }


def taken_apart(parser: Model, base: Model) -> Tuned:
    """Find the factors of a parser that was tuned on `base`, from what they added to each matrix."""
    factors, tuned = {}, parser.network.state_dict()
    for name, plain in _matrices(base.transformer, tuned_layers(base.config.n_layers)).items():
        left, strengths, right = torch.linalg.svd(tuned[f"{name}.weight"] - plain.weight, full_matrices=False)
        roots = strengths[:RANK].sqrt()
        factors[name] = roots[:, None] * right[:RANK], roots * left[:, :RANK]
    return Tuned(factors, require_parser(parser).network)


@contextmanager
def adapted(network: Transformer, layers: range) -> Iterator[dict[str, Adapted]]:
    """Put an adapter on every matrix of these blocks for a while. They are named as the network names them."""
    frozen = _matrices(network, layers)
    adapters = {name: Adapted(module, name.endswith((".out", ".down"))) for name, module in frozen.items()}
    for name, adapter in adapters.items():
        network.set_submodule(name, adapter.to(network.device))
    try:
        yield adapters
    finally:
        for name, module in frozen.items():
            network.set_submodule(name, module)


def tune(
    model: Model,
    config: ParserConfig,
    examples: Sequence[Example],
    epochs: int,
    seed: int,
    checkpoint: Path,
    start: Tuned | None = None,
    pace: float = 1.0,
) -> Tuned:
    """Train an adapter and the scorer that reads its last block, or go on from `start`. The model is left as it was."""
    torch.manual_seed(seed)
    network, layers = model.transformer, tuned_layers(model.config.n_layers)
    encodings = [model.inputs.encode_words(example.words) for example in examples]
    entry, (top,) = f"blocks.{layers.start}.hook_resid_pre", layer_hooks(config.layers)
    streams: dict[int, Tensor] = {}  # the blocks below the adapter give the same in every epoch

    def stream_of(indices: list[int]) -> Tensor:
        if new := [index for index in indices if index not in streams]:
            states = run_batch(network, pad(network, [encodings[index] for index in new]), [entry])[entry]
            streams.update(
                (index, halved(rows[: len(encodings[index])]).cpu()) for index, rows in zip(new, states, strict=True)
            )
        return pad_sequence([streams[index] for index in indices], batch_first=True).to(network.device, network.dtype)

    def loss_of(indices: list[int]) -> Tensor:
        batch, texts = [examples[index] for index in indices], [encodings[index] for index in indices]
        resume = Resume("blocks", layers.start, dropout(stream_of(indices), _DROPOUT))
        states = run_batch(network, pad(network, texts), [top], resume=resume, gradients=True)[top]
        words = dropout(pool_words(states, texts), _DROPOUT)
        lengths = torch.tensor([len(example.words) for example in batch])
        scores, tags = scorer(words, case_ids([example.words for example in batch]), lengths)
        return summed_loss(scores, tags, batch) / _BATCH_TOKENS

    scorer = SpanNetwork(config).to(network.device)
    with adapted(network, layers) as adapters:
        if start:
            scorer.load_state_dict(start.scorer.state_dict())
            for name, adapter in adapters.items():
                adapter.start_from(*start.factors[name])
        learning = nn.ModuleList(adapters.values())
        optimisers = [
            Muon(learning.parameters(), pace * _ADAPTER_RATE, weight_decay=0.1),
            torch.optim.AdamW(scorer.parameters(), pace * _SCORER_RATE, (0.9, 0.98), weight_decay=0.1, fused=True),
        ]
        batches = shuffled_epochs([len(encoding) for encoding in encodings], _BATCH_TOKENS, epochs, seed)
        fit(nn.ModuleList([learning, scorer]), optimisers, batches, loss_of, checkpoint)
    factors = {name: (_as_stored(each.a), _as_stored(each.b)) for name, each in adapters.items()}
    return Tuned(factors, scorer.cpu())


def polished(model: Model, taught: Tuned, trees: Sequence[Example], seed: int, checkpoint: Path) -> Tuned:
    """Take one more epoch on the trees alone, and average the weights from before and after it."""
    after = tune(model, taught.scorer.config, trees, 1, seed, checkpoint, taught, _POLISHING_PACE)
    factors = {
        name: (_as_stored(a.lerp(after.factors[name][0], 0.5)), _as_stored(b.lerp(after.factors[name][1], 0.5)))
        for name, (a, b) in taught.factors.items()
    }
    return Tuned(factors, blend(taught.scorer, after.scorer))


def _as_stored(factor: Tensor) -> Tensor:
    """Round as the saved file does, so that what is measured next sees the same. Autocast refuses real float16."""
    return factor.detach().half().float().cpu()


def merged(model: Model, factors: Mapping[str, Factors]) -> Model:
    """Give a copy of the model with the adapter added into its matrices."""
    tensors = model.network.state_dict()
    for name, (a, b) in factors.items():  # in float64, which autocast leaves alone
        tensors[f"{name}.weight"] = tensors[f"{name}.weight"].cpu() + b.double() @ a.double()
    return replace(model, network=assemble(model.config, tensors, model.device, torch.float32))
