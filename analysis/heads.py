"""Finding the interesting head."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..model.errors import InputError
from ..model.model import Model
from ..model.sites import SITES, Head
from ..model.trace import Trace
from .maps import AttentionMaps, Tick, attention_maps


class HeadScore(NamedTuple):
    title: str
    meaning: str


HEAD_SCORES = {
    "previous": HeadScore("previous token", "mean weight on the token just before"),
    "next": HeadScore("next token", "mean weight on the token just after"),
    "self": HeadScore("self", "mean weight of a token on itself"),
    "duplicate": HeadScore(
        "duplicate token", "how much more weight a repeated token puts on its other copies than on itself"
    ),
    "induction": HeadScore("induction", "mean weight of a repeated token on what followed its earlier copies"),
    "separator": HeadScore("first or separator", "mean weight on the first token and on special tokens"),
    "entropy": HeadScore("entropy", "how spread out the weights are, in bits"),
    "distance": HeadScore("mean distance", "how far the weight travels, in tokens"),
}


def head_scores(trace: Trace, site: str = "self") -> dict[str, Tensor]:
    """Every score of HEAD_SCORES, each [layer, head]."""
    maps = attention_maps(trace, site=site)
    return {name: head_score(trace, maps, name) for name in HEAD_SCORES}


def head_score(trace: Trace, maps: AttentionMaps, name: str) -> Tensor:
    """[layer, head], over the rows and columns of `maps`.

    A pattern is averaged over the rows that could show it, and is 0 if none could.
    """
    weights, cross = maps.values, maps.site == "cross"
    if name == "entropy":
        return torch.stack([torch.special.entr(layer).sum(-1).mean(-1) for layer in weights]) / torch.tensor(2.0).log()
    if name == "distance":
        offset = torch.arange(len(maps.keys)) - torch.arange(len(maps.queries))[:, None]
        return weights.flatten(2) @ offset.abs().flatten().to(weights) / len(maps.queries)
    pieces = trace.encodings[SITES[maps.site].key_stack].pieces
    special = torch.tensor([pieces[tick.start].special for tick in maps.keys])
    targets = pattern_targets(_same_tokens(trace, maps), special, maps.causal, cross)
    if name not in targets:
        raise InputError(f"There is no head score {name!r}. Choose from {', '.join(HEAD_SCORES)}.")
    able = targets[name].any(-1)
    total = weights.flatten(2) @ targets[name].flatten().to(weights)
    if name == "duplicate" and not cross:
        # A head that matches any identical token, itself included, hasn't noticed a repeat.
        total = (total - weights.diagonal(dim1=-2, dim2=-1) @ able.to(weights)).clamp(min=0)
    return total / able.sum().clamp(min=1)


def pattern_targets(same: Tensor, special: Tensor, causal: bool, cross: bool = False) -> dict[str, Tensor]:
    """[..., query, key]: where each pattern looks, given which tokens are the same and which keys are special."""
    queries, keys = torch.arange(same.shape[-2])[:, None], torch.arange(same.shape[-1])
    offset, same = keys - queries, same & ~special
    earlier = same if cross else same & (offset < 0)  # in cross-attention the whole source came earlier
    return {
        "previous": offset == -1,
        "next": offset == 1,
        "self": offset == 0,
        "duplicate": earlier if cross or causal else same & (offset != 0),
        "induction": torch.nn.functional.pad(earlier, (1, -1)),
        "separator": (special | (keys == 0)).expand_as(same),
    }


def _same_tokens(trace: Trace, maps: AttentionMaps) -> Tensor:
    """[query, key]: whether the two are made of the same token ids."""
    site = SITES[maps.site]
    numbers: dict[tuple[int, ...], int] = {}

    def numbered(axis: Sequence[Tick], ids: list[int]) -> Tensor:
        return torch.tensor([numbers.setdefault(tuple(ids[tick.start : tick.end]), len(numbers)) for tick in axis])

    queries = numbered(maps.queries, trace.encodings[site.stack].ids)
    return queries[:, None] == numbered(maps.keys, trace.encodings[site.key_stack].ids)


def rank_heads(scores: Tensor, count: int | None = None, site: str = "self") -> list[tuple[Head, float]]:
    """The heads of a [layer, head] table with their scores, highest first."""
    heads = scores.shape[1]
    order = scores.flatten().argsort(descending=True, stable=True)[:count].tolist()
    return [(Head(index // heads, index % heads, site), float(scores.flatten()[index])) for index in order]


def repeated_random_text(model: Model, length: int = 25, seed: int = 0) -> str:
    """Random one-token words, twice over. Only a head that looks back can predict the second half."""
    tokenizer, size = model.tokenizer, model.config.vocab_size
    words: dict[str, None] = {}
    for token_id in random.Random(seed).sample(range(size), size):
        word = tokenizer.label(token_id)
        if word.isalpha() and token_id in tokenizer.encode(f"a {word}").ids:
            words[word] = None
            if len(words) == length:
                break
    return " ".join([*words, *words])


def clearest_head(maps: AttentionMaps) -> Head:
    """The head whose tokens most surely pick out one other word, and not all the same one."""
    usual = maps.values.sum(-2, keepdim=True) / (~maps.masks[:, None]).sum(-2, keepdim=True).clamp(min=1)
    sureness = (maps.values - usual).masked_fill(_dull(maps), 0).amax(-1).mean(-1)
    return rank_heads(sureness, 1, maps.site)[0][0]


def strongest_link(
    maps: AttentionMaps, layer: int, head: int | None, row: int | None = None, column: int | None = None
) -> tuple[int, int]:
    """Fill in whichever of row and column is missing with the strongest link, between two words if both are."""
    values = maps.matrix(layer, head).masked_fill(maps.masked(layer), -torch.inf)
    if row is not None:
        return row, int(values[row].argmax()) if column is None else column
    if column is not None:
        return int(values[:, column].argmax()), column
    telling = values.masked_fill(_dull(maps), -torch.inf)
    return divmod(int((telling if telling.isfinite().any() else values).argmax()), len(maps.keys))


def _dull(maps: AttentionMaps) -> Tensor:
    """[query, key]: where heads rest when they have nothing to fetch."""
    rows, columns = (
        torch.tensor([tick.special or not any(map(str.isalnum, tick.label)) for tick in axis])
        for axis in (maps.queries, maps.keys)
    )
    if maps.causal:
        columns[0] = True
    dull = rows[:, None] | columns
    return dull if maps.site == "cross" else dull | torch.eye(len(rows), dtype=torch.bool)
