"""Every family against `transformers`, on tiny random checkpoints."""

import json
import shutil

import pytest
import torch
import transformers as hf

import headscope

import oracle
from checkpoints import FAMILIES, make_checkpoint, original, write_json

TEXT = "She didn't say no when the lazy cat ran home, and the dog sat on the mat."


@pytest.mark.parametrize("family", FAMILIES)
def test_identical_to_transformers(family, tiny, checkpoint):
    model = tiny(family)
    second = {
        "encoder": {"pair": "A fox jumps."},
        "decoder": {},
        "encoder-decoder": {"target": "The dog ran over the mat and went home to Mary."},
    }
    trace = model.run(TEXT, **second[model.config.architecture])
    found = oracle.errors(trace, original(family, checkpoint(family)))
    assert ("logits" in found) == (family not in ("bert-classifier", "distilbert-bare"))
    assert max(found.values()) < 1e-4, found


@pytest.mark.parametrize(("family", "norm"), [("gpt2", "transformer.ln_f"), ("llama", "model.norm")])
def test_last_residual_norm_is_taken_before_the_final_norm(family, norm, tiny, checkpoint):
    trace, theirs = tiny(family).run(TEXT), original(family, checkpoint(family))
    expected = oracle.last_block_output(trace, theirs, theirs.get_submodule(norm)).norm(dim=-1)
    torch.testing.assert_close(trace.residual_norms[-1], expected)


@pytest.mark.parametrize(
    ("family", "fields"),
    [
        ("modernbert", {"global_attn_every_n_layers": 2, "global_rope_theta": 50.0, "local_rope_theta": 7.0}),
        ("gemma2", {"rope_theta": 50.0, "attn_logit_softcapping": None, "final_logit_softcapping": None}),
        ("gemma3", {"sliding_window_pattern": 2, "rope_theta": 50.0, "rope_local_base_freq": 7.0}),
        ("gemma3", {"sliding_window_pattern": 2, "rope_scaling": {"rope_type": "linear", "factor": 3.0}}),
        ("mistral", {"sliding_window": None}),
        ("qwen2-yarn", {"rope_scaling": {"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 512}}),
        ("qwen2-yarn", {"rope_scaling": {"type": "yarn", "factor": 9.0, "beta_fast": 900, "truncate": False}}),
        ("phi3-long", {"rope_scaling": {"type": "su", "short_factor": [2.0, 3.0, 4.0], "long_factor": [9.0] * 3}}),
        ("phi3", {"auto_map": {"AutoModelForCausalLM": "modeling_phi3.Phi3ForCausalLM"}}),
    ],
)
def test_configs_as_the_hub_has_them(family, fields, checkpoint, tmp_path):
    folder = shutil.copytree(checkpoint(family), tmp_path / "model")
    saved = json.loads((folder / "config.json").read_text())
    older = {name: value for name, value in saved.items() if name not in ("layer_types", "rope_parameters")}
    write_json(folder / "config.json", older | fields)
    found = oracle.errors(headscope.load(folder, device="cpu").run(TEXT), original(family, folder))
    assert max(found.values()) < 1e-4, found


def test_longrope_ends_where_its_angles_would_change(tiny):
    assert tiny("phi3-long").token_limit == 128


def test_electras_discriminator_tags_replaced_tokens(tiny, checkpoint):
    trace = tiny("discriminator").run(TEXT)
    theirs = original("discriminator", checkpoint("discriminator"))(**oracle.their_inputs(trace)).logits[0]
    assert trace.model.labels == ["original", "replaced"]
    torch.testing.assert_close(trace.class_logits.softmax(-1)[:, 1], theirs.sigmoid())


def test_roberta_gives_a_typed_pad_no_position(tiny, checkpoint):
    trace = tiny("roberta").run("The <pad> cat sat.")
    assert 1 in trace.token_ids
    assert max(oracle.errors(trace, original("roberta", checkpoint("roberta"))).values()) < 1e-4


def test_marian_token_ids(tiny, checkpoint):
    theirs, model = hf.MarianTokenizer.from_pretrained(checkpoint("marian")), tiny("marian")
    trace = model.run(">>de<< The cat sat on 東 the mat.", target="The quick fox jumps.")
    assert trace.token_ids == theirs(">>de<< The cat sat on 東 the mat.").input_ids
    assert trace.encodings["decoder"].ids == [2, *theirs(text_target="The quick fox jumps.").input_ids[:-1]]
    assert "東 (unknown)" in trace.tokens


@pytest.mark.parametrize("family", ["gpt2", "llama", "t5", "bart", "mistral", "qwen2-yarn", "opt-narrow"])
def test_generation_is_greedy_decoding(family, tiny, checkpoint):
    model = tiny(family)
    ids = torch.tensor([model.inputs.encode(TEXT).ids])
    written = original(family, checkpoint(family)).generate(
        ids, max_new_tokens=6, do_sample=False, use_cache=False, forced_eos_token_id=None
    )[0]
    expected = model.tokenizer.decode(written[1 if model.config.decoder else ids.shape[1] :].tolist())
    assert expected
    assert model.generate(TEXT, 6) == expected.rstrip("\ufffd")


def test_sharded_checkpoint(tmp_path, tiny):
    folder = make_checkpoint("llama", tmp_path, max_shard_size="40KB")
    assert len(list(folder.glob("*.safetensors"))) > 2
    assert torch.equal(headscope.load(folder, device="cpu").run(TEXT).logits, tiny("llama").run(TEXT).logits)


def test_future_weights_are_exactly_zero_only_in_a_decoder(tiny):
    assert not tiny("gpt2").run("go go go go").attention.triu(1).any()
    assert tiny("bert").run("go go go go").attention.min() > 0


def test_cross_attention_is_rectangular(tiny):
    trace = tiny("t5").run("The cat sat", target="The dog ran home and sat on the mat")
    assert trace.cross_attention.shape == (3, 4, len(trace.target_tokens), len(trace.tokens))
    assert len(trace.target_tokens) > len(trace.tokens)


@pytest.mark.parametrize(
    ("family", "extra"), [("gpt2", "pair"), ("t5", "pair"), ("bert", "target"), ("gpt2", "target")]
)
def test_a_second_text_that_the_architecture_cannot_take_is_refused(family, extra, tiny):
    with pytest.raises(headscope.HeadscopeError, match=extra):
        tiny(family).run("The cat", **{extra: "sat"})
