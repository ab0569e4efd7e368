"""What the model card says of the bundled model's heads, on texts that it never saw."""

import pytest
import torch

import headscope
from headscope.analysis.maps import attention_maps
from headscope.model.native import ASSETS

CORPUS = (ASSETS / "corpus.txt").read_text("utf-8").splitlines()
BEFORE = " ".join(CORPUS[:12])


def diffuse(model, texts):
    largest = torch.stack([model.run(text, keep=[]).attention.amax(-1).mean(-1) for text in texts]).mean(0)
    return (largest < 0.25).nonzero().tolist()


def test_few_heads_are_diffuse_in_short_texts_or_long(bundled):
    assert len(diffuse(bundled, [text for text in CORPUS if 10 <= len(text.split()) <= 25][:40])) <= 8
    long = [" ".join(CORPUS[at : at + 13]) for at in range(0, 65, 13)]
    assert min(len(bundled.inputs.encode(text)) for text in long) >= 120
    assert len(diffuse(bundled, long)) <= 8


@pytest.mark.parametrize("before", ["", BEFORE], ids=["alone", "after 120 tokens"])
@pytest.mark.parametrize(
    ("head", "text", "looking", "seen"),
    [
        ((0, 4), "Mary met John, and later Mary left.", "Mary", "Mary"),
        ((4, 2), "The doctor said that she would call.", "she", "doctor"),
        ((3, 4), "The farmer quickly sold his sheep.", "sold", "farmer"),
        ((4, 4), "We bought fresh apples and ripe pears.", "pears", "apples"),
        ((4, 5), "The keys to the cabinet vanished.", "keys", "vanished"),
        ((5, 3), "He fixed the car with a wrench.", "wrench", "fixed"),
    ],
)
def test_a_taught_head_finds_its_link(head, text, looking, seen, before, bundled):
    trace = bundled.run(f"{before} {text}", keep=[])
    weights = attention_maps(trace, unit="word", hide_special=True).values[head].fill_diagonal_(0)
    row = max(at for at, word in enumerate(trace.words) if word == looking)
    assert trace.words[weights[row].argmax()] == seen


def test_a_phrase_can_attach_to_its_noun(bundled):
    trees = (headscope.parse(bundled.run(f"He fixed the car with a {thing}.")).tree for thing in ("dent", "wrench"))
    assert [("NP", 2, 7) in tree.brackets for tree in trees] == [True, False]
