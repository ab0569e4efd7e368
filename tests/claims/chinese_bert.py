"""The steps that have a Chinese example."""

import re

import pytest
import torch

import headscope
from headscope.analysis.heads import rank_heads
from headscope.analysis.readings import projected_norms
from headscope.model.sites import parse_head

from . import the_bundled_model as bundled
from .slide import claim, strongest
from pages import open_page, panel, panels


@claim("attention", 1, "zh")
def the_verb_looks_at_its_object(s):
    token, row = s.pinned
    assert (token, strongest(row), str(s.view.chosen_head)) == ("吃", "鱼", "4.9")
    assert [key.label for key in s.first.maps.keys][1:-1] == list(s.view.text)
    assert s.view.text.index("鱼") - s.view.text.index("吃") - 1 == 3
    assert (sum(row.values()), s.view.key) == (pytest.approx(1), None)


@claim("attention", 2, "zh")
def the_product_of_64_numbers_adds_up(s):
    q, k, product = s.first.values
    assert (len(q), torch.equal(q * k, product)) == (64, True)
    assert (s.trace.tokens[s.view.query], s.trace.tokens[s.view.key]) == ("吃", "鱼")
    assert float(s["Query, key"].facts["q·k"]) == pytest.approx(float(product.sum()), abs=1e-3)


@claim("attention", 3, "zh")
def the_softmax_keeps_the_order(s):
    scores, weights = s.series("Scores of")["score"], s.series("After the softmax")["weight"]
    head, (key,) = s.view.chosen_head, s.first.picked
    product = s.trace.vectors(head, "q")[s.view.query] @ s.trace.vectors(head, "k")[key]
    torch.testing.assert_close(scores[key], product / 8)
    torch.testing.assert_close(weights, scores.softmax(-1))
    assert s.trace.tokens[scores.argmax()] == s.trace.tokens[weights.argmax()] == "鱼"


@claim("attention", 4, "zh")
def unscaled_heads_are_sharper(s):
    scores = "blocks.0.attn.hook_attn_scores"
    assert float(s.trace[scores].norm() / s.clean[scores].norm()) == pytest.approx(8, abs=0.01)
    shown, usual = (torch.special.entr(each[0]).sum((1, 2)) for each in (s.first.maps.values, s.clean.attention))
    assert (shown < usual).all()


@claim("attention", 5, "zh")
def by_norm_the_object_still_leads(s):
    head, (token, row) = s.view.chosen_head, s.pinned
    torch.testing.assert_close(s.lines, s.trace.attention[head[:2]] * projected_norms(s.trace, "v")[head[:2]])
    assert (token, strongest(row)) == ("吃", "鱼")


@claim("attention", 6, "zh")
def heads_differ(s):
    scores = s.first.scores
    assert (scores.title, scores.sort, scores.values.shape) == ("next token", True, (12, 12))
    assert rank_heads(scores.values, 1)[0][0] == s.view.chosen_head == parse_head("1.6")
    assert s.lines.diagonal(1).mean() > 0.5


@claim("heads", 2, "zh")
def by_word_the_verb_looks_at_its_object(s):
    token, row = s.pinned
    assert (token, strongest(row), str(s.view.chosen_head)) == ("买", "小说", "4.9")
    assert "买 了 两本 小说" in " ".join(key.label for key in s.first.maps.keys)


@claim("heads", 3, "zh")
def one_layer_follows_subject_and_object(s):
    (token, row), maps = s.pinned, s.first.maps
    assert (token, strongest(row), str(s.view.chosen_head)) == ("买", "妹妹", "8.6")
    verb = [query.label for query in maps.queries].index("买")
    assert maps.keys[maps.matrix(8, 5)[verb].argmax()].label == "小说"


@claim("heads", 4, "zh")
def many_heads_rest_on_the_separator(s):
    maps = s.first.maps
    on_separator = maps.values[..., -1].mean(-1)
    assert (maps.keys[-1].label, str(s.view.chosen_head), on_separator.numel()) == ("[SEP]", "7.5", 144)
    assert s.lines[:, -1].mean() > 0.9
    assert (on_separator > 0.5).sum() > 144 / 3


@claim("positions", 1, "zh")
def order_is_invisible_on_the_right(s):
    assert s.last.values.max() < 1e-4 < 0.5 < s.first.values.max()
    shuffled = list(s.first.x.labels)
    typed = ["[CLS]", *s.view.text, "[SEP]"]
    assert sorted(shuffled) == sorted(typed)
    assert shuffled != typed


@claim("positions", 2, "zh")
def the_waves_are_not_this_models_own(s):
    bundled.later_dimensions_swing_more_slowly(s)
    assert headscope.load(s.view.model).config.positions == "learned"


@claim("positions", 3, "zh")
def the_base_sets_the_slowest_wave(s):
    assert s.series("Wavelengths")["wavelength"].max() < 63
    usual = open_page("positions", positions="sandbox", base=10_000, width=64)
    assert 20_000 < panel(usual, "Wavelengths").figure.series[0].values.max() < 100_000


@claim("positions", 4, "zh")
def each_character_looks_back(s):
    first, last = (s.trace.tokens.index(each) for each in "吃鱼")
    assert s.lines.argmax(-1)[first : last + 1].tolist() == list(range(first - 1, last))
    assert str(s.view.chosen_head) == "6.3"


@claim("positions", 5, "zh")
def the_pattern_goes_with_the_positions(s):
    assert s.lines.diagonal(-1).mean() < s.clean.attention[6, 3].diagonal(-1).mean() / 3
    assert str(s.view.chosen_head) == "6.3"


@claim("block", 1, "zh")
def every_step_keeps_the_shape(s):
    hooks = "resid_pre attn_out attn_sum resid_mid mlp_out mlp_sum resid_post".split()
    assert {s.block(f"hook_{hook}").shape for hook in hooks} == {(len(s.trace.tokens), 768)}


@claim("block", 2, "zh")
def only_attention_mixes_tokens(s):
    assert torch.equal(s["X_mha"].figure.values, s.block("hook_attn_out"))
    for layers, mixes in ([], True), (range(12), False):
        first, second = (
            s.trace.model.run(text, experiment=headscope.Experiment(attention_layers=layers))["hook_final"]
            for text in (s.view.text, s.view.text.replace("猫", "狗"))
        )
        assert torch.allclose(first[5], second[5], atol=1e-5) != mixes


claim("block", 3, "zh")(bundled.attention_is_added)
claim("block", 4, "zh")(bundled.layer_norm_standardises_then_scales)
claim("block", 6, "zh")(bundled.the_feed_forward_is_added)


@claim("block", 5, "zh")
def under_a_fifth_of_the_units_fire(s):
    units = s["Hidden units after GELU"].figure.values
    assert units.shape[1] == 3072
    assert (units > 0).sum(-1).max() < 3072 / 5


@claim("block", 7, "zh")
def the_output_is_the_next_input(s):
    assert torch.equal(s["X_norm_2"].figure.values, s.trace[f"blocks.{s.view.layer + 1}.hook_resid_pre"])
    assert len({block.mlp.up.weight.data_ptr() for block in s.trace.model.network.blocks.layers}) == 12


claim("residual", 1, "zh")(bundled.every_sub_layer_adds_something)
claim("residual", 4, "zh")(bundled.layer_norm_evens_out_lengths)


@claim("residual", 2, "zh")
def outputs_resemble_inputs(s):
    assert s["Cosine"].figure.values.min() > 0
    assert s["Cosine"].figure.values.mean() > 0.8  # as the next step says


@claim("residual", 3, "zh")
def without_residuals_they_do_not(s):
    assert abs(s["Cosine"].figure.values.mean()) < 0.1


@claim("residual", 5, "zh")
def without_it_the_stream_grows(s):
    norms = s["Norm of the stream"].figure.values
    assert (norms.mean(-1).diff() > 0).all()
    assert (norms[-1] > 100_000 * s.clean.residual_norms[-1]).all()


@claim("atlas", 1, "zh")
def a_previous_token_head_lies_furthest_right(s):
    ((head, weight),) = rank_heads(s.first.x, 1)
    assert (str(head), head, s.first.x_title.startswith("previous")) == ("6.3", s.view.chosen_head, True)
    assert weight > 0.7
    assert 400 < int(re.search(r"(\d+) texts", panels(s.app)[0].title)[1]) < 500


@claim("atlas", 2, "zh")
def a_line_names_localizers(s):
    assert s["Head 4.10 looks from localizers to the last noun before them"].figure is s.first


@claim("atlas", 3, "zh")
def typical_links_are_weaker(s):
    best, typical = ([row[0] for row in s[title].table().rows] for title in ("Head 8.5 is selective", "Typical"))
    assert min(best) > 0.8 > 0.3 > sorted(typical)[len(typical) // 2]


@claim("atlas", 4, "zh")
def the_object_head_also_follows_measure_words(s):
    assert s.first.rows[0][0] == str(s.first.marks.chosen) == "4.9"
