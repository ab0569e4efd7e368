"""Attention as it is shown: one reading, by piece or by word, with labelled axes."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from ..language import joined, msg, msg_in, sentences, transformed
from ..model.encoding import Encoding
from ..model.errors import InputError
from ..model.sites import Head, check_index, get_site, site_config
from ..model.trace import Trace
from .readings import READINGS, SHARES, read_attention
from .windows import Windows, describe_window, describe_windows, felt_windows
from .words import merge, renormalise

_UNWRITTEN = "…"  # what follows a target that has no end token
_ROLES = {
    "system": msg_in("chat role", "system"),
    "user": msg_in("chat role", "user"),
    "assistant": msg_in("chat role", "assistant"),
    "": msg_in("chat role", "template"),
}


class Tick(NamedTuple):
    """One row or column: a token, or a word that covers positions `start` to `end`.

    A target's row belongs to what it writes, which is the token one position later. By word, it covers the positions
    that write a word, and has that word's label. By piece, its label is the token read, and `writes` the one written.
    """

    label: str
    start: int
    end: int
    special: bool = False  # of a target's row: it writes no word
    continues: bool = False  # a later piece of a word
    part: int = 0  # which sentence of a pair
    role: str = ""  # in a chat, on the first of each message
    writes: str = ""  # of a target's row by piece: the token that the decoder is choosing while it reads this one
    doubt: str = ""  # of a word: " (unknown)" or " (partly unknown)". A piece's label says so itself

    @property
    def name(self) -> str:
        """The label, with a dot if it goes on from the piece before."""
        if self.continues:
            return transformed(self.label, lambda label: f"·{label}")
        return joined("", [self.label, self.doubt]) if self.doubt else self.label

    @property
    def title(self) -> str:
        """What to call it in a sentence: a target's row goes by what it writes, and any other by its name."""
        return self.writes or self.name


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
    windows: Windows = ()
    rows_write: bool = False  # the rows are a target's, so each belongs to what it writes

    @property
    def quantity(self) -> str:
        return READINGS[self.reading]

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    @property
    def offsets(self) -> Tensor:
        """[query, key]: how many columns a key lies after the row's own, which is the one that the row reads first."""
        own = list(range(len(self.queries)))
        if self.rows_write and self.site == "decoder":  # hiding the start token takes a column away, but no row
            starts = [key.start for key in self.keys]
            own = [bisect_right(starts, query.start) - 1 for query in self.queries]
        return torch.arange(len(self.keys)) - torch.tensor(own)[:, None]

    def matrix(self, layer: int, head: int | None) -> Tensor:
        """One head's values, or with None the layer's mean."""
        check_index(layer, self.values.shape[0], "layer")
        if head is None or self.reading == "rollout":
            return self.values[layer].mean(0)
        check_index(head, self.values.shape[1], "head")
        return self.values[layer, head]

    def title(self, layer: int, head: int | None) -> str:
        if self.reading == "rollout":
            return msg("Rollout to layer {layer}", layer=layer)
        if head is not None:
            return msg("Head {head}", head=Head(layer, head, self.site))
        return {
            "self": msg("Mean of layer {layer}", layer=layer),
            "decoder": msg("Mean of decoder layer {layer}", layer=layer),
            "cross": msg("Mean of cross-attention layer {layer}", layer=layer),
        }[self.site]

    def masked(self, layer: int) -> Tensor:
        return self.masks[layer if len(self.masks) > 1 else 0]

    def sight(self, layer: int) -> str:
        """Why some of a layer's cells are masked."""
        if self.windows and (window := self.windows[layer]) is not None:
            return msg("in this layer {limit}", limit=describe_window(window, self.causal))
        if self.reading == "rollout" and self.masked(layer)[self.offsets <= 0].any():
            if self.causal:
                return msg("the windows so far don't reach that far, and no token sees later ones")
            return msg("the windows so far don't reach that far")
        return msg("a token can't see later ones") if self.causal else ""

    @property
    def on_windows(self) -> str:
        return describe_windows(self.windows, self.causal)

    def cut_to(self, rows: list[int], columns: list[int]) -> "AttentionMaps":
        return replace(
            self,
            values=self.values[..., rows, :][..., columns],
            masks=self.masks[..., rows, :][..., columns],
            queries=tuple(self.queries[at] for at in rows),
            keys=tuple(self.keys[at] for at in columns),
        )

    def noted(self, remark: str) -> "AttentionMaps":
        return replace(self, note=sentences(self.note, remark))


def ticks(encoding: Encoding, unit: str = "piece") -> tuple[Tick, ...]:
    found = _ticks(encoding, unit)
    roles = [encoding.pieces[tick.end - 1].role for tick in found]
    if not any(roles):
        return found
    return tuple(
        tick._replace(role=_ROLES.get(role, role)) if role != before else tick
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
        raise InputError(msg("Attention is shown by 'piece' or by 'word', not by {unit}.", unit=repr(unit)))
    return tuple(
        Tick(encoding.labels[at], at, at + 1, u.added, at > u.start, pieces[at].part)
        for u in encoding.units
        for at in range(u.start, u.end)
    )


def _writing_ticks(target: Encoding, unit: str) -> tuple[Tick, ...]:
    """Make the rows of a target. Nothing writes its start token, and its last position writes what none reads."""
    read = ticks(target, unit)
    end = Tick(target.next_label or _UNWRITTEN, len(target), len(target) + 1, special=True)
    written = (*read[1:], end)
    if unit == "word":
        return tuple(word._replace(start=word.start - 1, end=word.end - 1) for word in written)
    return tuple(
        tick._replace(writes=following.name, special=following.special)
        for tick, following in zip(read, written, strict=True)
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
    """Read a trace's attention as it is shown.

    `site` is "self", "decoder" or "cross"; `reading` is "weights", "scores", "norms" or "rollout".
    """
    place = get_site(trace.config, site)
    rows_write = place.stack == "decoder" and trace.model.config.writes_target
    row_ticks = _writing_ticks if rows_write else ticks
    maps = AttentionMaps(
        read_attention(trace, reading, site),
        row_ticks(trace.encodings[place.stack], unit),
        ticks(trace.encodings[place.key_stack], unit),
        trace.masked(site),
        model=trace.model.described,
        site=site,
        reading=reading,
        unit=unit,
        causal=site != "cross" and site_config(trace.config, site).causal,
        windows=felt_windows(trace.config, site, len(trace.encodings[place.key_stack])),
        rows_write=rows_write,
    )
    if reading == "rollout":
        maps = _as_rollout(trace, maps)
    if unit == "word":
        maps = _by_word(maps)
    return _without_special(maps, renormalised) if hide_special else maps


def _as_rollout(trace: Trace, maps: AttentionMaps) -> AttentionMaps:
    if maps.windows:
        maps = replace(maps, masks=_out_of_reach(maps), windows=())
    if trace.experiment.heads or trace.experiment.attention_layers:
        maps = maps.noted(msg("Attention that is switched off carries nothing."))
    if "residual" in trace.parts_off:
        maps = maps.noted(msg("Without residual connections, no token keeps its own vector."))
    if not maps.values.any(-1).all():
        maps = maps.noted(msg("A row of zeros gets nothing from these tokens."))
    return maps


def _out_of_reach(maps: AttentionMaps) -> Tensor:
    """[layer, query, key]: where no chain of looks leads, through the windows up to each layer."""
    reached = [~maps.masked(0)]
    for layer in range(1, len(maps.values)):
        reached.append((~maps.masked(layer)).float() @ reached[-1].float() > 0)
    return ~torch.stack(reached)


def _by_word(maps: AttentionMaps) -> AttentionMaps:
    """Merge values and masks that are still by piece, as the ticks say."""
    rows = [(tick.start, tick.end) for tick in maps.queries]
    columns = [(tick.start, tick.end) for tick in maps.keys]
    if maps.reading == "scores":  # the score whose softmax would be the summed weight
        to_words = torch.stack([maps.values[..., start:end].logsumexp(-1) for start, end in columns], dim=-1)
        values = torch.stack([mean_score(to_words[..., start:end, :], -2) for start, end in rows], dim=-2)
        note = msg("Scores to a word's pieces are combined by log-sum-exp, and scores from them are averaged.")
    else:
        values = merge(maps.values, rows, columns)
        note = msg("Attention to a word's pieces is summed, and attention from them is averaged.")
    masks = merge((~maps.masks).float(), rows, columns) == 0
    merged = replace(maps, values=values, masks=masks).noted(note)
    return merged.noted(msg("Each row is the word being written.")) if maps.rows_write else merged


def mean_score(scores: Tensor, axis: int) -> Tensor:
    """Average over the pieces that aren't masked, since a window's edge can fall inside a word."""
    return (
        scores.masked_fill(scores.isneginf(), torch.nan)
        .nanmean(axis)
        .masked_fill(scores.isneginf().all(axis), -torch.inf)
    )


def _without_special(maps: AttentionMaps, renormalised: bool) -> AttentionMaps:
    rows = [at for at, tick in enumerate(maps.queries) if not tick.special]
    columns = [at for at, tick in enumerate(maps.keys) if not tick.special]
    if len(rows) == len(maps.queries) and len(columns) == len(maps.keys):
        return maps.noted(msg("This model added no special tokens to hide."))
    if not rows:
        return maps.noted(msg("Only special tokens were read, so they stay."))
    maps = maps.cut_to(rows, columns)
    if renormalised and maps.reading in SHARES:
        maps = replace(maps, values=renormalise(maps.values), renormalised=True)
        maps = maps.noted(msg("Special tokens are hidden, and each row is renormalised to sum to 1."))
    else:
        maps = maps.noted(msg("Special tokens are hidden, and rows are not renormalised."))
    if maps.masks[:, 0].all():
        return maps.noted(msg("The first row is empty, since it sees only special tokens."))
    return maps
