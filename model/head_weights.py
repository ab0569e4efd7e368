"""The four matrices of an attention head, cut out of its layer's."""

from typing import NamedTuple

import torch
from torch import Tensor

from .attention import Attention
from .sites import Head, check_head
from .transformer import Transformer


class HeadWeights(NamedTuple):
    """A token's query is `x @ W_Q`, and the head writes `z @ W_O`, biases aside."""

    W_Q: Tensor  # [d_model, d_head], like the next two
    W_K: Tensor
    W_V: Tensor
    W_O: Tensor  # [d_head, d_model]


def by_head(attention: Attention) -> HeadWeights:
    """Give views of a layer's matrices, with a first axis for the head. Grouped keys and values have fewer."""
    d_head = attention.config.d_head
    read = (each.weight.detach().unflatten(0, (-1, d_head)).mT for each in (attention.q, attention.k, attention.v))
    written = attention.out.weight.detach().T.unflatten(0, (-1, d_head))
    return HeadWeights._make([*read, written])


def head_weights(network: Transformer, head: Head) -> HeadWeights:
    check_head(network.config, head)
    attention = network.attention_of(head)
    own = (each[head.head * len(each) // attention.config.n_heads] for each in by_head(attention))
    return HeadWeights._make(
        each.to("cpu", network.dtype, copy=True, memory_format=torch.contiguous_format) for each in own
    )
