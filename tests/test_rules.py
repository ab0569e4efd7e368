"""Windows, soft caps and norms after a sub-layer, as the pages show them."""

import math

import pytest
import torch

import headscope
from headscope import Experiment
from headscope.analysis.direct import split
from headscope.analysis.maps import attention_maps
from headscope.analysis.readings import projected_norms

from pages import hosting, open_page, panel, words

TEXT = "She didn't say no when the lighthouse cat ran home, and the zebra sat on the mat."
WINDOWED = ["modernbert", "gemma2", "mistral", "qwen2-yarn"]


@pytest.fixture
def page(checkpoint):
    def opened(family, name, **parameters):
        with hosting(models=[checkpoint(family)]):
            return open_page(name, model=checkpoint(family), text=TEXT, **parameters)

    return opened


@pytest.mark.parametrize("family", WINDOWED)
@pytest.mark.parametrize("options", [{}, {"unit": "word"}, {"unit": "word", "hide_special": True}])
def test_what_looks_masked_is_what_the_model_masked(family, options, tiny):
    trace = tiny(family).run(TEXT)
    scores, weights, rollout = (
        attention_maps(trace, reading=each, **options) for each in ("scores", "weights", "rollout")
    )
    assert weights.masks.tril().any()
    assert torch.equal(scores.values.isneginf(), scores.masks[:, None].expand_as(scores.values))
    for maps in weights, rollout:
        assert torch.equal(maps.values == 0, maps.masks[:, None].expand_as(maps.values))


def test_the_attention_page_names_the_window_only_in_its_layers(page):
    near, far = (page("modernbert", "attention", layer=layer, head=0, token=1, key=9) for layer in (1, 0))
    assert panel(near, "Head 1.0: from").facts == {"Attention weight": "masked"}
    assert panel(far, "Head 0.0: from").facts != {"Attention weight": "masked"}
    heatmaps = [
        next(each for each in app.session_state["drawn"] if each.title == f"Head {layer}.0")
        for layer, app in ((1, near), (0, far))
    ]
    assert ["sees only 3 tokens each way" in each.caption for each in heatmaps] == [True, False]
    assert [bool(each.figure.values.isnan().any()) for each in heatmaps] == [True, False]
    assert {head[0] for head, _ in panel(near, "Strongest from").figure.rows} == {"0", "3"}


def test_why_this_weight_shows_the_soft_cap(page, tiny):
    rows = {
        step: (working, value)
        for step, working, value in panel(
            page("gemma2", "attention", layer=1, head=2, token=6, key=2), "Head 1.2: from"
        ).figure.rows
    }
    assert rows["Scaled"][0].endswith("÷ √5")
    assert rows["Scaled"][1] == pytest.approx(rows["q·k"][1] / math.sqrt(5), abs=1e-5)
    assert rows["Score"][1] == pytest.approx(3 * math.tanh(rows["Scaled"][1] / 3), abs=1e-5)
    assert rows["Weight"][1] == pytest.approx(float(tiny("gemma2").run(TEXT).attention[1, 2, 6, 2]), abs=1e-6)


def test_the_positions_page_follows_the_layers_own_base(page):
    near, far = (page("modernbert", "positions", layer=layer) for layer in (1, 0))
    assert "base of 10,000" in words(near)
    assert "base of 160,000" in words(far)
    assert not torch.equal(*(panel(app, "Rotary angles").figure.values for app in (near, far)))


@pytest.mark.parametrize("family", ["gemma2", "olmo2"])
@pytest.mark.parametrize("experiment", [Experiment(), Experiment([(0, 1)], [1], by="mean")])
def test_direct_effects_pass_through_a_norm_after_attention(family, experiment, tiny):
    trace = tiny(family).run(TEXT, experiment=experiment)
    found = split(trace, headscope.token_measure(trace, 7))
    parts = found.embeddings + found.biases + float(found.heads["self"].sum() + found.feed_forward.sum())
    assert parts == pytest.approx(found.whole, abs=1e-4)
    cap = trace.config.logit_cap
    assert float(trace.logits[-1, 7]) == pytest.approx(cap * math.tanh(parts / cap) if cap else parts, abs=1e-4)
    assert ("before the soft cap" in found.name) == bool(cap)


def test_a_lone_head_writes_all_that_its_layer_does(tiny):
    trace = tiny("gemma2").run(TEXT, ablate=[(1, 0), (1, 1), (1, 3)])
    torch.testing.assert_close(projected_norms(trace, "z")[1, 2], trace["blocks.1.hook_attn_out"].norm(dim=-1))


def test_a_masked_pair_is_explained_truly(page):
    app = page("gemma2", "attention", layer=0, head=0, token=9, key=1)
    assert "the 4 unmasked scores" in panel(app, "Head 0.0: from").figure.rows[-1][1]
    assert "The chosen key is masked" in panel(app, "Scores of").caption
    assert "Except in layer 1, a token sees only 3 tokens back" in words(app)


def test_word_order_without_positions_is_put_down_to_the_window(page):
    shown = panel(page("modernbert", "experiments", experiment="order"), "With positional encoding off")
    assert shown.figure.values[1].max() < 1e-4 < shown.figure.values[2].max()  # layer 0 sees the whole text
    assert "3 tokens each way" in shown.caption
    assert "rounding" not in shown.caption


@pytest.mark.parametrize(("family", "query", "key"), [("modernbert", 2, 4), ("modernbert", 4, 2), ("mistral", 6, 2)])
def test_the_rotary_curve_passes_through_the_real_product(family, query, key, page, tiny):
    shown = panel(page(family, "positions", layer=1, head=0, token=query, key=key), "In head 1.0")
    trace = tiny(family).run(TEXT)
    real = trace["blocks.1.attn.hook_rot_q"][query, 0] @ trace["blocks.1.attn.hook_rot_k"][key, 0]
    assert shown.figure.mark == query - key
    assert shown.figure.series[0].values[query - key - shown.figure.x.first] == pytest.approx(float(real), abs=1e-4)
