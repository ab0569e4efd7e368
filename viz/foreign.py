"""The explorer for attention that any other library computed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from tokenizers import decoders, pre_tokenizers
from torch import Tensor
from torch.nn.functional import pad

from ..analysis.maps import AttentionMaps
from ..analysis.ticks import Tick
from ..model.errors import InputError
from ..model.masks import out_of_sight
from .explorer import Explorer
from .payload import Selection

_EMPTY = 'There is no attention here. Load the model with attn_implementation="eager" and call it with output_attentions=True.'


def show(
    attention: Any,
    tokens: Sequence[str],
    key_tokens: Sequence[str] | None = None,
    *,
    layer: int = 0,
    head: int = 0,
    sentence_b_start: int | None = None,
) -> Explorer:
    """Explore a `transformers` tuple of [1, head, query, key] tensors, or an array [layer, head, query, key].

    It takes the attention that `generate` returns too. `tokens` label the queries, and the keys too unless cross-attention gives `key_tokens`.
    """
    if _is_generated(attention):
        attention = _joined_steps(attention)
        tokens = tokens[:-1] if len(tokens) == attention[0].shape[-2] + 1 else tokens  # the last token was never read
    values = _stacked(attention)
    for labels, count, what in (
        (tokens, values.shape[2], "queries"),
        (tokens if key_tokens is None else key_tokens, values.shape[3], "keys"),
    ):
        if isinstance(labels, str):
            raise InputError("Give the tokens as a list of strings, not as one string.")
        if len(labels) != count:
            hint = " For cross-attention, pass key_tokens too." if what == "keys" and key_tokens is None else ""
            raise InputError(f"The attention has {count} {what}, and there are {len(labels)} tokens for them.{hint}")
    queries = _ticks(tokens, sentence_b_start)
    keys = queries if key_tokens is None else _ticks(key_tokens, None)
    causal = key_tokens is None and len(keys) > 1 and not values.triu(1).any()
    is_weights = values.min() >= 0 and values.max() <= 1 + 1e-3
    maps = AttentionMaps(
        values,
        queries,
        keys,
        out_of_sight(len(keys), True, None)[None] if causal else torch.zeros(1, *values.shape[2:], dtype=torch.bool),
        "",
        "self" if key_tokens is None else "cross",
        "weights" if is_weights else "scores",
        causal=causal,
    )
    maps.matrix(layer, head)  # refuses a head that isn't there
    return Explorer(maps, Selection(layer, head))


def _is_generated(attention: Any) -> bool:
    """`generate` gives a tuple of layers for each token that it wrote."""
    first = attention[0] if isinstance(attention, tuple | list) and attention else None
    return isinstance(first, tuple | list) and bool(first) and isinstance(first[0], Tensor) and first[0].dim() == 4


def _joined_steps(steps: Sequence[Sequence[Tensor]]) -> list[Tensor]:
    """With its cache, `generate` gives one more row at each step; without, all the rows again."""
    if steps[-1][0].shape[-2] > 1:
        return list(steps[-1])
    keys = steps[-1][0].shape[-1]
    return [
        torch.cat([pad(rows, (0, keys - rows.shape[-1])) for rows in layer], -2) for layer in zip(*steps, strict=True)
    ]


def _stacked(attention: Any) -> Tensor:
    if (
        attention is None
        or not hasattr(attention, "__len__")
        or len(attention) == 0
        or any(a is None for a in attention)
    ):
        raise InputError(_EMPTY)
    try:
        layers = [
            a.detach().cpu().float() if isinstance(a, Tensor) else torch.tensor(np.asarray(a, np.float32))
            for a in attention
        ]
    except (TypeError, ValueError):
        raise InputError("Attention must be tensors or arrays of numbers. Did you mean outputs.attentions?") from None
    for at, each in enumerate(layers):
        if each.shape != layers[0].shape:
            raise InputError(f"Layer {at} has shape {list(each.shape)}, and layer 0 has {list(layers[0].shape)}.")
    values = torch.stack(layers)
    if values.numel() == 0:
        raise InputError(_EMPTY)
    if values.dim() == 5:
        if values.shape[1] != 1:
            raise InputError(f"The attention holds a batch of {values.shape[1]} texts, and the explorer shows 1.")
        values = values[:, 0]
    values = values[None] if values.dim() == 3 else values  # one layer's heads
    if values.dim() != 4:
        raise InputError(f"Attention needs 4 axes, [layer, head, query, key], and this has {values.dim()}.")
    if values.isnan().any() or values.isposinf().any():
        raise InputError("The attention holds NaN or infinity.")
    return values


def _readable(tokens: list[str]) -> list[str]:
    """Byte-level BPE writes each byte as a letter of its own. Tokens that split a character are numbered."""
    decode, whole = decoders.ByteLevel().decode, "".join(tokens)
    if not set(whole) <= set(pre_tokenizers.ByteLevel.alphabet()) or ("Ġ" not in whole and "\ufffd" in decode(tokens)):
        return tokens
    labels: list[str] = []
    for end in range(1, len(tokens) + 1):
        count, text = end - len(labels), decode(tokens[len(labels) : end]).replace("\n", "↵")
        if not text.endswith("\ufffd") or end == len(tokens):
            labels += [f"{text} ({part}/{count})" for part in range(1, count + 1)] if count > 1 else [text]
    return labels


def _ticks(tokens: Sequence[str], second: int | None) -> tuple[Tick, ...]:
    """Drop the marks that WordPiece, byte-level BPE and SentencePiece put on pieces."""
    ticks = []
    for at, token in enumerate(_readable(list(map(str, tokens)))):
        continues = token.startswith("##") and len(token) > 2
        label = token[2:] if continues else token.lstrip("Ġ▁").replace("Ċ", "↵").strip() or "␣"
        ticks.append(Tick(label, at, at + 1, continues=continues, part=int(second is not None and at >= second)))
    return tuple(ticks)
