"""Finding the interesting head."""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..language import listed, msg, msg_in
from ..model.costs import is_long
from ..model.errors import InputError
from ..model.model import Model
from ..model.sites import SITES, Head, StackName, site_config
from ..model.trace import Trace
from .maps import AttentionMaps, attention_maps
from .sweeps import Progress
from .ticks import Tick, ticks

_SCORED_ROWS = 256


class HeadScore(NamedTuple):
    title: str
    meaning: str


HEAD_SCORES = {
    "previous": HeadScore(msg("previous token"), msg("mean weight on the token just before")),
    "next": HeadScore(msg_in("head score", "next token"), msg("mean weight on the token just after")),
    "self": HeadScore(msg_in("head score", "self"), msg("mean weight of a token on itself")),
    "duplicate": HeadScore(
        msg("duplicate token"), msg("how much more weight a repeated token puts on its other copies than on itself")
    ),
    "induction": HeadScore(
        msg_in("head score", "induction"), msg("mean weight of a repeated token on what followed its earlier copies")
    ),
    "separator": HeadScore(msg("first or separator"), msg("mean weight on the first token and on special tokens")),
    "entropy": HeadScore(msg("entropy"), msg("how spread out the weights are, in bits")),
    "distance": HeadScore(msg("mean distance"), msg("how far the weight travels, in tokens")),
}


def head_scores(trace: Trace, site: str = "self") -> dict[str, Tensor]:
    """Every score of HEAD_SCORES, each [layer, head]."""
    if is_long(*trace.shape(site)):
        return scores_by_blocks(trace, site, list(HEAD_SCORES))
    maps = attention_maps(trace, site=site)
    return {name: head_score(trace, maps, name) for name in HEAD_SCORES}


def scores_by_blocks(trace: Trace, site: str, names: Sequence[str], progress: Progress = None) -> dict[str, Tensor]:
    """Give `head_score` by piece, from a few rows at a time."""
    place, config = SITES[site], site_config(trace.config, site)
    query_ids, key_ids = (torch.tensor(trace.encodings[stack].ids) for stack in (place.stack, place.key_stack))
    special = torch.tensor([piece.special for piece in trace.encodings[place.key_stack].pieces])
    cross = site == "cross"
    totals = {name: torch.zeros(config.n_layers, config.n_heads) for name in names}
    counts = dict.fromkeys(names, 0)
    layers = [trace.attention_in(site, layer) for layer in range(config.n_layers)]
    for rows in torch.arange(len(query_ids)).split(_SCORED_ROWS):
        offsets = torch.arange(len(key_ids)) - rows[:, None]
        targets = pattern_targets(query_ids[rows, None] == key_ids, special, offsets, config.causal, cross)
        factors = {name: _factors(name, targets, offsets, cross).float() for name in names if name != "entropy"}
        for name in names:
            counts[name] += int(targets[name].any(-1).sum()) if name in targets else len(rows)
        first = int(rows[0])
        for attention in layers:
            for queries, keys, block in attention.blocks(range(first, first + len(rows))):
                cells = slice(queries.start - first, queries.stop - first), slice(keys.start, keys.stop)
                for name, factor in factors.items():
                    totals[name][attention.layer] += block.flatten(1).float() @ factor[cells].flatten()
                if "entropy" in names:
                    totals["entropy"][attention.layer] += torch.special.entr(block).sum((1, 2)) / math.log(2)
        if progress:
            done = (first + len(rows)) / len(query_ids)
            progress(done**2 if config.causal else done)
    return {name: totals[name].clamp(min=0) / max(counts[name], 1) for name in names}


def _factors(name: str, targets: dict[str, Tensor], offsets: Tensor, cross: bool) -> Tensor:
    """[query, key]: what each weight counts for in a score."""
    if name == "distance":
        return offsets.abs()
    if name == "duplicate" and not cross:
        # A head that matches any identical token, itself included, hasn't noticed a repeat.
        return targets[name].int() - (targets["self"] & targets[name].any(-1, keepdim=True)).int()
    return targets[name]


def head_score(trace: Trace, maps: AttentionMaps, name: str) -> Tensor:
    """[layer, head], over the rows and columns of `maps`.

    A pattern is averaged over the rows that could show it, and is 0 if none could.
    """
    weights = maps.values
    offsets = maps.offsets
    seeing = (~maps.masked(0)).any(-1).sum().clamp(min=1)  # a target's first row may see only what is hidden
    if name == "entropy":
        return torch.stack([torch.special.entr(layer).sum((-2, -1)) for layer in weights]) / (seeing * math.log(2))
    if name == "distance":
        return _weighted_sum(weights, offsets.abs()) / seeing
    cross = maps.site == "cross"
    pieces = trace.encodings[SITES[maps.site].key_stack].pieces
    special = torch.tensor([pieces[tick.start].special for tick in maps.keys])
    targets = pattern_targets(_same_tokens(trace, maps), special, offsets, maps.causal, cross)
    if name not in targets:
        raise InputError(
            msg("There is no head score {name}. Choose from {names}.", name=repr(name), names=listed(HEAD_SCORES))
        )
    total = _weighted_sum(weights, _factors(name, targets, offsets, cross)).clamp(min=0)
    return total / targets[name].any(-1).sum().clamp(min=1)


def _weighted_sum(weights: Tensor, factors: Tensor) -> Tensor:
    """[layer, head]: the sum of each head's weights times `factors` [query, key]."""
    return weights.flatten(2) @ factors.flatten().to(weights)


def pattern_targets(
    same: Tensor, special: Tensor, offsets: Tensor, causal: bool, cross: bool = False
) -> dict[str, Tensor]:
    """[..., query, key]: where each pattern looks.

    `same` tells which tokens are the same, `special` which keys are special, and `offsets` how far ahead each key is.
    """
    same = same & ~special
    earlier = same if cross else same & (offsets < 0)  # in cross-attention the whole source came earlier
    is_first = torch.arange(same.shape[-1]) == 0
    return {
        "previous": offsets == -1,
        "next": offsets == 1,
        "self": offsets == 0,
        "duplicate": earlier if cross or causal else same & (offsets != 0),
        "induction": torch.nn.functional.pad(earlier, (1, -1)),
        "separator": (special | is_first).expand_as(same),
    }


def _same_tokens(trace: Trace, maps: AttentionMaps) -> Tensor:
    """[query, key]: whether what a row reads first and what a column holds are made of the same token ids."""
    site = SITES[maps.site]
    numbers: dict[tuple[int, ...], int] = {}

    def numbered(axis: Sequence[Tick], stack: StackName) -> Tensor:
        encoding = trace.encodings[stack]
        ids = encoding.ids
        read_at: list[tuple[int, ...]] = []
        for tick in ticks(encoding, maps.unit):
            read_at += [tuple(ids[tick.start : tick.end])] * (tick.end - tick.start)
        return torch.tensor([numbers.setdefault(read_at[tick.start], len(numbers)) for tick in axis])

    return numbered(maps.queries, site.stack)[:, None] == numbered(maps.keys, site.key_stack)


def rank_heads(scores: Tensor, count: int | None = None, site: str = "self") -> list[tuple[Head, float]]:
    """The heads of a [layer, head] table with their scores, highest first. One that is NaN is left out."""
    heads = scores.shape[1]
    order = scores.flatten().argsort(descending=True, stable=True)
    ranked = order[~scores.flatten()[order].isnan()][:count].tolist()
    return [(Head(index // heads, index % heads, site), float(scores.flatten()[index])) for index in ranked]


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
    sureness[list(maps.no_attention)] = torch.nan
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
    telling = values.masked_fill(_dull(maps) | _within_word(maps), -torch.inf)
    return divmod(int((telling if telling.isfinite().any() else values).argmax()), len(maps.keys))


def _within_word(maps: AttentionMaps) -> Tensor:
    """[query, key]: where both are pieces of one word."""

    def word_starts(axis: Sequence[Tick]) -> Tensor:
        return torch.tensor([0 if tick.continues else tick.start for tick in axis]).cummax(0).values

    return (word_starts(maps.queries)[:, None] == word_starts(maps.keys)) & (maps.site != "cross")


def _dull(maps: AttentionMaps) -> Tensor:
    """[query, key]: where heads rest when they have nothing to fetch."""

    def is_empty(tick: Tick) -> bool:
        return tick.special or not any(map(str.isalnum, tick.writes or tick.label))

    rows = torch.tensor([is_empty(tick) for tick in maps.queries])
    columns = torch.tensor([is_empty(tick) or (maps.causal and tick.start == 0) for tick in maps.keys])
    dull = rows[:, None] | columns
    if maps.site == "cross":
        return dull
    queries = torch.tensor([(tick.start, tick.end) for tick in maps.queries])
    keys = torch.tensor([(tick.start, tick.end) for tick in maps.keys])
    reads_key = (queries[:, :1] < keys[:, 1]) & (keys[:, 0] < queries[:, 1:])
    return dull | reads_key
