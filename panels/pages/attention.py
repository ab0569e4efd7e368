"""The Attention page: every head, and the chosen one as lines and as a heatmap."""

from collections.abc import Iterator
from dataclasses import replace

import torch

from ...analysis.heads import HEAD_SCORES, head_score
from ...analysis.maps import AttentionMaps, tick_at
from ...analysis.readings import SHARES
from ...model.sites import Head, site_config, site_names
from ...viz.axes import attention_axes
from ...viz.charts import Frame, Heatmap
from ...viz.explorer import MEANINGS, Explorer
from ...viz.heads import head_map
from ...viz.payload import MAX_OVERLAY, GridScores, Selection
from .. import choices
from ..controls import Button, Choice, Group, Several
from ..panel import Panel, Section, sentences, shows
from ..run import Run
from ..view import FIRST_SENTENCE, View
from . import corpus, why
from .origins import origin
from .selection import chosen_pair, describe_reading
from .values import value_vectors, weighted_sum

_READINGS = {
    "weights": "Weights",
    "scores": "Scores before the softmax",
    "norms": "Norm-weighted",
    "rollout": "Rollout",
}
_SCORES = {
    "": "Layer and head",
    **{name: score.title.capitalize() for name, score in HEAD_SCORES.items()},
    "link": "Weight on the chosen pair",
}
_LEAD = "Attention lets each word look at the others. Each square is one “head” doing so, and the lines show where the framed head looks."


def page(run: Run, view: View) -> Iterator[Section]:
    line, heads = corpus.known_line(run, view), all_heads(run, view)
    if line or view.text == FIRST_SENTENCE:
        yield Section([_its_profile if line else first_lesson], lead=sentences(line or _LEAD, _origin(run, view)))
        yield replace(heads, lead=run.maps(view).on_windows)
    else:  # a visitor who has typed has no more need of the welcome
        yield Section()
        yield replace(heads, lead=sentences(_origin(run, view), run.maps(view).on_windows))
    panels = [heatmap, why.arithmetic, why.vectors, why.linking_heads, why.scores, why.softmax]
    panels += [value_vectors, weighted_sum]
    yield Section([why.query, why.key], panels, title="Why does one token look at another?")


def all_heads(run: Run, view: View) -> Section:
    return Section([choices.site, choices.unit, _view_menu, _find_menu], [explorer])


def first_lesson(run: Run, view: View) -> Button:
    return Button(
        "New to this? Take the first lesson", {"lesson": "attention", "slide": 0}, "school", page="learn", quiet=True
    )


def _its_profile(run: Run, view: View) -> Button:
    return Button("See its profile", {"atlas": "profile"}, "query_stats", page="heads", quiet=True)


def reading(run: Run, view: View) -> Choice:
    return Choice("reading", "Reading of attention", _READINGS, view.reading, width=280)


def score(run: Run, view: View) -> Choice:
    return Choice("score", "Arrange the grid by", _SCORES, view.score, width=280)


def grid(run: Run, view: View) -> Choice:
    return Choice("grid", "Show the score by", {"sort": "Sorting", "colour": "Colouring"}, view.grid, style="buttons")


def mean(run: Run, view: View) -> Choice:
    return Choice("mean", "Heads", {False: "One head", True: "Layer mean"}, view.mean, style="tabs")


def overlay(run: Run, view: View) -> Several:
    heads = {Head(*head[:2]): name for head, name in choices.all_heads(run.model.config, [view.site]).items()}
    chosen = tuple(dict.fromkeys(Head(*head[:2]) for head in view.overlay))
    return Several("overlay", "Overlay", heads, chosen, most=MAX_OVERLAY, width=280)


def _view_menu(run: Run, view: View) -> Group:
    label = "View"
    return Group("view-menu", [reading(run, view), choices.special(run, view)], label, "tune")


def _find_menu(run: Run, view: View) -> Group:
    label = "Find heads"
    return Group("find-menu", [score(run, view), grid(run, view)], label, "search")


def explorer(run: Run, view: View) -> Panel:
    maps, (scores, on_scores) = run.maps(view), _grid_scores(run, view)
    others = tuple(dict.fromkeys(head[:2] for head in view.overlay if head[:2] != (view.layer, view.head)))
    selection = Selection(view.layer, view.head, view.mean and view.reading != "rollout", others, view.token, view.key)
    measure = [describe_reading(maps)]
    if scores:
        measure.append(f"heads scored by {scores.title}")
    about = shows(run, "; ".join(measure))
    off = frozenset(head[:2] for head in run.experiment.heads_off(run.model.config, view.site))
    figure = Explorer(maps, selection, scores, about.lines, off)
    if others and view.single_head is not None:
        overlaid = ", ".join(str(Head(*head, view.site)) for head in (view.chosen_head[:2], *others))
        about = about._replace(measure=f"{about.measure}; heads {overlaid} overlaid")
    caption = sentences(on_scores, figure.describe(), _on_heads_off(run, view))
    return Panel("All heads", figure, caption, about, size="wide")


def _origin(run: Run, view: View) -> str:
    return "" if view.single_head is None else origin(run.model, view.chosen_head)


def _on_heads_off(run: Run, view: View) -> str:
    if view.reading == "norms" or not run.experiment.heads_off(run.model.config, view.site):
        return ""
    return "A head that is switched off still looks, but what it finds isn't written."


def standalone_explorer(run: Run, view: View) -> Explorer:
    """The explorer as it is shown, with a tab for each other kind of attention that the model has."""

    def of(site: str) -> Explorer:
        config, there = site_config(run.model.config, site), view.change(site=site)
        if there.layer >= config.n_layers or there.head >= config.n_heads:
            there = there.change(layer=0, head=0)
        figure = explorer(run, there).figure
        assert isinstance(figure, Explorer)
        return figure

    others = tuple(of(site) for site in site_names(run.model.config) if site != view.site)
    return replace(of(view.site), other_sites=others)


def _grid_scores(run: Run, view: View) -> tuple[GridScores | None, str]:
    """A number for each head, and a sentence on what it is or why there is none."""
    if not view.score:
        return None, ""
    if view.reading == "rollout":
        return None, "Rollout averages each layer's heads, so there are none to score."
    if view.score == "link":
        pair = chosen_pair(run, view)
        if pair.masked.all():
            return (
                None,
                f"“{pair.query.name}” can't see “{pair.key.name}”, so there is nothing to arrange the heads by.",
            )
        title = f"{pair.maps.quantity} from “{pair.query.name}” to “{pair.key.name}”"
        return GridScores(title, pair.by_head, view.grid == "sort"), "To choose another pair, pin a token on each side."
    values, (title, meaning) = _head_scores(run, view), HEAD_SCORES[view.score]
    if not values.any():
        return None, f"Nothing in this text can show the {title} score. Try the example with repeated random tokens."
    return GridScores(title, values, view.grid == "sort"), f"The score is {meaning}."


def _head_scores(run: Run, view: View) -> torch.Tensor:
    maps, trace = run.maps(view.change(reading="weights")), run.trace
    name = "score", view.score, view.site, view.unit, view.special
    return run.derive(name, lambda: head_score(trace, maps, view.score))


def score_map(run: Run, view: View) -> Panel | None:
    if view.score in ("", "link"):
        return None
    values, (title, meaning) = _head_scores(run, view), HEAD_SCORES[view.score]
    return Panel(f"Heads by {title}", head_map(values, title), f"The score is {meaning}.", shows(run, title))


def attention_heatmap(maps: AttentionMaps, layer: int, head: int | None) -> tuple[Heatmap, str]:
    """One head, or with `head=None` a layer's mean, and how to read it."""
    values = maps.matrix(layer, head).masked_fill(maps.masked(layer), torch.nan)
    second = next((at for at, tick in enumerate(maps.keys) if tick.part), None)
    chart = Heatmap(values, *attention_axes(maps), maps.quantity, divide=second)
    if maps.reading in SHARES:
        chart = replace(chart, scale="root", limits=(0, 1))
    caption = sentences(
        MEANINGS[maps.reading],
        f"Blank cells are masked: {sight}." if (sight := maps.sight(layer)) else "",
        "" if second is None else "Dashed lines part the first sentence from the second.",
    )
    return chart, caption


def heatmap(run: Run, view: View) -> Panel:
    maps = run.maps(view)
    chart, caption = attention_heatmap(maps, view.layer, view.single_head)
    row, column = tick_at(maps.queries, view.token), tick_at(maps.keys, view.key)
    if row is not None or column is not None:
        rows = (0, len(maps.queries)) if row is None else (row, row + 1)
        columns = (0, len(maps.keys)) if column is None else (column, column + 1)
        chart = replace(chart, frame=Frame(rows, columns))
    return Panel(
        maps.title(view.layer, view.single_head),
        chart,
        sentences(caption, _origin(run, view)),
        shows(run, describe_reading(maps)),
    )
