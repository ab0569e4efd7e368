"""Tokenizers against `AutoTokenizer`, over file layouts, settings and awkward texts."""

import json
import random
import shutil

import pytest
import transformers as hf
from tokenizers import Tokenizer, pre_tokenizers

import headscope
from headscope.model.checkpoint import Settings
from headscope.model.tokenizing.loading import load_tokenizers

from checkpoints import sentencepiece_model, write_json

SEEDS = 15
BITS = [
    *"The cat Didn't sat. 2024 0123 café cafe\u0301 NAÏVE 東京 🙂 ``a'' ﬁ ① [E1] [e1] <new> <extra_id_1> >>de<<".split(),
    *["<s>", "</s>", "<mask>", "[MASK]", "[SEP]", "<|endoftext|>", "<unk>", "<pad>"],
    *[" "] * 12,
    *["  ", "\n", "\n\n", "\t", "\u00a0", "\u00ad", "\u200b", "\r\n"],
]
# A family, the class that its tokenizer has, and the vocabulary that it starts from.
KINDS = [
    ("bert", "BertTokenizer", "bert"),
    ("distilbert", "DistilBertTokenizer", "bert"),
    ("gpt2", "BertTokenizer", "bert"),
    ("gpt2", "GPT2Tokenizer", "gpt2"),
    ("llama", "GPT2Tokenizer", "gpt2"),
    ("roberta", "RobertaTokenizer", "gpt2"),
    ("bart", "BartTokenizer", "gpt2"),
    ("gpt_neox", "GPTNeoXTokenizer", "gpt2"),
    ("qwen2", "Qwen2Tokenizer", "gpt2"),
    ("qwen3", "Qwen2Tokenizer", "gpt2"),
    ("llama", "LlamaTokenizer", "tokenizer.model"),
    ("t5", "T5Tokenizer", "spiece.model"),
    ("albert", "AlbertTokenizer", "spiece.model"),
    ("xlm-roberta", "XLMRobertaTokenizer", "sentencepiece.bpe.model"),
    ("bert", "XLMRobertaTokenizer", "sentencepiece.bpe.model"),
    ("camembert", "CamembertTokenizer", "sentencepiece.bpe.model"),
    ("electra", "ElectraTokenizer", "bert"),
    ("gemma2", "GemmaTokenizer", "tokenizer.model"),
    ("mpnet", "MPNetTokenizer", "bert"),
    ("mt5", "T5Tokenizer", "spiece.model"),
    ("opt", "GPT2Tokenizer", "gpt2"),
]
FLAGS = ["do_lower_case", "strip_accents", "tokenize_chinese_chars", "add_prefix_space", "legacy", "keep_accents"]
PIECES = {
    "llama": {"model_type": "bpe", "byte_fallback": True, "vocab_size": 350, "normalization_rule_name": "identity"},
    "t5": {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1},
    "albert": {"pad_id": 0, "unk_id": 1, "bos_id": -1, "eos_id": -1, "control_symbols": ["[CLS]", "[SEP]", "[MASK]"]},
}
PIECES |= {"mt5": PIECES["t5"], "gemma2": PIECES["llama"]}


def awkward_texts(chance, count=25):
    return [
        "a</s>\nb",
        " leading",
        *("".join(chance.choices(BITS, k=chance.randint(1, 9))) + "." for _ in range(count)),
    ]


def write_vocabulary(folder, family, source, checkpoint):
    write_json(folder / "config.json", {"model_type": family})
    if source.endswith(".model"):
        (folder / source).write_bytes(sentencepiece_model(**PIECES.get(family, {})))
    else:
        Tokenizer.from_file(str(checkpoint(source) / "tokenizer.json")).model.save(str(folder))


def random_options(chance, name, source):
    flags = [*FLAGS, *["add_bos_token", "add_eos_token"] * (name != "AlbertTokenizer")]
    options = {flag: chance.random() < 0.5 for flag in chance.sample(flags, 4)} | {"tokenizer_class": name}
    if chance.random() < 0.2:
        options["split_special_tokens"] = True
    if chance.random() < 0.4 and not source.endswith(".model"):
        options["additional_special_tokens"] = ["<new>"]
    if chance.random() < 0.4 and source == "gpt2":
        mask = {"__type": "AddedToken", "content": "<mask>", "lstrip": True, "normalized": False}
        options |= {"mask_token": mask, "bos_token": "<s>"}
    return options


def change_layout(chance, folder, name, options):
    """As people's tools have saved it over the years."""
    layout = chance.choice(["bare", "added_tokens.json", "added_tokens_decoder", "saved", "saved", "map"])
    write_json(folder / "tokenizer_config.json", options)
    theirs = hf.AutoTokenizer.from_pretrained(folder)
    theirs.add_tokens(["[E1]"])
    added = theirs.added_tokens_decoder
    if layout == "added_tokens.json":
        write_json(folder / layout, {str(token): id_ for id_, token in added.items() if id_ >= theirs.vocab_size})
    elif layout == "added_tokens_decoder":
        options[layout] = {id_: token.__getstate__() for id_, token in added.items()}
    elif layout == "map":
        write_json(
            folder / "special_tokens_map.json", {"unk_token": {"content": str(theirs.unk_token), "rstrip": True}}
        )
    elif layout == "saved":  # and then its settings were edited, or it was saved by an older version
        theirs.backend_tokenizer.save(str(folder / "tokenizer.json"))
        options |= {flag: chance.random() < 0.5 for flag in chance.sample(FLAGS, 2)}
        options["tokenizer_class"] = chance.choice([name, f"{name}Fast", "PreTrainedTokenizerFast", None])
    if options["tokenizer_class"] is None:
        write_json(folder / "config.json", json.loads((folder / "config.json").read_text()) | {"tokenizer_class": name})
    write_json(folder / "tokenizer_config.json", options)
    return layout


def ours(folder):
    return load_tokenizers(folder, Settings(json.loads((folder / "config.json").read_text())))[0]


@pytest.mark.parametrize(("family", "name", "source"), KINDS)
def test_the_same_ids_as_auto_tokenizer(family, name, source, checkpoint, tmp_path):
    for seed in range(SEEDS):
        chance, folder = random.Random(f"{family} {name} {seed}"), tmp_path / str(seed)
        folder.mkdir()
        write_vocabulary(folder, family, source, checkpoint)
        options = random_options(chance, name, source)
        layout = change_layout(chance, folder, name, options)
        theirs, tokenizer, texts = hf.AutoTokenizer.from_pretrained(folder), ours(folder), awkward_texts(chance)
        for text, pair in [*((text, None) for text in texts), texts[-2:]]:
            assert tokenizer.encode(text, pair).ids == theirs(text, pair).input_ids, (seed, layout, options, text, pair)


@pytest.mark.parametrize(
    "family",
    [
        "bert",
        "distilbert",
        "roberta",
        "gpt2",
        "llama",
        "qwen2",
        "neox",
        "bart",
        "marian",
        "modernbert",
        "gemma3",
        "mistral",
        "opt",
    ],
)
def test_a_folder_that_names_no_class_gets_its_familys(family, checkpoint, tiny):
    theirs = hf.AutoTokenizer.from_pretrained(checkpoint(family))
    for text in awkward_texts(random.Random(family), 60):
        assert tiny(family).tokenizer.encode(text).ids == theirs(text).input_ids, text


@pytest.mark.parametrize("family", ["mistral", "phi3", "olmo2", "modernbert"])
def test_some_families_run_as_saved_whatever_class_they_name(family, checkpoint, tmp_path):
    folder = shutil.copytree(checkpoint(family), tmp_path / "model")
    shutil.copy(checkpoint("gemma2") / "tokenizer.json", folder)
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": "LlamaTokenizer", "add_bos_token": False})
    theirs, tokenizer = hf.AutoTokenizer.from_pretrained(folder), ours(folder)
    for text in awkward_texts(random.Random(family)):
        assert tokenizer.encode(text).ids == theirs(text).input_ids, text


def test_a_llama_class_over_byte_pieces_runs_as_saved(checkpoint, tmp_path):
    folder = shutil.copytree(checkpoint("llama"), tmp_path / "model")
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": "LlamaTokenizerFast"})
    assert isinstance(ours(folder).backend.pre_tokenizer, pre_tokenizers.ByteLevel)
    assert ours(folder).encode(" The cat").ids == hf.AutoTokenizer.from_pretrained(folder)(" The cat").input_ids


@pytest.mark.parametrize(
    ("family", "file", "content", "message"),
    [
        ("bert", "tokenizer_config.json", {"tokenizer_class": "BertJapaneseTokenizer"}, "tokenizer BertJapanese"),
        ("bert", "tokenizer_config.json", {"auto_map": {"AutoTokenizer": ["own.Own", None]}}, "auto_map"),
        ("llama", "tokenizer_config.json", {"fix_mistral_regex": True}, "fix_mistral_regex"),
        ("gpt2", "tokenizer_config.json", {"tokenizer_class": "T5Tokenizer"}, "T5Tokenizer needs a Unigram"),
        ("marian", "added_tokens.json", {"<new>": 399}, "added tokens in a MarianTokenizer"),
        ("marian", "bpe.codes", {}, "fastBPE tokenizer"),
    ],
)
def test_what_we_do_not_implement_is_refused_by_name(family, file, content, message, checkpoint, tmp_path):
    folder = shutil.copytree(checkpoint(family), tmp_path / "model")
    write_json(folder / file, content)
    with pytest.raises(headscope.HeadscopeError, match=message):
        headscope.load(folder)
