"""Every head in the explorer. Of a long text it shows a summary, and in the app only as thumbnails."""

from dataclasses import replace

from ...language import listed, msg, sentences
from ...model.sites import Head, site_names
from ...panels import Panel, Run, View, choosing, of_run
from ...panels.choices import nearest_head
from ...viz.explorer import Explorer
from ...viz.payload import Selection
from .chosen import describe_reading
from .heatmaps import attention_heatmap, chosen_heatmap
from .long_text import refuse_rollout
from .scores import are_ready, grid_scores
from .settings import SCORE

__all__ = ["all_heads", "attention_heatmap", "heatmap", "standalone_explorer"]


def all_heads(run: Run, view: View) -> Panel:
    return _thumbnails(run, view) if run.is_long else _explorer(run, view)


def _thumbnails(run: Run, view: View) -> Panel:
    refuse_rollout(run, view)
    is_drawn, is_scored = run.summary(view.map_options).so_far().finished, are_ready(run, view)
    if not is_drawn:
        waiting = msg("The thumbnails of all heads are being computed. Meanwhile, the menus above choose a head.")
        return Panel(msg("All heads"), None, waiting, of_run(run))
    panel = _explorer(run, view.replace({View.overlay: (), SCORE: view[SCORE] if is_scored else ""}), grid_only=True)
    caption = sentences("" if is_scored else msg("The heads are being scored."), panel.caption)
    return replace(panel, caption=caption, size="half")


def _explorer(run: Run, view: View, grid_only: bool = False) -> Panel:
    maps = run.maps(view.map_options)
    scores, on_scores = grid_scores(run, view)
    others = tuple(dict.fromkeys(head[:2] for head in view.overlay if head[:2] != (view.layer, view.head)))
    selection = Selection(view.layer, view.head, view.mean and view.reading != "rollout", others, view.query, view.key)
    measure = describe_reading(maps)
    if run.is_long:
        measure = msg("a summary of a long text: {measure}", measure=measure)
    if scores:
        measure = msg("{measure}; heads scored by {score}", measure=measure, score=scores.title)
    provenance = of_run(run, measure)
    off = frozenset(head[:2] for head in run.experiment.heads_off(run.model.config, view.site))
    figure = Explorer(maps, selection, scores, provenance.lines, off, grid_only=grid_only)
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
        figure = _explorer(run, view.change({View.site: site, View.layer: head.layer, View.head: head.head})).figure
        assert isinstance(figure, Explorer)
        return figure

    others = tuple(of(site) for site in site_names(run.model.config) if site != view.site)
    return replace(of(view.site), other_sites=others)


def heatmap(run: Run, view: View) -> Panel:
    """The chosen head's heatmap on another page. A click on a long text's zooms in on the Attention page."""
    panel = chosen_heatmap(run, view)
    if not (picks := panel.picks):
        return panel
    head = choosing(view.chosen_head)
    return replace(panel, picks=lambda cell: {**head, **picks(cell)}, leads_to="attention", controls=())
