"""The two tokens that the page is about. Every panel here takes them from this module."""

from typing import NamedTuple

import torch
from torch import Tensor

from ...analysis.heads import strongest_link
from ...analysis.maps import AttentionMaps
from ...analysis.pair import Pair, explain_pair
from ...analysis.ticks import Tick, tick_at
from ...language import msg
from ...model.sites import SITES
from ...panels import Choice, MapOptions, Run, View
from ...panels.choices import token_choice
from ...scheduling.request import remembered_for_page


class Cell(NamedTuple):
    """A query and a key, in the maps that are shown."""

    maps: AttentionMaps
    row: int
    column: int

    @property
    def query(self) -> Tick:
        return self.maps.queries[self.row]

    @property
    def key(self) -> Tick:
        return self.maps.keys[self.column]

    @property
    def masked(self) -> Tensor:
        """[layer]"""
        return self.maps.masks[:, self.row, self.column].expand(len(self.maps.values))

    @property
    def by_head(self) -> Tensor:
        """[layer, head], with -inf in the layers where the cell is masked."""
        return self.maps.values[:, :, self.row, self.column].masked_fill(self.masked[:, None], -torch.inf)


class Pieces(NamedTuple):
    """The strongest link between a piece of the chosen query and a piece of the chosen key, in the chosen head."""

    query: Tick
    key: Tick
    numbers: Pair


@remembered_for_page
def chosen_cell(run: Run, view: View) -> Cell:
    """Find the pinned tokens. For one that isn't pinned, or is hidden, take the strongest link that is shown."""
    maps = run.maps(view.map_options)
    pinned = tick_at(maps.queries, view.query), tick_at(maps.keys, view.key)
    return Cell(maps, *strongest_link(maps, view.layer, view.single_head, *pinned))


@remembered_for_page
def chosen_pieces(run: Run, view: View) -> Pieces:
    cell = chosen_cell(run, view)
    plain = run.maps(MapOptions(view.site))
    weights = plain.matrix(view.layer, view.head)[cell.query.start : cell.query.end, cell.key.start : cell.key.end]
    row, column = divmod(int(weights.argmax()), weights.shape[1])
    q, k = cell.query.start + row, cell.key.start + column
    kinds = "q", "k", "rot_q", "rot_k", "uncapped_scores", "attn_scores"
    trace = run.trace_with(SITES[view.site].hook(view.layer, kind) for kind in kinds)
    return Pieces(plain.queries[q], plain.keys[k], explain_pair(trace, view.chosen_head, q, k))


def query(run: Run, view: View) -> Choice:
    cell = chosen_cell(run, view)
    return token_choice(View.query, msg("From (query)"), cell.maps.queries, cell.row)


def key(run: Run, view: View) -> Choice:
    cell = chosen_cell(run, view)
    return token_choice(View.key, msg("To (key)"), cell.maps.keys, cell.column)


def describe_reading(maps: AttentionMaps) -> str:
    if maps.unit == "word":
        described = msg("{reading} by word", reading=maps.quantity)
    else:
        described = msg("{reading} by piece", reading=maps.quantity)
    return msg("{reading} ({note})", reading=described, note=maps.note) if maps.note else described
