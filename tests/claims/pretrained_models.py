"""The lessons on GPT-2 and SmolLM2."""

import pytest

import headscope
from headscope.analysis.heads import rank_heads, repeated_random_text
from headscope.analysis.readings import projected_norms

from .slide import claim, strongest
from pages import panels

CAT = "The museum's cat is called Captain Marmalade."


@claim("induction", 1)
def it_continues_the_list(s):
    assert s["Next token after “window”"].figure.rows[0][0] == "cloud"


@claim("induction", 2)
def a_previous_token_head(s):
    assert s.lines.diagonal(-1).min() > 0.9


@claim("induction", 3)
def a_duplicate_token_head(s):
    token, row = s.pinned
    assert token == strongest(row) == "window"


@claim("induction", 4)
def an_induction_head(s):
    assert s.first.selection.token is None  # a pin would hide the other tokens' lines
    assert (s.first.maps.queries[-1].label, s.first.maps.keys[s.lines[-1].argmax()].label) == ("window", "cloud")
    assert not s.lines[:10].argmax(-1).any()


@claim("induction", 5)
def induction_heads_come_after_layer_4(s):
    assert s.first.scores.title == "induction"
    assert min(head.layer for head, _ in rank_heads(s.first.scores.values, 5)) > 4


@claim("induction", 6)
def induction_heads_do_the_copying(s):
    scores = headscope.head_scores(s.trace.model.run(repeated_random_text(s.trace.model)))["induction"]
    assert {head for head, _ in rank_heads(scores, 5)} == set(s.view.heads_off)
    before = float(s.clean.logits[-1].softmax(-1).max())
    assert f"before: “cloud” {before:.1%}" in s.banner
    assert dict(s.first.rows)["cloud"] < before / 10


@claim("induction", 7)
def the_matrices_fit(s):
    assert s.first.rows[0][0] == "4.11"
    assert s.first.rows[0][1] > 2 * s.first.baseline[1]


def edges(s):
    return {row[:2] for row in panels(s.app)[0].table().rows}


def senders(s):
    return [name.removeprefix("head ") for name, _ in s["What feeds"].figure.rows]


def last_row(s, row=-1):
    chart = s["Where head"].figure
    return chart.values[row].nan_to_num(), list(chart.x.labels)


@claim("induction", 8)
def the_note_enters_the_keys(s):
    assert {("4.11", "5.5 k"), ("4.11", "6.9 k"), ("4.11", "mlp 4"), ("6.9", "output")} <= edges(s)


@claim("induction", 9)
def a_real_run_agrees(s):
    assert senders(s)[:2] == ["feed-forward 4", "4.11"]


@claim("induction", 10)
def other_heads_stand_in(s):
    cloud, previous = s.clean.tokens.index("cloud"), headscope.head_scores(s.clean)["previous"]
    assert s.trace.model.run(s.view.text, ablate=[(4, 11)]).attention[5, 5, -1, cloud] > 0.9
    assert s.first.values[-1, cloud] < 0.6
    assert all(previous[head[:2]] > 0.3 for head in s.view.heads_off)


@claim("circuit", 1)
def a_name_mover_feeds_the_output(s):
    assert senders(s)[0] == "9.9"
    b = s.trace.model.run(s.view.text_b)
    assert headscope.token_measure(b, "Mary", "John")(b) < 0


@claim("circuit", 2)
def it_looks_at_mary_and_copies(s):
    weights, tokens = last_row(s)
    assert all(weights[tokens.index("Mary")] > weights[at] for at, token in enumerate(tokens) if token == "John")
    assert "copies" in panels(s.app)[1].title


@claim("circuit", 3)
def four_heads_feed_its_queries(s):
    assert set(senders(s)[:4]) == {"7.3", "7.9", "8.6", "8.10"}


@claim("circuit", 4)
def they_look_at_the_repeat(s):
    weights, tokens = last_row(s)
    assert (int(weights.argmax()), tokens[9], senders(s)[0]) == (9, "John", "5.5")


@claim("circuit", 5)
def an_induction_head_marks_the_repeat(s):
    weights, tokens = last_row(s, 9)
    assert tokens[weights.argmax()] == "went"


@claim("circuit", 6)
def the_best_edges_hold_the_chain(s):
    assert len(edges(s)) == 40
    assert {("5.5", "8.6 v"), ("8.6", "9.9 q"), ("9.9", "output")} <= edges(s)


@claim("circuit", 7)
def it_takes_a_few_hundred(s):
    best, chance = (dict(zip(s.first.x.labels, each.values, strict=True)) for each in s.first.series)
    assert (best["40"] < 50, best["400"] > 100, abs(chance["400"]) < 5) == (True, True, True)


@claim("explanation", 1)
def it_says_mary(s):
    assert s.first.rows[0][0] == "Mary"


@claim("explanation", 2)
def most_weight_is_on_the_first_token(s):
    assert (s.first.selection.token, s.first.selection.layer) == (len(s.lines) - 1, 9)
    assert s.pinned[1]["When"] > 0.5


@claim("explanation", 3)
def by_norm_mary_wins(s):
    lengths = projected_norms(s.trace, "v")[s.view.layer].mean(0)
    assert s.pinned[1]["Mary"] > s.pinned[1]["When"]
    assert lengths[0] < lengths[1:].min() / 5


@claim("explanation", 4)
def head_10_7_looks_at_mary(s):
    assert s.pinned[1]["Mary"] > 0.5


@claim("explanation", 5)
def yet_it_opposes_her(s):
    assert s.last.quantity == "fall in log P(Mary) − log P(John)"
    assert dict(s.last.rows)["10.7"] < -0.5
    assert "Blue heads support the output" in s["Effect of switching off"].caption
    assert str(s.first.marks.chosen) == str(s.last.marks.chosen) == "10.7"
    mary, john = (s.trace.model.tokenizer.encode(f" {name}").ids[0] for name in ("Mary", "John"))
    without = s.trace.model.run(s.view.text, experiment=headscope.Experiment(heads=[(10, 7)]))
    before, after = (each.logits[-1, mary] - each.logits[-1, john] for each in (s.clean, without))
    assert float(before - after) == pytest.approx(dict(s.last.rows)["10.7"], abs=0.01)


@claim("explanation", 6)
def patching_agrees(s):
    effects = s["Patching by head"].figure.values
    assert effects[9, 9] > 0.3
    assert effects[10, 7] == effects.min() < -0.3
    assert str(s.first.marks.chosen) == "10.7"


@claim("sources", 1)
def the_heads_look_at_the_one_sentence_that_names_the_cat(s):
    assert "The model wrote: “The cat is called Captain Marmalade.”" in s.banner
    assert [part.text for part in s.first.parts if " cat " in part.text] == [CAT, "What is the cat called?"]
    assert max(s.first.parts, key=lambda part: part.value).text == CAT


@claim("sources", 2)
def the_answer_needs_that_sentence_most(s):
    (sentence, fall), *others = s.last.rows
    assert "The museum's cat" in sentence
    assert fall > max(other for _, other in others)


@claim("sources", 3)
def eight_late_heads_fetch_most(s):
    config = s["The heads that fetch most"].provenance.run.model.config
    assert (len(s.first.rows), config.n_layers * config.n_heads) == (8, 270)
    assert min(int(head.split(".")[0]) for head, _ in s.first.rows) >= config.n_layers / 2


@claim("sources", 4)
def the_fetching_heads_matter_more_than_random_ones(s):
    answers, (whole, fetching, random) = zip(*(row[1:] for row in s.first.rows), strict=True)
    assert ["Marmalade" in answer for answer in answers] == [True, False, False]
    assert whole - fetching > 2 * (whole - random) > 0
