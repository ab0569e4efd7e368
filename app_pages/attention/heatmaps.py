"""One head as a heatmap. That of a long text starts on the whole text, and zooms in to single tokens."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import torch

from ...analysis.maps import AttentionMaps
from ...analysis.readings import SHARES
from ...analysis.ticks import Tick, bands, tick_at
from ...language import msg, sentences
from ...model.passages import PASSAGE_UNITS
from ...panels import Button, Changes, Group, Panel, Run, View, of_run
from ...panels.origins import origin
from ...viz import Frame, Heatmap, attention_axes
from ...viz.explorer import MEANINGS
from .chosen import describe_reading
from .long_text import of_chosen_head, resting_places
from .settings import ZOOM, Window

_MOST_BANDS = 64
_FEWEST_TOKENS = 32  # on a side, so that the last step shows a token among its neighbours
_ZOOM_OUT = 8
_FAINTEST = 0.001
_HEIGHT = 520

Spans = Sequence[range]


def attention_heatmap(maps: AttentionMaps, layer: int, head: int | None) -> tuple[Heatmap, str]:
    """Draw one head, or with `head=None` a layer's mean, and say how to read it."""
    values = maps.matrix(layer, head).masked_fill(maps.masked(layer), torch.nan)
    second = next((at for at, tick in enumerate(maps.keys) if tick.part), None)
    chart = Heatmap(values, *attention_axes(maps), maps.quantity, divide=second)
    if maps.reading in SHARES:
        chart = replace(chart, scale="root", limits=(0, 1))
    caption = sentences(
        MEANINGS[maps.reading],
        msg("Here a row stands for a whole passage.") if maps.unit in PASSAGE_UNITS else "",
        maps.note if maps.unit in PASSAGE_UNITS else "",
        msg("Blank cells are masked: {reason}.", reason=sight) if (sight := maps.sight(layer)) else "",
        "" if second is None else msg("Dashed lines separate the first sentence from the second."),
    )
    return chart, caption


def chosen_heatmap(run: Run, view: View) -> Panel:
    if run.is_long:
        return _zooming(run, view)
    maps = run.maps(view.map_options)
    return _panel(run, view, maps, *attention_heatmap(maps, view.layer, view.single_head))


def _panel(run: Run, view: View, maps: AttentionMaps, chart: Heatmap, caption: str) -> Panel:
    row, column = tick_at(maps.queries, view.query), tick_at(maps.keys, view.key)
    if row is not None or column is not None:
        rows = (0, len(maps.queries)) if row is None else (row, row + 1)
        columns = (0, len(maps.keys)) if column is None else (column, column + 1)
        chart = replace(chart, frame=Frame(rows, columns))
    named = [] if view.single_head is None else [view.chosen_head]
    caption = sentences(caption, *(origin(run.model, head) for head in named))
    title = maps.title(view.layer, view.single_head)
    return Panel(title, chart, caption, of_run(run, describe_reading(maps)), heads=named)


def _zooming(run: Run, view: View) -> Panel:
    window, lengths = view[ZOOM], run.trace.shape(view.site)
    sides: Sequence[Sequence[Tick]] = run.axes(view.map_options)[:2]
    if window:
        by_piece = view.replace({View.unit: "piece"})
        inside = [_inside(*each) for each in zip(run.axes(by_piece.map_options)[:2], window, strict=True)]
        view, sides, window = (by_piece, inside, window) if all(inside) else (view, sides, None)
    queries, keys = (bands(side, _MOST_BANDS) for side in sides)
    maps = of_chosen_head(run, view, queries, keys)
    chart, how = attention_heatmap(maps, 0, None)
    chart, on_scale = _scaled(chart, resting_places(run, view.site, keys), maps)
    x, y = (
        axis._replace(numbered=[tick.start for tick in side]) for axis, side in ((chart.x, keys), (chart.y, queries))
    )
    rows, columns = ([range(tick.start, tick.end) for tick in side] for side in (queries, keys))
    is_banded = len(queries) < len(sides[0]) or len(keys) < len(sides[1])
    by_token = all(len(span) == 1 for span in (*rows, *columns))
    caption = sentences(
        _on_window(window),
        msg("Neighbours are joined into bands, each named after its start.") if is_banded else "",
        msg("Click a cell to choose its two tokens.") if by_token else msg("Click a cell to zoom in."),
        how,
        maps.note if is_banded and maps.unit not in PASSAGE_UNITS else "",
        on_scale,
    )
    return replace(
        _panel(run, view, maps, replace(chart, x=x, y=y, height=_HEIGHT), caption),
        picks=partial(_clicked, rows, columns, lengths, by_token),
        controls=[_ways_out(window, lengths)],
    )


def _inside(axis: Sequence[Tick], tokens: range) -> list[Tick]:
    """The line between two texts would be drawn for rows and columns alike, so it is left out."""
    return [tick._replace(part=0) for tick in axis if tick.start in tokens]


def _scaled(chart: Heatmap, resting: torch.Tensor, maps: AttentionMaps) -> tuple[Heatmap, str]:
    others = chart.values[:, ~resting]
    others = others[others.isfinite()]
    if not others.numel():
        return chart, ""
    low, high = float(others.min()) if maps.reading == "scores" else 0.0, float(others.max())
    note = ""
    if maps.reading != "scores" and high < _FAINTEST:  # a scale that went down to it would show rounding as a pattern
        high, note = _FAINTEST, msg("All values between the text's own tokens are under {limit} here.", limit=_FAINTEST)
    if high <= low:
        return chart, ""
    if (chart.values[:, resting] > high).any():
        pink = msg("The first token and special tokens don't set the scale. Where they pass it, they are pink.")
        note = sentences(note, pink)
    return replace(chart, limits=(low, high)), note


def _on_window(window: Window | None) -> str:
    if not window:
        return msg("This is the whole text.")
    return msg(
        "The rows are tokens {top:,} to {bottom:,}, and the columns tokens {left:,} to {right:,}.",
        top=window.queries[0],
        bottom=window.queries[-1],
        left=window.keys[0],
        right=window.keys[-1],
    )


def _widened(tokens: range, size: int, length: int) -> range:
    size = min(max(size, len(tokens)), length)
    start = min(max(tokens.start - (size - len(tokens)) // 2, 0), length - size)
    return range(start, start + size)


def _clicked(rows: Spans, columns: Spans, lengths: tuple[int, int], by_token: bool, cell: str) -> Changes:
    row, column = map(int, cell.split(","))
    if row >= len(rows) or column >= len(columns):  # a click on the picture before this one
        return {}
    if by_token:
        return {View.query: rows[row].start, View.key: columns[column].start}
    spans = zip((rows[row], columns[column]), lengths, strict=True)
    return {ZOOM: Window(*(_widened(span, _FEWEST_TOKENS, length) for span, length in spans))}


def _ways_out(window: Window | None, lengths: tuple[int, int]) -> Group:
    """An empty group keeps the chart in its place, so that zooming in doesn't build it anew."""
    if not window:
        return Group("zoom", [])
    sides = zip(window, lengths, strict=True)
    wider = Window(*(_widened(side, _ZOOM_OUT * len(side), length) for side, length in sides))
    out = Button(msg("Zoom out"), {ZOOM: wider}, "zoom_out", quiet=True)
    whole = Button(msg("Show the whole text"), {ZOOM: None}, "zoom_out_map", quiet=True)
    return Group("zoom", [whole] if tuple(map(len, wider)) == lengths else [out, whole])
