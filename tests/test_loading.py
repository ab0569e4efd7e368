"""Checkpoint folders, and what goes wrong with them."""

import json
import shutil

import pytest
import torch
import transformers as hf
from safetensors.torch import load_file, save_file

import headscope
from headscope.model import devices, memory
from headscope.model.memory import Memory
from headscope.model.native import ASSETS
from headscope.pairs.questions import after_start

from checkpoints import edit_config, original, write_json
from pages import hosting, open_page, panel, words

TEXT = "The cat sat."


@pytest.fixture
def copy(checkpoint, tmp_path):
    return lambda family: shutil.copytree(checkpoint(family), tmp_path / family)


@pytest.mark.parametrize(
    ("family", "field", "value"),
    [
        ("bert", "position_embedding_type", "relative_key"),
        ("bert", "auto_map", {"AutoModel": "code.Model"}),
        ("albert", "inner_group_num", 2),
        ("gpt2", "pruned_heads", {"0": [1]}),
        ("llama", "quantization_config", {"bits": 4}),
        ("llama", "compression_config", {"format": "int-quantized"}),
        ("phi3", "auto_map", {"AutoTokenizer": ["code.Tokenizer", None]}),
        ("qwen2", "layer_types", ["linear_attention"] * 3),
        ("phi3", "auto_map", {"AutoModel": "code.Model"}),
        ("t5", "dense_act_fn", "unheard_of"),
        ("bart", "normalize_before", True),
    ],
)
def test_maths_that_we_do_not_handle_is_refused_by_name(family, field, value, copy):
    edit_config(folder := copy(family), **{field: value})
    with pytest.raises(headscope.HeadscopeError, match=field):
        headscope.load(folder)


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: truncate(folder / "model.safetensors"), "model.safetensors is truncated"),
        (lambda folder: truncate(folder / "config.json"), "config.json is truncated"),
        (lambda folder: truncate(folder / "tokenizer.json"), "tokenizer.json is truncated"),
        (lambda folder: (folder / "config.json").unlink(), "has no config.json"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "has no tokenizer.json"),
        (lambda folder: (folder / "model.safetensors").unlink(), "no PyTorch weights"),
        (lambda folder: edit_config(folder, model_type="mamba"), "architecture 'mamba', because it has no attention"),
        (lambda folder: edit_config(folder, intermediate_size=50), "don't fit the config"),
        (lambda folder: edit_config(folder, num_hidden_layers=9), "no tensor encoder.layer.3"),
        (lambda folder: edit_config(folder, hidden_size="big"), "hidden_size"),
        (shutil.rmtree, "There is no folder"),
    ],
)
def test_a_broken_folder_names_the_cause(damage, message, copy):
    damage(folder := copy("bert"))
    with pytest.raises(headscope.HeadscopeError, match=message):
        headscope.load(folder)


def test_a_config_saved_on_windows_opens(copy, tiny):
    path = copy("gpt2") / "config.json"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert headscope.load(path.parent).config == tiny("gpt2").config


class NotATensor:
    pass


def test_old_bin_weights_load_but_pickled_objects_do_not(copy, tiny):
    folder = copy("gpt2")
    tensors = {name: tensor.clone() for name, tensor in load_file(folder / "model.safetensors").items()}
    (folder / "model.safetensors").unlink()
    torch.save(tensors, folder / "pytorch_model.bin")
    assert torch.equal(headscope.load(folder, device="cpu").run(TEXT).logits, tiny("gpt2").run(TEXT).logits)
    torch.save(tensors | {"extra": NotATensor()}, folder / "pytorch_model.bin")
    with pytest.raises(headscope.HeadscopeError, match="never runs pickled code"):
        headscope.load(folder)


def test_half_precision_weights_run_in_float32(copy):
    path = copy("llama") / "model.safetensors"
    save_file({name: tensor.bfloat16() for name, tensor in load_file(path).items()}, path.with_name("half"))
    path.with_name("half").replace(path)
    assert headscope.load(path.parent).run(TEXT).attention.dtype == torch.float32


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "headscope.json").write_text('{"format_version": 4}')
    with pytest.raises(headscope.HeadscopeError, match="Upgrade Headscope"):
        headscope.load(tmp_path)
    assert json.loads((ASSETS / "bundled" / "headscope.json").read_text())["format_version"] == 1


def test_an_absent_device_is_refused():
    with pytest.raises(headscope.HeadscopeError, match="no 'tpu' device"):
        headscope.load(device="tpu")


@pytest.mark.parametrize("family", ["bert", "roberta", "albert", "distilbert", "gpt2", "neox", "t5"])
def test_a_config_without_model_type_is_known_by_its_tensors(family, copy, tiny):
    edit_config(folder := copy(family), model_type=None, architectures=None)
    assert headscope.load(folder).config == tiny(family).config


def test_tensors_that_leave_the_family_open_are_not_guessed_at(copy):
    edit_config(folder := copy("llama"), model_type=None)
    with pytest.raises(headscope.HeadscopeError, match="no model_type"):
        headscope.load(folder)


@pytest.mark.parametrize("architectures", [["T5EncoderModel"], None])
def test_t5s_encoder_alone_is_an_encoder(architectures, copy):
    theirs = hf.T5EncoderModel.from_pretrained(folder := copy("t5"), attn_implementation="eager").eval()
    theirs.save_pretrained(saved := folder / "encoder")
    shutil.copy(folder / "tokenizer.json", saved)
    edit_config(saved, architectures=architectures)
    trace = headscope.load(saved, device="cpu").run(TEXT)
    assert trace.config.architecture == "encoder"
    torch.testing.assert_close(trace["hook_final"], theirs(torch.tensor([trace.token_ids])).last_hidden_state[0])


def test_a_decoder_goes_on_from_its_last_word_and_not_from_a_separator(copy, checkpoint):
    folder = copy("gpt2")
    shutil.copy(checkpoint("bert") / "tokenizer.json", folder)
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": "BertTokenizer"})
    trace = headscope.load(folder, device="cpu").run(TEXT)
    assert trace.tokens[-2:] == [".", "[SEP]"]
    likeliest, best = trace.logits[-2].log_softmax(-1).max(-1)
    assert headscope.token_measure(trace, int(best))(trace) == pytest.approx(float(likeliest), abs=1e-5)
    assert trace.model.writer.write(trace.encodings["blocks"], 1).ids == (int(best),)


@pytest.mark.parametrize("family", ["xlm-roberta", "bert-untied", "albert", "gpt2", "llama", "llama3", "t5", "bart"])
def test_the_memory_needed_counts_shared_tensors_once(family, checkpoint, tiny, monkeypatch):
    size = sum({each.data_ptr(): each.nbytes for each in tiny(family).network.parameters()}.values())
    monkeypatch.setattr(devices, "host_memory", lambda: Memory(size, size))
    headscope.load(checkpoint(family), device="cpu")
    monkeypatch.setattr(devices, "host_memory", lambda: Memory(size, size - 1))
    with pytest.raises(headscope.HeadscopeError, match="of memory"):
        headscope.load(checkpoint(family), device="cpu")


@pytest.mark.parametrize(
    "files",
    [
        {"memory.max": "5000\n", "memory.stat": "anon 2000\nfile 2500\n"},
        {"memory/memory.limit_in_bytes": "5000\n", "memory/memory.stat": "total_rss 2000\n"},
    ],
)
def test_a_containers_limit_counts(files, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "CGROUP", tmp_path)
    (tmp_path / "memory").mkdir()
    (tmp_path / "memory.max").write_text("max\n")
    assert memory.host_memory().total > 10**8
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert memory.host_memory() == (5000, 3000)


def edit_weights(folder, change):
    tensors = load_file(folder / "model.safetensors")
    save_file(tensors | change(tensors), folder / "model.safetensors", {"format": "pt"})


def test_phi_4s_auto_map_names_no_code_to_run(copy, tiny):
    named = {"AutoModelForCausalLM": "modeling_phi3.Phi3ForCausalLM", "AutoTokenizer": "Xenova/gpt-4o"}
    edit_config(folder := copy("phi3"), auto_map=named)
    assert torch.equal(headscope.load(folder).run(TEXT).logits, tiny("phi3").run(TEXT).logits)


@pytest.mark.parametrize("change", [0, 1])
def test_a_tied_head_that_is_also_stored_is_held_once_unless_it_differs(change, copy):
    edit_weights(folder := copy("llama3"), lambda each: {"lm_head.weight": each["model.embed_tokens.weight"] + change})
    network = headscope.load(folder, device="cpu").network
    assert (network.head.weight.data_ptr() == network.blocks.token_table.data_ptr()) == (change == 0)


@pytest.mark.parametrize("dtype", [torch.int8, torch.float8_e4m3fn])
def test_quantised_matrices_are_refused_whatever_the_config_says(dtype, copy):
    name = "model.layers.0.self_attn.q_proj.weight"
    edit_weights(folder := copy("llama"), lambda each: {name: (100 * each[name]).to(dtype)})
    with pytest.raises(headscope.HeadscopeError, match=f"attn.q.weight is quantised to {dtype}"):
        headscope.load(folder)


def test_a_decoder_has_no_mask_token(tiny):
    assert "<mask>" in tiny("gemma2").tokenizer.special_tokens
    assert (tiny("gemma2").tokenizer.mask_token, tiny("roberta").tokenizer.mask_token) == (None, "<mask>")


@pytest.mark.parametrize("configured", [50256, 300])
def test_a_decoder_starts_with_its_tokenizers_start_token(configured, copy):
    edit_config(folder := copy("gpt2"), bos_token_id=configured)
    (folder / "generation_config.json").unlink()
    write_json(folder / "tokenizer_config.json", {"bos_token": "<s>"})
    assert after_start(headscope.load(folder), TEXT).ids[0] == hf.AutoTokenizer.from_pretrained(folder).bos_token_id


def test_a_classifier_pads_as_its_config_says(copy, tiny):
    folder, ids = copy("gpt2/text"), tiny("gpt2/text").inputs.encode(TEXT).ids
    edit_config(folder, pad_token_id=1)
    write_json(folder / "generation_config.json", {"pad_token_id": ids[-1]})
    expected = original("gpt2/text", folder)(torch.tensor([ids])).logits[0]
    torch.testing.assert_close(headscope.load(folder).run(TEXT).class_logits, expected, atol=1e-4, rtol=1e-4)


def test_a_lone_logit_comes_with_the_pipelines_sigmoid(copy):
    folder = str(copy("bert/score"))
    expected = hf.pipeline("text-classification", folder, device="cpu")(TEXT)[0]["score"]
    with hosting(models=[folder]):
        shown = panel(open_page("predictions", model=folder, text=TEXT), "The model's score")
        assert float(shown.facts["Its sigmoid"]) == pytest.approx(expected, abs=1e-4)
        assert f"its sigmoid is {expected:.3f}" in words(open_page("why", model=folder, text=TEXT))


@pytest.mark.parametrize("family", ["marian", "gpt2"])
def test_banned_words_are_never_written(family, copy, tiny):
    free = tiny(family)
    encoding = free.inputs.encode(TEXT)
    first, second = free.writer.write(encoding, 2).ids
    for banned in [[first]], [[first, second]]:
        settings = json.loads(((folder := copy(family)) / "generation_config.json").read_text())
        write_json(folder / "generation_config.json", settings | {"bad_words_ids": banned, "forced_eos_token_id": None})
        written = headscope.load(folder).writer.write(encoding, 6).ids
        expected = original(family, folder).generate(torch.tensor([encoding.ids]), max_new_tokens=6)[0, -6:]
        assert (list(written), written[:2] == (first, second)) == (expected.tolist(), False)
        shutil.rmtree(folder)
