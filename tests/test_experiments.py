"""Ablation and patching, against the same edits made in `transformers`."""

import pytest
import torch

import headscope
from headscope import Experiment
from headscope.analysis.compare import order_sensitivity, shuffled_words
from headscope.model.sites import site_names

import oracle
from checkpoints import original

TEXT, OTHER, TARGET = "The cat sat on the mat.", "The dog sat on the mat.", "The dog ran home."
# The output projection of layer 1, whose input is every head's z side by side.
PROJECTIONS = {
    ("bert", "self"): "bert.encoder.layer.1.attention.output.dense",
    ("gpt2", "self"): "transformer.h.1.attn.c_proj",
    ("llama", "self"): "model.layers.1.self_attn.o_proj",
    ("neox", "self"): "gpt_neox.layers.1.attention.dense",
    ("t5", "self"): "encoder.block.1.layer.0.SelfAttention.o",
    ("t5", "decoder"): "decoder.block.1.layer.0.SelfAttention.o",
    ("marian", "cross"): "model.decoder.layers.1.encoder_attn.out_proj",
}


def run(model, text=TEXT, **options):
    return model.run(text, target=TARGET if model.config.decoder else None, **options)


@torch.no_grad()
def edited_logits(theirs, trace, module, edit):
    """Their logits when `edit` changes a module's first input in place."""

    def hook(_module, arguments):
        edit(changed := arguments[0].clone())
        return changed, *arguments[1:]

    with theirs.get_submodule(module).register_forward_pre_hook(hook):
        return theirs(**oracle.their_inputs(trace)).logits[0]


@pytest.mark.parametrize("by", ["zero", "mean"])
@pytest.mark.parametrize(("family", "site"), PROJECTIONS)
def test_switching_off_a_head(family, site, by, tiny, checkpoint):
    trace = run(tiny(family), experiment=Experiment([(1, 1, site)], by=by))
    width = (trace.config if site == "self" else trace.config.decoder).d_head

    def edit(z):
        z[..., width : 2 * width] = z[..., width : 2 * width].mean(1, keepdim=True) * (by == "mean")

    assert (
        oracle.relative(
            trace.logits, edited_logits(original(family, checkpoint(family)), trace, PROJECTIONS[family, site], edit)
        )
        < 1e-4
    )
    assert oracle.relative(trace.logits, run(tiny(family)).logits) > 1e-3


def test_ablate_zeroes_hook_z(bundled):
    z = bundled.run(TEXT, ablate=[(2, 5)])["blocks.2.attn.hook_z"]
    assert z.abs().sum((0, 2)).eq(0).nonzero().flatten().tolist() == [5]


@pytest.mark.parametrize(("field", "module"), [("attention_layers", "attn.c_proj"), ("mlp_layers", "mlp")])
def test_switching_off_a_layer(field, module, tiny, checkpoint):
    trace, theirs = tiny("gpt2").run(TEXT, experiment=Experiment(**{field: [1]})), original("gpt2", checkpoint("gpt2"))
    theirs.get_submodule(f"transformer.h.1.{module}").register_forward_hook(lambda _module, _inputs, output: output * 0)
    assert max(oracle.errors(trace, theirs).values()) < 1e-4


def test_blocking_a_link_is_a_mask(tiny, checkpoint):
    trace = tiny("bert").run(TEXT, experiment=Experiment(blocked=[(3, 2)]))
    mask = torch.zeros(1, 1, len(trace.tokens), len(trace.tokens))
    mask[..., 3, 2] = -torch.inf
    with torch.no_grad():
        expected = original("bert", checkpoint("bert"))(**oracle.their_inputs(trace), attention_mask=mask).logits[0]
    assert oracle.relative(trace.logits, expected) < 1e-4
    assert not trace.attention[..., 3, 2].any()


@pytest.mark.parametrize(
    ("link", "message"),
    [((0, 0), "nothing to attend to"), ((99, 0), "no token 99"), ((1, 0, "cross"), "no 'cross' attention")],
)
def test_an_impossible_link_is_refused(link, message, tiny):
    with pytest.raises(headscope.HeadscopeError, match=message):
        tiny("gpt2").run(TEXT, experiment=Experiment(blocked=[link]))


def test_parts_turn_off(bundled):
    clean = bundled.run(TEXT)
    residual, norm, scaling = (
        bundled.run(TEXT, experiment=Experiment(off=[part])) for part in ("residual", "norm", "scaling")
    )
    assert torch.equal(residual["blocks.0.hook_attn_sum"], clean["blocks.0.hook_attn_out"])
    assert torch.equal(norm["blocks.0.hook_resid_mid"], clean["blocks.0.hook_attn_sum"])
    scores = "blocks.0.attn.hook_attn_scores"
    torch.testing.assert_close(scaling[scores], clean[scores] * bundled.config.d_head**0.5)


@pytest.mark.parametrize("family", [None, "bert", "t5", "marian"])
def test_without_positions_an_encoder_cannot_tell_order(family, bundled, tiny):
    trace = run(tiny(family) if family else bundled)
    order = shuffled_words(trace.encodings["blocks"], seed=0)
    assert order_sensitivity(trace.model, trace.encodings["blocks"], order, Experiment(off=["positions"])).max() < 1e-4
    assert order_sensitivity(trace.model, trace.encodings["blocks"], order, Experiment()).max() > 1e-2


@pytest.mark.parametrize("family", ["bert", "gpt2", "llama", "t5"])
@pytest.mark.parametrize("by", ["zero", "mean"])
def test_a_sweep_gives_the_numbers_of_separate_runs(family, by, tiny):
    model, already = tiny(family), [(0, 0)]
    trace = run(model, experiment=Experiment(already, by=by))
    measure = headscope.token_measure(trace, 20, 30)
    for site in site_names(model.config):
        swept = headscope.head_effects(trace, measure, by, site)
        heads = [(layer, head, site) for layer in range(swept.shape[0]) for head in range(swept.shape[1])]
        separate = [
            measure(run(model, experiment=Experiment([*already, head], by=by))) - measure(trace) for head in heads
        ]
        assert swept.flatten().tolist() == pytest.approx(separate, abs=1e-4)


def test_a_sweep_of_a_phrase_gives_the_numbers_of_separate_runs(bundled):
    trace = bundled.run(TEXT)
    measure = headscope.phrase_measure(trace, "PP", 3, 6)
    swept = headscope.head_effects(trace, measure)
    for head in (0, 0), (1, 4), (bundled.config.n_layers - 1, 7):
        assert float(swept[head]) == pytest.approx(measure(bundled.run(TEXT, ablate=[head])) - measure(trace), abs=1e-3)


def test_patching(tiny, checkpoint):
    source, into, theirs = tiny("gpt2").run(TEXT), tiny("gpt2").run(OTHER), original("gpt2", checkpoint("gpt2"))
    measure, seen = headscope.token_measure(source, 20), {}

    def expected(module, where):
        edited_logits(theirs, source, module, lambda x: seen.update(value=x[where].clone()))
        logits = edited_logits(theirs, into, module, lambda x: x[where].copy_(seen["value"]))
        return pytest.approx(float(logits[-1].log_softmax(-1)[20]) - measure(into), abs=1e-5)

    assert float(headscope.patch_heads(source, into, measure)[1, 2]) == expected(
        "transformer.h.1.attn.c_proj", (..., slice(16, 24))
    )
    by_position = headscope.patch_stream(source, into, measure)
    assert float(by_position[1, 1]) == expected("transformer.h.1", (0, 1))
    assert float(by_position[0, 1]) == pytest.approx(measure(source) - measure(into), abs=1e-5)


def test_patching_texts_of_different_lengths_gives_both_counts(bundled):
    source, into = bundled.run("The cat sat."), bundled.run("The old cat sat.")
    with pytest.raises(headscope.HeadscopeError, match="6 and 7 tokens"):
        headscope.patch_heads(source, into, headscope.phrase_measure(source, "NP", 0, 2))
