"""Readings, scores and tables against plain formulas."""

import math

import pytest
import torch

import headscope
from headscope.analysis import positions
from headscope.analysis.compare import aligned, head_changes
from headscope.analysis.heads import repeated_random_text
from headscope.analysis.maps import attention_maps
from headscope.analysis.pair import explain_pair
from headscope.analysis.predictions import logit_lens, predicted_positions, top_predictions
from headscope.analysis.readings import projected_norms
from headscope.model.sites import Head, site_names

from checkpoints import original

TEXT = "Unquestionably the zebras galumphed."


def test_words_sum_attention_to_pieces_and_average_attention_from_them(bundled):
    trace = bundled.run(TEXT)
    view = attention_maps(trace, unit="word")
    assert len(view.queries) < len(trace.tokens)
    for row, query in enumerate(view.queries):
        for column, key in enumerate(view.keys):
            expected = trace.attention[..., query.start : query.end, key.start : key.end].sum(-1).mean(-1)
            torch.testing.assert_close(view.values[..., row, column], expected)


@pytest.mark.parametrize("renormalised", [True, False])
def test_hiding_special_tokens_says_what_it_did(renormalised, bundled):
    trace = bundled.run(TEXT)
    view, inner = attention_maps(trace, hide_special=True, renormalised=renormalised), trace.attention[..., 1:-1, 1:-1]
    torch.testing.assert_close(view.values, inner / inner.sum(-1, keepdim=True) if renormalised else inner)
    assert ("not renormalised" in view.note) != renormalised


@pytest.mark.parametrize("family", ["bert", "gpt2", "llama", "qwen3", "neox", "t5", "bart"])
def test_a_pair_is_explained_down_to_its_weight(family, tiny):
    model = tiny(family)
    trace = model.run(TEXT, target="The dog ran home and sat." if model.config.decoder else None)
    for site in site_names(model.config):
        pair = explain_pair(trace, Head(1, 1, site), 4, 2)
        assert pair.product / pair.divisor + pair.bias == pytest.approx(float(pair.scores[2]), abs=1e-4)
        torch.testing.assert_close(
            attention_maps(trace, site=site, reading="scores").values.softmax(-1), trace.weights(site)
        )
        torch.testing.assert_close(pair.weights, trace.weights(site)[1, 1, 4])
        assert attention_maps(trace, site=site, reading="norms", unit="word").values.isfinite().all()
        assert not attention_maps(trace, site=site, reading="scores", unit="word").values.isnan().any()
        torch.testing.assert_close(
            attention_maps(trace, site=site, reading="rollout").values.sum(-1).mean(), torch.tensor(1.0)
        )


def test_norm_weighted_attention_follows_kobayashi(tiny, checkpoint):
    trace, layer = tiny("bert").run(TEXT), original("bert", checkpoint("bert")).bert.encoder.layer[1].attention
    with torch.no_grad():
        f = layer.self.value(trace["blocks.1.hook_resid_pre"])[:, 16:24] @ layer.output.dense.weight.T[16:24]
    expected = (trace.attention[1, 2][:, :, None] * f).norm(dim=-1)
    torch.testing.assert_close(attention_maps(trace, reading="norms").values[1, 2], expected)


def test_what_a_head_writes_is_what_its_ablation_removes(tiny):
    clean, ablated = tiny("llama").run(TEXT), tiny("llama").run(TEXT, ablate=[(1, 3)])
    removed = clean["blocks.1.hook_attn_out"] - ablated["blocks.1.hook_attn_out"]
    torch.testing.assert_close(projected_norms(clean, "z")[1, 3], removed.norm(dim=-1))


def test_rollout_multiplies_later_layers_on_the_left(tiny):
    trace = tiny("bert").run(TEXT)
    first, second, third = (layer.mean(0) / 2 + torch.eye(len(trace.tokens)) / 2 for layer in trace.attention)
    torch.testing.assert_close(attention_maps(trace, reading="rollout").values[2, 0], third @ second @ first)


def test_each_head_score_finds_its_own_planted_pattern(bundled):
    text = repeated_random_text(bundled, 6)
    count = len(bundled.inputs.encode(text))
    rows = torch.arange(count)
    copy = torch.where(rows > 6, rows - 6, rows + 6)
    targets = {
        "previous": (rows - 1) % count,
        "next": (rows + 1) % count,
        "self": rows,
        "duplicate": copy,
        "induction": copy + 1,
        "separator": rows * 0,
    }
    planted = torch.stack(
        [*(torch.eye(count)[each] for each in targets.values()), *[torch.full((count, count), 1 / count)] * 2]
    )
    scores = headscope.head_scores(
        bundled.run(text, hooks=[("blocks.0.attn.hook_pattern", lambda _, hook: planted[None])])
    )
    for head, name in enumerate(targets):
        assert scores[name][0].argmax() == head
        assert scores[name][0, head] == pytest.approx(1)
    assert scores["entropy"][0, [0, 7]].tolist() == pytest.approx([0, math.log2(count)])
    assert scores["distance"][0, [2, 3]].tolist() == pytest.approx([0, 6])


def test_the_logit_lens_ends_at_the_real_prediction(tiny):
    trace = tiny("gpt2").run(TEXT)
    (position,) = predicted_positions(trace.model, trace.encodings[trace.output_stack])
    top = top_predictions(trace, position, 3)
    assert [each.token_id for each in top] == trace.logits[-1].topk(3).indices.tolist()
    assert [each.probability for each in logit_lens(trace, position, 3)[-1]] == pytest.approx(
        [each.probability for each in top], rel=1e-4
    )
    masked = tiny("bert").run("The [MASK] sat.")
    assert predicted_positions(masked.model, masked.encodings["blocks"]) == [masked.tokens.index("[MASK]")]


def test_position_tables_are_the_ones_that_the_run_used(tiny):
    for family in "bert", "roberta", "bart", "marian":
        trace = tiny(family).run(TEXT, target="The cat" if tiny(family).config.decoder else None)
        assert torch.equal(positions.position_table(tiny(family))[: len(trace.tokens)], trace["hook_pos_embed"])
    trace = tiny("llama").run(TEXT)
    moved = positions.head_product_by_distance(trace, Head(1, 3), 7, 2, range(10))
    assert float(moved[5]) == pytest.approx(explain_pair(trace, Head(1, 3), 7, 2).product, abs=1e-4)


def test_comparing_aligns_tokens(bundled):
    first, second = (
        attention_maps(bundled.run(text)) for text in ("The cat sat on the mat.", "The dog sat on the old mat.")
    )
    ours, theirs = aligned(first, second)
    assert [tick.label for tick in ours.queries] == ["<s>", "The", "cat / dog", "sat", "on", "the", "mat", ".", "</s>"]
    assert theirs.values[0, 0, 6, 2] == second.values[0, 0, 7, 2]
    assert not head_changes(first, first).any()
    assert head_changes(first, second).min() > 0


def test_a_tables_dimensions_are_counted_under_their_wavelengths():
    table = torch.sin(2 * torch.pi * torch.arange(120)[:, None] / torch.tensor([3, 6, 8, 40, 60]))
    assert positions.wavelength_counts(table).tolist() == [0, 1, 2, 0, 0, 2]
