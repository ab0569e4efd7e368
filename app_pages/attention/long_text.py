"""What the panels of a long text share. They read excerpts of its attention, and never all of it."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ...analysis.maps import AttentionMaps
from ...analysis.ticks import Tick, rows_write, tick_at
from ...language import msg
from ...model.costs import MOST_SHORT_TOKENS
from ...model.passages import PASSAGE_UNITS
from ...model.sites import SITES, site_config
from ...panels import Button, Prompt, Run, View


def refuse_rollout(run: Run, view: View) -> None:
    if view.reading == "rollout":
        message = msg(
            "Rollout needs every weight of every layer at once, so it takes a text of at most {most} tokens. This one has {count:,}.",
            most=MOST_SHORT_TOKENS,
            count=max(map(len, run.encodings.values())),
        )
        raise Prompt(message, Button(msg("Show the weights instead"), {View.reading: "weights"}))


def answer_row(run: Run, view: View) -> int | None:
    """The row where an answer starts, if these rows have one."""
    queries = run.axes(view.map_options).queries
    start = 0 if rows_write(run.trace, view.site) else run.encodings[view.stack].answer_start
    if start is None:
        return None
    return next((row for row, tick in enumerate(queries) if tick.end > start and not tick.special), None)


def followed_row(run: Run, view: View) -> int:
    """The pinned query, or else the answer's start or the text's end. It is the same for every head."""
    queries = run.axes(view.map_options).queries
    if (pinned := tick_at(queries, view.query)) is not None:
        return pinned
    if (answer := answer_row(run, view)) is not None:
        return answer
    return next((row for row in reversed(range(len(queries))) if not queries[row].special), len(queries) - 1)


def of_chosen_head(run: Run, view: View, queries: Sequence[Tick], keys: Sequence[Tick]) -> AttentionMaps:
    """Read the chosen head alone, or its layer. Either way, `.matrix(0, None)` is what to draw."""
    refuse_rollout(run, view)
    return run.excerpt(view.map_options, queries, keys, view.layer, view.single_head).result()


def own_passage(view: View, query: Tick, keys: Sequence[Tick]) -> Tensor:
    """[key]: a passage's own column. Most of its attention stays there, which would drown where else it looks."""
    has_one = view.unit in PASSAGE_UNITS and view.site != "cross"
    return torch.tensor([has_one and key.start < query.end <= key.end for key in keys])


def resting_places(run: Run, site: str, keys: Sequence[Tick]) -> Tensor:
    """[key]: the special tokens and a decoder's first one, where heads look when they have nothing to fetch."""
    pieces = run.encodings[SITES[site].key_stack].pieces
    causal = site != "cross" and site_config(run.model.config, site).causal

    def is_special(tick: Tick) -> bool:
        return tick.special or all(pieces[at].special and not pieces[at].unknown for at in range(tick.start, tick.end))

    return torch.tensor([is_special(tick) or (causal and tick.start == 0) for tick in keys])
