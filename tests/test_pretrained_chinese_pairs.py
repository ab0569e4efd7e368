"""The Chinese sets of pairs on Chinese BERT."""

import time

import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

import headscope
from headscope.model.catalogue import CHINESE_BERT, GPT2
from headscope.model.native import ASSETS
from headscope.pairs import effects
from headscope.pairs.reading import read_pairs
from headscope.pairs.scoring import Accuracy, ask, margins
from headscope.pairs.sheets import read_sheet

from pages import click, messages, open_page, panel, panels

pytestmark = pytest.mark.pretrained
RIGHT = {"zh-classifiers": 24, "zh-reflexives": 7, "zh-objects": 24}
NOTHING = headscope.Experiment()


@pytest.fixture(scope="module")
def model():
    return headscope.load(CHINESE_BERT, device="cpu", segment=True)


@pytest.fixture(scope="module")
def their_score():
    tokenizer, theirs = AutoTokenizer.from_pretrained(CHINESE_BERT), AutoModelForMaskedLM.from_pretrained(CHINESE_BERT)

    @torch.no_grad()
    def score(text):
        ids = tokenizer(text).input_ids
        hidden = torch.tensor(ids).repeat(len(ids), 1).fill_diagonal_(tokenizer.mask_token_id)
        chances = theirs(hidden).logits.log_softmax(-1)
        return sum(float(chances[at, at, ids[at]]) for at in range(1, len(ids) - 1))

    return score


def asked_of(model, name):
    return [ask(model, pair, NOTHING) for pair in read_pairs(read_sheet("set.tsv", ASSETS / "pairs" / f"{name}.tsv"))]


def test_cutting_into_words_changes_nothing_that_the_model_is_asked(model):
    unsegmented = headscope.load(CHINESE_BERT, device="cpu")
    text = "他昨天买了一本很贵的书。"
    assert len(model.inputs.encode(text).words) < len(unsegmented.inputs.encode(text).words)

    def read(model, name):
        return [(sign, q.encoding.ids, q.positions, q.ids) for each in asked_of(model, name) for sign, q in each.signed]

    for name in RIGHT:
        assert read(model, name) == read(unsegmented, name)


@pytest.mark.parametrize("name", RIGHT)
def test_accuracy_is_as_documented(name, model, their_score):
    asked = asked_of(model, name)
    found = margins(model, asked, NOTHING)
    assert Accuracy.of(found) == (RIGHT[name], 24)
    expected = [their_score(each.pair.good) - their_score(each.pair.bad) for each in asked[:2]]
    assert found[:2].tolist() == pytest.approx(expected, abs=5e-3)


def test_heads_can_be_switched_off_and_patched(model):
    asked = asked_of(model, "zh-classifiers")[:1]
    for study, option in (effects.ablation, "set"), (effects.patching, "z"):
        found = study(model, asked, NOTHING, option, True, lambda _: None)
        assert (found.left_out, bool(found.mean.abs().max() > 0.01)) == ([], True)


def scored(app):
    """A slow machine waits for a click, and then works in the background."""
    if "waits for you" in messages(app.info):
        click(app, "Score 24 pairs")
    deadline = time.monotonic() + 600
    while not panels(app) and time.monotonic() < deadline:
        time.sleep(1)
        app.run()
    return app


def test_the_page_opens_on_the_models_language_and_says_when_they_differ():
    given = {"model": CHINESE_BERT, "experiment": "pairs"}
    accuracy = panel(scored(open_page("experiments", **given)), "24 of 24 right on classifiers in Chinese")
    assert "language" not in accuracy.caption

    own = open_page("experiments", **given, pairs="The keys are here.;The keys is here.")
    assert "doesn't seem to read the language" in panels(own)[1].caption

    app = open_page("experiments", **given, pair_set="objects")
    assert "This set is in English, which Chinese BERT doesn't read" in messages(app.info)
    assert not panels(app)
    first = panels(scored(click(app, "Open GPT-2")))[0]
    assert first.provenance[:2] == (GPT2, "agreement with attractors (model-written)")
