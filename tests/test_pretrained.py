"""The real models, against `transformers` and against published findings. Run by `make test-pretrained`."""

from functools import lru_cache

import pytest
import torch
import transformers as hf

import headscope
from headscope.analysis.heads import rank_heads, repeated_random_text
from headscope.model.catalogue import BERT, CATALOGUE, GPT2, SENTIMENT

import oracle

pytestmark = pytest.mark.pretrained

TEXT = "The old lighthouse keeper, who didn't like visitors, painted the door red in 1987."
AWKWARD = [
    TEXT,
    "café 東京 🙂 naïve",
    "  two  spaces,\ta tab\nand a line ",
    "Who won? [SEP] The [MASK] won. <mask> </s> <extra_id_0> <|endoftext|>",
    "She didn’t say “no”. ``Yes'' — ½ ﬁne",
    "我们喜欢图书馆",
    "The dog ran home. " * 60,
]
MPNET, GPT_NEO = "sentence-transformers/all-mpnet-base-v2", "EleutherAI/gpt-neo-125m"  # `transformers` runs the second
NAMES = [*(name for name in CATALOGUE if "/" in name and name != SENTIMENT), "google/flan-t5-small"]
NAMES += [name for name in (MPNET, GPT_NEO) if name not in NAMES]
PYTHIA = "EleutherAI/pythia-70m"


@lru_cache(maxsize=2)
def load(name):
    return headscope.load(name, device="cpu")


@pytest.mark.parametrize("name", NAMES)
def test_identical_to_transformers(name, monkeypatch):
    if name == PYTHIA:  # even in a float64 model, transformers rounds the scores to float32 for the softmax
        monkeypatch.setattr(torch.nn.functional, "softmax", lambda scores, dim, dtype=None: scores.softmax(dim))
    dtype = torch.float64 if name == PYTHIA else torch.float32
    model, tokenizer = headscope.load(name, device="cpu", dtype=dtype), hf.AutoTokenizer.from_pretrained(name)
    for text in AWKWARD:
        encoding = model.inputs.encode(text)
        assert encoding.ids == tokenizer(text).input_ids, text
        assert not any(mark in label for label in encoding.labels for mark in ("Ġ", "▁", "\ufffd", "##"))
    kind = model.config.architecture
    second = {
        "encoder": {"pair": "Nobody came."},
        "decoder": {},
        "encoder-decoder": {"target": "Der Wärter strich die Tür rot."},
    }
    trace = model.run(TEXT, **second[kind])
    if kind == "encoder":
        expected = tokenizer(TEXT, "Nobody came.")
        assert trace.token_ids == expected.input_ids
        if model.config.n_segments > 1:
            assert (
                oracle.their_inputs(trace)["token_type_ids"][0].tolist()
                == tokenizer(TEXT, "Nobody came.", return_token_type_ids=True).token_type_ids
            )
    classes = {
        "encoder": hf.AutoModelForMaskedLM,
        "decoder": hf.AutoModelForCausalLM,
        "encoder-decoder": hf.AutoModelForSeq2SeqLM,
    }
    loader = hf.AutoModel if trace.logits is None else classes[kind]
    found = oracle.errors(trace, loader.from_pretrained(name, attn_implementation="eager", dtype=dtype).eval())
    print(f"\n| {name} | {' | '.join(f'{error:.0e}' for error in found.values())} |")
    assert max(found.values()) < 1e-4, found
    assert name not in CATALOGUE or CATALOGUE[name].architecture == kind


def test_modernbert_past_its_window():
    name = "answerdotai/ModernBERT-base"
    trace = load(name).run(f"{TEXT} " * 12 + "The capital of France is [MASK].")
    assert len(trace.tokens) > 200
    found = oracle.errors(trace, hf.AutoModelForMaskedLM.from_pretrained(name, attn_implementation="eager").eval())
    print(f"\n| {name}, at {len(trace.tokens)} tokens | {' | '.join(f'{error:.0e}' for error in found.values())} |")
    assert max(found.values()) < 1e-4, found
    assert [bool(layer.triu(65).any()) for layer in trace.attention] == [layer % 3 == 0 for layer in range(22)]
    assert trace.model.tokenizer.label(int(trace.logits[-3].argmax())) == "Paris"


def test_chinese_has_a_label_for_each_character_and_spaces_make_words():
    model = load("google-bert/bert-base-chinese")
    assert model.run("我们喜欢图书馆").tokens[1:-1] == list("我们喜欢图书馆")
    assert model.run("我们 喜欢 图书馆").words == ["我们", "喜欢", "图书馆"]


def test_t5_translates():
    assert (
        load("google-t5/t5-small").generate("translate English to German: The house is wonderful.")
        == "Das Haus ist wunderbar."
    )


def test_bert_reads_typed_special_tokens_and_flags_unknown_ones():
    tokens = load(BERT).run("Who won? [SEP] The [MASK] won. 🙂").tokens
    assert tokens == ["[CLS]", "Who", "won", "?", "[SEP]", "The", "[MASK]", "won", ".", "🙂 (unknown)", "[SEP]"]


def test_bert_parses_with_the_bundled_head():
    tree = headscope.parse(load(BERT).run("She didn't go.")).tree
    assert str(tree) == "(TOP (S (NP (PRP She)) (VP (VBD did) (RB n't) (VP (VB go))) (. .)))"


def leaders(scores, count):
    return [str(head) for head, _ in rank_heads(scores, count)]


@pytest.mark.parametrize("seed", [0, 1])
def test_gpt2_has_its_known_heads(seed):
    scores = headscope.head_scores(load(GPT2).run(repeated_random_text(load(GPT2), seed=seed)))
    assert leaders(scores["previous"], 1) == ["4.11"]
    assert leaders(scores["duplicate"], 1) == ["3.0"]
    assert set(leaders(scores["induction"], 4)) == {"5.5", "7.10", "6.9", "5.1"}


def test_patching_finds_the_indirect_object_circuit():
    clean, changed = (
        load(GPT2).run(f"When Mary and John went to the store, {name} gave a drink to") for name in ("John", "Mary")
    )
    effects = headscope.patch_heads(clean, changed, headscope.token_measure(clean, "Mary", "John"))
    assert {"9.9", "8.10", "8.6", "7.9", "7.3", "5.5"} == set(leaders(effects, 6))  # all are in the paper's circuit
    assert leaders(-effects, 1) == ["10.7"]
