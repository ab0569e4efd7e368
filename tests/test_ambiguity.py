"""Rival readings against listing every tree, and the pages that follow them by layer and by word."""

import json
from dataclasses import replace
from math import isnan

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from test_chart import every_tree

from headscope.app_pages.syntax import examples, layers, parses, words
from headscope.app_pages.syntax.settings import MARK_FIRST, MARK_LABEL, MARK_LAST, RANK, RIVALS
from headscope.model import native
from headscope.model.experiment import Experiment
from headscope.panels import Run, View
from headscope.syntax import parser as parsers
from headscope.syntax.ambiguity import Reading, likeliest_tree, probabilities, settled_from
from headscope.syntax.chart import span_index
from headscope.syntax.network import ParserConfig, SpanNetwork
from headscope.syntax.parse import Parse
from headscope.syntax.tree import Bracket

from pages import change, click, hosting, messages, open_menu, open_page, panel, saved_rows, view_of

CHAINS = "NP", "S+NP"
TELESCOPE = "I saw the man with the telescope."
ATTACHMENTS = "NP:2-4;NP:2-4,NP:2-7"
read = RIVALS.codec.read


@given(st.integers(1, 4), st.integers(0, 10**6), st.data())
def test_a_reading_agrees_with_brute_force(length, seed, data):
    scores = 3 * torch.randn(length * (length + 1) // 2, 2, generator=torch.Generator().manual_seed(seed))
    parse = Parse(ParserConfig((0,), 1, CHAINS, ("X",)), tuple("abcd"[:length]), scores, (0,) * length)
    possible = [Bracket(label, a, b) for label in ("NP", "S") for b in range(length + 1) for a in range(b)]
    reading = Reading(*(data.draw(st.frozensets(st.sampled_from(possible), max_size=2)) for _ in range(2)))
    trees, table = every_tree(0, length), scores.tolist()
    totals = [sum(table[span_index(a, b, length)][label] for label, a, b in tree) for tree in trees]
    brackets = [{(part, a, b) for label, a, b in tree for part in CHAINS[label].split("+")} for tree in trees]
    shares = zip(torch.tensor(totals, dtype=torch.float64).softmax(0).tolist(), brackets, strict=True)
    fitting = [(share, each) for share, each in shares if reading.has <= each and not reading.lacks & each]

    assert float(probabilities(parse, [reading])) == pytest.approx(sum(share for share, _ in fitting), rel=1e-8, abs=0)
    found = likeliest_tree(parse, reading)
    assert bool(found) == bool(fitting)
    if found:
        share, best = max(fitting, key=lambda each: each[0])
        assert (set(found[0].brackets), found[1]) == (best, pytest.approx(share))


def test_cut_brackets_tell_readings_apart_only_once_they_differ():
    rivals, so_far = read(ATTACHMENTS), frozenset([Bracket("NP", 2, 5)])
    assert [bool(rivals.readings(count)) for count in range(1, 7)] == [False] * 4 + [True] * 2
    assert rivals.readings(5) == [Reading(frozenset(), so_far), Reading(so_far)]
    assert [read("NP:2-7").readings(count) for count in (5, 7)] == [[], read("NP:2-7").readings()]


@pytest.mark.parametrize(("values", "start"), [([0.9, 0.1, 0.8, 0.9], 2), ([0.8, 0.9], 0), ([0.9, 0.6], None)])
def test_a_reading_is_settled_once_it_stays_likely(values, start):
    assert settled_from(values) == start


@pytest.mark.parametrize(
    "experiment", [Experiment(), Experiment([(0, 1), (2, 2)], by="mean"), Experiment(blocked=[(3, 2), (7, 3)])]
)
def test_each_prefix_gets_the_number_that_it_gets_alone(bundled, experiment):
    sentence = Run(bundled, "I saw the man with the dog.", experiment).sentence(0)
    values, _ = words.ByWord(sentence, read("NP:2-7;")).result()
    assert values[:2].isnan().all()
    for count in range(3, 9):
        links = [link for link in experiment.blocked if link.query <= count]
        alone = sentence.under(replace(experiment, blocked=links)).of_words(sentence.words[:count])
        assert float(values[count - 1]) == pytest.approx(alone.parse().confidence(("NP", 2, min(count, 7))), rel=1e-3)


def test_a_runner_up_leads_to_its_layers_and_stays_in_the_link(bundled):
    app = click(open_page("syntax", text=TELESCOPE, syntax="runners"), "Where does it choose between these two?")
    assert app.query_params["rivals"] == "NP:2-7,NP:2-4;NP:2-4"
    sentence, chart = Run(bundled, TELESCOPE).sentence(0), panel(app, "At which layer")
    expected = [sentence.parse(at).confidence(("NP", 2, 7)) for at in (*range(6), None)]
    assert chart.figure.series[0].values.tolist() == pytest.approx(expected, abs=1e-5)
    assert panel(change(app, chart.picks("3")), "After layer 3")
    view = app.session_state["session"].view
    assert view.change({View.model: "other"})[RIVALS] == view[RIVALS]
    assert [view.change(each)[RIVALS] for each in ({View.text: "Hi"}, {RANK: 1})] == [None, None]


def test_a_chosen_phrase_is_followed_alone():
    app = click(open_page("syntax", text=TELESCOPE, phrase="NP:2-4"), "Where is it settled?")
    shown = panel(app, "At which layer")
    assert [each.name for each in shown.figure.series] == ["[NP the man]"]
    assert "the reading with [NP the man] stays above" in shown.caption


@pytest.mark.parametrize(
    ("first", "said"),
    [
        ([0.9, 0.9, 0.1], "At “c” the parser changes"),
        ([0.5, 0.9, 0.9], "passes 70% at “b”"),
        ([0.9, 0.9, 0.6], "never"),
        ([0.9, 0.4, 0.1], "At “b” the parser changes"),
        ([0.9, 0.6, 0.6], "favours reading A until it reads “b”"),
        ([0.9, 0.4, 0.9], "falls to 40%, at “b”"),
        ([torch.nan, 0.8, 0.9], "passes 70% at “b”"),
    ],
)
def test_the_words_verdict_follows_the_numbers(first, said):
    values = torch.tensor([first, [1 - each for each in first]])
    assert said in words._verdict(["A", "B"], values, ("a", "b", "c"))


def test_a_lone_phrase_is_not_mistaken_for_its_own_start():
    app = open_page("syntax", text="They sent the letter to the bank.", syntax="words", phrase="NP:2-7")
    shown = panel(app, "At which word")
    assert shown.figure.series[0].values.isnan().tolist() == [True] * 6 + [False] * 2
    assert "ends on the reading without" in shown.caption


def test_a_lessons_sentence_goes_along_to_the_page():
    app = click(open_page("learn", lesson="phrases", slide=8), "Where does it choose between these two?")
    assert panel(app, "At which layer").provenance.text == "The horse raced past the barn fell ."


def test_an_experiment_is_asked_the_same_question():
    app = open_page("syntax", text="He cut the bread with a knife.", syntax="layers")
    before, rivals = panel(app, "At which layer").figure.series[0], app.query_params["rivals"]
    after = panel(change(app, {View.parts_off: ("positions",)}), "At which layer").figure.series[0]
    assert (after.name, app.query_params["rivals"]) == (before.name, rivals)
    assert not torch.allclose(after.values, before.values)


def test_any_bracket_can_be_marked_and_becomes_a_rival():
    app = change(open_page("syntax", text=TELESCOPE), {MARK_LABEL: "WHPP", MARK_FIRST: 1, MARK_LAST: 2})
    app = click(open_menu(app, "mark"), "Show its probability")
    assert "× 10⁻" in panel(app, "Heads that look inside").facts["Probability of [WHPP saw the]"]
    assert panel(app, "Heads whose removal").figure.rows
    assert ("WHPP", 1, 3, "saw the") in panel(app, "The likeliest tree that has it").table().rows
    app = click(app, "Where does it choose between these two?")
    assert 0 < panel(app, "At which layer").figure.series[1].values[-1] < 1e-5
    assert panel(open_page("syntax", text=TELESCOPE), "Span chart").picks("2,3") == {View.phrase: ("NP", 2, 4)}


@pytest.mark.parametrize("example", examples._EXAMPLES, ids=lambda each: each.language)
def test_an_example_has_its_own_words_and_names(example):
    app = change(open_page("syntax", syntax="words"), example.button.changes)
    assert [each.name[3:] for each in panel(app, "At which word").figure.series] == list(example.names)


@pytest.mark.parametrize(
    ("rivals", "said"),
    [
        ("NP:0-99", "this sentence doesn't have it"),
        ("NP:0-1;;", "at most 2"),
        ("NP:0-1;NP:0-1", "have the same brackets"),
        ("NP:0-2,VP:1-3;NP:0-1", "can build no such tree"),
    ],
)
def test_bad_readings_are_explained(rivals, said):
    app = open_page("syntax", text=TELESCOPE, syntax="words", rivals=rivals)
    assert said in messages([*app.warning, *app.info])


def test_a_words_surprisal_is_that_of_its_tokens_as_typed(checkpoint, tiny):
    folder, text = str(checkpoint("gpt2")), "The cat didn't see the dog, sadly."
    with hosting(models=[folder]):
        app = open_page("syntax", text=f"It rained. {text}", sentence=1, syntax="words", surprisal_model=folder)
    shown, bits = panel(app, "At which word"), tiny("gpt2").run(text).surprisal
    bars = shown.figure.below.values
    assert isnan(bars[0])
    assert float(bars[-1]) == pytest.approx(float(bits[-1]), abs=1e-4)
    assert float(bars.nansum()) == pytest.approx(float(bits[len(tiny("gpt2").run("The").token_ids) :].sum()), abs=1e-3)
    assert [row["last word read"] for row in saved_rows(shown)][2:4] == ["did", "n't"]


@pytest.mark.parametrize("family", ["bert", "gpt2", "t5"])
def test_each_architecture_is_read_word_by_word_and_a_decoder_gives_its_own_surprisal(family, tiny, monkeypatch):
    model = tiny(family)
    probe = SpanNetwork(ParserConfig((0,), model.config.d_model, CHAINS, ("X",))).requires_grad_(False)
    monkeypatch.setattr(parsers, "find_parser", lambda _: parsers.Parser.of_probes([probe], None, derived=False))
    run = Run(model, "The cat saw the dog.", Experiment([(0, 1)]))
    chart = words.by_word(run, view_of(rivals="NP:0-2")).figure
    assert float(chart.series[0].values[-1]) == pytest.approx(
        run.sentence(0).parse().confidence(("NP", 0, 2)), rel=1e-3
    )
    assert (chart.below is not None) == (family == "gpt2")
    if chart.below:
        assert float(chart.below.values[-1]) == pytest.approx(float(run.trace.surprisal[-1]))


def test_the_lines_outlast_a_language_model_that_is_not_offered():
    with hosting("--shared"):
        shown = panel(open_page("syntax", syntax="words", surprisal_model="nobody/nothing"), "At which word")
    assert (shown.figure.below, "The surprisal is left out" in shown.caption) == (None, True)


def test_a_parser_of_a_few_probes_on_derived_trees_says_so(bundled, monkeypatch):
    notes = {"dev_trees": 9, "probe_f1": [1, 2, 3], "control_f1": [1, 1, 1]}
    few = parsers.Parser.of_probes(parsers.require_parser(bundled).probes[:3], notes, derived=True)
    monkeypatch.setattr(parsers, "find_parser", lambda _: few)
    run, view = Run(replace(bundled, name="mine"), TELESCOPE), view_of(layer=5)
    assert all(each in parses.tree(run, view).caption for each in ("probe on layer 1", "derived from dependencies"))
    assert layers.probed_tree(run, view).title == "After layer 2"
    assert list(layers.by_layer(run, view).figure.x.labels) == ["0", "1", "2"]
    assert [each.name for each in layers.scores(run, view).figure.series] == ["mine", "mine, random weights"]


def test_the_models_are_compared_by_their_manifests_alone(bundled, tmp_path, monkeypatch):
    run = Run(bundled, TELESCOPE)
    (tmp_path / "gpt2-probes").mkdir()
    manifest = {"format_version": 1, "notes": {"probe_f1": list(range(12))}}
    (tmp_path / "gpt2-probes" / "probes.json").write_text(json.dumps(manifest))
    monkeypatch.setattr(native, "ASSETS", tmp_path)
    rows = saved_rows(layers.scores(run, View()))
    assert [row["model"] for row in rows] == ["Headscope parser"] * 6 + ["GPT-2"] * 12
    assert [float(row["labelled F1"]) for row in rows[6:]] == list(range(12))
