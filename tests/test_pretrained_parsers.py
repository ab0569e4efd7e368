"""The tuned parsers that ship, against `peft`, their bases and trees that they never saw."""

from functools import cache

import peft
import pytest
import transformers as hf

import headscope
from headscope.model.catalogue import PARSER_EN, PARSER_ZH, catalogue_base
from headscope.model.native import ASSETS
from headscope.model.reading import read_lines
from headscope.syntax.parser import require_parser
from headscope.syntax.scoring import Score
from headscope.syntax.treebank import read_treebank

import oracle
from pages import click, open_page, panel

pytestmark = pytest.mark.pretrained
TEXTS = {PARSER_EN: "The girl who found the ball opened the door.", PARSER_ZH: "我们的老师买了三本书。"}
load = cache(lambda name: headscope.load(name, device="cpu"))


@pytest.mark.parametrize("name", TEXTS)
def test_peft_opens_the_adapter_and_agrees(name):
    base = hf.AutoModel.from_pretrained(catalogue_base(name), attn_implementation="eager")
    found = oracle.errors(load(name).run(TEXTS[name]), peft.PeftModel.from_pretrained(base, ASSETS / name).eval())
    assert max(found.values()) < 1e-4, found


@pytest.mark.parametrize("name", TEXTS)
def test_tuning_raises_each_probe_above_the_last_and_far_above_its_control(name):
    notes = require_parser(load(name)).notes
    assert notes["probe_f1"][8] > notes["probe_f1"][2] + 5
    assert all(own > control + 15 for own, control in zip(notes["probe_f1"], notes["control_f1"], strict=True))


def test_the_english_parser_finds_the_built_in_trees():
    model, score = load(PARSER_EN), Score()
    for gold in read_treebank(read_lines(ASSETS / "examples.ptb")):
        score.add(gold, headscope.parse(model.run(" ".join(gold.words))).tree)
    assert score.labelled_f1 > 94


@pytest.mark.parametrize("text", ["我们的老师买了三本书。", "我們的老師買了三本書。"])
def test_the_chinese_parser_keeps_the_subject_outside_the_verb_phrase_in_either_script(text):
    tree = headscope.parse(load(PARSER_ZH).run(text)).tree
    phrases = {(label, "".join(tree.words[start:end])) for label, start, end in tree.brackets}
    assert {("NP", text[:5]), ("VP", text[5:-1]), ("NP", text[7:-1]), ("S", text)} <= phrases


def test_compare_shows_what_learning_to_parse_did_to_each_head():
    app = click(open_page("experiments", experiment="compare"), "See what learning to parse did to each head")
    shown = panel(app, "What training changed in each head")
    ours, base = (
        load(name).run(shown.provenance.run.text).attention for name in (PARSER_EN, catalogue_base(PARSER_EN))
    )
    assert shown.figure.values == pytest.approx(((ours - base).abs().sum(-1).mean(-1) / 2).numpy(), abs=1e-4)
    assert "Nothing changes in these layers: 0, 1, 2." in shown.caption
    assert "reads the output of layer 8" in shown.caption
    assert max(head.layer for head in panel(app, "The heads that change most").figure.heads) <= 8
