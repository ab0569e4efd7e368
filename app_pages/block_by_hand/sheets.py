"""Each step of the example block, as matrices of printed numbers."""

from collections.abc import Sequence
from functools import partial
from operator import add

from ...analysis.by_hand import CONFIG, GIVEN, Edit, read_edit, worked
from ...language import joined, msg, sentences
from ...panels import Changes, Panel, Provenance, Run, View
from ...scheduling.request import remembered_for_page
from ...viz.worksheet import Grid, Worksheet
from .settings import EDITS, HEAD, MASK, TOKENS
from .workings import Workings


@remembered_for_page
def _workings(view: View) -> Workings:
    return Workings(worked(view[EDITS], view[TOKENS], view[MASK]))


def _edited(edits: Sequence[Edit], typed: str) -> Changes:
    """Keep the last value of each cell, unless that is its first."""
    try:
        latest = {edit[:3]: edit for edit in (*edits, *map(read_edit, typed.split(",")))}
    except ValueError:  # the browser refuses such a number itself
        return {}
    return {EDITS: tuple(edit for (name, r, c), edit in latest.items() if edit.value != GIVEN[name][r][c])}


def _panel(view: View, title: str, caption: str, *lines: Sequence[Grid | str]) -> Panel:
    changes = [*([msg("causal mask")] if view[MASK] else []), *map(str, view[EDITS])]
    provenance = Provenance(
        msg("an example with made-up weights, not a trained model"), "", joined(msg("; "), changes) or msg("no change")
    )
    return Panel(
        msg("Example: {step}", step=title),
        Worksheet(lines),
        caption,
        provenance,
        size="wide",
        picks=partial(_edited, view[EDITS]),
    )


def projections(run: Run, view: View) -> Panel:
    w = _workings(view)
    h = view[HEAD]
    weights = [w.grid(f"W_{each}{h}", f"W_{each}") for each in "QKV"]
    results = [w.grid(f"{each}{h}", each, w.product("X", f"W_{each}{h}"), rows=True) for each in "QKV"]
    caption = msg(
        "Each token is a row of X. Multiplying that row by W_Q gives the token's query. W_K gives its key, and W_V its value."
    )
    title = msg("queries, keys and values of head {head}", head=h)
    return _panel(view, title, caption, [w.grid("X", rows=True), "×", *weights, "=", *results])


def weights(run: Run, view: View) -> Panel:
    w = _workings(view)
    h = view[HEAD]
    square = partial(w.grid, rows=True, columns=True)
    first = w.grid(f"Q{h}", "Q", rows=True), "×", w.grid(f"KT{h}", msg("K, transposed"), columns=True), "="
    scores = square(f"scores{h}", msg("scores"), w.product(f"Q{h}", f"KT{h}"))
    second: list[Grid | str] = [
        square(f"scaled{h}", msg("scores ÷ √{width}", width=CONFIG.d_head), w.scaling(f"scores{h}")),
        "→",
    ]
    if view[MASK]:
        second += [square(f"masked{h}", msg("+ mask"), w.masking(f"scaled{h}")), "→"]
    second.append(
        square(f"weights{h}", msg("softmax: the weights"), w.softmax(f"masked{h}" if view[MASK] else f"scaled{h}"))
    )
    caption = msg(
        "A row is the token that looks, and a column the one looked at. Each row of weights sums to 1, before rounding."
    )
    if view[MASK]:
        caption = sentences(caption, msg("The mask adds −∞ for later tokens, which the softmax turns into 0."))
    return _panel(view, msg("scores and weights of head {head}", head=h), caption, [*first, scores], second)


def _sum(w: Workings, h: int, title: str = "Z") -> Grid:
    return w.grid(f"Z{h}", title, w.product(f"weights{h}", f"V{h}"))


def weighted_sum(run: Run, view: View) -> Panel:
    w = _workings(view)
    h = view[HEAD]
    looks = w.grid(f"weights{h}", msg("weights"), rows=True, columns=True)
    line = looks, "×", w.grid(f"V{h}", "V", rows=True), "=", _sum(w, h)
    caption = msg(
        "Each token takes every value, times its weight on that token, and adds them up. Z is the head's output."
    )
    return _panel(view, msg("the weighted sum of head {head}", head=h), caption, line)


def both_heads(run: Run, view: View) -> Panel:
    w = _workings(view)

    def of(h: int) -> list[Grid | str]:
        looks = w.grid(f"weights{h}", msg("weights of head {head}", head=h), rows=True, columns=True)
        values = w.grid(f"V{h}", msg("V of {head}", head=h))
        return [looks, "×", values, "=", _sum(w, h, msg("Z of {head}", head=h))]

    both = w.grid("concat", msg("both Z, side by side"), w.joining(), rows=True)
    mixing = both, "×", w.grid("W_O"), "=", w.grid("X_mha", "", w.product("concat", "W_O"))
    caption = msg("Each head has matrices of its own, so the two look in different places. W_O mixes their outputs.")
    return _panel(view, msg("two heads, concatenated"), caption, [*of(0), " ", *of(1)], mixing)


def _add_and_norm(view: View, number: int, stream: str, written: str) -> Panel:
    w = _workings(view)
    added, gain, bias = f"X_add_{number}", f"gain_{number}", f"bias_{number}"
    adding = (
        w.grid(stream, rows=True),
        "+",
        w.grid(written),
        "=",
        w.grid(added, "", w.each("{} + {}", add, stream, written)),
    )
    normed = w.grid(f"X_norm_{number}", "", w.normalising(added, gain, bias), rows=True)
    norming = msg("LayerNorm, with"), w.grid(gain, msg("gain γ")), w.grid(bias, msg("bias β")), "→", normed
    caption = msg(
        "{written} is added to {stream}. Then each row is brought to mean 0 and variance 1, multiplied by the gain, and added to the bias.",
        written=written,
        stream=stream,
    )
    return _panel(view, msg("Add & Norm, to {result}", result=f"X_norm_{number}"), caption, adding, norming)


def first_norm(run: Run, view: View) -> Panel:
    return _add_and_norm(view, 1, "X", "X_mha")


def feed_forward(run: Run, view: View) -> Panel:
    w = _workings(view)
    before = w.grid("before_ReLU", msg("before ReLU"), w.product("X_norm_1", "W_1", "b_1"))
    after = w.grid("after_ReLU", msg("after ReLU"), w.each("max(0, {})", partial(max, 0), "before_ReLU"), rows=True)
    first = w.grid("X_norm_1", rows=True), "×", w.grid("W_1"), "+", w.grid("b_1"), "=", before
    result = w.grid("X_ff", "", w.product("after_ReLU", "W_2", "b_2"))
    second = after, "×", w.grid("W_2"), "+", w.grid("b_2"), "=", result
    caption = msg("The feed-forward works on each token on its own. ReLU sets every negative number to 0.")
    return _panel(view, msg("the feed-forward"), caption, first, second)


def second_norm(run: Run, view: View) -> Panel:
    return _add_and_norm(view, 2, "X_norm_1", "X_ff")
