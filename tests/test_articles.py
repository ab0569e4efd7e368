"""Texts that are too long for a model, or for a link."""

import pytest

from headscope.app_pages.learn.lessons import bundled_lessons
from headscope.app_pages.link import LONGEST_VALUE
from headscope.model.errors import InputError
from headscope.panels.examples import examples
from headscope.panels.files import MOST_CHARACTERS, File
from headscope.panels.view import View

from pages import change, choose, click, hosting, messages, open_menu, open_page, panel, panels, widget, words

COUNT = 500
ARTICLE = " ".join(f"The farmer sold {number} sheep." for number in range(COUNT))
ENDLESS = "and the dog ran " * 80 + "home."


def _said(app):
    return messages([*app.error, *app.warning, *app.info])


def _view(app):
    return app.session_state["session"].view


@pytest.mark.parametrize("section", ["tree", "runners", "layers", "words", "induced", "arcs"])
def test_syntax_reads_any_sentence_of_an_article(section):
    app = open_page("syntax", text=ARTICLE, sentence=321, syntax=section)
    assert (_said(app), f"{COUNT} sentences" in words(app)) == ("", True)
    assert panels(app)[0].provenance.run.text == "The farmer sold 321 sheep ."


def test_the_other_trees_follow_the_chosen_sentence():
    for chosen, shown in (100, range(102, 110)), (COUNT - 1, range(COUNT - 8, COUNT)):
        titles = [each.title for each in panels(open_page("syntax", text=ARTICLE, sentence=chosen))]
        assert titles[2:] == [f"Sentence {number}" for number in shown]


def test_the_menus_and_the_banner_need_no_whole_encoding():
    app = open_page("syntax", text=ARTICLE[:2600], ablate="2.1", block="1-2", token=3)
    for menu in "hs-save", "hs-switch-off":
        app.session_state[menu] = True
    app.run()
    assert (list(app.exception), _said(app)) == ([], "")
    assert "blocked links that reach outside it don't apply" in words(app)
    assert panel(app, "After the change") and widget(app, "Switch off heads")


def test_an_articles_sentence_is_split_and_joined_on_its_own():
    app = open_menu(open_page("syntax", text=ARTICLE, sentence=2), "splits")
    starts = tuple(range(6, 6 * COUNT, 6))
    assert len(widget(app, "Split sentence 3 before").options) == 6
    choose(app, "Split sentence 3 before", tuple(sorted({*starts, 14})))
    assert panels(app)[0].provenance.run.text == "The farmer"
    click(open_menu(app, "splits"), "Join it to the next sentence")
    assert (_view(app).starts, _view(app).sentence) == (starts, 2)


def test_one_endless_sentence_is_named_and_spares_the_rest():
    app = open_page("syntax", text=f"Dogs bark. Cats sleep {ENDLESS} Birds sing.")
    assert _said(app).startswith("Sentence 2 is too long for a tree. The sentence has 324 words")
    assert panel(app, "Sentence 3")


def test_a_text_past_the_limit_is_refused():
    app = open_page("syntax", text="a" * (MOST_CHARACTERS + 1))
    assert _said(app) == "The text has 200,001 characters; the limit is 200,000."


def test_a_refusal_leads_to_syntax_or_to_a_model_that_takes_the_text():
    app = open_page("attention", text=ARTICLE)
    assert "the limit is 512" in _said(app)
    assert widget(app, "Open ModernBERT")
    assert panel(click(app, "Open Syntax"), "The parser's tree")
    with hosting("--max-tokens=512"):
        assert "Or open a model" not in words(open_page("attention", text=ARTICLE))
    assert "Or open a model" not in words(open_page("attention", text=ARTICLE * 3))


def test_a_text_that_overflows_its_box_is_counted(bundled):
    text = ARTICLE[:400]
    assert f"has {len(bundled.tokenizer.encode(text))} tokens" in words(open_page("positions", text=text))
    assert "The text has" not in words(open_page("positions"))


@pytest.mark.parametrize("setting", [View.text, View.second_text, View.text_b, View.system, View.target, View.cuts])
def test_a_long_text_survives_a_reload_in_its_own_browser_only(setting):
    first, second = ("é" * LONGEST_VALUE + end for end in "12")
    app = open_page("hand", browser="mine")
    links = [dict(change(app, {setting: text}).query_params) for text in (first, second)]
    for link, text in zip(links, (first, second), strict=True):
        again = open_page("hand", browser="mine", **link)
        assert (_view(again)[setting], _said(again), dict(again.query_params)) == (text, "", link)
    other = open_page("hand", browser="theirs", **links[0])
    assert (_view(other)[setting], f"so long a value for {setting.name}" in _said(other)) == ("", True)


@pytest.mark.parametrize("content", ["One.\n\nTwo é.", "\ufeffOne.\r\n\r\nTwo é.\r\n", "One.\r\rTwo é.\r"])
def test_a_file_is_read_however_it_was_saved(content):
    assert File("a.txt", content.encode()).text() == "One.\n\nTwo é."


@pytest.mark.parametrize(
    ("content", "cause"),
    [("猫。".encode("utf-16"), "isn't UTF-8"), (b" \r\n", "no text"), (b"a" * (MOST_CHARACTERS + 1), "the limit is")],
    ids=["UTF-16", "empty", "huge"],
)
def test_a_bad_file_is_refused(content, cause):
    with pytest.raises(InputError, match=cause):
        File("a.txt", content).text()


def test_a_chat_model_is_offered_the_lessons_article(tiny):
    (article,) = (each for each in examples(tiny("long")) if "article" in each.title)
    changes = article.changes(tiny("long"))
    assert (changes[View.text], changes[View.chat]) == (bundled_lessons()["sources"].steps[0].settings["text"], True)


def test_what_continues_a_long_text_is_quoted(checkpoint):
    folder = checkpoint("long")
    with hosting(models=[folder]):
        app = click(open_page("positions", model=folder, text=ARTICLE[:400]), "Continue")
    added = _view(app).text[400:].strip()
    assert added
    assert f"The model wrote: “{added}”" in words(app)
