"""Every Python name that release c0b9f20 documents. These tests stay for good: add to them, and never loosen one."""

import math
from xml.etree import ElementTree

import plotly.graph_objects as go
import pytest
import torch

import headscope
from headscope import figures

TEXT = "The cat sat on the mat."
IN_EVERY_BLOCK = """hook_resid_pre attn.hook_q attn.hook_k attn.hook_v attn.hook_attn_scores attn.hook_pattern
attn.hook_z hook_attn_out hook_attn_sum hook_resid_mid mlp.hook_pre mlp.hook_post hook_mlp_out hook_mlp_sum
hook_resid_post""".split()


def test_a_model(checkpoint):
    model = headscope.load(
        name=checkpoint("gpt2"), device="cpu", dtype=torch.float64, max_tokens=30, progress=lambda share, text: None
    )
    config = model.config
    assert isinstance(model, headscope.Model)
    assert (model.name, model.token_limit, config.architecture) == (str(checkpoint("gpt2")), 30, "decoder")
    sizes = config.n_layers, config.n_heads, config.d_model, config.d_head, config.d_mlp, config.vocab_size
    assert sizes == (3, 4, 32, 8, 128, 400)
    assert model.run(TEXT).attention.dtype == torch.float64
    written = model.generate(text=TEXT, max_new_tokens=3, experiment=headscope.Experiment(heads=[(0, 0)]))
    assert isinstance(written, str)
    with pytest.raises(headscope.HeadscopeError):
        model.run(TEXT * 30)


def test_a_trace(bundled, tiny):
    trace = bundled.run(text="The cat sat.", pair="It purred.", target=None, ablate=[(2, 5)], hooks=None)
    count, config = len(trace.tokens), bundled.config
    assert isinstance(trace, headscope.Trace)
    assert trace.words == ["The", "cat", "sat", ".", "It", "purred", "."]
    assert len(trace.token_ids) == count
    assert trace.attention.shape == (config.n_layers, config.n_heads, count, count)
    assert trace.residual_norms.shape == (config.n_layers + 1, count)
    assert (trace.target_tokens, trace.decoder_attention, trace.cross_attention, trace.logits) == (None,) * 4
    assert not trace["blocks.2.attn.hook_z"][:, 5].any()
    assert list(trace) == list(bundled.hook_names)
    assert "<script>" in trace._repr_html_()

    trace = tiny("t5").run(TEXT, target="The dog ran")
    source, target = len(trace.tokens), len(trace.target_tokens)
    assert trace.decoder_attention.shape == (3, 4, target, target)
    assert trace.cross_attention.shape == (3, 4, target, source)
    assert trace.logits.shape == (target, 400)


@pytest.mark.parametrize(
    ("family", "prefix", "names"),
    [
        ("bert", "blocks.1.", IN_EVERY_BLOCK),
        ("bert", "", ["hook_embed", "hook_pos_embed", "hook_final"]),
        ("gpt2", "blocks.1.", ["ln1.hook_normalized", "ln2.hook_normalized"]),
        ("llama", "blocks.1.", ["attn.hook_rot_q", "attn.hook_rot_k", "mlp.hook_pre_linear"]),
        ("t5", "decoder.1.", [*IN_EVERY_BLOCK, "cross_attn.hook_pattern", "ln_cross.hook_normalized"]),
        ("bart", "decoder.1.", ["hook_cross_attn_out", "hook_cross_attn_sum", "hook_resid_cross"]),
        ("bart", "decoder.", ["hook_embed", "hook_pos_embed", "hook_final"]),
    ],
)
def test_hook_names(family, prefix, names, tiny):
    assert {prefix + name for name in names} <= set(tiny(family).hook_names)


def test_hooks(bundled):
    met = []

    def mute_first_token(pattern, hook):
        met.append((hook.name, hook.layer, pattern.dim()))
        pattern[..., 0] = 0

    hooks = [(lambda name: name.endswith("hook_pattern"), mute_first_token), ("hook_final", lambda x, hook: x * 0)]
    trace = bundled.run(TEXT, hooks=hooks)
    assert met[1] == ("blocks.1.attn.hook_pattern", 1, 4)
    assert not trace.attention[..., 0].any()
    assert not trace["hook_final"].any()


def test_experiments(bundled, tiny):
    change = headscope.Experiment(
        heads=[(2, 5)], attention_layers=[0], mlp_layers=[3], by="mean", blocked=[(4, 2)], off=["positions"]
    )
    trace = bundled.run(TEXT, experiment=change)
    for flat in trace["blocks.2.attn.hook_z"][:, 5], trace["blocks.0.hook_attn_out"], trace["blocks.3.hook_mlp_out"]:
        assert torch.equal(flat[0], flat[-1])
    assert not trace.attention[:, :, 4, 2].any()
    assert not trace["hook_pos_embed"].any()
    for part in "residual", "norm", "scaling":
        changed = bundled.run(TEXT, experiment=headscope.Experiment(off=[part]))
        assert not torch.equal(changed.attention, bundled.run(TEXT).attention)
    crossed = tiny("t5").run(TEXT, target="The dog", experiment=headscope.Experiment(heads=[(2, 3, "cross")]))
    assert not crossed["decoder.2.cross_attn.hook_z"][:, 3].any()


def test_measures_and_sweeps(tiny, bundled):
    model = tiny("t5")
    a, b = (model.run(text, target="The dog") for text in ("The cat sat.", "The dog sat."))
    measure = headscope.token_measure(trace=a, token="cat", versus=7, position=1)
    effects = headscope.head_effects(trace=a, measure=measure, by="zero", site="cross")
    alone = measure(model.run("The cat sat.", target="The dog", ablate=[(1, 2, "cross")]))
    assert float(effects[1, 2]) == pytest.approx(alone - measure(a), abs=1e-4)
    assert headscope.patch_heads(source=a, into=b, measure=measure, site="decoder").shape == (3, 4)
    patched = headscope.patch_stream(source=a, into=b, measure=measure, stack="decoder")
    assert patched.shape == (3, len(a.target_tokens))
    scores = headscope.head_scores(trace=a, site="cross")
    assert set(scores) >= set("previous next self duplicate induction separator entropy distance".split())
    assert {score.shape for score in scores.values()} == {(3, 4)}

    trace = bundled.run(TEXT)
    parse = headscope.parse(trace=trace)
    sure = parse.confidence(bracket=parse.tree.brackets[1])
    label, start, end = parse.tree.brackets[1]
    log_odds = headscope.phrase_measure(trace=trace, label=label, start=start, end=end)(trace)
    assert 1 / (1 + math.exp(-log_odds)) == pytest.approx(sure, abs=1e-5)


def test_trees(bundled):
    parse = headscope.parse(bundled.run("The cat sat."))
    assert (list(parse.tree.words), list(parse.tree.tags)) == (["The", "cat", "sat", "."], ["DT", "NN", "VBD", "."])
    assert ("NP", 0, 2) in parse.tree.brackets
    assert str(parse.tree).startswith("(TOP (S (NP (DT The)")
    assert parse.tree.forest().startswith("\\begin{forest}")
    (best, probability), _ = parse.ranked(count=2)
    assert (best, probability > 0.5) == (parse.tree, True)


def test_charts(tiny, bundled):
    trace = tiny("t5").run(TEXT, target="The dog ran")
    options = {"site": "cross", "reading": "norms", "unit": "word", "hide_special": True}
    charts = [
        figures.heatmap(trace, layer=1, **options),
        figures.query_and_key(trace, layer=1, head=2, query=1, key=3, site="cross"),
        figures.head_scores(trace, score="entropy", site="decoder"),
        figures.head_map(values=torch.eye(3), quantity="mine"),
        figures.position_scheme(trace, site="decoder"),
        figures.residual_norms(trace, as_lines=True, before_norm=True, site="decoder"),
        *figures.sublayer_writes(trace, site="decoder"),
        figures.head_writes(trace, site="cross"),
        figures.layer_cosines(trace, site="decoder"),
        figures.activation(trace, hook="blocks.0.hook_mlp_out"),
        figures.top_tokens(trace, position=1),
        figures.logit_lens(trace, position=1),
        figures.span_chart(bundled.run(TEXT)),
    ]
    assert len(charts) == 15
    assert all(isinstance(chart, go.Figure) and chart.data and chart.layout.title.text for chart in charts)
    assert torch.equal(torch.tensor(figures.heatmap(trace, 1, head=2).data[0].z), trace.attention[1, 2])
    assert torch.equal(torch.tensor(figures.residual_norms(trace).data[0].z), trace.residual_norms)


def test_explorers_and_drawings_show_and_save_themselves(bundled, tmp_path):
    trace = bundled.run(TEXT)
    for explorer in (
        figures.explorer(trace, layer=1, head=2, site="self", reading="scores", unit="word", hide_special=True),
        headscope.show(attention=trace.attention, tokens=trace.tokens, layer=1, head=2, sentence_b_start=3),
        headscope.show(trace.attention[..., :2], trace.tokens, key_tokens=["a", "b"]),
    ):
        explorer.save(tmp_path / "page.html")
        assert "<script>" in explorer._repr_html_()
        assert (tmp_path / "page.html").read_text(encoding="utf-8").startswith("<!doctype html>")
    for drawing in figures.block_diagram(trace, site="self"), figures.tree(trace), figures.induced_tree(trace):
        drawing.save(tmp_path / "drawing.svg")
        assert ElementTree.parse(tmp_path / "drawing.svg").getroot().tag.endswith("svg")
        assert drawing._repr_svg_().startswith("<svg")
