"""The position schemes that act on scores, by the distance from query to key."""

from torch import Tensor

from ...analysis import positions
from ...model.sites import SITES, stack_config
from ...viz.axes import Axis
from ...viz.charts import Heatmap, Lines, Series
from .. import choices
from ..controls import Group
from ..panel import Panel, Section, shows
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


def _product_chart(products: Tensor) -> Lines:
    return Lines([Series("q·k", products)], Axis("distance from query back to key"), "q·k")


def _furthest(run: Run, view: View) -> int:
    window = stack_config(run.model.config, view.stack).rule(view.layer).window
    return min(run.model.token_limit - 1, window or run.model.token_limit)


def matching_product(run: Run, view: View) -> Panel | None:
    config = stack_config(run.model.config, view.stack)
    if config.positions != "rotary":
        return None
    chart = _product_chart(positions.matching_product_by_distance(config, view.layer, _furthest(run, view)))
    caption = "A query and a key that match perfectly, moved apart. The turns drift out of step, so q·k falls."
    return Panel("How q·k falls with distance", chart, caption, shows(run, "q·k of two vectors of ones"))


def real_product(run: Run, view: View) -> Panel | None:
    if stack_config(run.model.config, view.stack).positions != "rotary":
        return None
    pair, head = chosen_pair(run, _one_head(view)), view.chosen_head
    trace = run.having(SITES[head.site].hook(head.layer, kind) for kind in "qk")
    products = positions.head_product_by_distance(trace, head, pair.row, pair.column, _furthest(run, view))
    caption = "This head's real q and k for the two tokens, as if they stood at each distance."
    about = shows(run, f"q·k from “{pair.query.name}” to “{pair.key.name}” in head {head}")
    return Panel(f"In head {head}", _product_chart(products), caption, about)
