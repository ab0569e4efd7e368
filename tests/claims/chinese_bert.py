"""The steps that have a Chinese example."""

import re

import pytest
import torch

from headscope.analysis.heads import rank_heads
from headscope.analysis.readings import projected_norms
from headscope.model.sites import parse_head

from .slide import claim, strongest
from pages import panels


@claim("attention", 1, "zh")
def the_verb_looks_at_its_object(s):
    token, row = s.pinned
    assert (token, strongest(row), str(s.view.chosen_head)) == ("吃", "鱼", "4.9")
    assert [key.label for key in s.first.maps.keys][1:-1] == list(s.view.text)
    assert s.view.text.index("鱼") - s.view.text.index("吃") - 1 == 6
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
