"""Downloads from a mock hub, and the cache that they share with other tools."""

import json
import socket
import sys
import time
from types import SimpleNamespace

import huggingface_hub
import pytest
import safetensors.torch
import torch
from embedders import old_style
from huggingface_hub import constants
from huggingface_hub.utils._xet import abort_xet_session
from tokenizers import Tokenizer

import headscope
from headscope.model import devices
from headscope.model import hub as fetching
from headscope.model.memory import Memory

from mock_hub import COMMIT, NAME, WEIGHTS, MockHub
from pages import click, hosting, open_page, panel

TEXT = "The cat sat."


@pytest.fixture
def hub(checkpoint, tmp_path, monkeypatch):
    files = {path.name: path.read_bytes() for path in checkpoint("gpt2").iterdir()}

    def point_at(url):
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")

    patience = {"HF_HUB_DOWNLOAD_TIMEOUT": 0.3, "HF_HUB_ETAG_TIMEOUT": 5}
    settings = {"HF_HUB_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": False, "HF_HUB_DISABLE_TELEMETRY": True}
    for name, value in (settings | patience).items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr(fetching, "ANSWER_SECONDS", 1)
    with MockHub(files | {"pytorch_model.bin": b"x", "tf_model.h5": b"x"}) as server, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # ours, and never listening
        server.deaf_port = deaf.getsockname()[1]
        server.disconnect = lambda: point_at(f"http://127.0.0.1:{server.deaf_port}")
        point_at(server.url)
        yield server
    huggingface_hub.close_session()


def refusal(name=NAME):
    with pytest.raises(headscope.HeadscopeError) as caught:
        headscope.load(name, device="cpu", progress=lambda *_: None)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_a_download_shows_progress_takes_only_what_is_needed_and_then_asks_nothing(hub):
    reports = []
    online = headscope.load(NAME, progress=lambda share, text: reports.append((share, text)))
    assert set(hub.fetched) == {"config.json", "generation_config.json", "tokenizer.json", WEIGHTS}
    assert any(share == 1 and WEIGHTS in text for share, text in reports)
    hub.asked.clear()
    assert torch.equal(headscope.load(NAME).run(TEXT).logits, online.run(TEXT).logits)
    assert hub.asked == []


@pytest.mark.parametrize(
    ("name", "message"),
    [("test/typo", "Check the spelling"), ("test/gated", "is gated"), ("not a name!", "neither a folder nor")],
)
def test_a_name_that_cannot_be_fetched(name, message, hub):
    assert message in refusal(name)


def test_no_network(hub):
    hub.disconnect()
    assert "Can't reach Hugging Face" in refusal()


def test_a_socks_proxy_without_its_package(hub, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{hub.deaf_port}")
    monkeypatch.setitem(sys.modules, "socksio", None)
    huggingface_hub.close_session()
    assert "pip install socksio" in refusal()


@pytest.mark.parametrize("fault", ["refuses", "hangs", "breaks off", "rubbish"])
@pytest.mark.parametrize("part", ["api", "weights", "xet"])
def test_a_failed_download_says_what_to_try_and_the_next_works(part, fault, hub, tmp_path, monkeypatch, tiny):
    quick = {"RETRY_MAX_ATTEMPTS": "1", "RETRY_BASE_DELAY": "1ms", "READ_TIMEOUT": "300ms"}
    for name, value in quick.items():
        monkeypatch.setenv(f"HF_XET_CLIENT_{name}", value)
    monkeypatch.setenv("HF_XET_CACHE", str(tmp_path / "xet"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", part != "xet")
    monkeypatch.setattr("huggingface_hub.file_download.time", SimpleNamespace(sleep=lambda _: None, time=time.time))
    abort_xet_session()  # a new one reads those settings
    hub.faults, hub.xet = {part: fault}, part == "xet"
    message = refusal()
    assert ("HF_HUB_DISABLE_XET=1" in message) == (part == "xet") == any("/cas" in path for path in hub.asked)
    assert NAME in message
    assert "try again" in message.lower() or "HF_ENDPOINT" in message
    hub.faults, hub.xet = {}, False
    assert torch.equal(headscope.load(NAME, device="cpu").run(TEXT).logits, tiny("gpt2").run(TEXT).logits)


def test_what_cannot_run_is_refused_before_its_weights_are_fetched(hub, monkeypatch):
    hub.files["tokenizer_config.json"] = b'{"tokenizer_class": "OwnTokenizer"}'
    assert "OwnTokenizer" in refusal()
    monkeypatch.setattr(devices, "host_memory", lambda: Memory(10**9, 1000))
    assert "of memory" in refusal()
    assert WEIGHTS not in hub.fetched


@pytest.fixture
def cased(hub, checkpoint, tmp_path):
    """Makes the hub hold a cased BERT, of which another tool has cached all but the tokenizer's settings."""

    def cased(vocabulary_file):
        tokenizer = Tokenizer.from_file(str(checkpoint("bert") / "tokenizer.json"))
        tokenizer.normalizer.lowercase = False
        tokenizer.save(str(tmp_path / "tokenizer.json"))
        tokenizer.model.save(str(tmp_path))
        hub.files = {name: (checkpoint("bert") / name).read_bytes() for name in ("config.json", WEIGHTS)}
        hub.files[vocabulary_file] = (tmp_path / vocabulary_file).read_bytes()
        for name in hub.files:
            huggingface_hub.hf_hub_download(NAME, name)
        hub.files["tokenizer_config.json"] = json.dumps({"do_lower_case": False}).encode()
        hub.fetched.clear()
        return tokenizer.encode(TEXT).ids

    return cased


def test_settings_that_another_tool_left_out_of_the_cache_are_fetched(hub, cased):
    ids = cased("vocab.txt")
    assert headscope.load(NAME).inputs.encode(TEXT).ids == ids
    assert hub.fetched == ["tokenizer_config.json"]


def test_offline_such_a_cache_is_read_as_saved(hub, cased):
    ids = cased("tokenizer.json")
    hub.disconnect()
    assert headscope.load(NAME).inputs.encode(TEXT).ids == ids


def test_offline_a_bare_vocabulary_is_not_guessed_at(hub, cased):
    cased("vocab.txt")
    hub.disconnect()
    assert "lacks tokenizer_config.json" in refusal()


@pytest.fixture
def early(hub):
    """A training checkpoint, on a branch of its own."""
    weights = {name: tensor / 2 for name, tensor in safetensors.torch.load(hub.files[WEIGHTS]).items()}
    hub.branches["step1"] = hub.files | {WEIGHTS: safetensors.torch.save(weights)}
    return f"{NAME}@step1"


def test_a_revision_has_its_own_weights_and_is_cached(hub, early):
    first, last = headscope.load(early), headscope.load(NAME)
    assert torch.equal(first.network.blocks.token_table * 2, last.network.blocks.token_table)
    hub.disconnect()
    again = headscope.load(NAME, revision="step1")
    assert again.name == early
    assert torch.equal(again.run(TEXT).attention, first.run(TEXT).attention)
    assert torch.equal(headscope.load(f"{NAME}@{COMMIT}").run(TEXT).attention, last.run(TEXT).attention)


def test_compare_sets_two_revisions_side_by_side(hub, early):
    with hosting(models=[NAME]):
        app = open_page("experiments", experiment="compare", model=NAME, other_model=early, text=TEXT, layer=1, head=0)
        shown = panel(click(app, "Load this model"), "The difference").figure.values
    last, first = (headscope.load(name).run(TEXT).attention[1, 0] for name in (NAME, early))
    torch.testing.assert_close(shown.nan_to_num(), first - last)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        (f"{NAME}@step9", "no branch, tag or commit named 'step9'"),
        (f"{NAME}@unmirrored", "Check that it has that revision"),
        (f"{NAME}@", "After the @"),
        (f"{NAME}@../other", "After the @"),
        ("bundled@step1", "has no revisions"),
    ],
)
def test_a_wrong_revision_names_the_cause(name, message, hub):
    assert message in refusal(name)


def test_a_cached_model_stays_as_it_is_when_main_moves(hub, early, tiny):
    for name in "config.json", "tokenizer.json", WEIGHTS:
        huggingface_hub.hf_hub_download(NAME, name)
    hub.branches["main"] = hub.branches["step1"]
    for _ in range(2):
        assert torch.equal(headscope.load(NAME, device="cpu").run(TEXT).logits, tiny("gpt2").run(TEXT).logits)
    assert hub.fetched.count(WEIGHTS) == 1


def test_a_mirror_that_serves_only_files_works(hub, tiny):
    hub.faults = {"api": "absent"}
    assert torch.equal(headscope.load(NAME, device="cpu").run(TEXT).logits, tiny("gpt2").run(TEXT).logits)
    assert "Check the spelling" in refusal("test/typo")


def test_offline_mode_and_a_bad_token_are_named(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_expired")
    hub.faults = {"api": "unauthorised"}
    assert "rejected your access token" in refusal()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "HF_HUB_OFFLINE is set" in refusal()


@pytest.mark.parametrize("part", ["api", "file", "weights"])
def test_a_rate_limit_is_named_and_not_waited_out(part, hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.utils._http.time", SimpleNamespace(sleep=lambda _: pytest.fail("it waits")))
    hub.faults = {part: "limits"}
    assert "too many requests" in refusal()


def test_another_kind_of_adapter_is_refused_before_any_weights_are_fetched(hub):
    hub.files |= {"adapter_config.json": b'{"peft_type": "IA3"}', "adapter_model.bin": b"x"}
    assert "IA3" in refusal()
    assert not {WEIGHTS, "adapter_model.bin"}.intersection(hub.fetched)


@pytest.fixture
def embedding(hub, checkpoint, tmp_path):
    """Makes the hub hold an embedding model with a projection, and gives a text's vector by it."""
    folder = old_style(checkpoint("bert"), tmp_path / "embedding", ["cls_token"], torch.nn.Tanh)
    hub.files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}
    return headscope.load(folder).embed(TEXT)


@pytest.mark.parametrize("faults", [{}, {"api": "absent"}])
def test_an_embedding_models_own_files_are_fetched_once(faults, hub, embedding):
    hub.faults = faults
    assert torch.equal(headscope.load(NAME).embed(TEXT), embedding)
    hub.asked.clear()
    assert torch.equal(headscope.load(NAME).embed(TEXT), embedding)
    assert hub.asked == []


@pytest.mark.parametrize("also_cached", [[], ["modules.json"]])
def test_a_copy_without_those_files_opens_offline_but_gives_a_vector_only_online(
    also_cached, hub, embedding, monkeypatch
):
    with monkeypatch.context() as earlier:
        earlier.setattr(fetching, "wanted_files", lambda _: [[name] for name in also_cached])
        headscope.load(NAME)
    with monkeypatch.context() as offline:
        offline.setattr(constants, "HF_HUB_OFFLINE", True)
        model = headscope.load(NAME)
        assert model.run(TEXT).tokens
        with pytest.raises(headscope.HeadscopeError, match="may lack"):
            model.embed(TEXT)
    assert torch.equal(headscope.load(NAME).embed(TEXT), embedding)
    assert hub.fetched.count(WEIGHTS) == 1
