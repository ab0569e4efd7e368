"""The two tokens that the page is about. Every panel here takes them from this module."""

from typing import NamedTuple

import torch
from torch import Tensor

from ...analysis.heads import strongest_link
from ...analysis.maps import AttentionMaps
from ...analysis.pair import Pair, explain_pair
from ...analysis.ticks import Tick, tick_at
from ...language import msg
from ...model.costs import is_long
from ...model.passages import PASSAGE_UNITS
from ...model.sites import SITES, Head
from ...model.trace import Trace
from ...panels import Choice, MapOptions, Run, View
from ...panels.choices import token_choice
from ...scheduling.request import remembered_for_page
from ...viz import shorten
from .long_text import followed_row, own_passage, refuse_rollout, resting_places

_LONGEST_PASSAGE = 32  # in letters, where a sentence names one
_LISTED_KEYS = 30  # of a long text's strongest, in the menu


def briefly_named(tick: Tick, unit: str) -> Tick:
    return tick._replace(label=shorten(tick.label, _LONGEST_PASSAGE)) if unit in PASSAGE_UNITS else tick


class Cell(NamedTuple):
    """A query and a key, by their places on the axes that are shown."""

    maps: AttentionMaps
    row: int
    column: int
    first_row: int = 0  # of `maps`, which for a long text hold the query's row alone

    @property
    def query(self) -> Tick:
        return briefly_named(self.maps.queries[self.row - self.first_row], self.maps.unit)

    @property
    def key(self) -> Tick:
        return briefly_named(self.maps.keys[self.column], self.maps.unit)

    @property
    def masked(self) -> Tensor:
        """[layer]"""
        return self.maps.masks[:, self.row - self.first_row, self.column].expand(len(self.maps.values))

    @property
    def values(self) -> Tensor:
        """[layer, head]"""
        return self.maps.values[:, :, self.row - self.first_row, self.column]

    @property
    def by_head(self) -> Tensor:
        """The same, with -inf in the layers where the cell is masked."""
        return self.values.masked_fill(self.masked[:, None], -torch.inf)


class Pieces(NamedTuple):
    """The strongest link between a piece of the chosen query and a piece of the chosen key, in the chosen head."""

    query: Tick
    key: Tick
    numbers: Pair


@remembered_for_page
def chosen_cell(run: Run, view: View) -> Cell:
    """Find the pinned tokens. For one that isn't pinned, or is hidden, take the strongest link that is shown."""
    if run.is_long:
        return _long_cell(run, view)
    maps = run.maps(view.map_options)
    pinned = tick_at(maps.queries, view.query), tick_at(maps.keys, view.key)
    return Cell(maps, *strongest_link(maps, view.layer, view.single_head, *pinned))


def _long_cell(run: Run, view: View) -> Cell:
    refuse_rollout(run, view)
    queries, keys, _ = run.axes(view.map_options)
    row = followed_row(run, view)
    maps = run.excerpt(view.map_options, [queries[row]], keys).result()
    if (column := tick_at(keys, view.key)) is None:
        values = maps.matrix(view.layer, view.single_head)[0].masked_fill(maps.masked(view.layer)[0], -torch.inf)
        dull = resting_places(run, view.site, keys) | own_passage(view, queries[row], keys)
        telling = values.masked_fill(dull, -torch.inf)
        column = int((telling if telling.isfinite().any() else values).argmax())
    return Cell(maps, row, column, row)


@remembered_for_page
def chosen_pieces(run: Run, view: View) -> Pieces:
    cell = chosen_cell(run, view)
    q, k = _strongest_pieces(run.trace, view.chosen_head, cell.query, cell.key)
    trace = run.trace
    if not is_long(*trace.shape(view.site)):  # or else it has the queries and keys, and works out the scores
        kinds = "q", "k", "rot_q", "rot_k", "uncapped_scores", "attn_scores"
        trace = run.trace_with(SITES[view.site].hook(view.layer, kind) for kind in kinds)
    queries, keys, _ = run.axes(MapOptions(view.site))
    return Pieces(queries[q], keys[k], explain_pair(trace, view.chosen_head, q, k))


def _strongest_pieces(trace: Trace, head: Head, query: Tick, key: Tick) -> tuple[int, int]:
    """Search a few rows at a time, since a passage may be most of a long text."""
    most, found = 0.0, (query.start, key.start)
    for rows, seen, block in trace.attention_in(head.site, head.layer).blocks(range(query.start, query.end), head.head):
        columns = range(max(key.start, seen.start), min(key.end, seen.stop))
        if not columns:
            continue
        weights = block[0, :, columns.start - seen.start : columns.stop - seen.start]
        row, column = divmod(int(weights.argmax()), len(columns))
        if weights[row, column] > most:
            most, found = float(weights[row, column]), (rows[row], columns[column])
    return found


def query(run: Run, view: View) -> Choice:
    if run.is_long:
        axis, row = run.axes(view.map_options).queries, followed_row(run, view)
    else:
        cell = chosen_cell(run, view)
        axis, row = cell.maps.queries, cell.row
    return token_choice(View.query, msg("From (query)"), axis, row)


def key(run: Run, view: View) -> Choice:
    cell = chosen_cell(run, view)
    row = cell.maps.matrix(view.layer, view.single_head)[cell.row - cell.first_row]
    strongest = row.topk(min(_LISTED_KEYS, len(row))).indices.tolist()
    return token_choice(View.key, msg("To (key)"), cell.maps.keys, cell.column, strongest)


def describe_reading(maps: AttentionMaps) -> str:
    described = {
        "piece": msg("{reading} by piece", reading=maps.quantity),
        "word": msg("{reading} by word", reading=maps.quantity),
        "sentence": msg("{reading} by sentence", reading=maps.quantity),
        "paragraph": msg("{reading} by paragraph", reading=maps.quantity),
    }[maps.unit]
    return msg("{reading} ({note})", reading=described, note=maps.note) if maps.note else described
