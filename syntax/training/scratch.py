"""Training a new 2017 encoder together with its span network."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from headscope.model.hooks import Call
from headscope.model.model import Model
from headscope.model.positions import sinusoid
from headscope.model.transformer import Resume
from headscope.syntax.batching import shuffled_epochs
from headscope.syntax.network import ParserConfig, SpanNetwork, case_ids
from headscope.syntax.parser import pool_words
from headscope.syntax.training.examples import Example, summed_loss
from headscope.syntax.training.loop import Muon, fit

_BATCH_TOKENS = 3000
_EMBEDDING_DROPOUT = 0.1


class Embedder(nn.Module):
    """A token's embedding while training: a shared map of its features, plus a part of its own.

    The shared map lets a piece seen once or never profit from all the others. Both fold into one table at the end.
    """

    features: Tensor

    def __init__(self, features: Tensor, d_model: int) -> None:
        super().__init__()
        self.register_buffer("features", features, persistent=False)
        self.shared = nn.Linear(features.shape[1], d_model, bias=False)
        spread = 0.02 if features.shape[1] > d_model // 4 else 0.5  # without a pretrained source, this is all there is
        self.own = nn.Parameter(torch.randn(len(features), d_model) * spread)
        with torch.no_grad():
            self.shared.weight[: d_model // 5] = 0  # at first, leave the sinusoid's fastest waves unmixed

    def forward(self, ids: Tensor) -> Tensor:
        return self.shared(self.features[ids]) + functional.embedding(ids, self.own)


def train_encoder(
    model: Model,
    features: Tensor,
    config: ParserConfig,
    examples: Sequence[Example],
    epochs: int,
    seed: int,
    checkpoint: Path,
) -> SpanNetwork:
    """Train `model` in place, and return the span network that goes with it."""
    stack, device = model.network.main, model.device
    embedder, spans = Embedder(features, config.d_model).to(device), SpanNetwork(config).to(device)
    encodings = [model.encode_words(example.words) for example in examples]
    positions = sinusoid(max(map(len, encodings)), config.d_model).float().to(device)

    def loss_of(indices: list[int]) -> Tensor:
        batch, encoded = [examples[index] for index in indices], [encodings[index] for index in indices]
        inputs = model.inputs(encoded)
        stream = functional.dropout(embedder(inputs.ids), _EMBEDDING_DROPOUT) + positions[: inputs.ids.shape[1]]
        words = pool_words(model.network(inputs, Call(), Resume("blocks", 0, stream)), encoded)
        lengths = torch.tensor([len(example.words) for example in batch])
        scores = spans(words, case_ids([example.words for example in batch]), lengths)
        return summed_loss(*scores, batch) / _BATCH_TOKENS

    matrices = [parameter for parameter in stack.blocks.parameters() if parameter.dim() == 2]
    vectors = [parameter for parameter in stack.blocks.parameters() if parameter.dim() == 1]
    groups = [
        {"params": [*vectors, *spans.parameters(), embedder.shared.weight]},
        {"params": [embedder.own], "lr": 8e-3, "weight_decay": 0.1},
    ]
    adam = torch.optim.AdamW(groups, 2e-3, (0.9, 0.98), weight_decay=0.02, fused=True)
    muon = Muon(matrices, lr=0.012, weight_decay=0.06)
    batches = shuffled_epochs([len(encoding) for encoding in encodings], _BATCH_TOKENS, epochs, seed)
    fit(nn.ModuleList([stack.blocks, embedder, spans]), [adam, muon], batches, loss_of, checkpoint)
    with torch.no_grad():
        stack.token_table.copy_(embedder(torch.arange(len(features), device=device)))
    return spans.cpu()
