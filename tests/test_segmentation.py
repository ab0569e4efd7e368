"""Cutting Chinese, and other scripts without spaces, into words."""

import csv
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import headscope
from headscope.atlas.search import holding
from headscope.model.segmentation import Segmenter
from headscope.model.sentences import sentence_starts
from headscope.model.words import spaced_out, split_words, words_at

from pages import choose, click, figures, hosting, messages, open_page, panel, widget, words

TEXT = "那个捡到球的小女孩过了马路，打开了花园的门。"
CUT = "那个 捡 到 球 的 小女孩 过 了 马路 ， 打开 了 花园 的 门 。"


def cut(text, corrected=""):
    return words_at(text, split_words(text, ["[MASK]"], Segmenter(corrected)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (TEXT, CUT),
        ("2004年，他用Python写代码", "2004 年 ， 他 用 Python 写 代码"),
        ("用 Python 和 Java 写代码", "用 Python 和 Java 写 代码"),
        ("中国的首都是[MASK]京。", "中国 的 首都 是 [MASK] 京 。"),
        ("我們喜歡音樂", "我們 喜歡 音樂"),
        ("私は日本語を勉強", "私 は 日本語 を 勉強"),
        ("ฉันชอบกินข้าว", "ฉัน ชอบ กิน ข้าว"),
        ("详见https://a.org。发到b@a.org谢谢", "详见 https://a.org 。 发到 b@a.org 谢谢"),
        ("过马 路", "过 马路"),
        ("She didn't go.", "She did n't go ."),
    ],
)
def test_words(text, expected):
    assert cut(text) == expected.split()


@pytest.mark.parametrize(
    "text", ["我 爱 北京天安门 。", "小 猫 过了 马 路", "研究生 命 起源", "我们\u3000喜欢看\u3000书"]
)
def test_text_that_is_spaced_throughout_keeps_its_grouping(text):
    assert cut(text) == text.split()


def test_a_stray_space_changes_nothing():
    for at in range(len(TEXT)):
        assert cut(f"{TEXT[:at]} {TEXT[at:]}") == CUT.split(), at


@given(st.text("我们喜欢马路𠮷のカーกินa1'， \u3000\n。\u0301\ufe00", max_size=30))
def test_words_cover_the_text_in_order(text):
    spans = split_words(text, (), Segmenter())
    assert all(end <= start for (_, end), (start, _) in pairwise(spans))
    assert "".join("".join(words_at(text, spans)).split()) == "".join(text.split())


def test_a_correction_changes_only_its_own_clause():
    assert spaced_out(TEXT, split_words(TEXT, (), Segmenter())) == CUT
    corrected = CUT.replace("捡 到", "捡到").replace("小女孩", "小 女孩")
    assert cut(TEXT, corrected) == corrected.split()
    assert cut("马路很宽", corrected) == cut("马路很宽")
    two_ways = "南京 市长 江大桥 ， 南京市 长江 大桥"
    assert cut(two_ways.replace(" ", ""), two_ways) == two_ways.split()


def test_a_parse_keeps_the_traces_words():
    trace = headscope.load(device="cpu", segment=True).run("谢谢，再见。")
    assert list(headscope.parse(trace).words) == trace.words == ["谢谢", "，", "再见", "。"]


def test_each_message_of_a_chat_is_spaced_or_not_by_itself(checkpoint):
    messages = [{"role": "system", "content": TEXT}, {"role": "user", "content": "研究生 命 起源"}]
    chat = headscope.load(checkpoint("chat"), device="cpu", segment=True).inputs.encode_chat(messages)
    assert {"马路", "研究生", "命"} <= {word.label for word in chat.words}


def test_a_search_finds_words_past_a_stray_space():
    lines = list(enumerate(["今天 小猫过马路。", "小猫过马 路", "小狗过马路"]))
    assert holding(lines, "小猫", "马路") == lines[:2]


def test_corrections_reach_side_b_and_outlast_a_continuation(checkpoint):
    folder, text, cuts = str(checkpoint("gpt2")), "南京市长江大桥", "南京 市长 江大桥"
    with hosting(models=[folder]):
        link = {"text": text, "cuts": cuts, "unit": "word"}
        compared = open_page("experiments", experiment="compare", other_model=folder, **link)
        sides = [panel(compared, side).figure for side in ("A: ", "B: ")]
        assert [[word for word in side.x.labels if "<" not in word] for side in sides] == [cuts.split()] * 2
        longer = click(open_page("attention", model=folder, **link), "Continue")
        assert [tick.label for tick in figures(longer)[0].maps.keys][:3] == cuts.split()


@pytest.mark.parametrize(
    "sentences",
    [
        ["他来了。", "我走了！", "你呢？"],
        ["他来了。", "“你好。”", "她说。"],
        ["真的吗？！", "是的。"],
        ["他想了想……还是走了；我没走。"],
        ["你来吗?", "我来!", "好的.", "走吧"],
        ["它长3．5米。", "（很长。）", "对。"],
    ],
)
def test_chinese_stops_end_sentences(sentences):
    text = "".join(sentences)
    spans = split_words(text, (), Segmenter())
    assert [spans[at][0] for at in sentence_starts(text, spans)] == [text.index(each) for each in sentences]


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_the_api_cuts_only_when_asked_and_the_model_reads_the_same(family, checkpoint, tiny):
    plain = tiny(family).run("小猫过了马 路。")
    cut = headscope.load(checkpoint(family), device="cpu", segment=True).run("小猫过了马 路。")
    assert (plain.words, cut.words) == (["小猫过了马", "路", "。"], ["小猫", "过", "了", "马路", "。"])
    assert tiny(family).run("马路").words == ["马", "路"]
    assert cut.token_ids == plain.token_ids
    assert cut.attention.equal(plain.attention)


def test_the_commands_cut_only_when_asked(run, tmp_path):
    (source := tmp_path / "lines.txt").write_text("过马路\n", encoding="utf-8")
    assert "马路" not in run("parse", source)[1]
    assert " 马路)" in run("parse", source, "--segment")[1]
    assert run("export", "过马路", "--words", "--segment", "--output", saved := tmp_path / "out.csv")[0] == 0
    assert "马路" in {row["key"] for row in csv.DictReader(saved.read_text("utf-8-sig").splitlines())}


def test_a_visitor_corrects_a_cut_and_a_link_keeps_it():
    def shown(app):
        return [tick.label for tick in figures(app)[0].maps.keys if not tick.special]

    with hosting():
        app = click(open_page("attention", text=TEXT, unit="word"), "Cuts")
        box = app.text_area[1]
        assert (shown(app), box.value) == (CUT.split(), CUT)

        corrected = CUT.replace("小女孩", "小 女孩")
        app = choose(app, box.label, corrected)
        reloaded = open_page("attention", **dict(app.query_params))
        assert shown(app) == shown(reloaded) == corrected.split()
        assert ">女孩<" in figures(open_page("syntax", text=TEXT, cuts=corrected))[0].svg

        app = choose(app, box.label, corrected.replace("女孩", "男孩"))
        assert "Change only the spaces" in words(app)
        assert "男孩" in widget(app, box.label).value

        app = choose(app, "Sentence", "马路很宽。")
        assert "Your cuts between words were for the old text" in messages(app.warning)
        assert "cuts" not in app.query_params
