"""A step's own example in Chinese, and the examples of a Chinese model."""

from dataclasses import replace
from unittest.mock import patch

import pytest

from headscope.app_pages.learn.lessons import bundled_lessons
from headscope.model.catalogue import BUNDLED, CHINESE_BERT
from headscope.model.errors import LoadError
from headscope.model.scripts import is_written_in
from headscope.panels.examples import examples, first_sentence, with_model
from headscope.panels.view import FIRST_SENTENCE, View
from headscope.ui import models

from pages import change, click, hosting, open_page, panels, widget, words

LESSON = """format_version = 3
title = "T"
settings = {{ text = "The cat sat.", token = 2 }}
zh.settings = {{ model = '{model}', text = "猫坐下了。" }}
"""
STEP = """[[steps]]
say = {{ en = "About the cat.", zh = "英文的猫。" }}
panels = ["heatmap"]
zh = {{ say = "中文的猫。", settings = {{ layer = 1, head = 0 }} }}
"""
FALLBACK = "改用英文例子"


def lessons_in(folder, model):
    (folder / "cats.toml").write_text((LESSON + 2 * STEP).format(model=model), encoding="utf-8")
    return f"--lessons={folder}"


@pytest.fixture
def model(checkpoint, tmp_path):
    name = str(checkpoint("bert"))
    with hosting("--shared", lessons_in(tmp_path, name), models=[name]):
        yield name


def shown(app):
    assert [*app.error, *app.warning] == []
    (said,) = (each for each in ("About the cat.", "英文的猫。", "中文的猫。") if each in words(app))
    return said, panels(app)[0].provenance.run.text


def test_switching_language_keeps_the_step_and_sets_up_its_example(model):
    app = change(open_page("learn", lesson="cats", slide=1), {View.language: "zh"})
    assert shown(app) == ("中文的猫。", "猫坐下了。")
    assert (app.query_params["slide"], app.query_params["model"], "token" in app.query_params) == ("1", model, False)
    assert shown(open_page("learn", **app.query_params)) == ("中文的猫。", "猫坐下了。")
    assert shown(change(app, {View.language: "en"})) == ("About the cat.", "The cat sat.")


def test_switching_language_keeps_the_learners_sentence(model):
    app = change(open_page("learn", lesson="cats"), {View.text: "The dog ran."})
    assert shown(change(app, {View.language: "zh"}))[1] == "The dog ran."
    assert shown(click(app, "换成中文例子")) == ("中文的猫。", "猫坐下了。")
    assert click(app, "用我的句子").query_params["text"] == "The dog ran."


def test_a_link_to_the_english_example_keeps_the_words_that_are_true_of_it(model):
    link = {**open_page("learn", lesson="cats").query_params, "language": "zh"}
    app = open_page("learn", **link)
    assert (shown(app), shown(app.run()), app.query_params) == (("英文的猫。", "The cat sat."), shown(app), link)
    assert FALLBACK not in words(app)
    assert shown(click(app, "下一步")) == ("中文的猫。", "猫坐下了。")


def test_a_server_without_the_model_gives_the_english_example():
    step = bundled_lessons()["attention"].steps[0]
    with hosting("--shared"):
        for link in {}, step.variants["zh"].settings:
            app = open_page("learn", lesson="attention", language="zh", **link)
            assert ([*app.error, *app.warning], panels(app)[0].provenance.run.text) == ([], step.settings["text"])
            assert (step.say["zh"] in words(app), FALLBACK in words(app)) == (True, True)


def test_a_model_that_fails_is_tried_again_only_when_asked(tmp_path):
    models.request(BUNDLED).result.result()
    with (
        hosting(lessons_in(tmp_path, "some/model"), models=["some/model"]),
        patch.object(models, "load", side_effect=LoadError("No network.")) as load,
    ):
        app = click(open_page("learn", lesson="cats", language="zh"), "下一步").run()
        assert (shown(app), FALLBACK in words(app), load.call_count) == (("英文的猫。", "The cat sat."), True, 1)
        assert (shown(click(app, "重试"))[0], load.call_count) == ("英文的猫。", 2)


def test_slides_use_the_chinese_example_or_say_why_not(run, checkpoint, tmp_path):
    for name, said in (checkpoint("bert"), "中文的猫。"), (tmp_path / "missing", FALLBACK):
        lessons_in(tmp_path, name)
        status, _, errors = run("slides", tmp_path / "cats.toml", "--language=zh", "--output", tmp_path / "cats.html")
        assert (status, errors.count("English examples")) == (0, said == FALLBACK)
        assert said.encode("unicode_escape") in (tmp_path / "cats.html").read_bytes()


def test_a_chinese_model_has_only_chinese_examples(tiny):
    model = replace(tiny("bert"), name=CHINESE_BERT)
    offered = [example.changes(model) for example in examples(model) if example.settings]
    assert all(is_written_in("zh", text, model) for changes in offered for text in changes.values())
    assert (offered[0][View.text], first_sentence(BUNDLED)) == (first_sentence(CHINESE_BERT), FIRST_SENTENCE)


def test_only_an_untouched_example_is_swapped_with_the_models_language(tiny):
    english, chinese = (replace(tiny("bert"), name=name) for name in (BUNDLED, CHINESE_BERT))
    for old, new in (english, chinese), (chinese, english):
        for example in examples(old)[:-1]:
            view = View({View.model: old.name, **example.changes(old)})
            moved = with_model(view, new, new.name)
            assert (moved.text, moved.second_text, moved.text_b) == (first_sentence(new.name), "", "")
            assert with_model(view, old, old.name) == view
            for typed in View.text, View.second_text, View.text_b:
                assert with_model(view.change({typed: "我的 own"}), new, new.name)[typed] == "我的 own"


@pytest.mark.pretrained
def test_chinese_bert_opens_on_a_verb_that_looks_at_its_object():
    app = change(open_page("attention"), {View.model: CHINESE_BERT})
    assert (app.query_params["text"], app.query_params["layer"]) == (first_sentence(CHINESE_BERT), "4")
    assert (widget(app, "From (query)").value, widget(app, "To (key)").value) == (2, 9)  # 买 and 书
    model = panels(app)[0].provenance.run.model
    repeated = examples(model)[-1].changes(model)[View.text].split()
    assert (len(repeated), all(is_written_in("zh", word, model) for word in repeated)) == (50, True)
