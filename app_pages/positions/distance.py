"""The position schemes that act on scores, by the distance from query to key."""

from contextlib import suppress

from torch import Tensor

from ...analysis import positions
from ...language import msg, sentences
from ...model.corpus import corpus_inputs
from ...model.errors import HeadscopeError
from ...model.sites import SITES, stack_config
from ...panels import Group, Panel, Run, View, defaults, needs, of_run
from ...viz import Axis, Heatmap, Lines, Series
from ..attention import chosen

_PAST_THE_LAST_BUCKET = 12


def _bias(run: Run, view: View) -> tuple[Axis, Tensor] | None:
    config = stack_config(run.model.config, view.stack)
    if not config.has_distance_bias:
        return None
    offsets, bias = positions.bias_by_offset(
        run.model, view.stack, config.relative_max_distance + _PAST_THE_LAST_BUCKET
    )
    return Axis(msg("key position − query position"), first=int(offsets[0])), bias


@needs("insides")
def bias_curves(run: Run, view: View) -> Panel | None:
    if not (found := _bias(run, view)):
        return None
    offsets, bias = found
    chart = Lines([Series(str(head), row) for head, row in enumerate(bias)], offsets, msg("bias"), msg("head"))
    caption = msg(
        "Each curve is added to one head's scores in every layer. Long distances are grouped into buckets that share one bias, which makes the steps."
    )
    return Panel(msg("Bias by distance"), chart, caption, of_run(run, msg("bias added to the scores")))


@needs("insides")
def bias_map(run: Run, view: View) -> Panel | None:
    if not (found := _bias(run, view)):
        return None
    offsets, bias = found
    chart = Heatmap(bias, offsets, Axis(msg("head"), [str(head) for head in range(len(bias))]), msg("bias"), "signed")
    caption = msg(
        "At a blue distance the bias draws a head's attention, and at an orange one it pushes attention away."
    )
    return Panel(msg("Bias by distance and head"), chart, caption, of_run(run, msg("bias added to the scores")))


def _one_head(view: View) -> View:
    """Look at one head and one piece, as q and k belong to those whatever the Attention page shows."""
    return view.replace(defaults(View.unit, View.special, View.reading, View.mean))


def tokens(run: Run, view: View) -> Group:
    return Group("tokens", [chosen.query(run, _one_head(view)), chosen.key(run, _one_head(view))])


def _product_chart(products: Tensor, distances: range, mark: int | None = None) -> Lines:
    axis = Axis(msg("distance from query back to key"), first=distances.start)
    return Lines([Series("q·k", products)], axis, "q·k", mark=mark)


def _distances_in_sight(run: Run, view: View) -> range:
    config = stack_config(run.model.config, view.stack)
    length = corpus_inputs(run.model).token_limit
    with suppress(HeadscopeError):  # the rotation's own effect needs no text
        length = max(length, len(run.encodings[view.stack]))
    furthest = min(length - 1, config.rule(view.layer).window or length)
    return range(0 if config.causal else -furthest, furthest + 1)


@needs("insides")
def matching_product(run: Run, view: View) -> Panel | None:
    config = stack_config(run.model.config, view.stack)
    if config.positions != "rotary":
        return None
    distances = _distances_in_sight(run, view)
    chart = _product_chart(positions.matching_product_by_distance(config, view.layer, distances), distances)
    caption = msg(
        "A query and a key that match perfectly are moved apart. They are turned by angles that differ more and more, so q·k falls."
    )
    return Panel(msg("How q·k falls with distance"), chart, caption, of_run(run, msg("q·k of two vectors of ones")))


@needs("insides")
def real_product(run: Run, view: View) -> Panel | None:
    if stack_config(run.model.config, view.stack).positions != "rotary":
        return None
    cell = chosen.chosen_cell(run, _one_head(view))
    head = view.chosen_head
    trace = run.trace_with(SITES[head.site].hook(head.layer, kind) for kind in "qk")
    distances = _distances_in_sight(run, view)
    query, key = cell.query.start, cell.key.start
    real = query - key
    products = positions.head_product_by_distance(trace, head, query, key, distances)
    chart = _product_chart(products, distances, real if real in distances else None)
    caption = sentences(
        msg("This takes the head's real q and k for the two tokens, and shows what q·k would be at each distance."),
        msg("Below zero, the key comes after the query.") if distances.start else "",
        msg("The dashed line is where they stand.")
        if real in distances
        else msg("Where they stand, the key is masked."),
    )
    measure = msg("q·k from “{query}” to “{key}” in head {head}", query=cell.query.name, key=cell.key.name, head=head)
    return Panel(msg("In head {head}", head=head), chart, caption, of_run(run, measure), heads=[head])
