"""Charts, drawings and exported files."""

import csv
import html
import io
import json
import struct
from xml.etree import ElementTree

import numpy as np
import pytest
import torch

import headscope
from headscope import figures
from headscope.analysis.maps import AttentionMaps, attention_maps
from headscope.analysis.ticks import Tick
from headscope.model.sites import site_names
from headscope.viz import exports, payload, tables
from headscope.viz.steps import block_steps

from checkpoints import original

MARKUP = "<b>a</b> <s> $x$ $y$ *z* :red[q] </script> %{z}"


def shown(axis, names):
    return [html.unescape(axis.labelalias[name]) for name in names]


@pytest.mark.parametrize("text", ["the cat saw the cat", "1 2 10 2024-01-05", MARKUP])
def test_labels_stay_distinct_in_order_and_literal(text, bundled):
    trace = bundled.run(text)
    figure = figures.heatmap(trace, 0, 0, unit="word", hide_special=True)
    cells = figure.data[0]
    assert figure.layout.xaxis.type == figure.layout.yaxis.type == "category"
    assert len(set(cells.x)) == len(set(cells.y)) == len(trace.words)
    assert shown(figure.layout.xaxis, cells.x) == trace.words
    assert not any(mark in label for label in [*cells.x, *figure.layout.xaxis.labelalias.values()] for mark in "<$%")


def test_masked_cells_are_blank(tiny):
    z = figures.heatmap(tiny("gpt2").run("go go go go"), 0, 0).data[0].z
    assert np.array_equal(np.isnan(z), np.triu(np.ones_like(z, bool), 1))
    assert not np.isnan(figures.heatmap(tiny("bert").run("go go go go"), 0, 0).data[0].z).any()


def test_cross_attention_has_its_own_labels_on_each_axis(tiny):
    trace = tiny("t5").run("The cat sat", target="The dog ran home and sat on the mat")
    figure = figures.heatmap(trace, 0, 0, site="cross", unit="word", hide_special=True)
    assert shown(figure.layout.xaxis, figure.data[0].x) == ["The", "cat", "sat"]
    assert len(shown(figure.layout.yaxis, figure.data[0].y)) == 9


@pytest.mark.parametrize("family", ["bert", "albert", "gpt2", "qwen3", "neox", "t5", "marian"])
def test_every_chart_names_its_axes_and_says_how_to_read_it(family, tiny):
    model = tiny(family)
    trace = model.run("The cat sat.", target="The dog" if model.config.decoder else None)
    made = [
        figures.top_tokens(trace),
        figures.logit_lens(trace),
        figures.activation(trace, "hook_embed"),
        figures.head_map(torch.eye(3)),
    ]
    for site in site_names(model.config):
        each = figures.position_scheme, figures.residual_norms, figures.head_writes, figures.layer_cosines
        made += [make(trace, site=site) for make in each] + figures.sublayer_writes(trace, site=site)
        made += [
            figures.residual_norms(trace, as_lines=True, before_norm=True, site=site),
            figures.head_scores(trace, "entropy", site=site),
        ]
        made += [
            figures.heatmap(trace, 1, site=site, reading="rollout"),
            figures.query_and_key(trace, 1, 1, 1, 0, site=site),
        ]
        prefix = "blocks.0." if site == "self" else "decoder.0."
        assert all(prefix + step.hook in trace for step in block_steps(model, prefix[:-3], 0))
    for figure in made:
        assert all(
            [
                figure.layout.title.text,
                figure.layout.xaxis.title.text,
                figure.layout.yaxis.title.text,
                figure.layout.meta["reading"],
            ]
        )


@pytest.mark.parametrize(
    ("family", "order"),
    [
        ("bert", "X X_mha X_add_1 X_norm_1 X_ff X_add_2 X_norm_2"),
        ("gpt2", "X X_norm_1 X_mha X_add_1 X_norm_2 X_ff X_add_2"),
        ("neox", "X X_norm_1 X_mha X_norm_2 X_ff X_add"),
        ("gemma2", "X X_norm_1 X_mha X_mha_norm X_add_1 X_norm_2 X_ff X_ff_norm X_add_2"),
        ("olmo2", "X X_mha X_mha_norm X_add_1 X_ff X_ff_norm X_add_2"),
        ("modernbert", "X X_mha X_add_1 X_norm_2 X_ff X_add_2"),
        ("marian", "X X_mha X_add_1 X_norm_1 X_cross X_add_2 X_norm_2 X_ff X_add_3 X_norm_3"),
    ],
)
def test_the_diagram_follows_the_real_order(family, order, tiny):
    model = tiny(family)
    trace, steps = (
        model.run("The cat", target="The dog" if model.config.decoder else None),
        block_steps(model, "decoder" if model.config.decoder else "blocks", 0),
    )
    values = {step.name: trace[f"{trace.output_stack}.0.{step.hook}"] for step in steps}
    assert list(values) == order.split()
    for step in (step for step in steps if step.kind == "add"):
        torch.testing.assert_close(values[step.name], sum(values[name] for name in step.reads))
    assert torch.equal(values[steps[-1].name], trace.stream(trace.output_stack)[1])


@pytest.mark.parametrize("text", ["Tea (green) helps.", MARKUP, "我们 喜欢"])
def test_a_tree_is_valid_svg_with_the_words_as_typed(text, bundled):
    trace = bundled.run(text)
    for drawing in figures.tree(trace), figures.induced_tree(trace):
        written = iter(
            node.text for node in ElementTree.fromstring(drawing.svg).iter("{http://www.w3.org/2000/svg}text")
        )
        assert all(word in written for word in trace.words)


def test_csv_is_tidy_exact_and_safe_in_a_spreadsheet(bundled):
    trace = bundled.run("=1+1 @cmd -2 +3 the the é")
    rows = list(
        csv.DictReader(io.StringIO(tables.csv_file(tables.attention_table(attention_maps(trace))).decode("utf-8-sig")))
    )
    assert len(rows) == trace.attention.numel()
    assert not any(row[side].startswith(tuple("=+-@")) for row in rows for side in ("query", "key"))
    for row in rows[::97]:
        place = tuple(int(row[name]) for name in ("layer", "head", "query_position", "key_position"))
        assert np.float32(row["weight"]) == trace.attention[place].numpy()
        assert row["key"].removeprefix("'") == trace.tokens[place[3]]
    assert (rows[0]["model"], rows[0]["format_version"]) == ("bundled", "1")


def test_json_and_npz_hold_the_same_numbers(tiny):
    trace = tiny("t5").run("The café", target="The dog ran")
    parsed, arrays = (
        json.loads(exports.trace_json(trace)),
        np.load(io.BytesIO(exports.trace_npz(trace)), allow_pickle=False),
    )
    assert set(parsed) == set(arrays)
    assert (parsed["format_version"], parsed["model"], arrays["tokens"].tolist()) == (1, trace.model.name, trace.tokens)
    for name in "attention", "residual_norms", "decoder_attention", "cross_attention":
        assert np.array_equal(arrays[name], getattr(trace, name))
        assert np.array_equal(np.float32(parsed[name]), arrays[name])


def unpack(packed):
    (length,) = struct.unpack_from("<I", packed)
    places = json.loads(packed[4 : 4 + length])["arrays"]
    return {
        name: np.frombuffer(packed, kind, count, 4 + length + offset) for name, (kind, offset, count) in places.items()
    }


def random_view(tokens, layers=12):
    values = (4 * torch.randn(layers, 12, tokens, tokens, generator=torch.Generator().manual_seed(0))).softmax(-1)
    ticks = tuple(Tick("token", at, at + 1) for at in range(tokens))
    return AttentionMaps(values, ticks, ticks, values[:1, 0] < 0)


def test_a_page_of_bert_size_is_small_and_keeps_its_stated_precision():
    view = random_view(128)
    assert len(headscope.show(view.values, ["token"] * 128).page().encode()) <= 8e6
    arrays = unpack(payload.detail(view, ""))
    decoded = arrays["codes"].reshape(144, -1) * arrays["high"][:, None] / 65534
    assert np.abs(decoded - view.values.reshape(144, -1).numpy()).max() < 8e-6


def test_long_texts_send_thumbnails_that_keep_the_peaks_and_the_chosen_head_exactly():
    view = random_view(512, layers=1)
    view.values[0, 3] = torch.eye(512)
    arrays = unpack(payload.bulk(view)) | unpack(payload.detail(view, ""))
    assert set(arrays) == {"thumbnails"}
    assert (arrays["thumbnails"].reshape(12, 40, 40)[3].diagonal() == 254).all()
    assert np.array_equal(unpack(payload.focus(view, payload.Selection(0, 5)))["0.5"], view.values[0, 5].flatten())


def test_show_takes_a_transformers_tuple_or_an_array():
    layers = tuple(torch.rand(1, 2, 3, 3, requires_grad=True) for _ in range(4))
    for attention in layers, torch.cat(layers).detach().numpy():
        view = headscope.show(attention, ["Ġa", "##b", "c"]).maps
        assert torch.equal(view.values, torch.cat(layers))
        assert [tick.label for tick in view.keys] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("attention", "tokens", "message"),
    [
        (None, "ab", "eager"),
        ((), "ab", "eager"),
        ((None, None), "ab", "eager"),
        (torch.rand(2, 2, 3, 3), "ab", "3 queries, and there are 2 tokens"),
        (torch.rand(2, 2, 2, 5), "ab", "5 keys, and there are 2 tokens.*key_tokens"),
        ((torch.rand(4, 2, 2, 2),), "ab", "batch of 4"),
        (torch.rand(2, 2), "ab", "4 axes"),
    ],
)
def test_show_explains_wrong_input(attention, tokens, message):
    with pytest.raises(headscope.HeadscopeError, match=message):
        headscope.show(attention, list(tokens))


@pytest.mark.parametrize(("queries", "keys"), [(7, 90), (41, 40), (133, 57)])
def test_thumbnails_are_the_square_root_of_max_pooling(queries, keys):
    values = torch.rand(2, 3, queries, keys, generator=torch.Generator().manual_seed(0)) ** 8
    axes = [tuple(Tick("token", at, at + 1) for at in range(count)) for count in (queries, keys)]
    pooled = torch.nn.functional.adaptive_max_pool2d(values, (min(queries, 40), min(keys, 40)))
    sent = unpack(payload.bulk(AttentionMaps(values, *axes, values[:1, 0] < 0, site="cross")))["thumbnails"]
    assert np.array_equal(sent, (254 * pooled.sqrt()).round().flatten())


@pytest.mark.parametrize(
    ("tokens", "labels"),
    [
        (["caf", "Ã©", "Ġdidn", "âĢ", "Ļ", "t"], ["caf", "é", "didn", "’ (1/2)", "’ (2/2)", "t"]),
        (["café", "à", "Ångström"], ["café", "à", "Ångström"]),
    ],
)
def test_show_makes_byte_level_tokens_readable(tokens, labels):
    assert [tick.label for tick in headscope.show(torch.eye(len(tokens))[None, None], tokens).maps.keys] == labels


@pytest.mark.parametrize("cached", [True, False])
def test_show_takes_the_attention_that_generate_returns(cached, checkpoint):
    model, options = original("gpt2", checkpoint("gpt2")), {"output_attentions": True, "use_cache": cached}
    written = model.generate(torch.tensor([[5, 6, 7]]), max_new_tokens=4, return_dict_in_generate=True, **options)
    maps = headscope.show(written.attentions, list("abcdefg")).maps
    torch.testing.assert_close(maps.values, torch.cat(model(written.sequences[:, :-1], **options).attentions))


def test_a_masked_score_is_an_empty_cell(tiny):
    text = tables.to_csv(tables.attention_table(attention_maps(tiny("gpt2").run("The cat"), reading="scores")))
    assert ("inf" in text, text.splitlines()[2].split(",")[6]) == (False, "")
