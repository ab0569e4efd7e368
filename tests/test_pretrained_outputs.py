"""Real classifiers, a real chat, and the published direct effects."""

import pytest
import torch
import transformers as hf

import headscope
from headscope.model.catalogue import GPT2, SENTIMENT

import oracle
from pages import hosting, open_page, panel, saved_rows

pytestmark = pytest.mark.pretrained
NER, CHAT = "dslim/bert-base-NER", "HuggingFaceTB/SmolLM2-135M-Instruct"
DRINK = "When Mary and John went to the store, John gave a drink to"


@pytest.mark.parametrize(("name", "kind"), [(SENTIMENT, "SequenceClassification"), (NER, "TokenClassification")])
@torch.no_grad()
def test_logits_and_labels(name, kind):
    text, theirs = "Marie Curie loved Paris.", getattr(hf, f"AutoModelFor{kind}").from_pretrained(name)
    trace = headscope.load(name, device="cpu").run(text)
    expected = theirs(**hf.AutoTokenizer.from_pretrained(name)(text, return_tensors="pt")).logits[0]
    assert oracle.relative(trace.class_logits, expected) < 1e-4
    assert trace.model.labels == list(theirs.config.id2label.values())


def test_the_pages_show_a_class_its_reason_and_tags():
    text = "The acting is wonderful."
    assert panel(open_page("predictions", model=SENTIMENT, text=text), "The model says POSITIVE")
    rows = saved_rows(panel(open_page("why", model=SENTIMENT, text=text), "Which words"))
    assert max(rows, key=lambda row: float(row["effect on the lead of POSITIVE over NEGATIVE"]))["word"] == "wonderful"
    with hosting(models=[NER]):
        rows = saved_rows(panel(open_page("predictions", model=NER, text="She left Paris."), "The model's tags"))
    assert [row["tag"] for row in rows] == ["O", "O", "B-LOC", "O"]


@pytest.mark.parametrize("start", ["", "<|endoftext|>"])
@torch.no_grad()
def test_the_name_movers_write_mary(start):
    trace, theirs = headscope.load(GPT2, device="cpu").run(start + DRINK), hf.GPT2LMHeadModel.from_pretrained(GPT2)
    effects, body = headscope.direct_effects(trace, headscope.token_measure(trace, "Mary", "John")), theirs.transformer
    mary, john = theirs.lm_head.weight[[5335, 1757]]
    scale = oracle.last_block_output(trace, theirs, body.ln_f)[-1].std(correction=0)
    for layer, head, sign in (9, 9, 1), (10, 7, -1), (9, 6, 1):  # as in Wang et al. (2022)
        out, own = body.h[layer].attn.c_proj, slice(64 * head, 64 * head + 64)
        written = oracle.last_block_output(trace, theirs, out)[-1, own] @ out.weight[own]
        expected = float((written - written.mean()) / scale * body.ln_f.weight @ (mary - john))
        assert (effects[layer, head].item(), sign * expected > 0.4) == (pytest.approx(expected, abs=1e-3), True)


def test_smollm2_answers_in_a_chat():
    messages = [{"role": "user", "content": "What is the capital of France?"}]
    trace = headscope.load(CHAT, device="cpu").chat(messages)
    prompt = hf.AutoTokenizer.from_pretrained(CHAT).apply_chat_template(messages, add_generation_prompt=True).input_ids
    assert (trace.token_ids[: len(prompt)], trace.answer) == (prompt, "The capital of France is Paris.")
