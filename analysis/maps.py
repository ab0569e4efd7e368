"""Attention as it is shown: one reading, by piece or by word, with labelled axes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from ..model.encoding import Encoding
from ..model.errors import InputError
from ..model.experiment import Layer
from ..model.sites import Head, check_index, get_site, site_config
from ..model.trace import Trace
from .readings import READINGS, SHARES, read_attention
from .words import merge, renormalise


class Tick(NamedTuple):
    """One row or column: a token, or a word that covers tokens `start` to `end`."""

    label: str
    start: int
    end: int
    special: bool = False
    continues: bool = False  # a later piece of a word
    part: int = 0  # which sentence of a pair
    role: str = ""  # in a chat, on the first of each message
    writes: str = ""  # of a target's row: the token that the decoder is choosing while it reads this one
    doubt: str = ""  # of a word: " (unknown)" or " (partly unknown)". A piece's label says so itself

    @property
    def name(self) -> str:
        """The label, with a dot if it goes on from the piece before."""
        return f"·{self.label}" if self.continues else self.label + self.doubt


@dataclass(frozen=True, eq=False)
class AttentionMaps:
    values: Tensor  # [layer, head, query, key]; a rollout has one "head"
    queries: tuple[Tick, ...]
    keys: tuple[Tick, ...]
    masks: Tensor  # [layer, query, key]: where a token can't look; one serves all layers if they agree
    model: str = ""
    site: str = "self"
    reading: str = "weights"
    unit: str = "piece"
    causal: bool = False
    note: str = ""  # what was done to the numbers
    renormalised: bool = False
    windows: tuple[int | None, ...] = ()  # each layer's, in tokens, where the text is longer

    @property
    def quantity(self) -> str:
        return READINGS[self.reading]

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    def matrix(self, layer: int, head: int | None) -> Tensor:
        """One head's values, or with None the layer's mean."""
        check_index(layer, self.values.shape[0], "layer")
        if head is None or self.reading == "rollout":
            return self.values[layer].mean(0)
        check_index(head, self.values.shape[1], "head")
        return self.values[layer, head]

    def title(self, layer: int, head: int | None) -> str:
        if self.reading == "rollout":
            return f"Rollout to layer {layer}"
        if head is None:
            return f"Mean of layer {Layer(layer, self.site)}"
        return f"Head {Head(layer, head, self.site)}"

    def masked(self, layer: int) -> Tensor:
        return self.masks[layer if len(self.masks) > 1 else 0]

    def sight(self, layer: int) -> str:
        """Why some of a layer's cells are masked."""
        if self.windows and (window := self.windows[layer]) is not None:
            return f"in this layer a token sees only {window} tokens {'back' if self.causal else 'each way'}"
        if self.reading == "rollout" and self.masked(layer).tril().any():
            return "the windows so far don't reach that far" + (", and no token sees later ones" * self.causal)
        return "a token can't see later ones" if self.causal else ""

    @property
    def on_windows(self) -> str:
        """Which layers have a window that this text is longer than."""
        near = [layer for layer, window in enumerate(self.windows) if window is not None]
        if not near:
            return ""
        far = [layer for layer in range(len(self.windows)) if layer not in near]
        listed = ", ".join(map(str, near if len(near) <= len(far) else far))
        plural = "s" * ("," in listed)
        where = (
            "Here"
            if not far
            else f"In layer{plural} {listed}"
            if len(near) <= len(far)
            else f"Except in layer{plural} {listed}"
        )
        way = "back" if self.causal else "each way"
        return f"{where}, a token sees only {self.windows[near[0]]} tokens {way}; the rest is masked."

    def cut_to(self, rows: list[int], columns: list[int]) -> "AttentionMaps":
        values, masks = (each[..., rows, :][..., columns] for each in (self.values, self.masks))
        queries, keys = tuple(self.queries[at] for at in rows), tuple(self.keys[at] for at in columns)
        return replace(self, values=values, masks=masks, queries=queries, keys=keys)


def ticks(encoding: Encoding, unit: str = "piece") -> tuple[Tick, ...]:
    found = _ticks(encoding, unit)
    roles = [encoding.pieces[tick.end - 1].role for tick in found]
    if not any(roles):
        return found
    return tuple(
        tick._replace(role=role or "template") if role != before else tick
        for tick, role, before in zip(found, roles, [None, *roles], strict=False)
    )


def _ticks(encoding: Encoding, unit: str) -> tuple[Tick, ...]:
    pieces = encoding.pieces
    if unit == "word":
        return tuple(
            Tick(u.label, u.start, u.end, u.added, False, pieces[u.start].part, doubt=encoding.doubt(u))
            for u in encoding.units
        )
    if unit != "piece":
        raise InputError(f"Attention is shown by 'piece' or by 'word', not by {unit!r}.")
    return tuple(
        Tick(encoding.labels[at], at, at + 1, u.added, at > u.start, pieces[at].part)
        for u in encoding.units
        for at in range(u.start, u.end)
    )


def tick_at(axis: Sequence[Tick], token: int | None) -> int | None:
    """The row or column that covers a token, if it is shown."""
    return next((at for at, tick in enumerate(axis) if token is not None and tick.start <= token < tick.end), None)


def attention_maps(
    trace: Trace,
    *,
    site: str = "self",
    reading: str = "weights",
    unit: str = "piece",
    hide_special: bool = False,
    renormalised: bool = True,
) -> AttentionMaps:
    """`site` is "self", "decoder" or "cross"; `reading` is "weights", "scores", "norms" or "rollout"."""
    place = get_site(trace.config, site)
    queries, keys = (ticks(trace.encodings[stack], unit) for stack in (place.stack, place.key_stack))
    if place.stack == "decoder":
        written = [*(tick.name for tick in queries[1:]), trace.encodings["decoder"].next_label]
        queries = tuple(tick._replace(writes=name) for tick, name in zip(queries, written, strict=True))
    values, masks, note = read_attention(trace, reading, site), trace.masked(site), ""
    windows = _windows(trace, site)
    if reading == "rollout" and windows:  # it reaches further with every layer
        masks, windows = masks & (values[:, 0] == 0), ()
    if unit == "word":
        rows, columns = ([(tick.start, tick.end) for tick in axis] for axis in (queries, keys))
        masks = merge((~masks).float(), rows, columns) == 0
        if reading == "scores":  # the score whose softmax would be the summed weight
            to_words = torch.stack([values[..., start:end].logsumexp(-1) for start, end in columns], dim=-1)
            values = torch.stack([mean_score(to_words[..., start:end, :], -2) for start, end in rows], dim=-2)
            note = "Scores to a word's pieces are combined by log-sum-exp, and scores from them are averaged."
        else:
            values = merge(values, rows, columns)
            note = "Attention to a word's pieces is summed, and attention from them is averaged."
    causal = site != "cross" and site_config(trace.config, site).causal
    maps = AttentionMaps(
        values, queries, keys, masks, trace.model.described, site, reading, unit, causal, note, windows=windows
    )
    return _without_special(maps, renormalised) if hide_special else maps


def _windows(trace: Trace, site: str) -> tuple[int | None, ...]:
    config, furthest = site_config(trace.config, site), trace.pattern(site).shape[-1] - 1
    windows = (config.rule(layer).window for layer in range(0 if site == "cross" else config.n_layers))
    felt = tuple(window if window is not None and window < furthest else None for window in windows)
    return felt if any(window is not None for window in felt) else ()


def mean_score(scores: Tensor, axis: int) -> Tensor:
    """Over the pieces that aren't masked, since a window's edge can fall inside a word."""
    return (
        scores.masked_fill(scores.isneginf(), torch.nan)
        .nanmean(axis)
        .masked_fill(scores.isneginf().all(axis), -torch.inf)
    )


def _without_special(maps: AttentionMaps, renormalised: bool) -> AttentionMaps:
    def noted(remark: str) -> AttentionMaps:
        return replace(maps, note=f"{maps.note} {remark}".strip())

    rows, columns = ([at for at, tick in enumerate(axis) if not tick.special] for axis in (maps.queries, maps.keys))
    if len(rows) == len(maps.queries) and len(columns) == len(maps.keys):
        return noted("This model added no special tokens to hide.")
    if not rows:
        return noted("Only special tokens were read, so they stay.")
    maps = maps.cut_to(rows, columns)
    if renormalised and maps.reading in SHARES:
        maps = noted("Special tokens are hidden, and each row is renormalised to sum to 1.")
        return replace(maps, values=renormalise(maps.values), renormalised=True)
    return noted("Special tokens are hidden, and rows are not renormalised.")
