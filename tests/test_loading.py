"""Folders, the hub (a stand-in on loopback), and what goes wrong with each."""

import hashlib
import json
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import huggingface_hub
import psutil
import pytest
import torch
import transformers as hf
from safetensors.torch import load_file, save_file

import headscope
from headscope.model.native import ASSETS

from checkpoints import edit_config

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
        ("llama", "rope_scaling", {"rope_type": "yarn", "factor": 4}),
        ("llama", "quantization_config", {"bits": 4}),
        ("qwen2", "use_sliding_window", True),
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


@pytest.mark.parametrize(
    ("family", "tokenizer"), [("bert", hf.BertTokenizer), ("roberta", hf.RobertaTokenizer), ("gpt2", hf.GPT2Tokenizer)]
)
def test_old_vocabulary_files_tokenize_as_in_transformers(family, tokenizer, copy, tiny):
    folder = copy(family)
    tiny(family).tokenizer.backend.model.save(str(folder))
    (folder / "tokenizer.json").unlink()
    text = "The Cat didn't  sit, café."
    assert headscope.load(folder).encode(text).ids == tokenizer.from_pretrained(folder)(text).input_ids


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "headscope.json").write_text('{"format_version": 2}')
    with pytest.raises(headscope.HeadscopeError, match="Upgrade Headscope"):
        headscope.load(tmp_path)
    assert json.loads((ASSETS / "bundled" / "headscope.json").read_text())["format_version"] == 1


def test_an_absent_device_is_refused():
    with pytest.raises(headscope.HeadscopeError, match="no 'tpu' device"):
        headscope.load(device="tpu")


@pytest.fixture
def hub(checkpoint, tmp_path, monkeypatch):
    """Serves one model, test/tiny, and records which of its files were fetched."""
    files = {path.name: path.read_bytes() for path in checkpoint("gpt2").iterdir()} | {
        "pytorch_model.bin": b"x",
        "tf_model.h5": b"x",
    }
    fetched = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path, status, headers, body = self.path.split("?")[0], 200, {"X-Repo-Commit": "a" * 40}, b""
            if "test/gated" in path and "/resolve/" in path:
                status, headers = 403, {"X-Error-Code": "GatedRepo"}
            elif "test/tiny" not in path and "test/gated" not in path:
                status, headers = 404, {"X-Error-Code": "RepoNotFound"}
            elif path.startswith("/api/"):
                body = json.dumps({"id": "test/tiny", "siblings": [{"rfilename": name} for name in files]}).encode()
            else:
                body = files[path.rsplit("/", 1)[1]]
                headers["ETag"] = f'"{hashlib.sha256(body).hexdigest()}"'
                fetched.append(path.rsplit("/", 1)[1])
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body * (self.command == "GET"))

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    def point_at(port):
        endpoint = f"http://127.0.0.1:{port}"
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(
            huggingface_hub.constants,
            "HUGGINGFACE_CO_URL_TEMPLATE",
            endpoint + "/{repo_id}/resolve/{revision}/{filename}",
        )

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # ours, and never listening
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
        point_at(server.server_port)
        yield SimpleNamespace(fetched=fetched, disconnect=lambda: point_at(deaf.getsockname()[1]))
        server.shutdown()


def test_a_download_shows_progress_takes_only_what_is_needed_and_then_opens_offline(hub):
    reports = []
    online = headscope.load("test/tiny", progress=lambda share, text: reports.append((share, text)))
    assert set(hub.fetched) == {"config.json", "generation_config.json", "tokenizer.json", "model.safetensors"}
    assert any(share == 1 and "model.safetensors" in text for share, text in reports)
    hub.disconnect()
    assert torch.equal(headscope.load("test/tiny").run(TEXT).logits, online.run(TEXT).logits)


@pytest.mark.parametrize(
    ("name", "message"),
    [("test/typo", "Check the spelling"), ("test/gated", "is gated"), ("not a name!", "neither a folder nor")],
)
def test_a_name_that_cannot_be_fetched(name, message, hub):
    with pytest.raises(headscope.HeadscopeError, match=message):
        headscope.load(name)


def test_no_network(hub):
    hub.disconnect()
    with pytest.raises(headscope.HeadscopeError, match="Can't reach Hugging Face"):
        headscope.load("test/tiny")


def test_a_model_too_big_for_memory_is_refused_before_its_weights_are_fetched(hub, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
    with pytest.raises(headscope.HeadscopeError, match="of memory"):
        headscope.load("test/tiny", device="cpu")
    assert set(hub.fetched) == {"config.json"}
