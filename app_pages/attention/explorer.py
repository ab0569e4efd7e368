"""Every head in the explorer, and the chosen one as a heatmap."""

from dataclasses import replace

import torch

from ...analysis.heads import HEAD_SCORES, head_score
from ...analysis.maps import AttentionMaps
from ...analysis.readings import SHARES
from ...analysis.ticks import tick_at
from ...language import listed, msg, sentences
from ...model.sites import Head, site_names
from ...panels import MapOptions, Panel, Run, View, of_run
from ...panels.choices import nearest_head
from ...panels.origins import origin
from ...scheduling.request import remembered
from ...viz import Frame, Heatmap, attention_axes, head_map
from ...viz.explorer import MEANINGS, Explorer
from ...viz.payload import GridScores, Selection
from .chosen import chosen_cell, describe_reading
from .settings import GRID, SCORE


def all_heads(run: Run, view: View) -> Panel:
    maps = run.maps(view.map_options)
    scores, on_scores = _grid_scores(run, view)
    others = tuple(dict.fromkeys(head[:2] for head in view.overlay if head[:2] != (view.layer, view.head)))
    selection = Selection(view.layer, view.head, view.mean and view.reading != "rollout", others, view.query, view.key)
    measure = describe_reading(maps)
    if scores:
        measure = msg("{measure}; heads scored by {score}", measure=measure, score=scores.title)
    provenance = of_run(run, measure)
    off = frozenset(head[:2] for head in run.experiment.heads_off(run.model.config, view.site))
    figure = Explorer(maps, selection, scores, provenance.lines, off)
    if others and view.single_head is not None:
        overlaid = listed(Head(*head, view.site) for head in (view.chosen_head[:2], *others))
        provenance = provenance._replace(
            measure=msg("{measure}; heads {heads} overlaid", measure=measure, heads=overlaid)
        )
    still_looks = off and view.reading in ("weights", "scores")
    on_off = msg("A head that is switched off still looks, but what it finds isn't written.") if still_looks else ""
    return Panel(msg("All heads"), figure, sentences(on_scores, figure.describe(), on_off), provenance, size="wide")


def standalone_explorer(run: Run, view: View) -> Explorer:
    """The explorer as it is shown, with a tab for each other kind of attention that the model has."""

    def of(site: str) -> Explorer:
        head = nearest_head(run.model.config, view.chosen_head._replace(site=site))
        figure = all_heads(run, view.change({View.site: site, View.layer: head.layer, View.head: head.head})).figure
        assert isinstance(figure, Explorer)
        return figure

    others = tuple(of(site) for site in site_names(run.model.config) if site != view.site)
    return replace(of(view.site), other_sites=others)


def _grid_scores(run: Run, view: View) -> tuple[GridScores | None, str]:
    """Give a number for each head, and a sentence on what it is or why there is none."""
    sort = view[GRID] == "sort"
    if not view[SCORE]:
        return None, ""
    if view.reading == "rollout":
        return None, msg("Rollout averages each layer's heads, so there are none to score.")
    if view[SCORE] == "link":
        cell = chosen_cell(run, view)
        query, key = cell.query.title, cell.key.name
        if cell.masked.all():
            return None, msg(
                "“{query}” can't see “{key}”, so there is nothing to arrange the heads by.", query=query, key=key
            )
        title = msg("{reading} from “{query}” to “{key}”", reading=cell.maps.quantity, query=query, key=key)
        return GridScores(title, cell.by_head, sort), msg("To choose another pair, click two words of the sentence.")
    values = _head_scores(run, view.map_options._replace(reading="weights"), view[SCORE])
    title, meaning = HEAD_SCORES[view[SCORE]]
    if not values.any():
        return None, msg(
            "Nothing in this text can show the {score} score. Try the example with repeated random tokens.", score=title
        )
    return GridScores(title, values, sort), msg("The score is {meaning}.", meaning=meaning)


@remembered
def _head_scores(run: Run, options: MapOptions, score: str) -> torch.Tensor:
    return head_score(run.trace, run.maps(options), score)


def score_map(run: Run, view: View) -> Panel:
    title, meaning = HEAD_SCORES[view[SCORE]]
    chart = head_map(_head_scores(run, view.map_options, view[SCORE]), title, view.site)
    caption = msg("The score is {meaning}.", meaning=meaning)
    return Panel(msg("Heads by {score}", score=title), chart, caption, of_run(run, title))


def attention_heatmap(maps: AttentionMaps, layer: int, head: int | None) -> tuple[Heatmap, str]:
    """Draw one head, or with `head=None` a layer's mean, and say how to read it."""
    values = maps.matrix(layer, head).masked_fill(maps.masked(layer), torch.nan)
    second = next((at for at, tick in enumerate(maps.keys) if tick.part), None)
    chart = Heatmap(values, *attention_axes(maps), maps.quantity, divide=second)
    if maps.reading in SHARES:
        chart = replace(chart, scale="root", limits=(0, 1))
    caption = sentences(
        MEANINGS[maps.reading],
        msg("Blank cells are masked: {reason}.", reason=sight) if (sight := maps.sight(layer)) else "",
        "" if second is None else msg("Dashed lines separate the first sentence from the second."),
    )
    return chart, caption


def heatmap(run: Run, view: View) -> Panel:
    maps = run.maps(view.map_options)
    chart, caption = attention_heatmap(maps, view.layer, view.single_head)
    row, column = tick_at(maps.queries, view.query), tick_at(maps.keys, view.key)
    if row is not None or column is not None:
        rows = (0, len(maps.queries)) if row is None else (row, row + 1)
        columns = (0, len(maps.keys)) if column is None else (column, column + 1)
        chart = replace(chart, frame=Frame(rows, columns))
    named = [] if view.single_head is None else [view.chosen_head]
    caption = sentences(caption, *(origin(run.model, head) for head in named))
    title = maps.title(view.layer, view.single_head)
    return Panel(title, chart, caption, of_run(run, describe_reading(maps)), heads=named)
