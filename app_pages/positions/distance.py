"""The position schemes that act on scores, by the distance from query to key."""

from torch import Tensor

from ...analysis import positions
from ...language import sentences
from ...model.sites import SITES, stack_config
from ...panels import Group, Panel, Run, View, defaults, of_run
from ...viz import Axis, Heatmap, Lines, Series
from ..attention import chosen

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
    return Panel("Bias by distance", chart, caption, of_run(run, "bias added to the scores"))


def bias_map(run: Run, view: View) -> Panel | None:
    if not (found := _bias(run, view)):
        return None
    offsets, bias = found
    chart = Heatmap(bias, offsets, Axis("head", [str(head) for head in range(len(bias))]), "bias", "signed")
    caption = "Blue offsets draw a head's attention; orange ones repel it."
    return Panel("Bias by distance and head", chart, caption, of_run(run, "bias added to the scores"))


def _one_head(view: View) -> View:
    """Look at one head and one piece, as q and k belong to those whatever the Attention page shows."""
    return view.replace(defaults(View.unit, View.special, View.reading, View.mean))


def tokens(run: Run, view: View) -> Group:
    return Group("tokens", [chosen.query(run, _one_head(view)), chosen.key(run, _one_head(view))])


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
    return Panel("How q·k falls with distance", chart, caption, of_run(run, "q·k of two vectors of ones"))


def real_product(run: Run, view: View) -> Panel | None:
    if stack_config(run.model.config, view.stack).positions != "rotary":
        return None
    cell = chosen.chosen_cell(run, _one_head(view))
    head = view.chosen_head
    trace = run.trace_with(SITES[head.site].hook(head.layer, kind) for kind in "qk")
    distances = _distances_in_sight(run, view)
    real = cell.row - cell.column
    products = positions.head_product_by_distance(trace, head, cell.row, cell.column, distances)
    chart = _product_chart(products, distances, real if real in distances else None)
    caption = sentences(
        "This head's real q and k for the two tokens, as if they stood at each distance.",
        "Below zero, the key comes after the query." if distances.start else "",
        "The dashed line is where they stand." if real in distances else "Where they stand, the key is masked.",
    )
    provenance = of_run(run, f"q·k from “{cell.query.name}” to “{cell.key.name}” in head {head}")
    return Panel(f"In head {head}", chart, caption, provenance, heads=[head])
