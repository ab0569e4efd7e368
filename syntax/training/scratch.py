"""Training a new 2017 encoder together with its span network."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from ...model.batching import by_length, shuffled_epochs
from ...model.block import Block
from ...model.model import Model
from ...model.network import Resume
from ...model.origins import Seeded
from ...model.positions import sinusoid, sinusoid_frequencies
from ...model.runner import pad, run_batch
from ...model.sites import Head
from ...model.training.loop import Muon, fit
from ...model.transformer import Stack
from ..network import ParserConfig, SpanNetwork, case_ids
from ..parser import pool_words
from .examples import Example, summed_loss
from .passages import Passage, sentence_rows, words_of
from .taught_heads import HeadTargets

_BATCH_TOKENS = 3000
_CHART_WORDS = 1500
_EMBEDDING_DROPOUT = 0.1
_LOCAL_GAIN = 1.7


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
            self.shared.weight[: d_model // 8] = 0  # see `_start_local`

    def forward(self, ids: Tensor) -> Tensor:
        return self.shared(self.features[ids]) + functional.embedding(ids, self.own)


@torch.no_grad()
def _start_local(stack: Stack, seeded: Mapping[Head, Seeded]) -> None:
    """Start some heads looking at their neighbours, which from random weights takes hundreds of steps to learn.

    The sinusoid's fastest waves begin unmixed with anything else. A shift in position is a rotation of each wave,
    so a head whose keys read the waves, and whose queries read them rotated, peaks at that offset.
    """
    width = stack.config.d_head // 2 * 2
    frequencies = sinusoid_frequencies(stack.config.d_model)[: width // 2]
    for layer, block in enumerate(stack.layers):
        assert isinstance(block, Block)
        for writer in block.attn.out, block.mlp.down:
            writer.weight[:width] = writer.bias[:width] = 0
        for head, offset in ((head.head, how.offset) for head, how in seeded.items() if head.layer == layer):
            cos, sin = (offset * frequencies).cos().tolist(), (offset * frequencies).sin().tolist()
            turn = torch.block_diag(*(torch.tensor([[c, s], [-s, c]]) for c, s in zip(cos, sin, strict=True)))
            rows = slice(head * stack.config.d_head, head * stack.config.d_head + width)
            for reader, matrix in (block.attn.q, turn), (block.attn.k, torch.eye(width)):
                reader.weight[rows] *= 0.3
                reader.weight[rows, :width] = _LOCAL_GAIN * matrix


def _tree_loss(spans: SpanNetwork, examples: Sequence[Example], rows: Sequence[Tensor]) -> Tensor:
    """A chart grows with the square of its longest sentence, so those of like length go together."""
    losses = []
    for group in by_length([len(example.words) for example in examples], _CHART_WORDS):
        batch, words = [examples[at] for at in group], pad_sequence([rows[at] for at in group], True)
        lengths = torch.tensor([len(example.words) for example in batch])
        scores, tags = spans(words, case_ids([example.words for example in batch]), lengths)
        losses.append(summed_loss(scores, tags, batch))
    return torch.stack(losses).sum()


def train_encoder(
    model: Model,
    features: Tensor,
    config: ParserConfig,
    passages: Sequence[Passage],
    seeded: Mapping[Head, Seeded],
    targets: HeadTargets,
    epochs: int,
    seed: int,
    checkpoint: Path,
) -> SpanNetwork:
    """Train `model` in place, and return the span network that goes with it."""
    stack, device = model.transformer.blocks, model.device
    embedder, spans = Embedder(features, config.d_model).to(device), SpanNetwork(config).to(device)
    _start_local(stack, seeded)
    encodings = [model.inputs.encode_words(words_of(passage)) for passage in passages]
    positions = sinusoid(torch.arange(max(map(len, encodings))), config.d_model).float().to(device)

    def loss_of(indices: list[int]) -> Tensor:
        batch, encoded = [passages[index] for index in indices], [encodings[index] for index in indices]
        padded = pad(model.network, encoded)
        ids = padded.text.ids
        start = Resume("blocks", 0, functional.dropout(embedder(ids), _EMBEDDING_DROPOUT) + positions[: ids.shape[1]])
        kept = run_batch(model.network, padded, {"hook_final", *targets.hooks}, resume=start, gradients=True)
        words = pool_words(kept["hook_final"], encoded)
        rows = [each for passage, own in zip(batch, words, strict=True) for each in sentence_rows(passage, own)]
        loss = _tree_loss(spans, [example for passage in batch for example in passage], rows)
        if targets.hooks:
            loss = loss + targets.summed_loss(kept, indices, encoded)
        return loss / _BATCH_TOKENS

    matrices = [parameter for parameter in stack.layers.parameters() if parameter.dim() == 2]
    vectors = [parameter for parameter in stack.layers.parameters() if parameter.dim() == 1]
    groups: list[dict[str, Any]] = [
        {"params": [*vectors, *spans.parameters(), embedder.shared.weight]},
        {"params": [embedder.own], "lr": 8e-3, "weight_decay": 0.1},
    ]
    adam = torch.optim.AdamW(groups, 2e-3, (0.9, 0.98), weight_decay=0.02, fused=True)
    muon = Muon(matrices, lr=0.012, weight_decay=0.06)
    batches = shuffled_epochs([len(encoding) for encoding in encodings], _BATCH_TOKENS, epochs, seed)
    fit(nn.ModuleList([stack.layers, embedder, spans]), [adam, muon], batches, loss_of, checkpoint)
    with torch.no_grad():
        stack.token_table.copy_(embedder(torch.arange(len(features), device=device)))
    return spans.cpu()
