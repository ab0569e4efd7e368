"""Published heads, found by the atlas and by sets of pairs."""

import pytest

import headscope
from headscope.analysis.heads import rank_heads
from headscope.analysis.sweeps import agreement
from headscope.atlas.patterns import describe, headline_examples
from headscope.atlas.scan import numbered
from headscope.atlas.search import holding, word_link
from headscope.atlas.word_classes import CLASSES, word_classes
from headscope.model.catalogue import BERT, CHINESE_BERT, GPT2
from headscope.model.native import ASSETS
from headscope.pairs import effects
from headscope.pairs.reading import read_pairs
from headscope.pairs.scoring import Accuracy, ask, margins
from headscope.pairs.sheets import read_sheet

pytestmark = pytest.mark.pretrained
CORPUS = (ASSETS / "corpus.txt").read_text("utf-8").splitlines()
CHINESE_CORPUS = (ASSETS / "corpus-zh.txt").read_text("utf-8").splitlines()


def first(scores):
    return str(rank_heads(scores, 1)[0][0])


def test_gpt2s_previous_token_and_induction_heads():
    atlas = headscope.scan(headscope.load(GPT2, device="cpu"), CORPUS)
    assert (first(atlas.scores["previous"]), first(atlas.scores["induction"])) == ("4.11", "5.5")
    assert "looks at the previous token" in describe(atlas, 4, 11)
    assert "as an induction head does" in describe(atlas, 5, 5)
    assert [each.query - each.key for each in headline_examples(atlas, 4, 11)] == [1] * 8
    for each in headline_examples(atlas, 5, 5):
        assert each.words[each.key - 1] == each.words[each.query]


def test_berts_determiner_and_pronoun_heads():
    atlas = headscope.scan(headscope.load(BERT, device="cpu"), CORPUS)
    beyond_position = atlas.classes.values - atlas.by_position
    assert first(beyond_position[..., CLASSES.index("determiner"), CLASSES.index("noun")]) == "7.10"
    assert "looks from determiners to the next noun" in describe(atlas, 7, 10)
    for examples, expected in [
        (headline_examples(atlas, 7, 10), ("determiner", "noun")),
        (atlas.class_examples(3, 10, "pronoun", "noun"), ("pronoun", "noun")),
    ]:
        assert len(examples) == 8
        for each, kinds in zip(examples, word_classes([each.words for each in examples]), strict=True):
            assert (CLASSES[kinds[each.query]], CLASSES[kinds[each.key]]) == expected


def test_chinese_berts_heads_follow_chinese_grammar():
    model = headscope.load(CHINESE_BERT, device="cpu", segment=True)
    atlas = headscope.scan(model, CHINESE_CORPUS)
    assert (atlas.count.skipped, first(atlas.scores["previous"]), first(atlas.scores["duplicate"])) == (0, "6.3", "2.6")
    beyond_position = (atlas.classes.values - atlas.by_position)[..., CLASSES.index("measure"), CLASSES.index("noun")]
    assert (first(beyond_position), float(beyond_position.max()) > 0.2) == ("4.9", True)
    assert "looks from particles to the last verb before them" in describe(atlas, 6, 7)
    assert "looks from localizers to the last noun before them" in describe(atlas, 5, 11)

    found = word_link(model, holding(numbered(CHINESE_CORPUS), "但是", "虽然"), "但是", "虽然", None, lambda _: None)
    assert (first(found.weights), found.cases) == ("5.7", 26)
    assert found.weights.max() > 5 * found.chance


def test_the_estimate_follows_exact_patching():
    model, found = headscope.load(GPT2, device="cpu"), {True: 0, False: 0}
    for giver, taker, place, thing in [
        ("John", "Mary", "store", "drink"),
        ("Tom", "James", "park", "ball"),
        ("Dan", "Sid", "shops", "apple"),
        ("Martin", "Amy", "beach", "towel"),
    ]:
        a, b = (
            model.run(f"When {taker} and {giver} went to the {place}, {who} gave the {thing} to")
            for who in (giver, taker)
        )
        for estimate in found:
            found[estimate] += headscope.patch_heads(a, b, headscope.token_measure(a, taker, giver), estimate=estimate)
    assert agreement(*found.values()) >= 0.95


def test_gpt2_finds_indirect_objects_with_its_name_movers():
    model, nothing = headscope.load(GPT2, device="cpu"), headscope.Experiment()
    asked = [
        ask(model, pair, nothing) for pair in read_pairs(read_sheet("objects.tsv", ASSETS / "pairs" / "objects.tsv"))
    ]
    assert Accuracy.of(margins(model, asked, nothing)).share > 0.9
    written = effects.direct(model, asked, nothing, lambda _: None).mean
    assert (first(written) in ("9.9", "9.6"), first(-written)) == (True, "10.7")  # Wang et al. (2022)
