"""Trees from attention alone, with no training (Kim et al. 2020)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..analysis.words import merge, renormalise
from ..model import native
from ..model.checkpoint import read_json
from ..model.encoding import Encoding
from ..model.model import Model
from ..model.sites import Head
from .tree import Bracket, Tree

PHRASE, TAG = "X", "XX"  # attention tells where phrases are, not what they are
PAPER_BIAS = 1.5


class Induction(NamedTuple):
    heads: tuple[Head, ...]
    bias: float  # λ, the strength of the pull towards right-branching


def default_induction(model: Model) -> Induction:
    """The heads chosen for this model on training trees, or else all the heads of its middle layer."""
    chosen = read_json(native.ASSETS / "induction.json").get(model.name)
    if chosen:
        return Induction(tuple(Head(*head) for head in chosen["heads"]), chosen["bias"])
    layers = model.config.attention_layers
    return Induction(tuple(Head(layers[len(layers) // 2], head) for head in range(model.config.n_heads)), PAPER_BIAS)


def word_attention(attention: Tensor, encoding: Encoding) -> Tensor:
    """[..., token, token] to [..., word, word], leaving out special tokens."""
    ranges = [(word.start, word.end) for word in encoding.words]
    return merge(attention, ranges, ranges)


def distances(by_word: Tensor) -> Tensor:
    """[..., word - 1]: the Hellinger distance between the attention rows of neighbouring words."""
    return (renormalise(by_word).sqrt().diff(dim=-2).square().sum(-1) / 2).sqrt()


def with_bias(gaps: Tensor, bias: float) -> Tensor:
    """Add λ·mean(d) at the first gap, falling linearly to 0 at the last."""
    return gaps + bias * gaps.mean(-1, keepdim=True) * torch.linspace(1, 0, gaps.shape[-1])


def split_spans(gaps: Tensor) -> tuple[Tensor, Tensor]:
    """Split at the largest gap, then likewise on each side. Returns the span that each gap divides.

    That span reaches to the nearest larger gap on either side, so no recursion is needed. Ties split left first.
    """
    count = gaps.shape[-1]
    if count == 0:
        return gaps.long(), gaps.long()
    other = torch.arange(count)
    own, theirs = gaps[..., :, None], gaps[..., None, :]
    starts = torch.where((other < other[:, None]) & (theirs >= own), other + 1, 0).amax(-1)
    ends = torch.where((other > other[:, None]) & (theirs > own), other + 1, count + 1).amin(-1)
    return starts, ends


def tree_from_gaps(words: Sequence[str], gaps: Tensor) -> Tree:
    spans = list(zip(*(side.tolist() for side in split_spans(gaps)), strict=True)) or [(0, 1)]
    return Tree.of(words, [TAG] * len(words), (Bracket(PHRASE, start, end) for start, end in spans))


def right_branching(words: Sequence[str]) -> Tree:
    return tree_from_gaps(words, torch.zeros(len(words) - 1))


def mean_gaps(attention: Tensor, encoding: Encoding, induction: Induction) -> Tensor:
    """The chosen heads' mean distance at each gap, with the bias. `attention` is [layer, head, token, token]."""
    chosen = torch.stack([attention[head.layer, head.head] for head in induction.heads])
    return with_bias(distances(word_attention(chosen, encoding)).mean(0), induction.bias)


def induce(attention: Tensor, encoding: Encoding, induction: Induction) -> Tree:
    return tree_from_gaps([word.label for word in encoding.words], mean_gaps(attention, encoding, induction))
