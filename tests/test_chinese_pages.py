"""The app in Chinese, without a browser: no English reaches a page, and two languages share one cache."""

import html
import json
import re
from unittest.mock import patch

import pytest
import streamlit as st

from headscope.language import in_language
from headscope.panels import View
from headscope.panels.passes import ForwardPass
from headscope.panels.wire import panel_json
from headscope.scheduling.cache import Cache
from headscope.ui import server

from english import english_in
from pages import change, click, everything_shown, go_to, hosting, messages, open_page, panels, saved_rows, words
from test_pages import VIEWS

TEXT = "小猫过了马路。"
CHINESE = {
    "gold": "(S (NP (NN 小猫)) (VP (VV 过) (AS 了) (NP (NN 马路))))",
    "other": "小狗过了马路。",
    "corpus": "小猫过了马路。\n小狗看见小猫，小狗跑了。",
}
MORE_VIEWS = [
    ("attention", {"token": 2, "key": 1, "block": "2-1", "off": "scaling", "by": "mean", "ablate_mlp": "0"}),
    ("model", {}),
    ("hand", {}),
    ("train", {}),
    ("why", {"method": "integrated"}),
    ("experiments", {"experiment": "patch", "other": ""}),
    ("experiments", {"experiment": "pairs", "pairs": "小猫过了马路。;小猫过了马了。", "study": "ablate"}),
    ("heads", {"corpus": "", "atlas": "classes"}),
    ("heads", {"corpus": "", "atlas": "words"}),
]
# What Plotly writes, of all that a chart's JSON holds.
_WRITTEN = ("text", "hovertext", "hovertemplate", "name", "ticktext", "labelalias")
# Slots, markup, icons, and what a random model babbles.
_NOT_WORDS = re.compile(r"%\{[^}]*\}|\{\w+\}|<style.*?</style>|<[^>]*>|:material/\w+:|“[a-z ]{30,}”", re.DOTALL)


def strings_in(value):
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings_in(each)
    elif isinstance(value, str):
        yield value


def written_in_chart(value):
    if isinstance(value, list):
        for each in value:
            yield from written_in_chart(each)
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from strings_in(each) if name in _WRITTEN else written_in_chart(each)


def written_in_panel(panel):
    with in_language("zh"):
        data = json.loads(panel_json(panel))
    yield from written_in_chart(data.get("chart"))
    yield from strings_in([data.get(part) for part in ("title", "caption", "facts", "about", "labels", "svg")])
    yield from (cell for row in data.get("table", ()) for cell in row if isinstance(cell, str))
    yield from re.findall(r"\\text\{([^}]* [^}]*)\}", panel.equation)  # one word is a symbol


def written_on_page(app):
    for element in app.main:
        proto = getattr(element, "proto", None)
        proto = proto.popover if element.type == "popover" else proto
        for field in ("label", "placeholder", "help", "body", "text") if element.type != "latex" else ():
            yield from strings_in(getattr(proto, field, None))
        yield from (getattr(option, "content", option) for option in getattr(proto, "options", ()))
    for panel in panels(app):
        yield from written_in_panel(panel)


def english_on(app, given=()):
    texts = {html.unescape(_NOT_WORDS.sub(" ", text)).replace("\\", "") for text in written_on_page(app)}
    return english_in(texts, given)


def vocabulary(model):
    spelt = (model.target_tokenizer.spelling(token) or "" for token in range(model.config.output.vocab_size))
    return " ".join(spelt).replace("Ġ", " ")


@pytest.mark.parametrize(
    ("family", "site"), [("bundled", "self"), ("bert-classifier", "self"), ("neox", "self"), ("t5", "cross")]
)
def test_no_english_reaches_a_chinese_page(family, site, checkpoint, tiny):
    model = "bundled" if family == "bundled" else str(checkpoint(family))
    given = [] if family == "bundled" else [model, vocabulary(tiny(family)), *(tiny(family).labels or ())]
    link = {"model": model, "site": site, "text": TEXT, "target": "小狗跑了。", "language": "zh"}
    found = set()
    with hosting(models=[model]):
        for page, parameters in [*VIEWS, *MORE_VIEWS]:
            parameters = {name: CHINESE.get(name, value) for name, value in parameters.items()}
            for experiment in ({}, {"ablate": "0.1"}) if family == "bundled" else ({"ablate": "0.1"},):
                found |= english_on(open_page(page, **link | experiment | parameters), given)
    assert not found, "\n".join(sorted(found))


@pytest.mark.parametrize("menu", ["hs-save", "hs-switch-off"])
def test_the_menus_are_chinese(menu):
    with hosting():
        app = open_page("attention", text=TEXT, language="zh")
        closed = set(written_on_page(app))
        app.session_state[menu] = True
        assert set(written_on_page(app.run())) > closed
        assert english_on(app) == set()


def test_english_on_a_page_is_noticed():
    with hosting():
        assert "Sentence" in english_on(open_page("attention", text=TEXT))


@pytest.mark.parametrize(
    ("link", "given"),
    [
        ({"layer": 99}, "layer"),
        ({"unit": "x"}, "unit piece word sentence paragraph"),
        ({"text": "猫" * 600}, ""),
        ({"model": "/x"}, ""),
    ],
)
def test_errors_and_notices_are_chinese(link, given):
    with hosting(models=["/x"]):
        app = open_page("attention", **{"text": TEXT, "language": "zh"} | link)
    said = messages([*app.error, *app.warning])
    assert said
    assert english_in([said], [given]) == set()


@pytest.mark.parametrize("page", ["attention", "residual", "why", "syntax", "block", "experiments"])
def test_visitors_in_two_languages_share_the_cache(page):
    def opened(language):
        shown = everything_shown(open_page(page, text="A cat 🙂 sat.", ablate="0.1", language=language))
        return re.sub(r"[0-9a-f]{32}", "", repr(shown))  # the explorer's digest is random

    with hosting():
        server.scheduler().cache = Cache()
        cold = opened("en")
        server.scheduler().cache = Cache()
        chinese = opened("zh")
        with patch.object(ForwardPass, "compute", side_effect=AssertionError):
            assert [opened("en") == cold, opened("zh") == chinese, cold == chinese] == [True, True, False]


def test_an_error_that_one_visitor_caused_is_worded_for_another():
    with hosting():
        said = [messages(open_page("attention", text="a " * 600, language=each).error) for each in ("zh", "en")]
    assert "上限是 512" in said[0]
    assert "the limit is 512" in said[1]


def test_a_table_is_the_same_in_both_languages():
    with hosting():
        english, chinese = (panels(open_page("residual", language=each))[0] for each in ("en", "zh"))
    with in_language("zh"):
        assert saved_rows(chinese) == saved_rows(english)
        assert "norm" in saved_rows(chinese)[0]


def test_one_switch_serves_the_pages_and_the_lessons():
    with hosting():
        app = change(open_page("residual", text="A cat sat."), {View.language: "zh"})
        assert "残差流" in words(app)
        app = go_to(app, "learn")
        assert app.query_params["language"] == "zh"
        app = go_to(change(click(app, "下一步"), {View.language: "en"}), "residual")
        assert "The residual stream" in words(app)
        assert (app.query_params["text"], "language" in app.query_params) == ("A cat sat.", False)


def test_a_chinese_newcomer_is_offered_chinese_bert_where_the_host_has_it():
    def is_offered(*flags, **link):
        with hosting(*flags):
            return "打开中文 BERT" in [each.label for each in open_page("attention", **link).button]

    assert is_offered(language="zh")
    assert not is_offered("--shared", language="zh")
    assert not is_offered(language="zh", text="My own sentence.")
    assert not is_offered()


def test_a_visit_starts_in_the_browsers_language_unless_the_link_has_one():
    with hosting(), patch.object(type(st.context), "locale", "zh-CN"):
        assert "残差流" in words(open_page("residual"))
        app = open_page("residual", language="en")
        assert "The residual stream" in words(app)
        assert app.query_params["language"] == "en"  # so that a reload stays English
