"""Wherever the Attention page shows one pair of tokens, it shows one number, and that is the model's."""

import json
import struct

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import headscope
from headscope.model.sites import SITES, site_names

from pages import hosting, open_page, panel, panels, saved_rows, widget

TEXT, PAIR, TARGET = "The snowboarder didn't stop.", "She was overjoyed.", "A zookeeper ran."
EXPERIMENTS = [({}, {}), ({"ablate": "0.1", "by": "mean"}, {"heads": [(0, 1)], "by": "mean"})]
EXPERIMENTS += [
    ({"off": "scaling,positions"}, {"off": ["scaling", "positions"]}),
    ({"block": "3-1"}, {"blocked": [(3, 1)]}),
]


def on_the_lines(app, layer, head):
    """The bytes that the browser draws the lines from."""
    (packed,) = (
        each.proto.bytes for each in app.get("bidi_component") if each.proto.component_name == "headscope_explorer"
    )
    (length,) = struct.unpack_from("<I", packed)
    kind, offset, count = json.loads(packed[4 : 4 + length])["arrays"][f"{layer}.{head}"]
    return np.frombuffer(packed, kind, count, 4 + length + offset)


def by_formula(trace, site, layer, head, rows, columns, shown):
    """A weight, by plain loops: summed over the key's pieces, averaged over the query's, then renormalised."""
    weights = trace.weights(site)[layer, head].double()

    def merged(keys):
        return sum(float(weights[q, k]) for q in rows for k in keys) / len(rows)

    return merged(columns) / merged(shown) if shown else merged(columns)


@settings(max_examples=70)
@given(st.data())
def test_lines_heatmap_arithmetic_ranking_and_csv_agree(checkpoint, tiny, data):
    def one(*options):
        return data.draw(st.sampled_from(options))

    family = one("bert", "gpt2", "qwen3", "t5")
    model, (link, changes) = tiny(family), one(*EXPERIMENTS)
    site, reading = one(*site_names(model.config)), one("weights", "weights", "scores", "norms", "rollout")
    unit, special, mean = one("word", "piece"), one("renormalised", "hidden", "shown"), one(0, 0, 1)
    texts = {"bert": {"pair": PAIR}, "t5": {"target": TARGET}}.get(family, {})
    trace = model.run(TEXT, **texts, experiment=headscope.Experiment(**changes))
    layer, head = one(0, 1), one(0, 1, 2, 3)
    for name, stack in ("token", SITES[site].stack), ("key", SITES[site].key_stack):
        link = link | one({}, *({name: at} for at in range(len(trace.encodings[stack]))))
    link |= {"site": site, "reading": reading, "unit": unit, "special": special, "mean": mean, "score": "link"}
    with hosting(models=[checkpoint(family)]):
        app = open_page("attention", model=checkpoint(family), text=TEXT, layer=layer, head=head, **texts, **link)
    assert [*app.error, *app.warning] == []

    explorer, heatmap, arithmetic = panels(app)[:3]
    maps = explorer.figure.maps
    row = [tick.start for tick in maps.queries].index(widget(app, "From (query)").value)
    column = [tick.start for tick in maps.keys].index(widget(app, "To (key)").value)
    averaged = mean and reading != "rollout"
    heads = [0] if reading == "rollout" else range(4) if averaged else [head]
    lines = float(on_the_lines(app, layer, "mean" if averaged else heads[0])[row * len(maps.keys) + column])
    (fact,) = arithmetic.facts.values()
    if lines == -np.inf:
        assert (fact, heatmap.figure.values[row, column].isfinite()) == ("masked", False)
        return

    cell = (str(layer), str(row), str(column))
    saved = [
        each for each in saved_rows(explorer) if (each["layer"], each["query_position"], each["key_position"]) == cell
    ]
    numbers = {
        "heatmap": float(heatmap.figure.values[row, column]),
        "arithmetic": float(saved_rows(arithmetic)[-1]["value"]),
        "csv": np.mean([float(list(saved[each].values())[6]) for each in heads]),
    }
    if explorer.figure.scores:
        scores = explorer.figure.scores.values
        numbers["grid"] = float(scores[layer, heads].mean())
        if ranking := panel(app, "Strongest from").figure:
            assert [value for _, value in ranking.rows] == scores.flatten().sort(descending=True).values[:8].tolist()
    if reading == "weights":
        query, key = maps.queries[row], maps.keys[column]
        shown = [at for tick in maps.keys for at in range(tick.start, tick.end)] if special == "renormalised" else None
        spans = range(query.start, query.end), range(key.start, key.end)
        numbers["formula"] = np.mean([by_formula(trace, site, layer, each, *spans, shown) for each in heads])
    assert numbers == pytest.approx(dict.fromkeys(numbers, lines), rel=1e-4, abs=2e-6)
    assert float(fact) == pytest.approx(lines, rel=1e-4, abs=6e-5)


def test_with_one_token_pinned_the_strongest_key_that_is_shown_is_explained(bundled):
    app = open_page("attention", text="The cat sat.", layer=2, head=1, token=4, special="renormalised")
    weights = bundled.run("The cat sat.").attention[2, 1, 4]
    assert weights.argmax() == 5  # the hidden end token
    assert widget(app, "To (key)").value == 1 + int(weights[1:5].argmax())


def test_head_scores_count_the_rows_and_columns_that_are_shown():
    app = open_page("attention", text=TEXT, unit="word", special="renormalised", score="previous")
    explorer = panel(app, "All heads").figure
    torch.testing.assert_close(explorer.scores.values, explorer.maps.values.diagonal(-1, -2, -1).mean(-1))
