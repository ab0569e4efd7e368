"""The lessons that name the bundled model's heads. New weights may break these."""

import re

import pytest
import torch

import headscope
from headscope.analysis.heads import rank_heads
from headscope.analysis.readings import projected_norms
from headscope.model.origins import Seeded, Taught
from headscope.model.sites import parse_head
from headscope.panels.choices import token_names

from .slide import Slide, claim, strongest
from pages import open_page, panel


@claim("attention", 1)
def the_looks_at_its_noun(s):
    token, row = s.pinned
    assert (token, strongest(row), s.first.selection.layer, s.first.selection.head) == ("the", "door", 2, 2)
    assert sum(row.values()) == pytest.approx(1)
    assert s.view.key is None  # so the learner's first click chooses the pair


@claim("attention", 2)
def the_product_of_32_numbers_adds_up(s):
    q, k, product = s.first.values
    assert (len(q), torch.equal(q * k, product)) == (32, True)
    assert float(s["Query, key"].facts["q·k"]) == pytest.approx(float(product.sum()), abs=1e-4)


@claim("attention", 3)
def the_softmax_keeps_the_order(s):
    scores, weights = s.series("Scores of")["score"], s.series("After the softmax")["weight"]
    head, (key,) = s.view.chosen_head, s.first.picked
    product = s.trace.vectors(head, "q")[s.view.query] @ s.trace.vectors(head, "k")[key]
    torch.testing.assert_close(scores[key], product / 32**0.5)
    torch.testing.assert_close(weights, scores.softmax(-1))
    assert torch.equal(scores.argsort(), weights.argsort())


@claim("attention", 4)
def unscaled_heads_are_sharper(s):
    scores = "blocks.0.attn.hook_attn_scores"
    assert round(float(s.trace[scores].norm() / s.clean[scores].norm()), 1) == 5.7
    shown, usual = (torch.special.entr(each[0]).sum((1, 2)) for each in (s.first.maps.values, s.clean.attention))
    assert (shown < usual).all()


@claim("attention", 5)
def weights_are_multiplied_by_lengths(s):
    head = s.view.chosen_head
    weights = s.trace.attention[head[:2]]
    torch.testing.assert_close(weights @ s.trace.vectors(head, "v"), s.trace.vectors(head, "z"))
    torch.testing.assert_close(s.lines, weights * projected_norms(s.trace, "v")[head[:2]])


@claim("attention", 6)
def heads_differ(s):
    scores = s.first.scores
    assert (scores.title, scores.sort, scores.values.shape[1]) == ("next token", True, 8)
    assert rank_heads(scores.values, 1)[0][0] == s.view.chosen_head == parse_head("1.1")
    assert s.trace.model.origins[s.view.chosen_head] == Seeded(1)
    assert s.lines.diagonal(1).mean() > 0.5
    assert scores.values.min() < 0.03


@claim("block", 1)
def every_step_keeps_the_shape(s):
    hooks = "resid_pre attn_out attn_sum resid_mid mlp_out mlp_sum resid_post".split()
    assert {s.block(f"hook_{hook}").shape for hook in hooks} == {(len(s.trace.tokens), 256)}
    assert torch.equal(s["X in layer"].figure.values, s.block("hook_resid_pre"))


@claim("block", 2)
def only_attention_mixes_tokens(s):
    assert torch.equal(s["X_mha"].figure.values, s.block("hook_attn_out"))
    for layers, mixes in ([], True), (range(6), False):
        first, second = (
            s.trace.model.run(text, experiment=headscope.Experiment(attention_layers=layers))["hook_final"]
            for text in (s.view.text, s.view.text.replace("man", "dog"))
        )
        assert torch.allclose(first[5], second[5], atol=1e-5) != mixes


@claim("block", 3)
def attention_is_added(s):
    total = s.block("hook_resid_pre") + s.block("hook_attn_out")
    assert list(s.series("The parts")) == ["X", "X_mha", "X_add_1"]
    torch.testing.assert_close(s.series("The parts")["X_add_1"], total.norm(dim=-1))


@claim("block", 4)
def layer_norm_standardises_then_scales(s):
    assert s.series("Each token's mean")["normalised"].abs().max() < 1e-4
    assert (s.series("Each token's variance")["normalised"] - 1).abs().max() < 1e-4
    torch.testing.assert_close(
        s.series("Each token's mean")["after the learned gain"], s.block("hook_resid_mid").mean(-1)
    )


@claim("block", 5)
def fewer_than_half_of_the_units_fire(s):
    units = s["Which ReLU units fire"].figure.values
    assert units.shape[1] == 512
    assert units.isfinite().sum(-1).max() < 256


@claim("block", 6)
def the_feed_forward_is_added(s):
    total = s.block("hook_resid_mid") + s.block("hook_mlp_out")
    assert list(s.series("The parts")) == ["X_norm_1", "X_ff", "X_add_2"]
    torch.testing.assert_close(s.series("The parts")["X_add_2"], total.norm(dim=-1))


@claim("block", 7)
def the_output_is_the_next_input(s):
    assert torch.equal(s["X_norm_2"].figure.values, s.trace[f"blocks.{s.view.layer + 1}.hook_resid_pre"])
    assert len({block.mlp.up.weight.data_ptr() for block in s.trace.model.network.blocks.layers}) == 6


@claim("positions", 1)
def order_is_invisible_on_the_right(s):
    assert s.last.values.max() < 1e-4 < 0.5 < s.first.values.max()
    shuffled, typed = list(s.first.x.labels), token_names(headscope.load().tokenizer.encode(s.view.text))
    assert (sorted(shuffled), list(s.last.x.labels)) == (sorted(typed), shuffled)
    assert shuffled != typed
    stayed = [now == before for now, before in zip(shuffled, typed, strict=True)]
    assert (s.first.values[0] < 1e-4).tolist() == stayed  # each column is under its own token


@claim("positions", 2)
def later_dimensions_swing_more_slowly(s):
    swings = [float(each.curve.diff().abs().max()) for each in s.first.series if int(each.name) % 2 == 0]
    assert swings == sorted(set(swings), reverse=True)
    signatures = torch.stack([each.values for each in s.first.series]).T
    assert len(signatures.unique(dim=0)) == len(signatures)


@claim("positions", 3)
def the_base_sets_the_slowest_wave(s):
    assert s.series("Wavelengths")["wavelength"].max() < 63
    assert panel(open_page("positions"), "Wavelengths").figure.series[0].values.max() > 58_000


@claim("positions", 4)
def every_word_looks_back(s):
    assert s.lines.argmax(-1)[1:-2].tolist() == list(range(len(s.lines) - 3))


@claim("positions", 5)
def the_pattern_goes_with_the_positions(s):
    assert s.lines.diagonal(-1).mean() < s.clean.attention[1, 0].diagonal(-1).mean() / 3
    assert s.view.text == Slide("positions", 4).view.text
    loss = re.search(r"The parser's tree loses \d+ of its \d+ brackets", s.banner)[0]
    assert loss in Slide("positions", 6).banner


@claim("positions", 6)
def the_tree_loses_brackets(s):
    before = s.brackets("Before the change")
    assert len(before) > len(before - s.brackets("After the change")) > len(before) / 3


@claim("residual", 1)
def every_sub_layer_adds_something(s):
    assert min(s["What attention"].figure.values.min(), s["What the feed"].figure.values.min()) > 0


@claim("residual", 2)
def outputs_resemble_inputs(s):
    assert s["Cosine"].figure.values.min() > 0


@claim("residual", 3)
def without_residuals_they_do_not(s):
    assert abs(s["Cosine"].figure.values.mean()) < 0.1
    before, after = (set(headscope.parse(trace).tree.brackets) for trace in (s.clean, s.trace))
    assert len(before - after) > len(before) / 2
    assert f"loses {len(before - after)} of its {len(before)} brackets" in s.banner


@claim("residual", 4)
def layer_norm_evens_out_lengths(s):
    left, right = (torch.stack([each.values for each in chart.series]) for chart in (s.first, s.last))
    after, before = (norms.std(0) / norms.mean(0) for norms in (left[:, 1:], right[:, 1::2]))
    assert (after < before / 2).all()


@claim("residual", 5)
def without_it_the_stream_grows(s):
    assert (s["Norm of the stream"].figure.values[-1] > 3 * s.clean.residual_norms[-1]).all()


@claim("phrases", 1)
def the_subject_is_a_sure_noun_phrase(s):
    assert {row[:4]: row[4] for row in s["The parser's tree"].table().rows}["NP", 0, 3, "The old man"] > 0.9
    assert s["Span chart"].figure.labels[0][2] == "NP"


@claim("phrases", 2)
def a_head_looks_inside_it(s):
    ranking, cells = s["Heads that look inside"].figure, s["Head 4.0"].figure
    assert dict(ranking.rows)["4.0"] > 2 * ranking.baseline[1]
    assert cells.values[slice(*cells.frame.rows), slice(*cells.frame.columns)].sum(-1).mean() > 0.5


@claim("phrases", 3)
def induction_finds_it_and_the_baseline_does_not(s):
    assert ("X", 0, 3) in s.brackets("Induced from attention") - s.brackets("Right-branching")


@claim("phrases", 4)
def later_probes_score_higher(s):
    name, blue = next(iter(s.series("Syntax by layer").items()))
    assert name == "Headscope parser"
    assert blue[5] - blue[0] == pytest.approx(12, abs=1)


@claim("phrases", 5)
def the_tree_needs_attention(s):
    assert len(s.brackets("Before the change") - s.brackets("After the change")) >= 2


@claim("phrases", 6)
def both_attachments_lead(s):
    assert s.brackets("The parser's tree") ^ s.brackets("Runner-up 1") == {("NP", 2, 7)}


@claim("phrases", 7)
def the_attachment_is_settled_after_layer_2(s):
    lines = s.series("At which layer")
    with_verb, with_noun = lines["A: no [NP the … bank]"], lines["B: [NP the … bank]"]
    assert (with_noun[:2] > 0.5).all()
    assert (with_verb[2:] > 0.7).all()
    assert "settled after layer 2" in s["At which layer"].caption
    assert ("NP", 2, 7) in s.brackets("After layer 1")


@claim("phrases", 8)
def the_parser_stays_on_the_garden_path(s):
    main_verb, relative = s.series("At which word").values()
    assert (main_verb[2:6] > 0.95).all()
    assert max(relative[5], relative[7]) < 0.05 < relative[6] < 0.2
    assert (relative[2:] < main_verb[2:]).all()


@claim("phrases", 9)
def the_right_subject_is_unlikely_and_brings_the_right_verb(s):
    assert s["The parser's tree"].provenance.run.parse().confidence(("NP", 0, 6)) < 0.02
    assert {("S", 0, 8), ("NP", 0, 6), ("VP", 6, 7)} <= s.brackets("The likeliest tree")


@claim("heads", 2)
def a_subject_looks_at_its_verb(s):
    token, row = s.pinned
    assert (token, strongest(row), s.trace.model.origins[s.view.chosen_head].source) == ("man", "painted", "subject")


@claim("heads", 3)
def a_phrase_looks_at_its_noun(s):
    (token, row), source = s.pinned, s.trace.model.origins[s.view.chosen_head].source
    assert (token, strongest(row), source) == ("village", "man", "noun-modifier")


@claim("heads", 4)
def the_last_column_is_free_and_diffuse(s):
    origins = s.trace.model.origins
    assert [sum(isinstance(how, kind) for how in origins.values()) for kind in (Seeded, Taught)] == [16, 26]
    assert all(head.head != 7 for head in origins)
    assert s.trace.attention[:, 7].amax(-1).mean(-1).max() < 0.4


@claim("atlas", 1)
def seeded_heads_lie_to_the_right(s):
    origins = headscope.load().origins
    assert s["400 texts"].figure.x_title.startswith("previous")
    assert {origins[head] for head, _ in rank_heads(s.first.x, 3)} == {Seeded(-1)}
    assert not [*s.app.text_area, *s.app.text_input]


@claim("atlas", 2)
def a_line_names_determiners(s):
    assert "BERT's head 7.10" in s["Head 2.2 looks from determiners to the next noun"].caption


@claim("atlas", 3)
def typical_links_are_weaker(s):
    best, typical = ([row[0] for row in s[title].table().rows] for title in ("Head 5.3 is selective", "Typical"))
    assert min(best) > 0.9 > 0.5 > sorted(typical)[len(typical) // 2]


@claim("atlas", 4)
def the_first_was_taught(s):
    assert (s.first.rows[0][0], headscope.load().origins[parse_head("3.5")].source) == ("3.5", "adverb")
    assert s.first.marks.chosen == s.last.marks.chosen == parse_head("3.5")
