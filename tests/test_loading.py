"""Checkpoint folders, and what goes wrong with them."""

import json
import shutil

import pytest
import torch
import transformers as hf
from safetensors.torch import load_file, save_file

import headscope
from headscope.model import loading, memory
from headscope.model.memory import Memory
from headscope.model.native import ASSETS

from checkpoints import edit_config, write_json

TEXT = "The cat sat."


@pytest.fixture
def copy(checkpoint, tmp_path):
    return lambda family: shutil.copytree(checkpoint(family), tmp_path / family)


@pytest.mark.parametrize(
    ("family", "field", "value"),
    [
        ("bert", "position_embedding_type", "relative_key"),
        ("bert", "is_decoder", True),
        ("bert", "hidden_act", "mish"),
        ("bert", "auto_map", {"AutoModel": "code.Model"}),
        ("albert", "inner_group_num", 2),
        ("gpt2", "scale_attn_by_inverse_layer_idx", True),
        ("gpt2", "pruned_heads", {"0": [1]}),
        ("llama", "rope_scaling", {"rope_type": "dynamic", "factor": 4}),
        ("llama", "quantization_config", {"bits": 4}),
        ("qwen2", "layer_types", ["linear_attention"] * 3),
        ("gemma3", "use_bidirectional_attention", True),
        ("phi3", "auto_map", {"AutoModel": "code.Model"}),
        ("t5", "dense_act_fn", "tanh"),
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
        (lambda folder: edit_config(folder, model_type="mamba"), "doesn't support the architecture 'mamba'"),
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
    (tmp_path / "headscope.json").write_text('{"format_version": 3}')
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
    monkeypatch.setattr(loading, "host_memory", lambda: Memory(size, size))
    headscope.load(checkpoint(family), device="cpu")
    monkeypatch.setattr(loading, "host_memory", lambda: Memory(size, size - 1))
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
