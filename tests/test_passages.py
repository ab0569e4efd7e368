"""Sentences and paragraphs, where an answer was fetched from, and what it loses without each."""

import pytest
import torch

import headscope
from headscope.analysis.attribution import spans_of

from checkpoints import original

SENTENCES = ["Dr. Lee didn't go (really).", '"Why?" she asked.', "The cat sat on\nthe mat.", "A dog ran home!"]
TEXT = "{} {}\n\n{} {}".format(*SENTENCES)


@pytest.mark.parametrize("family", ["bert", "gpt2", "roberta", "gemma2", "t5"])
def test_sentences_and_paragraphs_are_as_typed(family, tiny):
    trace = tiny(family).run(TEXT, target="It ran." if family == "t5" else None)
    assert (trace.sentences, trace.paragraphs) == (SENTENCES, TEXT.split("\n\n"))


@pytest.mark.parametrize(
    ("text", "sentences", "paragraphs"),
    [
        ("Title\nIt rained. We left.\nThe end", ["Title", "It rained.", "We left.", "The end"], 3),
        ("\n\nOne.\r\n\r\n\r\nTwo.\n", ["One.", "Two."], 2),
        ("他来了。我走了！\n\n好。", ["他来了。", "我走了！", "好。"], 2),
    ],
)
def test_other_layouts(text, sentences, paragraphs, tiny):
    trace = tiny("gpt2").run(text)
    assert (trace.sentences, len(trace.paragraphs)) == (sentences, paragraphs)


def test_a_chats_passages_are_those_of_its_messages(tiny):
    trace = tiny("chat").chat([{"role": "system", "content": "Be brief"}, {"role": "user", "content": TEXT}], 4)
    assert trace.sentences == ["Be brief", *SENTENCES]
    assert trace.paragraphs == ["Be brief", *TEXT.split("\n\n")]
    for unit, count in ("sentence", 5), ("paragraph", 3):
        assert headscope.sources(trace, unit).shape == (count,)
        assert headscope.attribute(trace, headscope.answer_measure(trace), unit=unit).shape == (count,)


def test_each_text_of_a_pair_has_its_own(tiny):
    assert tiny("bert").run("It rained", pair="We left. It sat.").sentences == ["It rained", "We left.", "It sat."]


@pytest.mark.parametrize("family", ["gpt2", "llama", "gemma2"])
def test_a_passage_is_really_taken_out(family, tiny, checkpoint):
    trace = tiny(family).run(f"{TEXT} The cat sat")
    measure = headscope.answer_measure(trace, "sat")
    written = len(measure.positions)

    def log_p(ids):
        with torch.no_grad():
            chances = original(family, checkpoint(family))(torch.tensor([ids])).logits[0].log_softmax(-1)
        return sum(float(chances[at - 1, ids[at]]) for at in range(len(ids) - written, len(ids)))

    ids = trace.token_ids
    spans = spans_of(trace, "sentence")[:-1]
    breaks = [at for at, token in enumerate(trace.tokens) if token == "↵"][:2]  # the blank line stays
    expected = [
        log_p(ids) - log_p([id_ for at, id_ in enumerate(ids) if at in breaks or not start <= at < end])
        for start, end in spans
    ]
    found = headscope.attribute(trace, measure, unit="sentence")
    assert found[:-1].tolist() == pytest.approx(expected, abs=2e-4)
    assert min(map(abs, expected)) > 1e-3


@pytest.mark.parametrize("method", ["occlusion", "integrated"])
@pytest.mark.parametrize("family", ["bert-classifier", "t5"])
def test_other_models_have_a_value_for_each_passage(family, method, tiny):
    trace = tiny(family).run(TEXT, target="It ran." if family == "t5" else None)
    measure = headscope.answer_measure(trace) if family == "t5" else headscope.label_measure(trace, "LABEL_1")
    found = headscope.attribute(trace, measure, method, unit="paragraph")
    assert (found.shape, bool(found.all())) == ((2,), True)


def test_an_unknown_unit_and_a_missing_answer_are_named(tiny):
    trace = tiny("gpt2").run(TEXT)
    with pytest.raises(headscope.HeadscopeError, match="no unit 'line'"):
        headscope.attribute(trace, headscope.token_measure(trace, 5), unit="line")
    with pytest.raises(headscope.HeadscopeError, match="holds no written answer"):
        headscope.sources(trace)
