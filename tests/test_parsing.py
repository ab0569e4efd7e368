"""The bundled parser, and heads against treebanks."""

import pytest
import torch

import headscope
from headscope.model.native import ASSETS
from headscope.syntax.induction import default_induction, distances, tree_from_gaps, word_attention
from headscope.syntax.parser import require_parser
from headscope.syntax.phrases import kept_inside
from headscope.syntax.scoring import Score
from headscope.syntax.survey import survey
from headscope.syntax.tree import Bracket
from headscope.syntax.treebank import Dependencies, read_lines, read_trees


@pytest.fixture(scope="module")
def examples():
    return list(read_trees(read_lines(ASSETS / "examples.ptb")))


def parse(model, text):
    return headscope.parse(model.run(text))


def test_raw_text_is_split_as_in_a_treebank(bundled):
    assert (
        str(parse(bundled, "She didn't go.").tree)
        == "(TOP (S (NP (PRP She)) (VP (VBD did) (RB n't) (VP (VB go))) (. .)))"
    )


def test_brackets_are_escaped_and_read_back(bundled):
    tree = parse(bundled, "Tea (green) helps.").tree
    assert "-LRB- -LRB-" in str(tree)
    assert "-RRB- -RRB-" in str(tree)
    assert list(read_trees([str(tree)])) == [tree]


def test_curly_quotes_give_the_same_tree(bundled):
    curly, straight = (parse(bundled, text).tree for text in ("She didn’t say “no”.", 'She didn\'t say "no".'))
    assert (curly.brackets, curly.tags) == (straight.brackets, straight.tags)


def test_both_attachments_lead_the_ranking(bundled):
    ranked = parse(bundled, "I saw the man with the telescope.").ranked(2)
    assert {Bracket("NP", 2, 7) in tree.brackets for tree, _ in ranked} == {True, False}
    assert 1 >= sum(probability for _, probability in ranked) > 0.5


def test_a_long_sentence_states_the_limit(bundled):
    with pytest.raises(headscope.HeadscopeError, match=r"300 words; the limit for trees is 250"):
        parse(bundled, "a " * 300)


def test_a_survey_in_batches_equals_sentences_one_by_one(bundled, examples):
    report = survey(bundled, examples)
    parser_score, induced = Score(), Score()
    for gold in examples:
        trace = bundled.tracer.trace({"blocks": bundled.inputs.encode_words(gold.words)}, headscope.Experiment())
        parser_score.add(gold, require_parser(bundled).parse(trace).tree)
        induced.add(
            gold,
            tree_from_gaps(gold.words, distances(word_attention(trace.attention[2, 3], trace.encodings["blocks"]))),
        )
    assert report.parser_score == parser_score
    assert parser_score.labelled_f1 > 88
    assert float(report.results["all"].scores[2, 3]) == pytest.approx(induced.unlabelled_f1, abs=0.2)
    assert [miss.f1 for miss in report.worst] == sorted(miss.f1 for miss in report.worst)


@pytest.mark.parametrize(("from_head", "offset"), [(False, "+1"), (True, "-1")])
def test_dependency_accuracy_follows_clark(from_head, offset, bundled):
    sentence = Dependencies(
        ("The", "zebra", "saw", "a", "cat"), (1, 2, -1, 4, 2), ("det", "nsubj", "root", "det", "obj")
    )
    report, trace = survey(bundled, [sentence], from_head=from_head), bundled.run("The zebra saw a cat")
    picks = (word_attention(trace.attention, trace.encodings["blocks"]) - torch.eye(5)).argmax(-1)
    pairs = [(1, 0), (4, 3)] if from_head else [(0, 1), (3, 4)]
    assert torch.equal(
        report.results["det"].scores, 50.0 * sum(picks[..., asker] == answer for asker, answer in pairs).double()
    )
    assert report.results["det"].baselines == {f"best fixed offset ({offset})": 100}
    assert "root" not in report.results


def test_even_attention_keeps_just_the_chance_share_inside(bundled):
    even = [(lambda name: name.endswith("scores"), lambda scores, hook: scores.zero_())]
    shares, chance = kept_inside(bundled.run("The old man sat on the bed", hooks=even), 0, 3)
    assert chance == pytest.approx(2 / 6)
    torch.testing.assert_close(shares, torch.full_like(shares, chance))


def test_every_model_has_default_heads(bundled, tiny):
    assert len({head.layer for head in default_induction(bundled).heads}) > 1
    assert {head.layer for head in default_induction(tiny("gpt2")).heads} == {1}


def test_confidence_takes_a_plain_tuple(bundled):
    parse = headscope.parse(bundled.run("The dog barked at the man."))
    assert parse.confidence(("NP", 0, 2)) > 0.9 > 0.1 > parse.confidence(("NP", 1, 3))
