"""A finding leads somewhere: a head can be chosen, followed and switched off, and the same output is then compared."""

import re

import pytest

import headscope
from headscope.app_pages import head_actions
from headscope.app_pages.menu import MENU, PAGES
from headscope.model.sites import Head
from headscope.panels.view import View
from headscope.viz.heads import HeadChart, HeadRanking

from pages import change, choose, click, figures, go_to, hosting, messages, open_page, panel, panels, widget, words

TEXT = "The cat saw the dog."
CORPUS = "She saw the cat.\nThe old dog ran home and he saw the dog.\nHe found the old keys."
RANKINGS = [
    ("attention", {}),
    ("syntax", {"phrase": "NP:0-2"}),
    ("why", {}),
    ("why", {"model": "gpt2"}),
    ("experiments", {}),
    ("experiments", {"experiment": "compare", "other": "The cat saw a very old dog."}),
    ("experiments", {"experiment": "patch", "other": "The cat and the dog."}),
    ("experiments", {"experiment": "pairs", "study": "ablate", "model": "gpt2", "pairs": "The cat sat.;The cat ran."}),
    ("treebank", {"treebank_kind": "dependencies", "label": "obj"}),
    ("treebank", {"treebank": "heads"}),
    ("heads", {"atlas": "classes", "corpus": CORPUS, "from_class": "determiner"}),
]


@pytest.fixture(autouse=True)
def folders(checkpoint):
    folders = {family: str(checkpoint(family)) for family in ("bert", "gpt2", "t5", "chat", "bert/text", "bert/tokens")}
    with hosting(models=folders.values()):
        yield folders


def click_head(app, head, action="choose"):
    """What ui/main.py does when the browser reports a click on a head, or in its menu."""
    visitor = app.session_state["session"]
    changes = head_actions.changes(action, head, PAGES[visitor.page], visitor.view)
    return change(app, changes, action in head_actions.ACTIONS and head_actions.ACTIONS[action].page)


def test_the_three_purposes_are_one_click_away():
    assert [page.title for page in MENU[""]][:4] == ["Attention", "Positions", "Residual stream", "Syntax"]


@pytest.mark.parametrize(("page", "link"), RANKINGS)
def test_every_ranking_switches_off_its_top_heads_and_shows_before_and_after(page, link, folders):
    app = open_page(page, text=TEXT, **{name: folders.get(value, value) for name, value in link.items()})
    rankings = [each for each in panels(app) if isinstance(each.figure, HeadRanking)]
    assert rankings
    assert all(len(each.controls) == 1 for each in rankings)
    top = [name for name, value in rankings[0].figure.rows if value > 0][:3]
    click(app, f"Switch off {', '.join(top)}")
    assert app.query_params["ablate"] == ",".join(top)
    assert re.search(r"goes from \S+ to \S+|before and after|before: .* after: |loses \d+ of its", words(app))
    marked = [each.figure.marks.off for each in panels(app) if isinstance(each.figure, HeadChart)]
    assert marked
    assert all({str(head) for head in off} == set(top) for off in marked)


def test_a_head_leads_to_its_attention_its_profile_and_its_arcs_on_the_visitors_text():
    app = open_page("treebank", text=TEXT, treebank_kind="dependencies", label="obj", corpus=CORPUS, reading="rollout")
    head = panel(app, "The best heads on obj").figure.heads[1]
    assert panel(click_head(app, head), f"Arcs of head {head}").provenance.text != "The cat saw the dog ."
    assert panel(click_head(app, head, "arcs"), f"Arcs of head {head}").provenance.text == "The cat saw the dog ."
    assert panels(click_head(app, head, "profile"))[0].title.startswith(f"Head {head} ")
    assert panels(click_head(app, head, "attention"))[1].title == f"Head {head}"
    assert panels(click_head(app, head, "off"))[0].figure.off == {head[:2]}
    assert "ablate" not in click_head(app, head, "on").query_params


def test_a_layer_that_is_off_marks_all_its_heads():
    grid = panel(open_page("residual", residual="writes", ablate_attention=2), "What each head writes").figure
    assert grid.marks.off == {Head(2, head) for head in range(8)}


def test_the_first_screen_shows_a_subject_finding_its_verb_and_a_link_keeps_its_head():
    app = open_page("attention")
    assert re.match("Head 4.5: from “(girl” to “opened|who” to “found)”", panels(app)[2].title)
    assert "Attention lets each word look" in words(choose(app, "Sentence", TEXT))
    assert panels(open_page("attention", layer=2, head=1))[1].title == "Head 2.1"
    assert panels(open_page("attention", head=3))[1].title == "Head 2.3"


@pytest.mark.parametrize(
    ("page", "link"),
    [
        ("syntax", {"syntax": "gold"}),
        ("heads", {"atlas": "words"}),
        ("experiments", {"experiment": "compare"}),
        ("experiments", {"experiment": "patch"}),
    ],
)
def test_a_view_that_needs_input_offers_an_example_that_works(page, link):
    app = open_page(page, **link)
    (example,) = (button.label.replace("\\", "") for button in app.button if button.label.startswith("Try "))
    assert figures(click(app, example))
    assert not [*app.error, *app.info]


def test_the_bundled_models_predictions_lead_to_why(bundled):
    app = open_page("predictions", text=TEXT)
    phrases = panels(app)[0]
    parse = headscope.parse(bundled.run(TEXT))
    assert dict(phrases.figure.rows)["[NP the dog]"] == pytest.approx(parse.confidence(("NP", 3, 5)))
    assert "has the phrase [NP the dog]" in words(change(app, phrases.picks("[NP the dog]"), phrases.leads_to))


def test_a_new_comparison_shows_the_head_that_it_ranks_first_until_another_is_chosen():
    app = choose(
        open_page("experiments", experiment="compare", text=TEXT, layer=0, head=0), "Sentence B", "The dog saw."
    )
    first = panel(app, "The heads that change most").figure.heads[0]
    assert (first != Head(0, 0), panel(app, "A:").title.endswith(f"head {first}")) == (True, True)
    assert panel(click_head(app, Head(0, 0)), "A:").title.endswith("head 0.0")
    assert panel(open_page("experiments", **app.query_params), "A:").title.endswith("head 0.0")


def test_why_explains_what_was_written_and_compares_it_under_an_experiment(folders, tiny):
    model = tiny("gpt2")
    app = click(open_page("why", model=folders["gpt2"], text="The cat"), "Continue")
    trace = panels(app)[0].provenance.run.trace
    (now,) = panels(app)[0].facts.values()
    assert now == f"{headscope.answer_measure(trace)(trace):.3f}"
    assert panels(app)[1].title == "What each part of the answer relied on"
    change(app, {View.attention_off: (headscope.Experiment(attention_layers=[0]).attention_layers)})
    prompt, without = model.inputs.encode("The cat"), headscope.Experiment(attention_layers=[0])
    before, after = (
        model.tokenizer.spell(model.writer.write(prompt, 16, each).ids).strip() for each in (None, without)
    )
    assert f"Output before: “{before}” Output after: “{after}”" in words(app)
    assert f"goes from {now} to {next(iter(panels(app)[0].facts.values()))}" in words(app)
    assert f"The model writes “{after}”. You are watching something else" in words(app)


def test_a_chats_whole_answer_is_watched_but_predictions_leads_to_its_own_token(folders):
    app = open_page("why", model=folders["chat"], chat=1, length=3, text="The cat")
    assert (widget(app, "Watch").value, "all of that is watched" in words(app)) == (True, True)
    token = panels(go_to(app, "predictions"))[0].figure.rows[0][0]
    click(app, "Why? See which words made it say so")
    assert list(panels(app)[0].facts) == [f"Log P({token})"]


@pytest.mark.parametrize(
    ("family", "link", "label", "value"),
    [
        ("gpt2", {"watch": "dog", "versus": "cat"}, "Sentence", "The dog ran"),
        ("bert/text", {}, "Sentence", "The dog ran"),
        ("bert/tokens", {}, "The tag of", 2),
    ],
)
def test_a_rival_stands_beside_what_the_model_says_until_the_text_or_the_word_changes(
    family, link, label, value, folders
):
    app = open_page("why", model=folders[family], text="The cat sat", **link)
    if not link:
        choose(app, "Watch the class", widget(app, "Against").value)
    assert re.search(r"The model('s first choice| says| tags).*You are watching something else", words(app))
    assert "say so" not in panels(app)[0].title
    choose(app, label, value)
    assert (panels(app)[0].title, "something else" in words(app)) == ("Which words made it say so?", False)
    assert not {"watch", "versus"} & set(app.query_params)


def test_patching_watches_the_phrase_on_which_the_sentences_differ_most():
    text = "He fixed the car with a wrench."
    app = open_page("experiments", experiment="patch", text=text, other=text.replace("wrench", "dent"))
    assert widget(app, "Watch the phrase").value == ("NP", 2, 7)
    assert "[NP the car with a wrench]" in panel(app, "The heads that carry most").figure.quantity


def test_blue_means_support_for_words_and_for_heads(folders, tiny):
    app = open_page("experiments", model=folders["gpt2"], text=TEXT, watch="dog", by="mean")
    name, fall = max(panel(app, "The heads that matter most").figure.rows, key=lambda row: row[1])
    trace = tiny("gpt2").run(TEXT)
    measure = headscope.token_measure(trace, "dog")
    without = headscope.Experiment([tuple(map(int, name.split(".")))], by="mean")
    assert fall == pytest.approx(measure(trace) - measure(tiny("gpt2").run(TEXT, experiment=without)), abs=1e-4)
    assert (fall > 0, widget(app, "Replace their output by").value) == (True, "mean")


def test_a_search_shows_examples_of_the_link_that_was_searched_for():
    app = open_page("heads", atlas="classes", corpus=CORPUS, from_class="determiner", to_class="noun")
    head = panel(app, "The heads that look").figure.heads[1]
    links = panel(click_head(app, head), f"Head {head}'s strongest links from determiners to nouns").table().rows
    assert {looking.lower() for _, looking, _, _ in links} == {"the"}
    assert not messages(app.error)


def test_sentence_b_steers_the_patching_view_alone():
    text, other = "He left. He fixed the car with a wrench.", "He left. He fixed the car with a dent."
    app = open_page("experiments", experiment="patch", text=text, other=other)
    assert widget(app, "Watch the phrase").value == ("NP", 2, 7)
    assert panels(go_to(app, "why"))[0].provenance.run.words == ("He", "left", ".")


def test_repeated_phrases_and_sentences_are_told_apart():
    phrases = panels(open_page("predictions", text="The dog saw the cat and the cat."))[0]
    second = phrases.picks("[NP the cat] at word 7")
    assert (phrases.picks("[NP the cat]"), second) == ({View.phrase: ("NP", 3, 5)}, {View.phrase: ("NP", 6, 8)})
    text = "He said that the man who fixed the car with a wrench left early. " * 2
    app = open_page("syntax", text=text, sentence=1, ablate_attention="0,1,2,3")
    assert "Sentence 2: The parser's tree loses" in words(app)


def test_a_rival_is_spelt_as_the_watched_token_is(folders):
    app = open_page("why", model=folders["gpt2"], text="The cat\n", watch="The", versus="The")
    assert list(panels(app)[0].facts.values()) == ["0.000"]


def test_the_banner_follows_a_token_in_the_changed_models_answer(folders):
    app = open_page("why", model=folders["t5"], text="The cat", position=2, ablate="0.0,0.1,1.0")
    ((name, value),) = panels(app)[0].facts.items()
    assert re.search(rf"The {re.escape(name)} goes from \S+ to {value}\.", words(app), re.IGNORECASE)


def test_a_steps_own_page_shows_the_same_attention(folders):
    link = {"site": "decoder", "step": "X_cross", "layer": 1, "head": 2}
    app = open_page("block", model=folders["t5"], text="The cat", **link)
    shown = panels(app)[-1].figure.values
    click(app, "Open its own page")
    assert (app.query_params["site"], panels(app)[1].figure.values.tolist()) == ("cross", shown.tolist())
