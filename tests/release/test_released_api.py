"""Every Python name that releases c0b9f20 and 10b64e2 document.

These tests stay for good: add to them, and never loosen one.
"""

import math
from xml.etree import ElementTree

import huggingface_hub
import numpy as np
import plotly.graph_objects as go
import pytest
import torch
from huggingface_hub import constants

import headscope
from headscope import figures

from mock_hub import NAME, MockHub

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


# Since 10b64e2


def test_a_revision(checkpoint, tmp_path, monkeypatch):
    def files(family):
        return {path.name: path.read_bytes() for path in checkpoint(family).iterdir()}

    with MockHub(files("gpt2")) as hub:
        hub.branches["step1"] = files("bert")
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        models = headscope.load(NAME), headscope.load(NAME, revision="step1"), headscope.load(f"{NAME}@step1")
    huggingface_hub.close_session()
    assert [model.config.architecture for model in models] == ["decoder", "encoder", "encoder"]


def test_memory_and_narrow_weights(checkpoint):
    assert headscope.load(checkpoint("gpt2"), dtype=torch.bfloat16, memory=10**9).run(TEXT).tokens
    with pytest.raises(headscope.HeadscopeError):
        headscope.load(checkpoint("gpt2"), memory=1000).run(TEXT)


def test_keep(tiny):
    model = tiny("gpt2")
    whole = model.run(TEXT)
    for keep in ["blocks.1.attn.hook_q"], lambda name: name.endswith("hook_q"):
        trace = model.run(TEXT, keep=keep)
        assert "blocks.1.attn.hook_q" in list(trace)
        assert "blocks.1.attn.hook_k" not in list(trace)
    bare = model.run(TEXT, keep=[])
    for name in "attention", "residual_norms", "logits":
        torch.testing.assert_close(getattr(bare, name), getattr(whole, name))


def test_the_hooks_of_output_norms_and_soft_caps(tiny):
    names = "hook_attn_raw", "hook_mlp_raw", "attn.hook_uncapped_scores"
    assert {f"blocks.1.{name}" for name in names} <= set(tiny("gemma2").hook_names)


def test_a_chat(tiny):
    trace = tiny("chat").chat(
        messages=[{"role": "user", "content": TEXT}],
        max_new_tokens=3,
        experiment=headscope.Experiment(heads=[(1, 2)]),
        keep=["blocks.1.attn.hook_z"],
    )
    assert isinstance(trace.answer, str)
    assert not trace["blocks.1.attn.hook_z"][:, 2].any()
    nats = float(trace.surprisal[-3:].sum()) * math.log(2)
    assert float(headscope.answer_measure(trace=trace)(trace)) == pytest.approx(-nats, abs=1e-3)


def test_surprisal_and_answers(tiny):
    trace = tiny("gpt2").run("The cat sat")
    nats = -float(trace.logits[-2].log_softmax(-1)[trace.token_ids[-1]])
    assert trace.surprisal.shape == (len(trace.tokens),)
    assert math.isnan(trace.surprisal[0])
    assert float(trace.surprisal[-1]) == pytest.approx(nats / math.log(2), abs=1e-4)
    assert float(headscope.answer_measure(trace=trace, answer=" sat")(trace)) == pytest.approx(-nats, abs=1e-4)
    assert (trace.answer, trace.class_logits, tiny("gpt2").labels) == (None,) * 3
    assert tiny("bert").run(TEXT).surprisal.isnan().all()
    assert tiny("t5").run(TEXT, target="The dog").answer == "The dog"


def test_classes_tags_and_spans(tiny):
    assert list(tiny("bert/text").labels) == ["bad", "fair", "good"]
    trace = tiny("bert/text").run(TEXT, pair="The dog ran.")
    bad, _, good = trace.class_logits.tolist()
    lead = headscope.label_measure(trace=trace, label="good", versus=0)
    assert float(lead(trace)) == pytest.approx(good - bad, abs=1e-4)

    trace = tiny("bert/tokens").run(TEXT)
    tag = headscope.label_measure(trace=trace, label=1, position=2)
    assert trace.class_logits.shape == (len(trace.tokens), 3)
    assert float(tag(trace)) == pytest.approx(float(trace.class_logits[2].log_softmax(-1)[1]), abs=1e-4)

    trace = tiny("bert/answer").run("The cat?", pair=TEXT)
    short, long = (float(headscope.span_measure(trace=trace, first=6, last=last)(trace)) for last in (6, 7))
    assert trace.class_logits.shape == (len(trace.tokens), 2)
    assert long - short == pytest.approx(float(trace.class_logits[7, 1] - trace.class_logits[6, 1]), abs=1e-4)


def test_attribution_and_direct_effects(tiny):
    trace = tiny("gpt2").run("The cat sat")
    measure = headscope.token_measure(trace, 7)
    for method in "occlusion", "integrated":
        assert len(headscope.attribute(trace=trace, measure=measure, method=method)) == len(trace.words)
    plain = headscope.direct_effects(trace=trace, measure=measure)
    centred = headscope.direct_effects(trace=trace, measure=measure, site=None, centred=True)
    assert plain.shape == centred.shape == (3, 4)
    assert not torch.equal(plain, centred)

    trace = tiny("t5").run(TEXT, target="The dog")
    measure = headscope.token_measure(trace, 7, versus=8, position=1)
    assert not torch.equal(*(headscope.direct_effects(trace, measure, site=site) for site in ("decoder", "cross")))


def test_estimates_parts_and_a_function_as_a_measure(tiny):
    def measure(trace):
        return trace.logits[-1, 7]

    a, b = (tiny("gpt2").run(text) for text in ("The cat sat.", "The dog sat."))
    sweeps = [headscope.head_effects(a, measure, estimate=estimate) for estimate in (False, True)]
    sweeps += [headscope.patch_heads(a, b, measure, part=part) for part in ("z", "q", "k", "v", "pattern")]
    sweeps.append(headscope.patch_heads(a, b, measure, estimate=True))
    assert {sweep.shape for sweep in sweeps} == {(3, 4)}
    assert len({str(sweep.tolist()) for sweep in sweeps}) == len(sweeps)


def test_scan(bundled):
    texts = [TEXT, "", "The dog saw the dog.", "cat " * 600]
    atlas = headscope.scan(model=bundled, texts=iter(texts), experiment=headscope.Experiment(heads=[(0, 0)]))
    assert (atlas.count.texts, atlas.count.skipped) == (2, 1)
    for name in headscope.head_scores(bundled.run(TEXT)):
        assert atlas.scores[name].shape == (bundled.config.n_layers, bundled.config.n_heads)
    for typical in False, True:
        links = atlas.examples(layer=1, head=2, typical=typical)
        assert 0 < len(links) <= 8
        for link in links:
            assert link.text in texts
            assert link.words[link.query] in link.text
            assert link.words[link.key] in link.text
            assert 0 <= link.weight <= 1


def test_confidence_takes_a_plain_tuple(bundled):
    assert headscope.parse(bundled.run("The cat sat.")).confidence(("NP", 0, 2)) > 0.5


def test_figures_of_outputs(tiny):
    trace = tiny("chat").chat([{"role": "user", "content": "The cat"}], 2)
    measure = headscope.answer_measure(trace)
    charts = [
        figures.output(trace=tiny("bert/text").run(TEXT)),
        figures.answer_map(trace=trace),
        figures.direct_effects(trace=trace, measure=measure),
        figures.direct_parts(trace=trace, measure=measure),
    ]
    assert all(isinstance(chart, go.Figure) and chart.data and chart.layout.meta for chart in charts)
    drawings = [
        figures.output(trace=tiny("bert/tokens").run(TEXT)),
        figures.surprisal(trace=trace),
        figures.word_effects(trace=trace, measure=measure, method="integrated"),
        figures.attention_alone(trace=trace, measure=measure),
    ]
    assert all(drawing._repr_svg_().startswith("<svg") for drawing in drawings)


def test_show_takes_what_generate_returns():
    # A step for the prompt and one for each new token, each with [batch, head, query, key] for every layer.
    steps = (torch.eye(2).expand(1, 4, 2, 2),) * 2, (torch.full((1, 4, 1, 3), 1 / 3),) * 2
    assert "<script>" in headscope.show(attention=steps, tokens=["The", "Ġcat", "Ġsat"])._repr_html_()


def test_figures_and_exports_have_every_token_past_512(checkpoint, run, tmp_path):
    text = "The cat sat on the mat. " * 80
    trace = headscope.load(checkpoint("long"), device="cpu", max_tokens=1024).run(text)
    count = len(trace.tokens)
    assert count > 512
    for figure in headscope.figures.residual_norms(trace), headscope.figures.heatmap(trace, 0, 0):
        assert len(figure.data[0].x) == count
    headscope.figures.surprisal(trace).save(tmp_path / "surprisal.svg")
    run("export", text, "--model", checkpoint("long"), "--max-tokens", 1024, "--output", tmp_path / "all.npz")
    assert np.load(tmp_path / "all.npz")["attention"].shape == (3, 4, count, count)
