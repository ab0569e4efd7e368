"""Attention as it is shown: one reading, in one unit, with labelled axes."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..language import listed, msg, plural, sentences
from ..model.sites import Head, check_index, site_config
from ..model.trace import Trace
from .readings import READINGS, SHARES, read_attention
from .ticks import Tick, axes, rows_write
from .windows import Windows, describe_window, describe_windows, felt_windows
from .words import merge, renormalise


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
    no_attention: tuple[int, ...] = ()  # those layers' values are zero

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

    @property
    def on_layers(self) -> str:
        if not self.no_attention:
            return ""
        return plural(
            "Layer {layers} has no attention, and so no heads.",
            "Layers {layers} have no attention, and so no heads.",
            len(self.no_attention),
            layers=listed(self.no_attention),
        )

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
    queries, keys = axes(trace, site, unit)
    maps = described(
        trace, site, reading, unit, read_attention(trace, reading, site), queries, keys, trace.masked(site)
    )
    if reading == "rollout":
        maps = _as_rollout(trace, maps)
    if unit != "piece":
        maps = _merged(maps)
    return _without_special(maps, renormalised) if hide_special else maps


def described(
    trace: Trace,
    site: str,
    reading: str,
    unit: str,
    values: Tensor,
    queries: Sequence[Tick],
    keys: Sequence[Tick],
    masks: Tensor,
) -> AttentionMaps:
    """Give some of a trace's attention all that its maps say of it."""
    return AttentionMaps(
        values,
        tuple(queries),
        tuple(keys),
        masks,
        model=trace.model.described,
        site=site,
        reading=reading,
        unit=unit,
        causal=site != "cross" and site_config(trace.config, site).causal,
        windows=felt_windows(trace.config, site, trace.shape(site)[1]),
        rows_write=rows_write(trace, site),
        no_attention=site_config(trace.config, site).no_attention,
    )


def merging_note(reading: str, unit: str, rows_write: bool) -> str:
    """Say how the numbers of several tokens became one."""
    if unit != "word":
        if reading == "scores":
            return msg("Scores to a passage's tokens are combined by log-sum-exp, and scores from them are averaged.")
        return msg("Attention to a passage's tokens is summed, and attention from them is averaged.")
    if reading == "scores":
        note = msg("Scores to a word's pieces are combined by log-sum-exp, and scores from them are averaged.")
    else:
        note = msg("Attention to a word's pieces is summed, and attention from them is averaged.")
    return sentences(note, msg("Each row is the word being written.") if rows_write else "")


def hiding_note(renormalised: bool) -> str:
    if renormalised:
        return msg("Special tokens are hidden, and each row is renormalised to sum to 1.")
    return msg("Special tokens are hidden, and rows are not renormalised.")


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


def _merged(maps: AttentionMaps) -> AttentionMaps:
    """Merge values and masks that are still by piece, as the ticks say."""
    rows = [(tick.start, tick.end) for tick in maps.queries]
    columns = [(tick.start, tick.end) for tick in maps.keys]
    if maps.reading == "scores":  # the score whose softmax would be the summed weight
        to_words = torch.stack([maps.values[..., start:end].logsumexp(-1) for start, end in columns], dim=-1)
        values = torch.stack([mean_score(to_words[..., start:end, :], -2) for start, end in rows], dim=-2)
    else:
        values = merge(maps.values, rows, columns)
    masks = merge((~maps.masks).float(), rows, columns) == 0
    return replace(maps, values=values, masks=masks).noted(merging_note(maps.reading, maps.unit, maps.rows_write))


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
    maps = maps.noted(hiding_note(maps.renormalised))
    if maps.masks[:, 0].all():
        return maps.noted(msg("The first row is empty, since it sees only special tokens."))
    return maps
