"""Chinese text on the Syntax and Treebank pages, with models that have no parser for it."""

from collections import Counter

import pytest

from headscope.language import message_of, translated
from headscope.model.catalogue import CHINESE_BERT, PARSER_ZH, model_title
from headscope.model.errors import InputError
from headscope.syntax.treebank import describe_dropped, read_treebank

from pages import click, messages, open_page, panel, panels, upload, widget, words

TEXT = "我们喜欢在图书馆看书。"
GOLD = "(IP (NP (PN 我们)) (VP (VV 喜欢) (NP (JJ 新) (NN 小说))) (PU 。))"
ROWS = (
    ("我", 2, "nsubj"),
    ("买", 0, "root"),
    ("三", 4, "nummod"),
    ("本", 5, "clf"),
    ("小说", 2, "obj"),
    ("。", 2, "punct"),
)
CONLLU = "".join(
    f"{at}\t{word}\t_\t_\t_\t_\t{head}\t{relation}\t_\t_\n" for at, (word, head, relation) in enumerate(ROWS, 1)
).encode()
WARNING = "The model can't read this sentence's language"


@pytest.mark.parametrize(
    ("section", "title"),
    [
        ("tree", "The parser's tree"),
        ("tree", "Span chart"),
        ("runners", "Runner-up"),
        ("layers", "After layer"),
        ("layers", "At which layer"),
        ("words", "At which word"),
        ("induced", "Induced"),
        ("arcs", "Arcs"),
    ],
)
def test_an_english_models_picture_of_chinese_carries_a_warning(section, title):
    assert panel(open_page("syntax", text=TEXT, syntax=section), title).caption.startswith(WARNING)


def test_only_a_tree_of_another_language_is_called_a_guess():
    assert "only a guess" in words(open_page("syntax", text=TEXT))
    english = open_page("syntax", text="The café in 東京 shut.")
    assert "only a guess" not in words(english)
    assert not any(WARNING in each.caption for each in panels(english))


def test_chinese_text_offers_the_chinese_parser_and_leaves_gpt2_out():
    app = open_page("syntax", text=TEXT, syntax="words", surprisal_model="gpt2")
    assert widget(app, f"Open {model_title(PARSER_ZH)}")
    assert "GPT-2 reads only English" in panel(app, "At which word").caption
    assert model_title(PARSER_ZH) not in words(open_page("syntax"))


def test_a_chinese_gold_tree_casts_doubt_on_the_parser_and_not_on_itself():
    app = open_page("syntax", syntax="gold", gold=GOLD)
    assert [WARNING in each.caption for each in panels(app)] == [True, False, True]


def test_a_full_width_mark_offers_to_fix_the_split():
    app = open_page("syntax", text="他来了；我走了。")
    assert "Fix the split" in [each.proto.popover.label for each in app.get("popover")]


def test_a_chinese_treebank_on_an_english_model_offers_chinese_bert():
    app = upload(open_page("treebank"), "treebank-menu", "zh.conllu", CONLLU)
    assert "doesn't read the treebank's language" in panel(app, "One sentence").caption
    assert widget(app, "Open Chinese BERT")


def test_a_treebanks_faults_are_told_in_chinese():
    dropped = Counter()
    list(read_treebank(["标题", GOLD], dropped))
    assert "数据之外的行：1" in translated(describe_dropped(dropped), "zh")
    with pytest.raises(InputError) as refusal:
        list(read_treebank([GOLD[:-1]]))
    assert translated(message_of(refusal.value), "zh").startswith("第 1 行：")


@pytest.mark.pretrained
def test_chinese_bert_opens_on_trees_from_attention_and_has_a_chinese_example():
    app = open_page("syntax", model=CHINESE_BERT, text=TEXT)
    assert "has no trained parser" in words(app)
    assert widget(app, f"Open {model_title(PARSER_ZH)}")
    assert WARNING not in panel(app, "Induced from attention").caption
    app = click(open_page("syntax", model=CHINESE_BERT, text=TEXT, syntax="gold"), "Try an example tree")
    assert "小说" in panel(app, "Induced from attention").copies["Brackets"]
    assert not messages(app.error)


@pytest.mark.pretrained
def test_chinese_bert_says_that_the_bundled_trees_are_english_and_scores_an_upload():
    app = open_page("treebank", model=CHINESE_BERT)
    assert "The bundled sentences are English" in words(app)
    app = upload(app, "treebank-menu", "zh.conllu", CONLLU)
    assert "mean little" not in panel(app, "One sentence").caption
    assert [row[1] for row in panel(app, "Arcs").table().rows] == [word for word, _, _ in ROWS]
