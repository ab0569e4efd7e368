"""What someone types with a Chinese input method, and what the pages say to it."""

from dataclasses import replace

import pytest
import torch

import headscope
from headscope.analysis.heads import strongest_link
from headscope.analysis.maps import attention_maps
from headscope.analysis.spelling import not_one_token
from headscope.app_pages.syntax.settings import SECTION
from headscope.language import in_language, translated
from headscope.model.catalogue import CHINESE_BERT
from headscope.model.errors import InputError
from headscope.model.scripts import is_written_in
from headscope.panels import View
from headscope.syntax.treebank import read_one_tree

from pages import change, click, hosting, messages, open_page, panel, panels, saved_rows, upload, widget, words


@pytest.fixture
def bert(checkpoint):
    folder = str(checkpoint("bert"))
    with hosting(models=[folder]):
        yield folder


@pytest.mark.parametrize(
    ("text", "language"),
    [("我在学Transformer。", "zh"), ("She said 你好 to me.", "en"), ("Кошка спит дома, OK.", None)],
)
def test_a_text_s_language_is_that_of_most_of_its_words(bundled, text, language):
    assert [each for each in ("en", "zh") if is_written_in(each, text, bundled)] == [language] * bool(language)


def test_the_strongest_link_is_never_inside_a_word(bundled):
    maps = attention_maps(bundled.run("The antidisestablishment cat"))
    later = next(at for at, tick in enumerate(maps.keys) if tick.continues)
    values = torch.zeros_like(maps.values)
    values[..., later - 1, later], values[..., later, 1] = 0.9, 0.5
    assert strongest_link(replace(maps, values=values), 0, 0) == (later, 1)


@pytest.mark.parametrize(
    ("position", "expected"), [(1, "京 市长 江大桥"), (3, "南京 长 江大桥"), (7, "南京 市长 江大")]
)
def test_hiding_a_token_keeps_the_visitor_s_cuts(bert, position, expected):
    app = open_page("predictions", model=bert, text="南京市长江大桥", cuts="南京 市长 江大桥", position=position)
    app = click(app, "Hide this token")
    assert not app.warning
    assert "Change only the spaces" not in words(app)
    assert app.text_area[1].value.replace("[MASK]", " ").split() == expected.split()


@pytest.mark.parametrize("typed", ["【MASK】", "［MASK］", "[mask]"])
def test_a_mistyped_mask_is_mended_by_a_button(bert, typed):
    app = open_page("predictions", model=bert, text=f"南京市长{typed}", cuts="南京 市长")
    assert f"“{typed}”" in words(app)
    app = click(app, "Change it to [MASK]")
    view = app.session_state["session"].view
    assert (view.text, view.cuts) == ("南京市长[MASK]", "南京 市长")
    assert "ordinary text" not in words(app)


@pytest.mark.parametrize("tree", ["（IP （NP 我） （VP 来））", "(IP （NP 我） (VP 来))", "(IP (NP 我) (VP 来））"])
def test_full_width_brackets_in_a_tree_are_named(tree):
    with pytest.raises(InputError, match="full-width brackets （ ）"):
        read_one_tree(tree, 100)
    assert "".join(read_one_tree("(NP (PU （) (NN A) (PU ）))", 100).words) == "（A）"


def test_a_chinese_page_shows_a_chinese_tree_as_its_example():
    with hosting():
        app = open_page("syntax", language="zh", gold="#", **{SECTION.name: "gold"})
        assert "她" in app.text_area[-1].placeholder
        assert "她" in messages(app.error)


def test_pasted_pairs_without_a_separator_are_told_which_to_use(bert):
    def said(app):
        shown = (translated(text, "zh") for each in panels(app) for text in (each.title, each.caption))
        return " ".join([messages(app.info), *shown])

    pasted = {"model": bert, "experiment": "pairs", "language": "zh"}
    unparted = said(open_page("experiments", pairs="他买了一本书。他买了一条书。", **pasted))
    assert "“；”" in unparted
    assert "文件" not in unparted
    parted = said(open_page("experiments", pairs="The cat ran.；The cat sat.", **pasted))
    assert "没有哪一行" not in parted
    assert "文件" not in parted


def test_the_button_beside_the_cuts_says_what_it_does():
    with hosting():
        app = click(open_page("attention", text="南京市长", cuts="南京 市长"), "Cut automatically")
        assert "cuts" not in app.query_params


def test_attention_says_what_unknown_means(bert):
    app = open_page("attention", model=bert, text="The cat 🙂")
    assert "marked “(unknown)”" in words(app)
    assert "unknown" not in words(change(app, {View.text: "The cat"}))


def test_a_treebank_s_labels_are_spelt_out_but_not_in_its_csv():
    with hosting():
        app = open_page("treebank", treebank="heads")
        assert any(each.startswith("NP: noun phrase") for each in widget(app, "Phrase label").options)
        table = panel(app, "Every label")
        assert ("VP", "verb phrase") in [tuple(row[:2]) for row in table.figure.rows]
        assert "verb phrase" not in str(saved_rows(table))
        assert "VP" in [row["label"] for row in saved_rows(table)]


def test_a_treebank_that_the_model_can_t_read_has_no_findings():
    with hosting():
        tree = "(IP (NP (NN 小猫) (NN 妈妈)) (VP (VV 过) (NP (JJ 大) (NN 马路))))".encode()
        app = upload(open_page("treebank", treebank="heads"), "treebank-menu", "a.mrg", tree)
        caption = panel(app, "The best heads").caption
        assert "found something" not in caption
        assert "baseline" in caption


def test_why_leaves_no_empty_heading_and_advises_one_character(bert, tiny):
    app = open_page("why", model=bert, text="The [MASK] ran.", watch="the cat")
    assert "isn't one token" in messages(app.error)
    assert "Which heads" not in words(app)
    assert "one character" in not_one_token(tiny("bert"), "老师", [5, 6])
    assert "one character" not in not_one_token(tiny("bert"), "teacher", [5, 6])


def test_the_line_from_a_scan_begins_with_its_corpus():
    with hosting():
        corpus = "The cat sat on the mat.\nA dog ran."
        app = open_page("heads", corpus=corpus)
        assert "doing so. Measured over your pasted" in words(change(app, {}, "attention"))


def test_the_offline_page_is_titled_with_the_model_s_title(bundled):
    explorer = headscope.figures.explorer(bundled.run("A cat."))
    with in_language("zh"):
        page = replace(explorer, maps=replace(explorer.maps, model=CHINESE_BERT)).page()
    assert "<title>中文 BERT" in page
