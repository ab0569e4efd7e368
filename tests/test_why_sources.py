"""The Why page by passage: an answer's sources, taking passages out, and the heads that fetch."""

import pytest
import torch

import headscope
from headscope.analysis.attribution import spans_of
from headscope.analysis.direct import direct_effects
from headscope.analysis.measures import each_answer_token
from headscope.analysis.removal import can_remove, falls_without
from headscope.analysis.sources import Retrieval
from headscope.app_pages.why import removals
from headscope.app_pages.why.settings import PASSAGE
from headscope.model.sites import parse_head

from haystack import haystack
from pages import change, choose, click, hosting, messages, open_page, panel, panels, saved_rows, widget

TEXT = "The cat sat. The dog ran. The cat ran.\n\nThe dog sat."
NEEDS = "Which passages does it need?"


@pytest.fixture
def why(checkpoint):
    names = "gpt2", "t5", "long", "long-encoder", "bert/text"
    with hosting(models=[str(checkpoint(name)) for name in names]):
        yield lambda name, **link: open_page("why", model=checkpoint(name), **link)


@pytest.fixture
def copying(monkeypatch):
    """A random model copies too little by itself."""
    monkeypatch.setattr(Retrieval, "copies", lambda self, _spelt: bool(self.heads))


def last_column(shown):
    return [float(row[name]) for row in saved_rows(shown) for name in row if name.startswith("fall in")]


@pytest.mark.parametrize(
    ("spelt", "fetched", "telling", "copies"),
    [
        (["Juniper"], [1], [1], True),
        (["the"], [1], [0.05], False),
        (["."], [1], [1], False),
        (["moon"], [0.38], [1], False),
        (["joke", *"abcdef"], [1] + [0] * 6, [1] * 7, False),
        (list("abcdefghijklmnopqrst"), [1] * 3 + [0] * 17, [1] * 20, True),
    ],
)
def test_an_answer_copies_if_enough_of_its_rare_words_were_fetched(spelt, fetched, telling, copies):
    assert Retrieval(None, [], None, torch.tensor(fetched), torch.tensor(telling), None).copies(spelt) == copies


@pytest.mark.parametrize(("name", "link"), [("gpt2", {}), ("gpt2", {"block": "3-1"}), ("bert/text", {})])
def test_any_output_is_shaded_by_passage(why, name, link):
    assert not [each for each in why(name, text="The cat sat.").get("button_group") if each.label == "Unit"]
    shown = panel(choose(why(name, text=TEXT, **link), "Unit", "sentence"), NEEDS)
    trace = shown.provenance.run.trace
    if name == "gpt2":
        measure = headscope.token_measure(trace, int(trace.logits[-1].argmax()))
    else:
        measure = headscope.label_measure(trace, *trace.class_logits.argsort(descending=True)[:2].tolist())
    expected = headscope.attribute(trace, measure, unit="sentence").tolist()
    assert [part.value for part in shown.figure.parts] == pytest.approx(expected, abs=3e-4)


def test_a_measure_that_reads_every_token_keeps_them_all(tiny):
    trace = tiny("bert/answer").run("The cat?", "The cat sat. The dog ran.")
    assert not can_remove(trace, headscope.label_measure(trace, "start", position=6))


def test_slow_removals_wait_for_a_click(why, monkeypatch):
    monkeypatch.setattr(removals, "_UNASKED_COST", 0)
    app = why("gpt2", text=TEXT + " The cat.", unit="sentence")
    assert {part.value for part in panel(app, NEEDS).figure.parts} == {None}
    assert [row["passage"] for row in saved_rows(panel(change(app, {PASSAGE: 1}), NEEDS))] == ["The dog ran."]
    assert len(last_column(panel(click(app, "Take out each of the 4 that are left"), NEEDS))) == 5


def test_a_sentence_of_the_answer_is_explained_alone(why):
    app = why("t5", text=TEXT, target="The cat sat. The dog ran.", unit="sentence")
    shown = panel(choose(app, "Part of the answer", 2), NEEDS)
    trace = shown.provenance.run.trace
    second = slice(trace.target_tokens.index("."), None)  # nothing writes the first token
    falls = falls_without(trace, each_answer_token(trace), spans_of(trace, "sentence"))
    assert last_column(shown) == pytest.approx([float(each[second].sum()) for each in falls], abs=1e-3)
    assert list(shown.facts) == ["Log P(“The dog ran.”)"]


def test_the_answer_is_written_again_without_the_fetching_heads(why, copying):
    app = why("t5", text=TEXT, target="The cat sat. The dog ran.", unit="sentence")
    shown = panel(app, "Which passage did")
    run = shown.provenance.run
    assert [part.value for part in shown.figure.parts] == pytest.approx(headscope.sources(run.trace).tolist())
    shown = panel(click(app, "Answer without them"), "The answer without")
    half = len(shown.heads) // 2
    assert len(set(shown.heads)) == 2 * half
    for heads, row in zip((shown.heads[:half], shown.heads[half:]), shown.figure.rows[1:], strict=True):
        trace = run.under(headscope.Experiment(heads)).trace
        assert row[2] == pytest.approx(headscope.answer_measure(trace)(trace), abs=1e-3)


def test_a_long_chat_is_explained_by_sentence(why):
    app = why("long", text=" ".join([TEXT] * 40), chat=1, length=4, unit="word")
    assert not [*app.error, *app.warning]
    assert (widget(app, "Unit").options, len(panels(app)) > 4) == (["Sentences", "Paragraphs"], True)
    shown = panel(app, "What each head writes")
    trace = shown.provenance.run.trace
    expected = direct_effects(trace, headscope.answer_measure(trace), centred=True).flatten().tolist()
    assert trace.is_long
    assert [float(row["direct effect"]) for row in saved_rows(shown)] == pytest.approx(expected, abs=1e-3)
    assert len(widget(choose(app, "Watch", False), "Predict after").options) < 200


def test_a_long_texts_hidden_word_is_explained_by_sentence(why):
    app = why("long-encoder", text=" ".join([TEXT] * 40) + " The [MASK] sat.", unit="paragraph")
    assert messages([*app.error, *app.warning]) == ""
    assert len(last_column(panel(app, NEEDS))) == 41


@pytest.mark.pretrained
@pytest.mark.parametrize("seed", [100, 104])
def test_smollm_fetches_the_hidden_fact_and_needs_it(seed):
    text, fact, answer = haystack(seed, 850)
    app = open_page("why", model="HuggingFaceTB/SmolLM2-135M-Instruct", chat=1, text=text)
    shown = panel(app, "Which passage did")
    assert answer in shown.provenance.run.trace.answer
    assert max(shown.figure.parts, key=lambda part: part.value).text == fact
    assert f"looked most at “{fact}”" in shown.caption
    needs = panel(app, NEEDS)
    falls = dict(zip((row["passage"] for row in saved_rows(needs)), last_column(needs), strict=True))
    assert falls[fact] > 5
    assert needs.caption.startswith(f"Without “{fact}”, the output falls")
    assert parse_head("18.6") in panel(app, "The heads that fetch").figure.heads
