"""Architectures that run through `transformers`, against `transformers` itself."""

import subprocess
import sys
import threading
from dataclasses import replace
from functools import cache

import pytest
import torch
import transformers as hf
from architectures import TARGET, TEXT, errors, make_tiny, open_tiny, their_run
from safetensors.torch import load_file, save_file

import headscope
from headscope import Experiment
from headscope.model import pausing
from headscope.model.abilities import UnableError
from headscope.model.errors import HeadscopeError, LoadError, TooLongError
from headscope.model.runner import pad, run_batch

from checkpoints import CHAT_TEMPLATE, edit_config, make_checkpoint, original, write_json

# The layers without attention, as each config sets them.
VARIED = {
    "bloom": (),  # ALiBi
    "cohere2": (),  # a scale on the logits
    "convbert": (),  # a convolution beside half as many heads
    "deberta-v2": (),
    "deepseek_v3": (),  # experts, and latent attention
    "gpt_oss": (),  # experts, and sinks
    "jamba": (0, 2),  # Mamba, and experts
    "lfm2": (0, 2),  # convolutions
    "mixtral": (),
    "pegasus": (),
    "qwen3_next": (0, 1, 2),  # linear attention, and a gate on each head
    "qwen4_text": (0, 1, 2),  # several streams
    "xlm": (),  # no module for a block
    "xlnet": (),  # tokens before batches
}


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return cache(lambda family, name=None: open_tiny(family, tmp_path_factory.mktemp(family), name))


def run(model, text=TEXT, **options):
    return model.run(text, target=TARGET if model.config.decoder else None, **options)


@pytest.mark.parametrize("family", VARIED)
def test_it_equals_transformers(family, tiny):
    model, theirs = tiny(family)
    assert not model.config.can("insides")
    assert model.config.no_attention == VARIED[family]
    assert (model.config.output.language_head is None) == (family == "xlnet")
    assert max(errors(model, theirs).values()) < 1e-4
    assert not run(model).attention[list(VARIED[family])].any()


def test_the_last_of_the_stream_comes_before_the_final_norm(tiny):
    model, theirs = tiny("mixtral")
    trace = run(model)
    final = their_run(theirs, trace).hidden_states[-1][0]
    assert not torch.allclose(trace.stream()[-1], final, atol=1e-2)
    torch.testing.assert_close(theirs.model.norm(trace.stream()[-1]), final)


@pytest.mark.parametrize(
    ("family", "projection", "head"),
    [
        ("mixtral", "model.layers.1.self_attn.o_proj", (1, 2)),
        ("jamba", "model.layers.3.self_attn.o_proj", (3, 1)),
        ("deberta-v2", "deberta.encoder.layer.0.attention.output.dense", (0, 3)),
        ("pegasus", "model.decoder.layers.2.encoder_attn.out_proj", (2, 1, "cross")),
    ],
)
def test_a_head_that_is_off_is_one_whose_columns_of_w_o_are_zero(family, projection, head, tmp_path):
    model, theirs = open_tiny(family, tmp_path)
    before, after = run(model), run(model, ablate=[head])
    theirs.get_submodule(projection).weight.data[:, 8 * head[1] : 8 * head[1] + 8] = 0
    expected = their_run(theirs, after).logits[0]
    torch.testing.assert_close(after.logits, expected, atol=1e-4, rtol=0)

    measure = headscope.token_measure(before, 7, position=2)
    effects = headscope.head_effects(before, measure, site=(*head, "self")[2])
    change = expected[2].log_softmax(-1)[7] - before.logits[2].log_softmax(-1)[7]
    assert abs(change) > 1e-3
    assert float(effects[head[:2]]) == pytest.approx(float(change), abs=1e-4)
    assert not effects[list(model.config.no_attention)].any()


def test_heads_that_are_mixed_with_something_else_are_not_switched_off(tiny):
    with pytest.raises(UnableError, match="can't be switched off"):
        run(tiny("convbert")[0], ablate=[(0, 0)])


def test_what_needs_our_hooks_is_refused_and_never_ignored(tiny):
    model, _ = tiny("mixtral")
    trace = run(model)
    attempts = [
        lambda: run(model, hooks=[("blocks.1.attn.hook_pattern", lambda weights, _: weights * 0)]),
        lambda: run(model, experiment=Experiment(mlp_layers=[0])),
        lambda: run(model, experiment=Experiment(blocked=[(2, 1)])),
        lambda: run(model, experiment=Experiment(off=["positions"])),
        lambda: model.head_weights(0, 0),
        lambda: headscope.composition(model, 1, 0),
        lambda: headscope.patch_stream(trace, trace, headscope.token_measure(trace, 7)),
        lambda: headscope.find_circuit(
            trace, run(model, TEXT.replace("cat", "dog")), headscope.token_measure(trace, 7)
        ),
    ]
    for attempt in attempts:
        with pytest.raises(UnableError, match="inside the model's layers"):
            attempt()


@pytest.mark.parametrize("family", ["mixtral", "jamba", "pegasus", "openai-gpt"])
def test_it_writes_what_transformers_writes(family, tiny):
    model, theirs = tiny(family)
    source = model.inputs.encode(TEXT)
    options = {"max_new_tokens": 6, "do_sample": False, "forced_eos_token_id": None}
    expected = theirs.generate(torch.tensor([source.ids]), **options)[0, 1 if model.config.decoder else len(source) :]
    assert list(model.writer.write(source, 6).ids) == expected.tolist()


def test_a_chat_goes_through_the_models_template(tmp_path):
    theirs = make_tiny("mixtral", tmp_path)
    (tmp_path / "chat_template.jinja").write_text(CHAT_TEMPLATE)
    messages = [{"role": "user", "content": "The cat sat."}]
    prompt = hf.AutoTokenizer.from_pretrained(tmp_path).apply_chat_template(
        messages, add_generation_prompt=True, return_tensors="pt"
    )
    expected = theirs.generate(prompt["input_ids"], max_new_tokens=3, do_sample=False)[0].tolist()
    assert headscope.load(tmp_path).chat(messages, 3).token_ids == expected


def test_a_words_effect_is_that_of_replacing_its_embedding(tiny):
    model, theirs = tiny("biogpt")  # its table scales its rows
    trace = run(model, "The cat sat")
    word = trace.encodings["blocks"].words[1]
    table = theirs.get_input_embeddings()
    embedded = table(torch.tensor([trace.token_ids])).detach()
    embedded[0, word.start : word.end] = table(torch.arange(len(table.weight))).mean(0)
    fall = trace.logits[-1].log_softmax(-1)[7] - theirs(inputs_embeds=embedded).logits[0, -1].log_softmax(-1)[7]
    effects = headscope.attribute(trace, headscope.token_measure(trace, 7))
    assert float(effects[1]) == pytest.approx(float(fall.detach()), abs=1e-4)


def test_each_text_of_a_batch_gets_the_numbers_that_it_gets_alone(tiny):
    model, _ = tiny("convbert")  # padding would reach its convolution
    texts = TEXT, "The cat", "A dog", "The dog"
    names = ["hook_final", "blocks.1.attn.hook_pattern"]
    scale_by_row = ("hook_embed", lambda embedded, hook: embedded * (hook.row + 1))
    batch = pad(model.network, [model.inputs.encode(text) for text in texts])
    together = run_batch(model.network, batch, names, hooks=[scale_by_row])
    for row, text in enumerate(texts):
        alone = run(model, text, hooks=[("hook_embed", lambda embedded, _, row=row: embedded * (row + 1))])
        for name in names:
            torch.testing.assert_close(together[name][row][*map(slice, alone[name].shape)], alone[name])


@pytest.mark.parametrize("ending", ["SequenceClassification", "TokenClassification", "QuestionAnswering"])
@pytest.mark.parametrize(("family", "start"), [("megatron-bert", "MegatronBert"), ("mixtral", "Mixtral")])
def test_a_fine_tuned_head_gives_its_logits(family, start, ending, tiny):
    model, theirs = tiny(family, f"{start}For{ending}")
    trace = run(model)
    output = their_run(theirs, trace)
    expected = torch.stack([output.start_logits, output.end_logits], -1) if "start_logits" in output else output.logits
    torch.testing.assert_close(trace.class_logits, expected[0], atol=1e-4, rtol=0)


def test_a_long_text_keeps_its_weights_and_counts_them(tiny):
    model, theirs = tiny("bloom")
    trace = run(model, " ".join([TEXT] * 45))
    assert trace.is_long
    expected = their_run(theirs, trace).attentions
    torch.testing.assert_close(trace.pattern(2, 1), expected[2][0, 1])
    needed = model.room.trace_bytes({"blocks": len(trace.tokens)}, model.tracer.basic_hooks)
    assert needed > 2 * sum(each.nbytes for each in expected)  # the library's and ours


def test_the_memory_budget_holds(tiny):
    model, _ = tiny("bloom")
    cramped = replace(model, memory=10_000)
    for attempt in cramped.run, cramped.generate:
        with pytest.raises(TooLongError, match="memory"):
            attempt(TEXT)


def test_a_paused_run_is_untouched_by_another_threads_and_can_be_stopped(tiny):
    model, _ = tiny("mixtral")
    expected = run(model, ablate=[(2, 1)]).logits
    pauses = []

    def let_another_run():
        pauses.append(None)
        thread = threading.Thread(target=run, args=(model, "A dog"), kwargs={"ablate": [(2, 0)]})
        thread.start()
        thread.join()

    class StoppedError(Exception):
        pass

    def stop():
        raise StoppedError

    token = pausing.listener.set(let_another_run)
    try:
        found = run(model, ablate=[(2, 1)]).logits
        pausing.listener.set(stop)
        with pytest.raises(StoppedError):
            run(model)
    finally:
        pausing.listener.reset(token)
    assert len(pauses) > model.config.n_layers
    torch.testing.assert_close(found, expected)


def test_sixteen_bits_are_held_and_float32_comes_out(tmp_path):
    make_tiny("mixtral", tmp_path)
    narrow, wide = (headscope.load(tmp_path, dtype=dtype) for dtype in (torch.bfloat16, torch.float32))
    assert narrow.network.token_table.dtype == torch.bfloat16
    assert narrow.config == wide.config
    torch.testing.assert_close(run(narrow).attention[0], run(wide).attention[0], atol=0.02, rtol=0)


@pytest.mark.parametrize(
    ("family", "reason"),
    [("mamba", "has no attention"), ("longformer", "isn't a table of weights from each token to each token")],
)
def test_a_model_without_such_a_matrix_is_refused_by_name(family, reason, tmp_path):
    make_tiny(family, tmp_path)
    with pytest.raises(LoadError, match=f"'{family}', because it.* {reason}"):
        headscope.load(tmp_path)


def test_a_layer_without_attention_has_no_head_to_name(tiny):
    model, _ = tiny("lfm2")
    for attempt in lambda: run(model, ablate=[(2, 0)]), lambda: headscope.figures.heatmap(run(model), 2, 0):
        with pytest.raises(HeadscopeError, match=r"Layer 2 has no attention\. These layers have: 1, 3"):
            attempt()
    assert headscope.figures.residual_norms(run(model)).data


def test_an_encoder_opens_without_its_decoder(tiny):
    model, theirs = tiny("umt5", "UMT5EncoderModel")
    assert model.config.architecture == "encoder"
    assert max(errors(model, theirs).values()) < 1e-4


def test_opening_in_float32_leaves_other_threads_default_dtype_alone(tmp_path, monkeypatch):
    make_tiny("mistral3", tmp_path, "Mistral3ForConditionalGeneration").bfloat16().save_pretrained(tmp_path)
    defaults = []
    monkeypatch.setattr(torch, "set_default_dtype", defaults.append)
    headscope.load(tmp_path)
    assert set(defaults) == {torch.float32}


def test_no_weight_is_made_up(tmp_path):
    make_tiny("bloom", tmp_path, tie_word_embeddings=False)
    path = tmp_path / "model.safetensors"
    weights = load_file(path)
    save_file({name: each for name, each in weights.items() if name != "lm_head.weight"}, path)
    assert run(headscope.load(tmp_path)).logits is None
    save_file({name: each for name, each in weights.items() if "h.2.mlp" not in name}, path)
    with pytest.raises(LoadError, match=r"h\.2\.mlp.* is missing"):
        headscope.load(tmp_path)


def test_a_models_own_code_is_never_run(tmp_path):
    theirs = make_tiny("bloom", tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    named = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    edit_config(tmp_path, auto_map=named, attn_implementation="someone/kernel")
    assert max(errors(headscope.load(tmp_path), theirs).values()) < 1e-4
    edit_config(tmp_path, model_type="next_month")
    with pytest.raises(HeadscopeError, match=r"Neither Headscope nor transformers .* 'next_month'"):
        headscope.load(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("family", "fields"),
    [
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True}),
        ("gemma3", {"use_bidirectional_attention": True}),
        ("llama", {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 100.0}}),
        ("bert", {"hidden_act": "mish"}),
        ("bert", {"is_decoder": True}),
    ],
)
def test_a_family_of_ours_with_a_setting_that_we_lack_opens_this_way(family, fields, tmp_path):
    edit_config(make_checkpoint(family, tmp_path), **fields)
    model = headscope.load(tmp_path)
    assert not model.config.can("insides")
    assert max(errors(model, original(family, tmp_path)).values()) < 1e-4


def test_a_tokenizer_that_gives_no_places_is_aligned(tmp_path):
    make_tiny("roformer", tmp_path)
    (tmp_path / "tokenizer.json").unlink()
    (tmp_path / "vocab.txt").write_text("\n".join("[PAD] [UNK] [CLS] [SEP] [MASK] the cat ##s cafe , sat".split()))
    write_json(tmp_path / "tokenizer_config.json", {"tokenizer_class": "BertTokenizerLegacy"})
    texts = "The  cats, zebra café [MASK] sat", "the zebra"
    trace = headscope.load(tmp_path).run(*texts)
    assert trace.token_ids == hf.AutoTokenizer.from_pretrained(tmp_path)(*texts).input_ids
    assert trace.words == ["The", "cats", ",", "zebra", "café", "[MASK]", "sat", "the", "zebra"]
    assert [word.end - word.start for word in trace.encodings["blocks"].words] == [1, 2, 1, 1, 1, 1, 1, 1, 1]


def test_transformers_is_imported_only_when_it_is_needed(checkpoint):
    script = "import sys, headscope; headscope.load(sys.argv[1]).run('a'); sys.exit('transformers' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script, checkpoint("llama")], check=False).returncode == 0
