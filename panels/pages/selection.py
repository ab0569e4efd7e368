"""The pair of tokens that the Attention page is about. Every panel there takes it from here."""

from typing import NamedTuple

import torch
from torch import Tensor

from ...analysis.heads import strongest_link
from ...analysis.maps import AttentionMaps, Tick, tick_at
from ..run import Run
from ..view import View


class ChosenPair(NamedTuple):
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
        """[layer, head], with -inf in the layers where the pair is masked."""
        return self.maps.values[:, :, self.row, self.column].masked_fill(self.masked[:, None], -torch.inf)


def chosen_pair(run: Run, view: View) -> ChosenPair:
    """The pinned tokens. For one that isn't pinned, or is hidden, the strongest link that is shown."""
    maps = run.maps(view)
    row, column = tick_at(maps.queries, view.token), tick_at(maps.keys, view.key)
    choice = maps, view.layer, view.single_head, row, column
    return ChosenPair(maps, *run.once(("pair", *choice), lambda: strongest_link(*choice)))


def describe_reading(maps: AttentionMaps) -> str:
    described = f"{maps.quantity} by {maps.unit}"
    return f"{described} ({maps.note})" if maps.note else described
