"""Charts of heads, a heatmap's colours, and the types of what the browser is sent."""

import json
import re
import struct
from dataclasses import replace

import numpy as np
import plotly.graph_objects as go
import pytest
import torch
from plotly.colors import hex_to_rgb

from headscope.analysis.maps import attention_maps
from headscope.language import in_language, msg
from headscope.model.sites import Head
from headscope.viz import labels, payload
from headscope.viz.axes import Axis, shorten, shorten_quantity
from headscope.viz.charts import Heatmap, Lines, Ranking, Series
from headscope.viz.heads import HeadMarks, HeadScatter, head_map, head_ranking
from headscope.viz.scales import clipping_note
from headscope.viz.scripts import WEB

VALUES = torch.arange(6.0).reshape(2, 3)
CHARTS = [
    head_map(VALUES, "size"),
    head_ranking([(Head(1, 2), 5.0), (Head(0, 1), 1.0)], "size", baseline=("chance", 2.0)),
    HeadScatter(VALUES, VALUES, "x", "y"),
]


@pytest.mark.parametrize("chart", CHARTS, ids=["map", "ranking", "scatter"])
def test_only_a_charts_own_heads_are_marked(chart):
    def marked(site):
        marks = HeadMarks(Head(1, 2, site), frozenset({Head(0, 1, site)}))
        return go.Figure(replace(chart, marks=marks).plotly())

    assert marked("cross") == go.Figure(chart.plotly())
    figure = marked("self")
    places = figure.data[0].meta
    assert [places["heads"][at] for at in (places["chosen"], *places["off"])] == ["1.2", "0.1"]
    assert (figure.data[-1].name, figure.layout.showlegend) == ("switched off", True)


def colour_of(cells, value):
    places, colours = zip(*cells.colorscale, strict=True)
    at = (value - cells.zmin) / (cells.zmax - cells.zmin)
    return tuple(round(np.interp(at, places, channel)) for channel in np.transpose(list(map(hex_to_rgb, colours))))


def test_a_value_past_the_limits_has_its_own_colour_and_sign():
    values = torch.tensor([[11.5, 15.9, 16.0, 17.0, 17.1]])
    cells, under, over = go.Figure(Heatmap(values, Axis("x"), Axis("y"), "norm", limits=(16, 17)).plotly()).data
    assert len({colour_of(cells, value) for value in (15.99, 16.0, 17.0, 17.01)}) == 4
    assert (under.x, over.x) == ((0, 1), (4,))
    assert (cells.colorbar.ticktext[0], cells.colorbar.ticktext[-1]) == ("▼ under 16", "▲ over 17")
    assert not clipping_note(torch.tensor([0, 1.0000002]), (0, 1))


@pytest.mark.parametrize("scale", ["plain", "root"])
def test_every_label_contrasts_with_its_cell(scale):
    values = torch.linspace(0, 1, 200)[None]
    chart = Heatmap(values, Axis("x"), Axis("y"), "p", scale, (0, 1), [["a"] * 200])
    cells = go.Figure(chart.plotly()).data[0]
    for value, label in zip(values[0].tolist(), cells.text[0], strict=True):
        shares = [max(channel / 255, 0.04) for channel in colour_of(cells, value)]
        linear = [((share + 0.055) / 1.055) ** 2.4 for share in shares]
        fill = 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05
        assert (fill / 0.05 if "#000" in label else 1.05 / fill) >= 4.5


def test_no_two_lines_look_alike():
    lines = Lines([Series(str(at), [1, 2]) for at in range(64)], Axis("x"), "y").plotly()["data"]
    assert len({(line["line"]["color"], line["line"]["dash"], line["marker"]["symbol"]) for line in lines}) == 64


def test_the_payloads_have_the_fields_that_their_types_name(bundled):
    def header(packed):
        return json.loads(packed[4 : 4 + struct.unpack("<I", packed[:4])[0]])

    def required(name):
        block = re.search(rf"@typedef {{object}} {name}\n(.*?)\*/", (WEB / "types.js").read_text("utf-8"), re.DOTALL)
        return set(re.findall(r"@property {.*} (\w+)", block[1]))

    maps = attention_maps(bundled.run("The cat sat."))
    bulk = header(payload.bulk(maps))
    focus = header(payload.focus(maps, payload.Selection(), about=(), help="", slide=False))
    sent = {"Bulk": bulk, "Focus": focus, "Tick": bulk["keys"][0], "Selection": focus["selection"]}
    for name, fields in sent.items():
        assert set(fields) - {"arrayBytes"} == required(name)


def test_the_scripts_use_exactly_the_labels_that_they_are_sent():
    scripts = "".join(path.read_text("utf-8") for path in WEB.glob("*.js"))
    used = set(re.findall(r"\b(?:labels|words)\.(\w+)\b(?!\()", scripts)) - {"length", "py"}
    panels = labels.PANEL | labels.CHART | labels.HEAD_CHART | labels.WORKSHEET | labels.DOCUMENT
    for site in "self", "decoder", "cross":
        assert used == set(panels | labels.explorer_labels(site))


def test_a_translated_chart_sends_back_and_tabulates_english():
    chart = head_ranking([(Head(1, 2, "cross"), 5.0)], msg("layer"), errors=[1.0])
    with in_language("zh"):
        spec, table = json.loads(json.dumps(chart.plotly())), chart.table()
    assert list(spec["layout"]["yaxis"]["labelalias"].values()) == ["交叉 1.2：+5.000"]
    assert spec["layout"]["xaxis"]["title"]["text"] == "层"
    assert spec["data"][0]["meta"]["heads"] == spec["data"][0]["customdata"] == ["cross 1.2"]
    assert (table.columns[:2], table.rows[0][0]) == (("head", "layer"), "cross 1.2")


def test_full_width_characters_take_the_room_of_two_letters():
    assert [shorten(text, 6) for text in ("attend", "attends", "注意力", "注意力头")] == [
        "attend",
        "atten…",
        "注意力",
        "注意…",
    ]
    assert shorten_quantity("[NP the little girl] 的降幅", 13) == "[NP th…的降幅"
    chart = Heatmap(VALUES, Axis("x"), Axis("y"), "向量长度变化，按词元平均")
    lines = chart.plotly()["data"][0]["colorbar"]["title"]["text"].split("<br>")
    assert "".join(lines) == chart.quantity
    assert all(len(line) <= 6 and line[0] != "，" for line in lines)


def test_a_ranking_can_fix_its_axis_and_numbers_an_empty_bar():
    figure = go.Figure(Ranking([("a", 0.5), ("b", 0)], "word", "share", limits=(0, 1)).plotly())
    assert (figure.layout.xaxis.range, figure.data[0].textposition[1]) == ((0, 1), "outside")
