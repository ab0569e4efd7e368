"""Sorting a parser's errors into kinds: the method, the command and the Treebank page."""

import csv
import io
import random
from dataclasses import replace

import pytest

from headscope.app_pages.treebank import settings
from headscope.cli.main import main
from headscope.language import translated
from headscope.model.native import ASSETS
from headscope.syntax import parser as parsers
from headscope.syntax.error_kinds import KINDS, find_errors
from headscope.syntax.error_report import growing, note_on_growth, note_on_labels, report_errors
from headscope.syntax.scoring import positions_without_punctuation, scored_brackets, scored_form
from headscope.syntax.tree import Bracket, Tree
from headscope.syntax.treebank import read_treebank
from headscope.viz.parse_errors import draw_error

from pages import change, choose, click, hosting, messages, open_page, panel, panels, saved_rows, upload, words

SAW = "(S (NP (PRP I)) (VP (VBD saw) {}) (. .))"
MAN, HAT = "(NP (DT a) (NN man))", "(PP (IN with) (NP (DT a) (NN hat)))"
LOW, HIGH = SAW.format(f"(NP {MAN} {HAT})"), SAW.format(f"{MAN} {HAT}")
PARK = "(NP (DT the) (NN park))"
LEFT = "(SBAR (IN as) (S (NP (PRP he)) (VP (VBD left))))"
TRY = "(S (VP (TO to) (VP (VB run) {})))"
CHINESE = "(IP (NP (NN 小猫)) (VP (VV 过) (NP (DNP (NP (NN 村)) (DEG 的)) (NP (NN 马路)))))"
CONLLU = "1\tDogs\t_\tNOUN\t_\t_\t2\tnsubj\t_\t_\n2\tbark\t_\tVERB\t_\t_\t0\troot\t_\t_\n\n"


def tree(text):
    (only,) = read_treebank([text])
    return only


def saw(inside):
    return SAW.format(inside)


@pytest.mark.parametrize(
    ("one", "other", "kind", "brackets", "moved"),
    [
        (LOW, HIGH, "PP attachment", 1, "with a hat"),
        (
            saw(f"(NP {MAN} (PP (IN in) (NP {PARK} {HAT})))"),
            saw(f"(NP {MAN} (PP (IN in) {PARK})) {HAT}"),
            "PP attachment",
            5,
            "with a hat",
        ),
        (saw(TRY.format(LEFT)), saw(f"{TRY.format('')} {LEFT}"), "clause attachment", 6, "as he left"),
        (saw(TRY.format("(ADVP (RB now))")), saw(f"{TRY.format('')} (ADVP (RB now))"), "modifier attachment", 6, "now"),
        (saw(TRY.format(PARK)), saw(f"{TRY.format('')} {PARK}"), "NP attachment", 6, "the park"),
        (
            saw(f"(NP {MAN} (PP (IN in) (NP {PARK} (CC and) {MAN})))"),
            saw(f"(NP (NP {MAN} (PP (IN in) {PARK})) (CC and) {MAN})"),
            "coordination",
            4,
            "and a man",
        ),
        (
            saw("(NP (ADJP (RB very) (JJ old)) (NNS men))"),
            saw("(NP (RB very) (JJ old) (NNS men))"),
            "NP internal",
            1,
            "",
        ),
        (saw(MAN), saw(MAN.replace("NP", "ADJP")), "label", 2, ""),
        (saw(f"(S {MAN})"), saw(MAN), "unary", 1, ""),
        (saw("(ADVP (RB well))"), saw("(RB well)"), "single word", 1, ""),
    ],
)
def test_one_mistake_is_one_error_whichever_tree_is_gold(one, other, kind, brackets, moved):
    for gold, predicted in (tree(one), tree(other)), (tree(other), tree(one)):
        (error,) = find_errors(gold, predicted)
        assert (error.kind, error.brackets) == (kind, brackets)
        assert " ".join(gold.words[slice(*error.moved or (0, 0))]) == moved


def test_what_the_scorer_ignores_is_no_error():
    gold = tree("(S (NP (NML (NN a) (NN b)) (NN c)) (VP (VB d) (PRT (RP e))) (. .))")
    assert not find_errors(gold, tree("(S (NP (NN a) (NN b) (NN c)) (VP (VB d) (ADVP (RB e)) (. .)))"))


def random_brackets(chance, start, end, labels):
    brackets = [Bracket(chance.choice(labels), start, end) for _ in range(chance.choice([0, 1, 1, 1, 2]))]
    if end - start > 1:
        cut = chance.randrange(start + 1, end)
        brackets += random_brackets(chance, start, cut, labels) + random_brackets(chance, cut, end, labels)
    return brackets


@pytest.mark.parametrize(("length", "trials"), [(1, 20), (4, 300), (9, 300), (30, 50), (250, 2), (2000, 1)])
def test_each_wrong_bracket_is_in_exactly_one_error(length, trials):
    chance = random.Random(length)
    for _ in range(trials):
        labels = chance.choice([["NP"], ["NP", "VP"], ["NP", "PP", "S", "PRT", "ADVP", "NML"]])
        tags = chance.choices(["NN", "NN", "CC", "RB", ","], k=length)
        gold, predicted = (Tree.of(["w"] * length, tags, random_brackets(chance, 0, length, labels)) for _ in range(2))
        wanted, found = scored_brackets(gold, gold), scored_brackets(predicted, gold)
        errors, positions = find_errors(gold, predicted), positions_without_punctuation(gold)
        missing = [scored_form(bracket, positions) for error in errors for bracket in error.missing]
        assert sorted(missing) == sorted((wanted - found).elements())
        extra = [scored_form(bracket, positions) for error in errors for bracket in error.extra]
        assert sorted(extra) == sorted((found - wanted).elements())
        for error in errors[:3]:
            drawn = draw_error(gold, predicted, error).svg
            assert (drawn.count(">−"), drawn.count(">+")) == (len(error.missing), len(error.extra))


def test_a_report_counts_labels_and_puts_the_clearest_example_first():
    mislabelled = tree(HIGH.replace("(NP (PRP", "(ADVP (PRP"))
    report = report_errors([(tree(LOW), mislabelled), (tree(LOW), tree(HIGH))])
    assert (report.gold_labels["NP"], report.predicted_labels["NP"], report.matched_labels["NP"]) == (8, 5, 5)
    assert (report.score.precision, report.score.recall) == pytest.approx((100 * 11 / 12, 100 * 11 / 14))
    assert report.confusions == {("NP", "ADVP"): 1}
    assert [each.number for each in report.examples["PP attachment"]] == [2, 1]
    assert not note_on_labels(report, {"S", "NP", "VP", "PP"})
    assert "NP, which 57%" in note_on_labels(report, {"S", "VP", "PP"})


def test_only_a_rise_beyond_chance_is_growth():
    def wrong_at(places):
        return report_errors((tree(LOW), tree(HIGH if at in places else LOW)) for at in range(40))

    assert growing(wrong_at([]), wrong_at(range(7))) == ["PP attachment"]  # seven heads in a row: under 1 in 100
    assert "PP attachment (from 0 to 7)" in note_on_growth(wrong_at([]), wrong_at(range(7)))
    assert growing(wrong_at(range(7)), wrong_at([])) == []
    assert note_on_growth(wrong_at(range(15)), wrong_at(range(15, 40))).startswith("No kind")


@pytest.fixture
def errors(tmp_path, capsys):
    """Runs the command on files with these contents, and gives its rows by type, if any, and its remarks."""

    def run(*gold, predicted=None, flags=()):
        def written(name, text):
            (tmp_path / name).write_text(text, encoding="utf-8")
            return str(tmp_path / name)

        paths = [written(f"gold{at}.ptb", text) for at, text in enumerate(gold)]
        source = ["--device", "cpu"] if predicted is None else ["--predicted", written("predicted.ptb", predicted)]
        status = main(["errors", *paths, *source, *flags])
        out, remarks = capsys.readouterr()
        assert bool(status) != bool(out)
        return {row.pop("type"): [*map(int, row.values())] for row in csv.DictReader(io.StringIO(out))}, remarks

    return run


def test_the_command_sees_through_the_ways_that_trees_are_written(errors):
    gold = '( (S (NP-SBJ-1 (`` ") (-LRB- -LCB-) (NN 1\\/2)) (VP (VBD left) (NP (-NONE- *T*-1)))) )'
    predicted = "(ROOT (S (NP (`` ``) (-LRB- {) (NN 1/2)) (VP (VBD Left))))"
    rows, remarks = errors(
        f"{gold}\n(())\n{LOW}", f"{LOW}\n{LOW}", predicted=f"\ufeff{predicted}\r\n(())\n(())\n\n{HIGH}\n(())"
    )
    assert rows == {kind: [0, 0] for kind in KINDS} | {"PP attachment": [1, 1]}
    assert "Sentence 2: The parser gave no tree" in remarks
    assert "Scored 2 sentences, and skipped 2" in remarks


@pytest.mark.parametrize(
    ("gold", "predicted", "cause"),
    [
        (f"{LOW}\n{LOW}", HIGH, "end before sentence 2. Gold sentences: 2; predicted trees: 1"),
        (LOW, f"{HIGH}\n{HIGH}", "go on after"),
        (LOW, HIGH.replace(" (. .)", ""), "(length 7) in the predicted"),
        (saw(MAN), "(S (NP (DT The) (JJ old) (NN dog)) (VP (VBD ran)) (. .))", "Sentence 1 is “I saw a man .”"),
        (LOW, HIGH[:-1], "predicted.ptb: Line 1"),
        (LOW, "", "predicted.ptb: Found no Penn trees"),
        (LOW, "(())", "No sentence could be scored"),
        (LOW, CONLLU, "takes Penn trees"),
        (CONLLU, "(S (NP (NNS Dogs)) (VP (VBP bark)))", "trained from CoNLL-U"),
        (CONLLU, None, "trained from CoNLL-U"),
    ],
)
def test_files_that_do_not_match_are_refused(errors, gold, predicted, cause):
    rows, remarks = errors(gold, predicted=predicted)
    assert not rows
    assert cause in remarks


def test_the_output_may_not_be_one_of_the_gold_files(errors, tmp_path):
    errors(LOW, HIGH, predicted=f"{LOW}\n{LOW}", flags=["--output", str(tmp_path / "gold1.ptb")])
    assert (tmp_path / "gold1.ptb").read_text() == HIGH


def test_the_command_and_the_page_agree_with_heads_off(errors):
    heads = [f"{layer}.{head}" for layer in range(6) for head in range(8)]
    text = (ASSETS / "examples.ptb").read_text(encoding="utf-8")
    (plain, _), (rows, remarks) = errors(text), errors(text, flags=["--ablate", *heads])
    assert {kind: row[2:] for kind, row in rows.items()} == plain
    shown = panel(open_page("treebank", ablate=",".join(heads)), "Errors by kind")
    assert {row["type"]: int(row["errors"]) for row in saved_rows(shown)} == {
        kind: row[0] for kind, row in rows.items()
    }
    assert shown.caption.startswith("These errors grow")
    assert shown.caption.partition(" Click")[0] in remarks
    assert [bars["name"] for bars in shown.figure.plotly()["data"]] == ["before the change", "after the change"]


def test_a_kind_opens_its_example_and_that_opens_syntax():
    app = upload(open_page("treebank"), "treebank-menu", "a.ptb", LOW.replace("(PP", "(ADJP").encode())
    assert ("ADJP", "PP", 1) in panel(app, "Confused labels").figure.rows
    assert ("ADJP", "adjective phrase", 1, "", "0.0") in panel(app, "Precision and recall").figure.rows
    change(app, panel(app, "Errors by kind").picks("label"))
    assert app.query_params["error_kind"] == "label"
    example = panel(app, "Sentence 1: label")
    assert translated(example.title, "zh").endswith("标签")
    assert ("−ADJP" in example.figure.svg, "+PP" in example.figure.svg) == (True, True)
    assert "ADJP" in panel(click(app, "See both trees on Syntax"), "Gold").copies["Brackets"]


def test_links_to_the_heads_and_models_without_a_parser_open_on_the_heads(checkpoint):
    app = open_page("treebank", label="NP")
    assert panel(app, "The best heads on NP")
    assert panel(choose(app, "Phrase label", "all"), "The best heads on all")
    with hosting(models=[str(checkpoint("bert"))]):
        assert panel(open_page("treebank", model=checkpoint("bert")), "The best heads")
        assert "no parser" in messages(open_page("treebank", model=checkpoint("bert"), treebank="parser").warning)


def test_another_scheme_is_named(errors):
    assert "another scheme" in errors(CHINESE)[1]
    app = upload(open_page("treebank"), "treebank-menu", "a.ptb", CHINESE.encode())
    assert "another scheme" in panels(app)[0].caption
    assert "What does the parser get wrong?" in words(app)


def test_a_parser_of_derived_phrases_is_scored_on_dependencies(errors, monkeypatch):
    rows, remarks = errors(CONLLU, predicted="(S (NP (NOUN Dogs)) (VERB bark))")
    assert (rows["single word"], "derived" in remarks) == ([1, 1], True)
    read = parsers._read_parser
    monkeypatch.setattr(parsers, "_read_parser", lambda *place: replace(read(*place), derived=True))
    rows, remarks = errors(CONLLU + CONLLU.replace("NOUN", "_"))
    assert "Scored 1 sentences, and skipped 1" in remarks
    app = change(open_page("treebank", treebank="heads"), {settings.SECTION: "parser"})
    assert "derived" in panel(upload(app, "treebank-menu", "a.conllu", CONLLU.encode()), "One sentence").caption
