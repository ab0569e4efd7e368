"""Attention between chosen rows and columns of a text, which may be far too long to hold all of."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from ..language import msg
from ..model.costs import MOST_SHORT_TOKENS
from ..model.errors import InputError
from ..model.layer_attention import LayerAttention
from ..model.sites import Head, site_config
from ..model.trace import Trace
from .maps import AttentionMaps, described, hiding_note, merging_note
from .readings import SHARES, layer_norms
from .sweeps import Progress
from .ticks import Tick

_SCORE_ROWS = 32


def excerpt(
    trace: Trace,
    queries: Sequence[Tick],
    keys: Sequence[Tick],
    *,
    site: str = "self",
    reading: str = "weights",
    unit: str = "piece",
    layer: int | None = None,
    head: int | None = None,
    hidden: Sequence[Tick] = (),
    renormalised: bool = False,
    progress: Progress = None,
) -> AttentionMaps:
    """Give the cells of `attention_maps` for these ticks, each of which may cover any tokens.

    With `layer`, or with `head` too, the maps hold only that, at index 0. `hidden` are the keys that are left out
    of the whole text, which rows may be `renormalised` without.
    """
    if reading == "rollout":
        raise InputError(
            msg(
                "Rollout needs every weight of every layer at once, so it takes a text of at most {most} tokens.",
                most=MOST_SHORT_TOKENS,
            )
        )
    layers = range(site_config(trace.config, site).n_layers) if layer is None else [layer]
    renormalised = renormalised and bool(hidden) and reading in SHARES
    columns = _Columns(keys, trace.shape(site)[1], hidden if renormalised else ())
    values = []
    for each in layers:
        values.append(_merged(trace.attention_in(site, each), head, reading, queries, columns))
        if progress:
            progress(len(values) / len(layers))
    masks = torch.stack([_out_of_sight(trace.attention_in(site, each), queries, keys) for each in layers])
    maps = described(trace, site, reading, unit, torch.stack(values), queries, keys, masks)
    maps = replace(maps, renormalised=renormalised, windows=tuple(maps.windows[at] for at in layers if maps.windows))
    if any(tick.end - tick.start > 1 for tick in (*queries, *keys)):
        maps = maps.noted(merging_note(reading, unit, maps.rows_write))
    return maps.noted(hiding_note(renormalised)) if hidden else maps


class _Columns:
    """Merges a row of tokens into ticks. Tokens that no tick covers go to a further column, which is dropped."""

    def __init__(self, keys: Sequence[Tick], length: int, renormalised_without: Sequence[Tick]) -> None:
        self.count = len(keys)
        owners = [self.count] * length
        for at, tick in enumerate(keys):
            owners[tick.start : tick.end] = [at] * (tick.end - tick.start)
        self.owners = torch.tensor(owners)
        self.left_out = [token for tick in renormalised_without for token in range(tick.start, tick.end)]

    def sums(self, rows: Tensor) -> Tensor:
        """From [..., token] to [..., tick]."""
        if self.left_out:
            rows = rows.index_fill(-1, torch.tensor(self.left_out), 0)
            rows = rows / rows.sum(-1, keepdim=True).clamp(min=torch.finfo(rows.dtype).tiny)
        return self._reduced(rows, "sum", 0.0)[..., :-1]

    def log_sum_exp(self, scores: Tensor) -> Tensor:
        peaks = self._reduced(scores, "amax", -torch.inf).nan_to_num(neginf=0.0)
        return (self._reduced((scores - peaks[..., self.owners]).exp(), "sum", 0.0).log() + peaks)[..., :-1]

    def _reduced(self, rows: Tensor, how: str, start: float) -> Tensor:
        merged = rows.new_full((*rows.shape[:-1], self.count + 1), start)
        return merged.scatter_reduce_(-1, self.owners.expand_as(rows), rows, how)


def _merged(
    attention: LayerAttention, head: int | None, reading: str, queries: Sequence[Tick], columns: _Columns
) -> Tensor:
    """[head, query, key]"""
    if reading == "scores":
        return torch.stack([_mean_scores(attention, head, tick, columns) for tick in queries], dim=1)
    means = torch.stack([mean_row(attention, range(tick.start, tick.end), head) for tick in queries], dim=1)
    if reading == "norms":
        means = _norm_weighted(attention, head, means)
    return columns.sums(means)


def _mean_scores(attention: LayerAttention, head: int | None, query: Tick, columns: _Columns) -> Tensor:
    """[head, key]: averaged over the rows in which a key isn't masked."""
    total = count = torch.zeros(())
    for start in range(query.start, query.end, _SCORE_ROWS):
        rows = attention.rows(range(start, min(start + _SCORE_ROWS, query.end)), head, "attn_scores")
        merged = columns.log_sum_exp(rows)
        total = total + merged.nan_to_num(neginf=0.0).sum(1)
        count = count + (merged > -torch.inf).sum(1)
    return (total / count).masked_fill(count == 0, -torch.inf)


def mean_row(attention: LayerAttention, queries: range, head: int | None = None) -> Tensor:
    """[head, key]: the mean weight from some queries."""
    heads = site_config(attention.trace.config, attention.site).n_heads if head is None else 1
    total = torch.zeros(heads, len(attention.sight.keys), dtype=attention.sight.dtype)
    for _, keys, block in attention.blocks(queries, head):
        total[:, keys.start : keys.stop] += block.sum(1)
    return total.div_(len(queries))


def _norm_weighted(attention: LayerAttention, head: int | None, weights: Tensor) -> Tensor:
    """As in `read_attention`, a head that is off counts for what it really writes."""
    trace, site, layer = attention.trace, attention.site, attention.layer
    heads = range(len(weights)) if head is None else [head]
    off = trace.experiment.heads_off(trace.config, site)
    for own, number in zip(weights, heads, strict=True):
        if Head(layer, number, site) in off:
            own[:] = mean_row(attention, attention.sight.queries, number) if trace.experiment.by == "mean" else 0
    return weights * layer_norms(trace, "v", site, layer)[list(heads), None]


def _out_of_sight(attention: LayerAttention, queries: Sequence[Tick], keys: Sequence[Tick]) -> Tensor:
    """[query, key]: where no token of the row can see any of the column."""
    reaches = (attention.sight.reach(range(tick.start, tick.end)) for tick in queries)
    rows = torch.tensor([(each.start, each.stop) for each in reaches])
    columns = torch.tensor([(tick.start, tick.end) for tick in keys])
    return (columns[:, 1] <= rows[:, :1]) | (rows[:, 1:] <= columns[:, 0])
