"""The lessons on the example block and on toy models."""

import math
import re

import pytest
import torch

from headscope.analysis.by_hand import WORDS
from headscope.language import translated
from headscope.panels.view import View

from .slide import claim, matrices, strongest
from pages import change, choose, figures, panel


@claim("hand", 1)
def three_products(s):
    m = matrices(s)
    assert all(torch.equal(m["X"] @ m[f"W_{each}"], m[each]) for each in "QKV")


@claim("hand", 2)
def scaled_then_softmaxed(s):
    m = matrices(s)
    torch.testing.assert_close(m["softmax: the weights"], (m["Q"] @ m["K, transposed"] / 2**0.5).softmax(1))


@claim("hand", 3)
def the_takes_mostly_from_cat(s):
    m = matrices(s)
    assert (m["weights"][0, 1] > 0.5, (m["V"] - m["Z"][0]).norm(dim=1).argmin()) == (True, 1)
    assert [translated(word, "zh") for word in WORDS[:2]] == ["小猫", "吃"]


@claim("hand", 4)
def the_heads_are_joined_and_mixed(s):
    m = matrices(s)
    torch.testing.assert_close(torch.cat([m["Z of 0"], m["Z of 1"]], 1) @ m["W_O"], m["X_mha"])


@claim("hand", 5)
def rows_are_standardised(s):
    variance, mean = torch.var_mean(matrices(s)["X_norm_1"], 1, correction=0)
    assert max(mean.abs().max(), (variance - 1).abs().max()) < 1e-4


@claim("hand", 6)
def relu_zeroes_something(s):
    m = matrices(s)
    assert (m["before ReLU"].min() < 0, torch.equal(m["before ReLU"].relu(), m["after ReLU"])) == (True, True)
    assert m["after ReLU"].any(0).tolist() == [True, True, False, False]
    assert (m["before ReLU"][:, -1] - m["b_1"][0, -1] + 2 > 0).tolist() == [False, False, True]


@claim("hand", 7)
def the_shape_is_kept(s):
    assert matrices(s)["X_norm_2"].shape == (3, 4)


@claim("heads", 1)
def two_heads_differ(s):
    m = matrices(s)
    assert (m["weights of head 0"].argmax(1) != m["weights of head 1"].argmax(1)).any()


@claim("masking", 1)
def no_weight_is_zero(s):
    assert matrices(s)["softmax: the weights"].min() >= 0.005  # so none is printed as 0 either


@claim("masking", 2)
def later_tokens_get_zero(s):
    weights = matrices(s)["softmax: the weights"]
    assert (weights.triu(1).any(), weights.sum(1).tolist()) == (False, pytest.approx([1] * 4))


@claim("masking", 3)
def the_first_output_is_its_own_value(s):
    assert torch.equal(matrices(s)["Z"][0], matrices(s)["V"][0])


@claim("masking", 4)
def the_triangle_is_blank(s):
    assert torch.equal(s.first.values.isnan(), torch.ones_like(s.first.values).triu(1).bool())
    assert s.first.y.labels[1] == "我们 → 今天"


@claim("translation", 1)
def it_translates(s):
    assert ("keys and values" in s.first.svg, "我们今天在学校吃面条。" in s.banner) == (True, True)


@claim("translation", 2)
def it_looks_ahead_for_the_time(s):
    assert (s.first.maps.queries[1].writes.lstrip("·"), strongest(s.pinned[1])) == ("今天", "today")


@claim("translation", 3)
def it_looks_back_for_the_verb(s):
    assert (s.first.y.labels[4][-1], s.first.x.labels[s.first.values[4].argmax()]) == ("吃", "eat")


@claim("translation", 4)
def without_it_the_source_is_unknown(s):
    assert (s["Next token after “我们”"].figure, len(s.first.rows)) == (s.first, 10)
    assert "今天" not in dict(s.first.rows)
    assert float(re.search(r"log P\(今天\) goes from (\S+) to", s.banner)[1]) > math.log(0.85)
    assert (
        len(
            {
                s.trace.model.generate(text, experiment=s.trace.experiment)
                for text in ("I eat rice", "they read books now")
            }
        )
        == 1
    )


@claim("learning", 1)
def nothing_is_found_at_first(s):
    assert (s.first.mark, s.series("Loss")["loss"][0] > 3) == (0, True)
    assert s["Every head at step 0"].provenance.run.trace.attention[:, :, 10, 5].max() < 0.3


@claim("learning", 2)
def the_fall_comes_with_the_head(s):
    falls, (accuracy, weight) = -s.series("Loss")["loss"].diff(), s.series("Accuracy").values()
    assert falls.max() > 2 * falls[:2].max()
    assert torch.corrcoef(torch.stack([accuracy, weight]))[0, 1] > 0.95


@claim("learning", 3)
def an_induction_head(s):
    assert s["Head 1."].figure is s.first
    assert (s.first.y.labels[10], s.first.x.labels[s.first.values[10].nan_to_num().argmax()]) == ("T", "R")


@claim("learning", 4)
def one_layer_does_worse(s):
    two, one = (float(each.rstrip("%")) for each in s["Loss"].facts.values())
    assert two > 95 > 70 > one
    blue, orange = s.series("Loss").items()
    assert (orange[0], orange[1].isfinite().sum() > blue[1].isfinite().sum()) == ("loss, one layer", True)
    top, bottom = s["Every head"].provenance.run.trace.attention
    assert (top.tril(-1).triu(-3).sum(-1)[:, 4:].mean(-1) > 0.5).all()
    assert bottom[:, 10, 5].mean() > 0.5
    assert "(one layer)" in panel(choose(s.app, "Run", True), "Every head").title


@claim("attribution", 1)
def it_is_sure_of_the_time(s):
    assert s.first.rows[0] == ("今天", pytest.approx(1, abs=0.15))


@claim("attribution", 2)
def today_matters_most(s):
    (most, word), (second, _), *_ = sorted(
        ((value, word) for _, word, value in s["Which words"].table().rows), reverse=True
    )
    assert (word, most > 3 * second) == ("today", True)
    assert "is replaced by the average of all tokens" in s["Which words"].caption
    later = panel(choose(s.app, "Predict after", 4), "Which words")
    assert (list(later.facts), max(later.table().rows, key=lambda row: row[2])[1]) == (["Log P(吃)"], "eat")


@claim("attribution", 3)
def gradients_agree(s):
    assert max(s["Which words"].table().rows, key=lambda row: row[2])[1] == "today"


@claim("attribution", 4)
def the_map_aligns_words(s):
    relied_on = {
        written.lstrip("·"): s.first.x.labels[row.argmax()]
        for written, row in zip(s.first.y.labels, s.first.values, strict=True)
    }
    assert [relied_on[word] for word in ("今天", "学校", "面条")] == ["today", "school", "noodles"]
    assert "is replaced by" in s["What each part"].caption
    assert len(figures(change(s.app, {View.text: "I read poems tonight."}))) == 2
