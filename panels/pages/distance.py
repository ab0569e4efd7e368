"""The position schemes that act on scores, by the distance from query to key."""

from torch import Tensor

from ...analysis import positions
from ...model.sites import SITES, stack_config
from ...viz.axes import Axis
from ...viz.charts import Heatmap, Lines, Series
from .. import choices
from ..controls import Group
from ..panel import Panel, Section, sentences, shows
from ..run import Run
from ..view import View
from . import why
from .selection import chosen_pair

_PAST_THE_LAST_BUCKET = 12


def _bias(run: Run, view: View) -> tuple[Axis, Tensor] | None:
    config = stack_config(run.model.config, view.stack)
    if config.positions != "relative":
        return None
    offsets, bias = positions.bias_by_offset(
        run.model, view.stack, config.relative_max_distance + _PAST_THE_LAST_BUCKET
    )
    return Axis("key position − query position", first=int(offsets[0])), bias


def bias_curves(run: Run, view: View) -> Panel | None:
    if not (found := _bias(run, view)):
        return None
    offsets, bias = found
    chart = Lines([Series(str(head), row) for head, row in enumerate(bias)], offsets, "bias", "head")
    caption = (
        "Each curve is added to one head's scores in every layer. Far offsets share a bucket, which makes the steps."
    )
    return Panel("Bias by distance", chart, caption, shows(run, "bias added to the scores"))


def bias_map(run: Run, view: View) -> Panel | None:
    if not (found := _bias(run, view)):
        return None
    offsets, bias = found
    chart = Heatmap(bias, offsets, Axis("head", [str(head) for head in range(len(bias))]), "bias", "signed")
    caption = "Blue offsets draw a head's attention; orange ones repel it."
    return Panel("Bias by distance and head", chart, caption, shows(run, "bias added to the scores"))


def rotary_section(layer_chosen_above: bool) -> Section:
    controls = choices.layer, choices.head, _tokens
    return Section(controls[1:] if layer_chosen_above else controls, [matching_product, real_product])


def _one_head(view: View) -> View:
    """q and k belong to one head and one piece, whatever the Attention page shows."""
    return view.change(unit="piece", special="shown", reading="weights", mean=False)


def _tokens(run: Run, view: View) -> Group:
    return Group("tokens", [why.query(run, _one_head(view)), why.key(run, _one_head(view))])


def _product_chart(products: Tensor, distances: range, mark: int | None = None) -> Lines:
    axis = Axis("distance from query back to key", first=distances.start)
    return Lines([Series("q·k", products)], axis, "q·k", mark=mark)


def _distances_in_sight(run: Run, view: View) -> range:
    config = stack_config(run.model.config, view.stack)
    furthest = min(run.model.token_limit - 1, config.rule(view.layer).window or run.model.token_limit)
    return range(0 if config.causal else -furthest, furthest + 1)


def matching_product(run: Run, view: View) -> Panel | None:
    config = stack_config(run.model.config, view.stack)
    if config.positions != "rotary":
        return None
    distances = _distances_in_sight(run, view)
    chart = _product_chart(positions.matching_product_by_distance(config, view.layer, distances), distances)
    caption = "A query and a key that match perfectly, moved apart. The turns drift out of step, so q·k falls."
    return Panel("How q·k falls with distance", chart, caption, shows(run, "q·k of two vectors of ones"))


def real_product(run: Run, view: View) -> Panel | None:
    if stack_config(run.model.config, view.stack).positions != "rotary":
        return None
    pair, head = chosen_pair(run, _one_head(view)), view.chosen_head
    trace = run.having(SITES[head.site].hook(head.layer, kind) for kind in "qk")
    distances, real = _distances_in_sight(run, view), pair.row - pair.column
    products = positions.head_product_by_distance(trace, head, pair.row, pair.column, distances)
    chart = _product_chart(products, distances, real if real in distances else None)
    caption = sentences(
        "This head's real q and k for the two tokens, as if they stood at each distance.",
        "Below zero, the key comes after the query." if distances.start else "",
        "The dashed line is where they stand." if real in distances else "Where they stand, the key is masked.",
    )
    about = shows(run, f"q·k from “{pair.query.name}” to “{pair.key.name}” in head {head}")
    return Panel(f"In head {head}", chart, caption, about)
