"""LoRA adapters against `peft`, both those that it writes and those that we do."""

import json
import shutil
from pathlib import Path

import peft
import pytest
import torch
import transformers as hf
from safetensors.torch import load_file, save_file
from test_hub import hub  # noqa: F401

import headscope
from headscope.model import loading, locating, native
from headscope.model.catalogue import CATALOGUE, PARSER_EN, PARSER_ZH, catalogue_base
from headscope.model.linear import Linear
from headscope.model.lora_writing import adapter_parts, check_tunable

import oracle
from checkpoints import FAMILIES, VOCABULARY, original, write_json
from mock_hub import NAME, WEIGHTS
from pages import click, hosting, messages, open_page, panels

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TEXT = "She didn't say no when the lazy cat ran home."
CONFIG, TENSORS = "adapter_config.json", "adapter_model.safetensors"
ADAPTER = "test/adapter"
ONE_OF_EACH = [family for family in FAMILIES if "-" not in family or family in ("distilbert-bare", "opt-narrow")]


def adapt(model, folder, **options):
    """Save an adapter with random weights, and give the model as `peft` runs it, unmerged."""
    torch.manual_seed(1)
    config = peft.LoraConfig(**{"r": 3, "lora_alpha": 5, "target_modules": "all-linear"} | options)
    tuned = peft.get_peft_model(model, config)
    with torch.no_grad():
        for parameter in tuned.parameters():
            if parameter.requires_grad:
                parameter.add_(torch.randn_like(parameter) * 0.1)
    tuned.save_pretrained(folder)
    return tuned.eval()


def run(name):
    model = headscope.load(name, device="cpu")
    return model.run(TEXT, **({"target": "The dog ran."} if model.config.decoder else {}))


def assert_same(name, theirs):
    found = oracle.errors(run(name), theirs)
    assert max(found.values()) < 1e-4, found


def refusal(name):
    with pytest.raises(headscope.HeadscopeError) as caught:
        headscope.load(name, device="cpu")
    return str(caught.value)


def edit(folder, **fields):
    write_json(folder / CONFIG, json.loads((folder / CONFIG).read_text()) | fields)


@pytest.fixture
def tuned(checkpoint, tmp_path):
    return adapt(original("gpt2", checkpoint("gpt2")), tmp_path / "adapter")


@pytest.fixture
def folder(tuned, tmp_path):
    return tmp_path / "adapter"


@pytest.mark.parametrize("family", ONE_OF_EACH)
def test_every_family_matches_peft(family, checkpoint, tmp_path):
    assert_same(tmp_path, adapt(original(family, checkpoint(family)), tmp_path))


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("bert", {"rank_pattern": {"query": 2, r"1\.output.dense": 6}, "alpha_pattern": {"^bert.*value": 11}}),
        ("llama", {"use_rslora": True, "target_modules": ["q_proj"], "layers_to_transform": [1]}),
        ("gpt2", {"use_dora": True, "target_modules": ["c_attn", "c_proj", "wte", "wpe"]}),
        ("neox", {"use_dora": True, "target_modules": r".*(query_key_value|embed_in|embed_out|lm_head)"}),
        ("bert", {"bias": "all"}),
        ("gpt2", {"bias": "lora_only", "lora_bias": True}),
        ("bert", {"target_modules": ["word_embeddings"]}),
        ("roberta", {"target_modules": ["decoder"]}),
        ("bert", {"target_modules": ["query"], "modules_to_save": ["cls", "LayerNorm"]}),
        ("gemma2", {"target_modules": ["embed_tokens"], "modules_to_save": ["norm"]}),
        ("llama3", {"target_modules": ["lm_head"]}),
        ("llama3", {"modules_to_save": ["embed_tokens"]}),
        ("llama3", {"modules_to_save": ["embed_tokens"], "ensure_weight_tying": True}),
        ("llama3", {"target_modules": ["embed_tokens"], "ensure_weight_tying": True}),
        ("t5", {"target_modules": ["embed_tokens", "relative_attention_bias"]}),
        ("bart", {"target_modules": r".*decoder.embed_tokens"}),
    ],
)
def test_options_match_peft(family, options, checkpoint, tmp_path):
    assert_same(tmp_path, adapt(original(family, checkpoint(family)), tmp_path, **options))


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("llama", {}),
        ("llama3", {"target_modules": ["embed_tokens"]}),
        ("gpt2", {"modules_to_save": ["wte"]}),
        ("bert", {}),
        ("bart", {}),
    ],
)
def test_a_larger_vocabulary_comes_with_its_tokenizer(family, options, checkpoint, tmp_path):
    model = original(family, checkpoint(family))
    model.resize_token_embeddings(VOCABULARY + 8, mean_resizing=False)
    theirs = adapt(model, tmp_path, **options)
    tokenizer = hf.AutoTokenizer.from_pretrained(checkpoint(family))
    tokenizer.add_tokens(["lazy cat"])
    tokenizer.save_pretrained(tmp_path)
    assert tokenizer.convert_tokens_to_ids("lazy cat") in run(tmp_path).encodings["blocks"].ids
    assert_same(tmp_path, theirs)


@pytest.mark.parametrize(
    ("family", "task", "kind"),
    [
        ("roberta", "SEQ_CLS", "SequenceClassification"),
        ("roberta", None, "SequenceClassification"),
        ("bert-classifier", "SEQ_CLS", "SequenceClassification"),
        ("distilbert-bare", "SEQ_CLS", "SequenceClassification"),
        ("modernbert", "SEQ_CLS", "SequenceClassification"),
        ("llama", "SEQ_CLS", "SequenceClassification"),
        ("bert", "TOKEN_CLS", "TokenClassification"),
        ("t5", "TOKEN_CLS", "TokenClassification"),
        ("distilbert", "QUESTION_ANS", "QuestionAnswering"),
    ],
)
def test_a_task_head_on_a_base_without_one(family, task, kind, checkpoint, tmp_path):
    options = {"num_labels": 2 if task == "QUESTION_ANS" else 3, "ignore_mismatched_sizes": True}
    model = getattr(hf, f"AutoModelFor{kind}").from_pretrained(checkpoint(family), **options)
    targets = ["query", "dense", "q_lin", "Wqkv", "q_proj", "q"]
    theirs = adapt(
        model, tmp_path, task_type=task, target_modules=targets, modules_to_save=None if task else ["classifier"]
    )
    trace = run(tmp_path)
    output = theirs(**oracle.their_inputs(trace))
    logits = torch.stack([output.start_logits, output.end_logits], -1) if task == "QUESTION_ANS" else output.logits
    assert oracle.relative(trace.class_logits, logits[0].detach()) < 1e-4
    assert trace.config.language_head != "masked"


def test_labels_come_from_a_config_beside_the_adapter_and_a_lost_head_is_refused(checkpoint, tmp_path):
    model = hf.AutoModelForTokenClassification.from_pretrained(checkpoint("bert"), id2label={0: "O", 1: "NAME"})
    adapt(model, tmp_path, task_type="TOKEN_CLS", target_modules=["query"])
    model.config.save_pretrained(tmp_path)
    assert headscope.load(tmp_path).labels == ["O", "NAME"]
    edit(tmp_path, task_type="SEQ_CLS")  # which needs a pooler
    assert "task's head" in refusal(tmp_path)


def test_a_bare_models_adapter_fits_a_checkpoint_with_a_head(checkpoint, tmp_path):
    model = hf.AutoModel.from_pretrained(checkpoint("roberta"))
    theirs = adapt(model, tmp_path, task_type="FEATURE_EXTRACTION")
    trace = run(tmp_path)
    assert oracle.relative(trace["hook_final"], theirs(**oracle.their_inputs(trace))[0][0].detach()) < 1e-4


def test_sixteen_bits_are_rounded_once_after_merging(folder):
    exact, narrow = (headscope.load(folder, device="cpu", dtype=each) for each in (torch.float32, torch.bfloat16))
    matrices = [model.network.blocks.layers[1].attn.k.weight for model in (exact, narrow)]
    assert torch.equal(matrices[0].bfloat16(), matrices[1])


def test_merging_counts_against_free_memory(folder, checkpoint, tiny, monkeypatch):
    weights = sum(
        each.nbytes for each in {each.data_ptr(): each for each in tiny("gpt2").network.parameters()}.values()
    )
    monkeypatch.setattr(loading, "free_bytes", lambda _device: weights)
    headscope.load(checkpoint("gpt2"), device="cpu")
    assert "memory" in refusal(folder)


def test_old_weights_and_a_base_beside_the_adapter_or_in_it(folder, tuned, checkpoint):
    torch.save(load_file(folder / TENSORS), folder / "adapter_model.bin")
    (folder / TENSORS).unlink()
    shutil.copytree(checkpoint("gpt2"), folder.parent / "base")
    for name in "./base", "../base":
        edit(folder, base_model_name_or_path=name)
        assert_same(folder, tuned)
    shutil.copytree(checkpoint("gpt2"), folder, dirs_exist_ok=True)
    for name in None, str(folder):
        edit(folder, base_model_name_or_path=name)
        assert_same(folder, tuned)
    edit(folder, base_model_name_or_path="./moved")  # the checkpoint beside the adapter may be the merged one
    assert "needs its base model" in refusal(folder)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"peft_type": "IA3"}, "IA3"),
        ({"init_lora_weights": "pissa_niter_4"}, "pissa"),
        ({"init_lora_weights": "loftq"}, "loftq"),
        ({"layer_replication": [[0, 2], [1, 3]]}, "layer_replication"),
        ({"alora_invocation_tokens": [5]}, "alora_invocation_tokens"),
        ({"next_years_option": True}, "next_years_option"),
        ({"lora_alpha": "5"}, "lora_alpha"),
        ({"alpha_pattern": {"(": 2}}, "alpha_pattern"),
        ({"r": 4}, "aren't those that"),
        ({"use_dora": True}, "aren't those that"),
        ({"base_model_name_or_path": None}, "doesn't name its base"),
        ({"base_model_name_or_path": "./gone"}, "holds no model"),
        ({"base_model_name_or_path": str(native.ASSETS / "bundled")}, "not a plain checkpoint"),
    ],
)
def test_what_we_cannot_follow_is_refused_by_name(fields, said, folder):
    edit(folder, **fields)
    assert said in refusal(folder)


def test_tensors_that_fit_nothing_are_refused(folder, checkpoint):
    tensors = load_file(folder / TENSORS)
    save_file(tensors | {"base_model.model.v_head.weight": torch.ones(1, 32)}, folder / TENSORS)
    assert "v_head.weight" in refusal(folder)
    save_file({name: tensor / 0 for name, tensor in tensors.items()}, folder / TENSORS)
    assert "finite" in refusal(folder)
    save_file(tensors, folder / TENSORS)
    edit(folder, base_model_name_or_path=str(checkpoint("llama")))
    assert "no such tensor" in refusal(folder)


def publish(server, folder, **fields):
    edit(folder, **{"base_model_name_or_path": NAME} | fields)
    server.others[ADAPTER] = {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("api", [None, "absent"])
def test_an_adapter_on_the_hub_gets_its_bases_revision_and_then_opens_offline(api, hub, folder, tuned):  # noqa: F811
    hub.branches["old"] = dict(hub.files)
    hub.files[WEIGHTS] = b"main has moved on"
    hub.faults["api"] = api
    publish(hub, folder, revision="old")
    assert_same(ADAPTER, tuned)
    hub.asked.clear()
    assert_same(ADAPTER, tuned)
    assert hub.asked == []


def test_an_adapter_on_the_hub_cannot_open_a_folder(hub, folder, checkpoint):  # noqa: F811
    publish(hub, folder, base_model_name_or_path=str(checkpoint("gpt2")))
    assert "author's computer" in refusal(ADAPTER)


def test_another_models_adapter_is_refused_before_the_base_is_downloaded(hub, checkpoint, tmp_path):  # noqa: F811
    adapt(original("modernbert", checkpoint("modernbert")), tmp_path / "deeper")
    publish(hub, tmp_path / "deeper")
    assert "no such tensor" in refusal(ADAPTER)
    assert WEIGHTS not in hub.fetched


def test_a_link_to_an_adapter_downloads_nothing_unasked(hub, folder):  # noqa: F811
    publish(hub, folder)
    with hosting("--shared"):
        assert "This server offers only" in messages(open_page("attention", model=ADAPTER).error)
    app = open_page("attention", model=ADAPTER)
    assert hub.asked == []
    assert not click(app, "Load this model").error
    assert WEIGHTS in hub.fetched
    with hosting("--shared", "--allow", ADAPTER):
        assert not open_page("attention", model=ADAPTER).error
        assert "This server offers only" in messages(open_page("attention", model=NAME).error)


def save(folder, parts):
    folder.mkdir(parents=True, exist_ok=True)
    native.save_folder(folder, parts)


def random_factors(model):
    torch.manual_seed(2)
    block = model.network.blocks.layers[1].named_modules(prefix="blocks.layers.1")
    return {
        name: (
            (torch.randn(2, each.in_features) / 4).half().float(),
            (torch.randn(each.out_features, 2) / 4).half().float(),
        )
        for name, each in block
        if isinstance(each, Linear)
    }


@pytest.mark.parametrize(
    "family", "bert roberta distilbert distilbert-bare modernbert gpt2 neox phi3 llama opt t5 bart".split()
)
def test_peft_opens_what_we_write(family, tiny, checkpoint, tmp_path):
    factors = random_factors(tiny(family))
    save(tmp_path, adapter_parts(str(checkpoint(family)), factors))
    trace = run(tmp_path)
    for name, (a, b) in factors.items():
        before, after = (model.network.get_submodule(name).weight for model in (tiny(family), trace.model))
        torch.testing.assert_close(after, before + b @ a)
    theirs = peft.AutoPeftModel.from_pretrained(tmp_path).eval()
    assert set(peft.get_peft_model_state_dict(theirs)) == set(load_file(tmp_path / TENSORS))
    output = theirs(**oracle.their_inputs(trace))
    final = output.encoder_last_hidden_state if trace.config.decoder else output.last_hidden_state
    assert oracle.relative(trace["hook_final"], final[0].detach()) < 1e-4


def test_bases_that_cannot_be_tuned(folder, checkpoint):
    check_tunable(str(checkpoint("bert")))
    for base, said in ("bundled", "own models"), (folder, "an adapter"), (checkpoint("albert"), "share their weights"):
        with pytest.raises(headscope.HeadscopeError, match=said):
            check_tunable(str(base))


def test_a_folder_has_the_earliest_version_that_holds_it(checkpoint, tmp_path):
    base = str(checkpoint("bert"))
    for segment, version in (False, 1), (True, 3):
        save(tmp_path / str(version), native.pointer_parts(base, segment=segment))
        assert json.loads((tmp_path / str(version) / native.MANIFEST).read_text())["format_version"] == version
        assert (headscope.load(tmp_path / str(version)).tokenizer.segmenter is not None) == segment


@pytest.mark.parametrize("name", [CONFIG, TENSORS, native.PROBES_WEIGHTS])
def test_each_part_is_guarded(name, tiny, checkpoint, tmp_path):
    parts = adapter_parts(str(checkpoint("bert")), random_factors(tiny("bert")))
    save(tmp_path / "whole", parts | {native.PROBES_MANIFEST: {}, native.PROBES_WEIGHTS: b"probes"})
    (tmp_path / name).write_bytes(b"{}")
    with pytest.raises(headscope.HeadscopeError, match="already holds"):
        native.refuse_if_taken(tmp_path)
    shutil.copy(tmp_path / name, tmp_path / "whole")
    assert "was saved with" in refusal(tmp_path / "whole")


def test_compare_credits_training_only_between_a_model_and_its_base(tiny, checkpoint, tmp_path):
    base, one, other = str(checkpoint("bert")), str(tmp_path / "one"), str(tmp_path / "other")
    for name in one, other:
        save(Path(name), adapter_parts(base, random_factors(tiny("bert"))))

    def maps(model, **link):
        app = open_page("experiments", experiment="compare", model=model, other_model=one, text=TEXT, **link)
        return [each.figure.values for each in panels(app) if each.title.startswith("What training changed")]

    with hosting(models=[base, one, other]):
        (moved,) = maps(base)
        assert maps(other) == maps(base, ablate="0.1") == []
    torch.testing.assert_close(moved, (run(one).attention - run(base).attention).abs().sum(-1).mean(-1) / 2)


def test_the_tuned_parsers_open_by_name_unless_a_folder_has_it(tiny, checkpoint, tmp_path, monkeypatch):
    parts = adapter_parts(str(checkpoint("bert")), random_factors(tiny("bert")), segment=True)
    save(tmp_path / "assets" / PARSER_ZH, parts)
    monkeypatch.setattr(locating, "ASSETS", tmp_path / "assets")
    monkeypatch.chdir(tmp_path)
    model = headscope.load(PARSER_ZH)
    assert (model.name, model.folder) == (PARSER_ZH, tmp_path / "assets" / PARSER_ZH)
    assert model.tokenizer.segmenter
    assert "no revisions" in refusal(f"{PARSER_ZH}@main")
    shutil.copytree(checkpoint("gpt2"), PARSER_ZH)
    assert headscope.load(PARSER_ZH).config.causal


@pytest.mark.parametrize("name", [PARSER_EN, PARSER_ZH])
def test_a_tuned_parser_downloads_only_its_base_which_a_link_may_open_anyway(name):
    entry, base = CATALOGUE[name], CATALOGUE[catalogue_base(name)]
    assert (entry.megabytes, entry.language) == (base.megabytes, base.language)
