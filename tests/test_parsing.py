"""The bundled parser, and heads against treebanks."""

import pytest
import torch

import headscope
from headscope.model.native import ASSETS
from headscope.model.reading import read_lines
from headscope.syntax.induction import default_induction, distances, tree_from_gaps, word_attention
from headscope.syntax.parser import require_parser
from headscope.syntax.phrases import kept_inside
from headscope.syntax.scoring import Score
from headscope.syntax.survey import survey, survey_parser
from headscope.syntax.tree import Bracket
from headscope.syntax.treebank import Dependencies, read_trees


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
    errors = survey_parser(bundled, examples)
    assert errors.score == parser_score
    assert [miss.f1 for miss in errors.worst] == sorted(miss.f1 for miss in errors.worst)


@pytest.mark.parametrize(("direction", "offset"), [("dependent", "+1"), ("head", "-1"), ("later", "-1")])
def test_dependency_accuracy_follows_clark(direction, offset, bundled):
    sentence = Dependencies(
        ("The", "zebra", "saw", "a", "cat"), (1, 2, -1, 4, 2), ("det", "nsubj", "root", "det", "obj")
    )
    report, trace = survey(bundled, [sentence], direction=direction), bundled.run("The zebra saw a cat")
    picks = (word_attention(trace.attention, trace.encodings["blocks"]) - torch.eye(5)).argmax(-1)
    pairs = [(1, 0), (4, 3)] if direction != "dependent" else [(0, 1), (3, 4)]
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


def test_a_decoders_links_are_scored_from_their_later_word(run, tmp_path, tiny, checkpoint):
    links = [("The", 2, "det"), ("cat", 3, "nsubj"), ("ran", 0, "root"), ("home", 3, "obj")]
    rows = (
        f"{at}\t{word}\t_\t_\t_\t_\t{head}\t{relation}\t_\t_\n" for at, (word, head, relation) in enumerate(links, 1)
    )
    (tmp_path / "a.conllu").write_text("".join(rows))
    command = "heads", tmp_path / "a.conllu", "--model", checkpoint("gpt2")
    _, out, err = run(*command)
    trace = tiny("gpt2").run("The cat ran home")
    picks = (word_attention(trace.attention, trace.encodings["blocks"]) - torch.eye(4)).argmax(-1)
    later_to_earlier = {"det": (1, 0), "nsubj": (2, 1), "obj": (3, 2)}
    scored = [row.split(",") for row in out.splitlines()[1:] if ",all," not in row]
    assert len(scored) == 3 * 12
    for layer, head, relation, score, *_ in scored:
        later, earlier = later_to_earlier[relation]
        assert float(score) == 100 * (picks[int(layer), int(head), later] == earlier)
    assert "Each link is scored from its later word" in err
    assert "misses every link whose head comes first" in run(*command, "--direction", "head")[2]


def test_parse_warns_of_a_script_that_the_model_does_not_read(run, tmp_path, checkpoint):
    (tmp_path / "a.txt").write_text("The cat sat.\n\n猫坐在垫子上。\nКот сидит.\n", encoding="utf-8")
    for options in (), ("--model", checkpoint("bert"), "--method", "attention"):
        status, out, err = run("parse", tmp_path / "a.txt", *options)
        assert (status, len(out.splitlines())) == (0, 4)
        assert "line 3 is in a script that this model doesn't read" in err
        assert "Lines in such a script: 2." in err
