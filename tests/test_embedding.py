"""A text's vector against sentence-transformers, and the cosine as a measure and as a sum."""

import shutil

import pytest
import torch
import transformers as hf
from embedders import PROMPTS, WIDTH, edit_json, new_style, old_style, oracle, with_padding
from torch import nn

import headscope
from headscope.analysis.similarity import cosine_parts

from checkpoints import write_json

A, B = "The cat sat on the mat.", "A quick dog ran home!"
TEXTS = A, "  Mary WENT to the <mask> store \n", "The lazy dog jumps. " * 20
FLAGS = "cls_token", "max_tokens", "mean_tokens", "mean_sqrt_len_tokens", "weightedmean_tokens", "lasttoken"
PROMPTED = {"prompts": PROMPTS, "default_prompt_name": "query"}


def check(folder, **options):
    model = headscope.load(folder, device="cpu")
    for text, expected in zip(TEXTS, oracle(folder, TEXTS, **options), strict=True):
        torch.testing.assert_close(model.embed(text, **options), expected, atol=1e-4, rtol=0)
    return model


@pytest.mark.parametrize("include_prompt", [True, False])
def test_every_pooling_at_once_in_an_older_versions_files(include_prompt, checkpoint, tmp_path):
    folder = old_style(checkpoint("bert"), tmp_path, FLAGS, whole=PROMPTED, include_prompt=include_prompt)
    assert len(check(folder).embed(A)) == len(FLAGS) * WIDTH
    check(folder, prompt_name="document")


def test_the_current_versions_files(checkpoint, tmp_path):
    def steps(modules):
        norm = modules.LayerNorm(20)
        nn.init.normal_(norm.norm.weight)
        nn.init.normal_(norm.norm.bias)
        first = modules.Dense(3 * WIDTH, 20, use_residual=True)
        second = modules.Dense(20, 20, bias=False, activation_function=nn.GELU(), use_residual=True)
        return [first, modules.Normalize(), modules.Dropout(), second, norm]

    poolings = "weightedmean", "cls", "max"
    folder = new_style(checkpoint("distilbert-bare"), tmp_path, poolings, steps, False, truncate_dim=9, **PROMPTED)
    assert len(check(folder).embed(A)) == 9


def test_a_decoder_with_last_token_pooling_and_16_bit_weights(checkpoint, tmp_path):
    base = with_padding(checkpoint("qwen3"), tmp_path / "base")
    hf.AutoModel.from_pretrained(base, dtype=torch.bfloat16).save_pretrained(base)
    folder = new_style(base, tmp_path / "model", "lasttoken", lambda modules: [modules.Normalize()], **PROMPTED)
    expected = check(folder).embed(A)
    held_small = headscope.load(folder, device="cpu", dtype=torch.bfloat16)
    torch.testing.assert_close(held_small.embed(A), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("alone", [True, False])
def test_a_t5_encoder_with_a_projection_and_lower_case(alone, checkpoint, tmp_path):
    base = with_padding(checkpoint("t5"), tmp_path / "base")
    if alone:
        hf.T5EncoderModel.from_pretrained(base).save_pretrained(base)
    check(old_style(base, tmp_path / "model", dense=nn.Identity, text={"do_lower_case": True}))


@pytest.mark.parametrize(("family", "pooling"), [("bert", "mean"), ("llama", "lasttoken")])
def test_a_model_without_the_files_gets_the_librarys_default(family, pooling, checkpoint, tmp_path):
    folder = checkpoint(family) if family == "bert" else with_padding(checkpoint(family), tmp_path / "base")
    embedder = check(folder).embedder
    assert (embedder.poolings, embedder.is_declared) == ((pooling,), False)


def test_a_network_that_transformers_runs(checkpoint, tmp_path):
    base = shutil.copytree(checkpoint("bert"), tmp_path / "base")
    torch.manual_seed(0)
    sizes = {"hidden_size": WIDTH, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
    hf.ErnieModel(hf.ErnieConfig(vocab_size=400, **sizes)).save_pretrained(base)
    hf.AutoTokenizer.from_pretrained(checkpoint("bert")).save_pretrained(base)
    model = check(old_style(base, tmp_path / "model", dense=nn.Tanh))
    assert not model.config.can("insides")
    trace = model.run(A)
    assert headscope.attribute(trace, headscope.similarity_measure(trace, B)).abs().max() > 0


def retyped(name):
    return lambda modules: [*modules[:2], modules[2] | {"type": name}, *modules[3:]]


@pytest.mark.parametrize(
    ("file", "change", "named"),
    [
        ("modules.json", retyped("sentence_transformers.models.LSTM"), "models.LSTM"),
        ("modules.json", retyped("own_code.Dense"), "own_code.Dense"),
        ("modules.json", lambda modules: modules[:1], "no Pooling"),
        ("modules.json", lambda modules: [each | {"path": "../other"} for each in modules], "outside its folder"),
        ("modules.json", lambda _: {"a": 1}, "damaged"),
        ("1_Pooling/config.json", lambda old: old | {"pooling_mode": "attention"}, '"attention"'),
        ("2_Dense/config.json", lambda old: old | {"activation_function": "own.Tanh"}, "own.Tanh"),
        ("2_Dense/config.json", lambda old: old | {"module_input_name": "token_embeddings"}, "module_input_name"),
        ("2_Dense/config.json", lambda old: old | {"out_features": 5}, "2_Dense/linear"),
        ("sentence_bert_config.json", lambda old: old | {"max_seq_length": "long"}, "max_seq_length"),
        ("sentence_bert_config.json", lambda old: old | {"modality_config": {"message": {}}}, "chat template"),
        ("sentence_bert_config.json", lambda old: old | {"config_args": {"is_causal": False}}, "config_args"),
        ("config_sentence_transformers.json", lambda old: old | {"default_prompt_name": "lost"}, "lost"),
    ],
)
def test_what_is_not_handled_is_named_and_the_attention_still_opens(file, change, named, checkpoint, tmp_path, tiny):
    folder = old_style(checkpoint("bert"), tmp_path, dense=nn.Tanh, whole=PROMPTED)
    edit_json(folder / file, change)
    model = headscope.load(folder, device="cpu")
    assert torch.equal(model.run(A).attention, tiny("bert").run(A).attention)
    with pytest.raises(headscope.HeadscopeError, match=named):
        model.embed(A)


def test_a_missing_pooling_is_not_guessed(checkpoint, tmp_path):
    shutil.rmtree(old_style(checkpoint("bert"), tmp_path) / "1_Pooling")
    with pytest.raises(headscope.HeadscopeError, match="has no 1_Pooling/config"):
        headscope.load(tmp_path).embed(A)


def test_bad_arguments(checkpoint, tmp_path):
    model = headscope.load(old_style(checkpoint("bert"), tmp_path, whole=PROMPTED))
    for arguments, message in ([" "], "is empty"), ([[A]], "must be a string"), ([A, "title"], "Choose from query"):
        with pytest.raises(headscope.HeadscopeError, match=message):
            model.embed(*arguments)


def test_the_measure_is_the_cosine_and_ranks_heads_as_real_runs_do(checkpoint, tmp_path):
    folder = old_style(checkpoint("bert"), tmp_path, dense=nn.Tanh, whole=PROMPTED, include_prompt=False)
    model = headscope.load(folder, device="cpu")
    text = PROMPTS["query"] + A
    trace = model.run(text)
    measure = headscope.similarity_measure(trace, B)
    assert measure(trace) == pytest.approx(float(torch.cosine_similarity(*oracle(folder, [A, B]), dim=0)), abs=1e-5)
    change = measure(model.run(text, ablate=[(1, 2)])) - measure(trace)
    assert abs(change) > 1e-4
    assert float(headscope.head_effects(trace, measure)[1, 2]) == pytest.approx(change, abs=1e-5)
    assert headscope.attribute(trace, measure, "integrated").abs().max() > 0


@pytest.mark.parametrize(
    ("options", "text", "reason"),
    [({"whole": PROMPTED}, A, "prompt"), ({}, TEXTS[2], "only 64"), ({"text": {"do_lower_case": True}}, A, "lower")],
)
def test_a_trace_that_embed_would_read_otherwise_is_warned_of(options, text, reason, checkpoint, tmp_path):
    trace = headscope.load(old_style(checkpoint("roberta"), tmp_path, **options)).run(text)
    with pytest.warns(UserWarning, match=reason):
        headscope.similarity_measure(trace, B)


@pytest.mark.parametrize(("flags", "dense"), [(("mean_tokens",), None), (FLAGS, nn.Identity)])
def test_the_cosine_is_exactly_a_sum_over_pairs_of_tokens(flags, dense, checkpoint, tmp_path):
    folder = old_style(checkpoint("bert"), tmp_path, flags, dense)
    if dense:
        (folder / "3_Normalize").mkdir()
        torch.save(
            {"norm.weight": torch.linspace(1, 2, 12), "norm.bias": torch.ones(12)},
            folder / "3_Normalize/pytorch_model.bin",
        )
        edit_json(
            folder / "modules.json", lambda old: [*old[:3], old[3] | {"type": "sentence_transformers.models.LayerNorm"}]
        )
        write_json(folder / "config_sentence_transformers.json", {"truncate_dim": 9})
    model = headscope.load(folder, device="cpu")
    traces = model.run(A), model.run(B)
    a, b = (cosine_parts(trace, "", [(at, at + 1) for at in range(len(trace.tokens))]) for trace in traces)
    cosine = torch.cosine_similarity(model.embed(A), model.embed(B), dim=0)
    assert float((a @ b.T).sum()) == pytest.approx(float(cosine), abs=1e-6)
    if not dense:
        x, y = (trace["hook_final"].double() for trace in traces)
        torch.testing.assert_close((a @ b.T)[:-1, :-1], x @ y.T / x.sum(0).norm() / y.sum(0).norm())


@pytest.mark.pretrained
@pytest.mark.parametrize(
    "name",
    [
        "sentence-transformers/all-MiniLM-L6-v2",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "sentence-transformers/all-mpnet-base-v2",
        "intfloat/e5-small-v2",
    ],
)
def test_real_models(name):
    model = headscope.load(name, device="cpu")
    texts = *TEXTS, "query: 一个孩子在和小狗玩。", "Ein Kind spielt mit einem Hund. " * 100
    assert model.embedder.is_declared
    for text, expected in zip(texts, oracle(model.checkpoint, texts), strict=True):
        torch.testing.assert_close(model.embed(text), expected, atol=1e-4, rtol=0)
