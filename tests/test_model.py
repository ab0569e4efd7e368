"""The block against PyTorch's own, and the contract of hooks and traces."""

import dataclasses
import gc
import math
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import headscope
from headscope.model.linear import Linear, onednn_is_faster
from headscope.model.native import ASSETS

TEXT = "The cat sat on the mat."
BLOCK_HOOKS = """hook_resid_pre attn.hook_q attn.hook_k attn.hook_v attn.hook_attn_scores attn.hook_pattern attn.hook_z
hook_attn_out hook_attn_sum hook_resid_mid mlp.hook_pre mlp.hook_post hook_mlp_out hook_mlp_sum hook_resid_post"""


def test_each_block_agrees_with_torch(bundled):
    trace, config = bundled.run(TEXT), bundled.config
    for layer, block in enumerate(bundled.network.blocks.layers):
        reference = torch.nn.TransformerEncoderLayer(
            config.d_model, config.n_heads, config.d_mlp, 0.0, batch_first=True
        )
        attn = block.attn
        modules = {
            "self_attn.out_proj": attn.out,
            "linear1": block.mlp.up,
            "linear2": block.mlp.down,
            "norm1": block.ln1,
            "norm2": block.ln2,
        }
        state = {
            f"{name}.{kind}": getattr(module, kind) for name, module in modules.items() for kind in ("weight", "bias")
        }
        state |= {
            f"self_attn.in_proj_{kind}": torch.cat([getattr(m, kind) for m in (attn.q, attn.k, attn.v)])
            for kind in ("weight", "bias")
        }
        reference.load_state_dict(state)
        with torch.no_grad():
            expected = reference.eval()(trace[f"blocks.{layer}.hook_resid_pre"][None])[0]
        assert (trace[f"blocks.{layer}.hook_resid_post"] - expected).abs().max() < 1e-5


def test_the_input_is_embedding_plus_sinusoid(bundled):
    trace, width = bundled.run(TEXT), bundled.config.d_model
    for position, pair in (0, 0), (3, 0), (5, 7), (8, width // 2 - 1):
        angle = position / 10000 ** (2 * pair / width)
        assert trace["hook_pos_embed"][position, 2 * pair : 2 * pair + 2].tolist() == pytest.approx(
            [math.sin(angle), math.cos(angle)], abs=1e-6
        )
    assert torch.equal(trace["blocks.0.hook_resid_pre"], trace["hook_embed"] + trace["hook_pos_embed"])


def test_the_bundled_files_keep_to_their_limits(bundled):
    sizes = {
        folder.name: sum(path.stat().st_size for path in folder.glob("*.safetensors")) for folder in ASSETS.iterdir()
    }
    assert sizes["bundled"] <= 25e6
    assert (ASSETS / "bert-parser" / "parser.safetensors").stat().st_size <= 8e6
    assert sum(sizes.values()) <= 74e6
    assert bundled.config.n_layers >= 4
    assert bundled.config.n_heads == 8


def test_hook_names_are_pinned(bundled):
    blocks = [f"blocks.{layer}.{name}" for layer in range(bundled.config.n_layers) for name in BLOCK_HOOKS.split()]
    assert (
        list(bundled.hook_names) == ["hook_embed", "hook_pos_embed", *blocks, "hook_final"] == list(bundled.run("Hi"))
    )


@pytest.mark.parametrize("family", ["bert", "gpt2", "neox", "qwen3", "t5", "marian", "gemma2", "olmo2"])
def test_the_stream_adds_up_and_every_hook_can_replace(family, tiny):
    model = tiny(family)
    texts = {"text": TEXT, "target": "The dog ran." if model.config.decoder else None}
    trace = model.run(**texts)
    assert torch.equal(
        trace["blocks.0.hook_attn_sum"], trace["blocks.0.hook_resid_pre"] + trace["blocks.0.hook_attn_out"]
    )
    assert torch.equal(
        trace["blocks.0.hook_mlp_sum"], trace["blocks.0.hook_resid_mid"] + trace["blocks.0.hook_mlp_out"]
    )
    assert torch.equal(trace["blocks.0.hook_resid_post"], trace["blocks.1.hook_resid_pre"])
    assert torch.equal(trace["blocks.0.hook_mlp_sum"], trace["blocks.0.hook_resid_post"]) == (
        model.config.norm_placement != "post"
    )
    torch.manual_seed(0)
    for name in model.hook_names:
        changed = model.run(**texts, hooks=[(name, lambda tensor, hook: torch.rand_like(tensor))])
        assert not torch.allclose(changed.logits, trace.logits), name


def test_a_hook_gets_a_batch_axis_and_its_place(bundled):
    seen = []
    trace = bundled.run(
        TEXT, hooks=[(lambda name: name.endswith("hook_pattern"), lambda t, hook: seen.append((hook.layer, t)))]
    )
    assert [layer for layer, _ in seen] == list(range(bundled.config.n_layers))
    assert torch.equal(torch.cat([tensor for _, tensor in seen]), trace.attention)


def test_editing_in_place_reaches_neither_earlier_records_nor_the_weights(tiny):
    model = tiny("gpt2")
    clean = model.run(TEXT)
    changed = model.run(TEXT, hooks=[("blocks.1.hook_resid_pre", lambda tensor, hook: tensor.zero_())])
    assert torch.equal(changed["blocks.0.hook_resid_post"], clean["blocks.0.hook_resid_post"])
    model.run(TEXT, hooks=[("hook_pos_embed", lambda tensor, hook: tensor.zero_())])
    assert torch.equal(model.run(TEXT).logits, clean.logits)


def test_after_a_hook_that_raises_the_next_run_is_clean(bundled):
    clean = bundled.run(TEXT)
    with pytest.raises(ZeroDivisionError):
        bundled.run(TEXT, hooks=[("blocks.1.attn.hook_z", lambda tensor, hook: 1 / 0)])
    assert torch.equal(bundled.run(TEXT).attention, clean.attention)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"hooks": [("blocks.0.hook_resid_pots", print)]}, "Did you mean blocks.0.hook_resid_post"),
        ({"hooks": [(lambda name: False, print)]}, "matches no name"),
        ({"hooks": [("hook_embed", lambda tensor, hook: tensor[0])]}, "returned shape"),
        ({"hooks": ["hook_embed"]}, "is a pair"),
        ({"ablate": [(99, 0)]}, "no layer 99"),
        ({"ablate": [(0, -1)]}, "no head -1"),
        ({"ablate": (2, 5)}, r"\(layer, head\)"),
        ({"text": "  \n"}, "Type a sentence"),
        ({"text": None}, "must be a string"),
        ({"text": "a " * 600}, "602 tokens; the limit is 512"),
        ({"text": "a" * 10_000_000}, "10,000,000 characters"),
    ],
)
def test_mistakes_name_their_cause(arguments, message, bundled):
    with pytest.raises(headscope.HeadscopeError, match=message):
        bundled.run(**{"text": TEXT} | arguments)


def test_the_limit_is_the_lesser_of_the_flag_and_the_positions(checkpoint):
    assert headscope.load(max_tokens=20).token_limit == 20
    assert headscope.load(checkpoint("bart"), max_tokens=4000).token_limit == 128


def test_a_trace_is_frozen_and_suggests_names(bundled):
    trace = bundled.run(TEXT)
    with pytest.raises(dataclasses.FrozenInstanceError):
        trace.model = None
    trace.tokens.clear()
    assert len(trace.tokens) == trace.attention.shape[-1]
    assert trace.residual_norms.shape == (bundled.config.n_layers + 1, len(trace.tokens))
    with pytest.raises(headscope.HeadscopeError, match=r"blocks\.0\.attn\.hook_pattern"):
        trace["blocks.0.hook_pattern"]


def test_threads_share_a_model_without_sharing_hooks(bundled):
    ablations = [[(0, head)] if head % 2 else [] for head in range(8)]
    alone = [bundled.run(TEXT, ablate=each)["hook_final"] for each in ablations]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda each: bundled.run(TEXT, ablate=each)["hook_final"], ablations))
    torch.testing.assert_close(together, alone)


@given(st.text(min_size=1, max_size=30).filter(lambda text: any(c.isalnum() for c in text)))
def test_any_text_runs_the_same_twice_and_rows_sum_to_one(bundled, text):
    first, second = bundled.run(text).attention, bundled.run(text).attention
    assert torch.equal(first, second)
    torch.testing.assert_close(first.sum(-1), torch.ones(first.shape[:-1]))


@pytest.mark.parametrize("onednn", {False, torch.backends.mkldnn.is_available()})
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("rows", [(), (1, 1), (3, 16), (1, 193)])
def test_each_quick_product_gives_the_plain_values_and_slopes(rows, bias, onednn, monkeypatch):
    monkeypatch.setattr("headscope.model.linear._USE_ONEDNN", onednn)
    torch.manual_seed(0)
    layer, x = Linear(512, 1024, bias).requires_grad_(False), torch.randn(*rows, 512, requires_grad=True)
    layer.quick = True
    quick, plain = layer(x), torch.nn.functional.linear(x, layer.weight, layer.bias)
    torch.testing.assert_close(quick, plain)
    slope = torch.randn_like(plain)
    torch.testing.assert_close(torch.autograd.grad(quick, x, slope)[0], slope @ layer.weight)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
def test_a_quick_layer_follows_autocast(monkeypatch):
    monkeypatch.setattr("headscope.model.linear._USE_ONEDNN", True)
    layer, x = Linear(512, 1024).requires_grad_(False), torch.randn(3, 512)
    layer.quick = True
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(layer(x), torch.nn.functional.linear(x, layer.weight, layer.bias))


@pytest.mark.parametrize(
    ("capabilities", "instructions", "expected"),
    [
        ({"cpu_name": "AMD EPYC 9R14"}, "AVX512", True),
        ({"cpu_name": "AMD EPYC 7R13"}, "AVX2", False),
        ({"cpu_name": "Intel Xeon Platinum 8488C"}, "AVX512", False),
        ({}, "AVX512", False),
    ],
)
def test_onednn_is_chosen_only_on_amd_with_avx512(capabilities, instructions, expected, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: instructions)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    assert onednn_is_faster() == expected


def test_a_run_reports_its_progress_block_by_block(bundled):
    shares = []
    bundled.tracer.trace({"blocks": bundled.inputs.encode("Hello")}, headscope.Experiment(), progress=shares.append)
    assert shares == [(layer + 1) / 6 for layer in range(6)]


def test_a_copy_has_its_own_limits_and_is_freed_without_the_collector(bundled):
    bundled.run(TEXT)
    short = dataclasses.replace(bundled, max_tokens=5)
    assert short != dataclasses.replace(short)
    with pytest.raises(headscope.HeadscopeError, match="the limit is 5"):
        short.run(TEXT)
    gc.disable()
    try:
        short.run("Hi")
        alive = weakref.ref(short)
        del short
        assert alive() is None
    finally:
        gc.enable()
