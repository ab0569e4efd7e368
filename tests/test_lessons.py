"""Each claim that a lesson makes, checked on that step's own model, sentence and settings."""

import math
from functools import cache
from types import SimpleNamespace

import pytest
import torch

import headscope
from headscope.analysis import positions, residual
from headscope.analysis.compare import order_sensitivity, shuffled_words
from headscope.analysis.heads import rank_heads, repeated_random_text
from headscope.analysis.pair import explain_pair
from headscope.analysis.predictions import top_predictions
from headscope.analysis.readings import projected_norms, read_attention
from headscope.model.positions import sinusoid_frequencies
from headscope.model.sites import Head
from headscope.syntax.induction import default_induction, induce, right_branching
from headscope.syntax.parser import require_parser
from headscope.syntax.phrases import kept_inside, only_in
from headscope.syntax.tree import Bracket
from headscope.ui.lessons import bundled_lessons, read_lesson
from headscope.ui.params import PARAMS

from pages import draws, open_page

LESSONS = bundled_lessons()
CLAIMS = {}
load = cache(lambda name: headscope.load(name, device="cpu"))


def claim(lesson, number):
    return lambda check: CLAIMS.setdefault((lesson, number), check)


def scene(lesson, number):
    """A step's settings, its run, and the same run with nothing switched off."""
    given = SimpleNamespace(
        **{name: param.default for name, param in PARAMS.items()} | LESSONS[lesson].steps[number - 1].settings
    )
    given.run = load(given.model).run
    given.trace = given.run(
        given.text, experiment=headscope.Experiment(given.ablate, given.ablate_attention, off=given.off)
    )
    given.clean = given.run(given.text)
    given.weights = given.trace.attention[given.layer, given.head]
    given.block = lambda hook: given.trace[f"blocks.{given.layer}.{hook}"]
    return given


def brackets(trace):
    return headscope.parse(trace).tree


def looks_at(s, row=None):
    return s.trace.tokens[(s.weights[s.token] if row is None else row).argmax()]


@claim("attention", 1)
def the_looks_at_its_noun(s):
    assert (s.trace.tokens[s.token], looks_at(s)) == ("the", "door")
    assert float(s.weights[s.token].sum()) == pytest.approx(1)


@claim("attention", 2)
def queries_and_keys_have_32_numbers(s):
    pair = explain_pair(s.trace, Head(s.layer, s.head), s.token, s.key)
    assert len(pair.q) == len(pair.k) == 32


@claim("attention", 3)
def the_softmax_keeps_the_order(s):
    pair = explain_pair(s.trace, Head(s.layer, s.head), s.token, s.key)
    assert pair.product / 32**0.5 == pytest.approx(float(pair.scores[s.key]), abs=1e-4)
    assert torch.equal(pair.scores.argsort(), pair.weights.argsort())
    assert pair.weights.min() > 0


@claim("attention", 4)
def unscaled_heads_are_sharper(s):
    scores = "blocks.0.attn.hook_attn_scores"
    assert round(float(s.trace[scores].norm() / s.clean[scores].norm()), 1) == 5.7
    assert (headscope.head_scores(s.trace)["entropy"][0] < headscope.head_scores(s.clean)["entropy"][0]).all()


@claim("attention", 5)
def the_output_is_the_weighted_values(s):
    head = Head(s.layer, s.head)
    torch.testing.assert_close(s.weights @ s.trace.vectors(head, "v"), s.trace.vectors(head, "z"))


@claim("attention", 6)
def heads_differ(s):
    scores = headscope.head_scores(s.trace)["next"]
    assert scores.shape[1] == 8
    assert scores.max() > 0.5
    assert scores.min() < 0.03


@claim("block", 1)
def every_step_keeps_the_shape(s):
    hooks = "resid_pre attn_out attn_sum resid_mid mlp_out mlp_sum resid_post".split()
    assert {s.block(f"hook_{hook}").shape for hook in hooks} == {(len(s.trace.tokens), 256)}


@claim("block", 2)
def only_attention_mixes_tokens(s):
    for layers, mixes in ([], True), (range(6), False):
        first, second = (
            s.run(text, experiment=headscope.Experiment(attention_layers=layers))["hook_final"]
            for text in (s.text, s.text.replace("man", "dog"))
        )
        assert torch.allclose(first[5], second[5], atol=1e-5) != mixes


@claim("block", 3)
def attention_is_added(s):
    assert torch.equal(s.block("hook_attn_sum"), s.block("hook_resid_pre") + s.block("hook_attn_out"))


@claim("block", 4)
def layer_norm_standardises_then_scales(s):
    standard, norm = (
        residual.before_gain(s.trace, s.block("hook_attn_sum")),
        s.trace.model.network.blocks.layers[s.layer].ln1,
    )
    mean, variance = residual.moments(standard)
    assert max(mean.abs().max(), (variance - 1).abs().max()) < 1e-4
    torch.testing.assert_close(standard * norm.weight + norm.bias, s.block("hook_resid_mid"))


@claim("block", 5)
def fewer_than_half_of_the_units_fire(s):
    assert s.block("mlp.hook_post").shape[1] == 512
    assert (s.block("mlp.hook_post") > 0).sum(-1).max() < 256


@claim("block", 6)
def the_feed_forward_is_added(s):
    assert torch.equal(s.block("hook_mlp_sum"), s.block("hook_resid_mid") + s.block("hook_mlp_out"))


@claim("block", 7)
def the_output_is_the_next_input(s):
    assert torch.equal(s.block("hook_resid_post"), s.trace[f"blocks.{s.layer + 1}.hook_resid_pre"])
    assert len({block.mlp.up.weight.data_ptr() for block in s.trace.model.network.blocks.layers}) == 6


@claim("positions", 1)
def order_is_invisible_without_positions(s):
    order = shuffled_words(s.trace.encodings["blocks"], s.shuffle)
    assert order_sensitivity(s.trace, order, headscope.Experiment(off=["positions"])).max() < 1e-4


@claim("positions", 2)
def later_dimensions_swing_more_slowly(s):
    table = positions.position_table(s.trace.model)
    assert len(table.unique(dim=0)) == len(table)
    assert (table.diff(dim=0).unflatten(1, (-1, 2)).norm(dim=-1)[0].diff() < 0).all()


@claim("positions", 3)
def the_base_sets_the_slowest_wave(s):
    assert positions.wavelengths(sinusoid_frequencies(s.width, s.base)).max() < 63
    assert positions.wavelengths(sinusoid_frequencies(s.trace.config.d_model)).max() > 58_000


@claim("positions", 4)
def every_word_looks_back(s):
    assert s.weights.argmax(-1)[1:-2].tolist() == list(range(len(s.weights) - 3))


@claim("positions", 5)
def the_pattern_goes_with_the_positions(s):
    assert s.weights.diagonal(-1).mean() < s.clean.attention[s.layer, s.head].diagonal(-1).mean() / 3


@claim("positions", 6)
def the_tree_loses_brackets(s):
    assert len(only_in(brackets(s.clean), brackets(s.trace))) > len(brackets(s.clean).brackets) / 3


@claim("residual", 1)
def every_sub_layer_adds_something(s):
    assert min(residual.hook_norms(s.trace, hook).min() for hook in ("attn_out", "mlp_out")) > 0


@claim("residual", 2)
def outputs_resemble_inputs(s):
    assert residual.layer_cosines(s.trace).min() > 0


@claim("residual", 3)
def without_residuals_they_do_not(s):
    assert abs(residual.layer_cosines(s.trace).mean()) < 0.1
    assert len(only_in(brackets(s.clean), brackets(s.trace))) > len(brackets(s.clean).brackets) / 2


@claim("residual", 4)
def layer_norm_evens_out_lengths(s):
    before, after = (
        norms.std(-1) / norms.mean(-1)
        for norms in (residual.hook_norms(s.trace, "mlp_sum"), s.trace.residual_norms[1:])
    )
    assert (after < before / 2).all()


@claim("residual", 5)
def without_it_the_stream_grows(s):
    assert (s.trace.residual_norms[-1] > 3 * s.clean.residual_norms[-1]).all()


@claim("phrases", 1)
def the_subject_is_a_sure_noun_phrase(s):
    parse = headscope.parse(s.trace)
    assert Bracket("NP", 0, 3) in parse.tree.brackets
    assert parse.confidence(Bracket("NP", 0, 3)) > 0.9


@claim("phrases", 2)
def a_head_looks_inside_it(s):
    shares, chance = kept_inside(s.trace, s.phrase.start, s.phrase.end)
    assert shares[s.layer, s.head] > 2 * chance
    assert s.weights[1:4, 1:4].sum(-1).mean() > 0.5


@claim("phrases", 3)
def induction_finds_it_and_the_baseline_does_not(s):
    assert (
        Bracket("X", 0, 3)
        in induce(s.trace.attention, s.trace.encodings["blocks"], default_induction(s.trace.model)).brackets
    )
    assert Bracket("X", 0, 3) not in right_branching(s.trace.words).brackets


@claim("phrases", 4)
def later_probes_score_higher(s):
    parser = require_parser(s.trace.model)
    assert parser.notes["probe_f1"][-1] - parser.notes["probe_f1"][0] == pytest.approx(10, abs=1)
    assert len(only_in(brackets(s.trace), parser.parse(s.trace, 0).tree)) > len(
        only_in(brackets(s.trace), parser.parse(s.trace, 5).tree)
    )


@claim("phrases", 5)
def the_tree_needs_attention(s):
    assert len(only_in(brackets(s.clean), brackets(s.trace))) >= 2


@claim("phrases", 6)
def both_attachments_lead(s):
    parse = headscope.parse(s.trace)
    rival = next(tree for tree, _ in parse.ranked(2) if tree != parse.tree)
    assert only_in(parse.tree, rival) | only_in(rival, parse.tree) == {Bracket("NP", 2, 7)}


def next_token(trace):
    return top_predictions(trace, len(trace.tokens) - 1, 1)[0].token


@claim("induction", 1)
def it_continues_the_list(s):
    assert next_token(s.trace) == "cloud"


@claim("induction", 2)
def a_previous_token_head(s):
    assert s.weights.diagonal(-1).min() > 0.9


@claim("induction", 3)
def a_duplicate_token_head(s):
    assert s.trace.tokens[s.token] == "window"
    assert s.weights[s.token].argmax() == s.trace.tokens.index("window") < s.token


@claim("induction", 4)
def an_induction_head(s):
    assert looks_at(s) == "cloud"
    assert not s.weights[:10].argmax(-1).any()


@claim("induction", 5)
def induction_heads_come_after_layer_4(s):
    assert min(head.layer for head, _ in rank_heads(headscope.head_scores(s.trace)["induction"], 5)) > 4


@claim("induction", 6)
def induction_heads_do_the_copying(s):
    measure, scores = (
        headscope.token_measure(s.clean, "cloud"),
        headscope.head_scores(s.run(repeated_random_text(s.trace.model)))["induction"],
    )
    assert {head for head, _ in rank_heads(scores, 5)} == set(s.ablate)
    assert measure(s.trace) < measure(s.clean) - math.log(10)


@claim("explanation", 1)
def it_says_mary(s):
    assert next_token(s.trace) == "Mary"


@claim("explanation", 2)
def most_weight_is_on_the_first_token(s):
    assert (s.token, s.trace.tokens[0]) == (len(s.trace.tokens) - 1, "When")
    assert s.trace.attention[s.layer, :, s.token, 0].mean() > 0.5


@claim("explanation", 3)
def by_norm_mary_wins(s):
    row, lengths = (
        read_attention(s.trace, "norms")[s.layer, :, s.token].mean(0),
        projected_norms(s.trace, "v")[s.layer].mean(0),
    )
    assert row[s.trace.tokens.index("Mary")] > row[0]
    assert lengths[0] < lengths[1:].min() / 5


@claim("explanation", 4)
def head_10_7_looks_at_mary(s):
    assert s.weights[s.token, s.trace.tokens.index("Mary")] > 0.5


@claim("explanation", 5)
def yet_it_opposes_her(s):
    measure = headscope.token_measure(s.trace, s.watch, s.versus)
    assert measure(s.run(s.text, ablate=[(10, 7)])) > measure(s.trace) + 0.5


@claim("explanation", 6)
def patching_agrees(s):
    effects = headscope.patch_heads(s.trace, s.run(s.other), headscope.token_measure(s.trace, s.watch, s.versus))
    assert effects[9, 9] > 0.3
    assert effects[10, 7] == effects.min() < -0.3


STEPS = [
    pytest.param(name, number, marks=[pytest.mark.pretrained] * ("model" in step.settings))
    for name, lesson in LESSONS.items()
    for number, step in enumerate(lesson.steps, 1)
]


@pytest.mark.parametrize(("lesson", "number"), STEPS)
def test_a_step_is_true_and_draws(lesson, number):
    s, step = scene(lesson, number), LESSONS[lesson].steps[number - 1]
    CLAIMS[lesson, number](s)
    assert set(step.say) == set(step.invite) == {"en", "zh"}
    app = open_page("learn", lesson=lesson, slide=str(number - 1), present=str(number % 2))
    assert not app.error
    assert not app.warning
    assert draws(app)


def test_the_first_five_lessons_need_no_download():
    assert ["model" in lesson.steps[0].settings for lesson in LESSONS.values()] == [False] * 5 + [True] * 2
    assert all(5 <= len(lesson.steps) <= 8 for lesson in LESSONS.values())


MINIMAL = 'format_version = 1\ntitle = "T"\n[[steps]]\nsay = "S"\nview = "heatmap"\n'


def test_a_lesson_saved_on_windows_reads_the_same():
    assert read_lesson(("\ufeff" + MINIMAL.replace("\n", "\r\n")).encode()) == read_lesson(MINIMAL.encode())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MINIMAL.replace("= 1", "= 2"), "format_version = 1"),
        (MINIMAL.replace('"S"', '"S'), "line 4"),
        (MINIMAL.replace("heatmap", "movie"), "Step 1 needs a view"),
        (MINIMAL.replace("say", "sya"), "unknown field, sya"),
        (MINIMAL + 'settings = {layer = "two"}', "Step 1 has a bad layer"),
        (MINIMAL + "settings = {ablate = [7.10]}", "in quotes"),
        (MINIMAL + "controls = 3", "controls"),
        (MINIMAL.split("[[")[0], "1 to 50 steps"),
    ],
)
def test_a_broken_lesson_names_the_cause(text, message):
    with pytest.raises(headscope.HeadscopeError, match=message):
        read_lesson(text.encode())
