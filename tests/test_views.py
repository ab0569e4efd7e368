"""A visitor's view: its link, how it is fitted, and that nothing of it is lost."""

import re
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from headscope.analysis.heads import clearest_head
from headscope.analysis.maps import attention_maps
from headscope.app_pages.link import read_link, write_link
from headscope.app_pages.menu import PAGE_SETTINGS
from headscope.panels.fit import fit
from headscope.panels.host import Host
from headscope.panels.view import FIRST_SENTENCE, View

from pages import choose, click, figures, go_to, hosting, messages, open_page, panel, panels, upload, widget

SMALL = st.integers(0, 9)
SITE = st.sampled_from(["", "decoder ", "cross "])
LINKS = st.fixed_dictionaries(
    {"text": st.sampled_from(["", "A cat. It sat & ran?", "Hi"])},
    optional={
        **dict.fromkeys(["layer", "head", "token", "key", "position", "sentence", "ablate_mlp"], SMALL.map(str)),
        **dict.fromkeys(["ablate", "overlay", "tree_heads"], st.builds("{}{}.{}".format, SITE, SMALL, SMALL)),
        "ablate_neurons": st.builds("{}{}.{}".format, st.sampled_from(["", "decoder "]), SMALL, st.integers(0, 99)),
        "block": st.builds("{}{}-{}".format, SITE, st.integers(1, 9), SMALL),
        "phrase": st.builds("NP:{}-{}".format, SMALL, SMALL),
        "site": st.sampled_from(["self", "decoder", "cross"]),
        "target": st.just("The dog"),
    },
)


@given(LINKS, st.sampled_from([None, "gpt2", "t5"]))
def test_a_fitted_view_runs_stays_as_it_is_and_survives_its_link(bundled, tiny, link, family):
    model, (values, notices) = tiny(family) if family else bundled, read_link(link)
    asked = View({View.layer: 2, View.head: 1, View.length: 3, **values})
    with Host().answering():
        run, view, misfits = fit(asked, model, PAGE_SETTINGS)
        assert notices == []
        assert view.replace({misfit.setting: misfit.value for misfit in misfits}) == asked
        assert fit(view, model, PAGE_SETTINGS)[1:] == (view, [])
        assert View(read_link(write_link(view))[0]) == view
        if view.text:
            assert run.maps(view.map_options).matrix(view.layer, view.head)[view.query or 0, view.key or 0] >= 0


def test_the_first_sentence_has_no_key_and_a_model_without_syntax_opens_on_its_clearest_head(tiny):
    assert "key" not in FIRST_SENTENCE
    run, view, _ = fit(View(), tiny("bert"))
    assert (view.layer, view.head) == clearest_head(run.maps())[:2] != (0, 0)


def test_the_clearest_head_is_not_one_that_rests_on_one_word_or_on_itself(tiny):
    maps = attention_maps(tiny("bert").run("the cat sat on the mat"))
    itself = torch.eye(len(maps.keys))
    values = torch.full_like(maps.values, 1 / len(itself))
    values[0, 1], values[0, 2], values[1, 3] = itself, itself[3], 0.7 * itself.roll(1, 0) + 0.3 * itself
    assert clearest_head(replace(maps, values=values))[:2] == (1, 3)


def test_a_mistyped_model_leaves_the_view_as_it_was():
    app = open_page("attention", token=3, key=2, ablate="1.0")
    link = dict(app.query_params)
    choose(choose(app, "Model", "\0other"), "Hugging Face name or local folder", "./nowhere")
    assert re.search("no folder ./nowhere.*Still showing Headscope parser", messages(app.error))
    assert (dict(app.query_params), widget(app, "Model").value) == (link, "\0other")
    assert widget(app, "Hugging Face name or local folder").value == "./nowhere"


@pytest.mark.parametrize(("text", "kept"), [("a b " * 2250, True), ("é " * 4500, False)], ids=["held", "too long"])
def test_a_reload_has_the_long_text_or_says_that_the_link_could_not_hold_it(text, kept):
    reloaded = open_page("residual", **choose(open_page("residual"), "Sentence", text).query_params)
    assert widget(reloaded, "Sentence").value == (text if kept else "")
    assert ("can't hold so long a value for text" in messages(reloaded.warning)) != kept


def test_a_lesson_leaves_the_visitors_view_alone():
    app = open_page("attention", token=3, ablate="1.0")
    link = dict(app.query_params)
    choose(go_to(app, "learn"), "Lesson", "positions")
    for _ in range(4):
        click(app, "Next")
    assert app.query_params["off"] == "positions"
    assert dict(go_to(app, "attention").query_params) == link


def test_syntax_and_treebank_do_not_disturb_each_other():
    app = open_page("syntax", text="It rained. The old dog ran.", sentence=1, phrase="NP:0-3")
    facts = panel(app, "Heads that look inside").facts
    rows = b"1\tDogs\t_\t_\t_\t_\t2\tnsubj\t_\t_\n2\tbark\t_\t_\t_\t_\t0\troot\t_\t_\n\n"
    upload(go_to(app, "treebank"), "treebank-menu", "two.conllu", rows * 3)
    choose(app, "Sentence number", 3)
    assert panel(go_to(app, "syntax"), "Heads that look inside").facts == facts


def test_continuing_keeps_the_very_tokens_and_moves_the_position_to_the_end(checkpoint, tiny):
    model = tiny("gpt2")
    with hosting(models=[checkpoint("gpt2")]):
        app = click(open_page("predictions", model=checkpoint("gpt2"), text="The cat", position=0), "Continue")
        ids = [*model.inputs.encode("The cat").ids, *model.writer.write(model.inputs.encode("The cat"), 16).ids]
        for each in app, open_page("predictions", **app.query_params):
            assert panels(each)[0].provenance.run.trace.token_ids == ids
            assert widget(each, "Predict after").value == len(ids) - 1 > 2


@pytest.mark.parametrize(
    ("page", "link", "label"),
    [("positions", {}, "Dimensions"), ("syntax", {"syntax": "induced"}, "Heads of the induced tree")],
)
def test_an_emptied_box_asks_for_a_choice(page, link, label):
    app = open_page(page, **link)
    first = panels(app)[0].title
    for each in choose(app, label, []), open_page(page, **app.query_params):
        assert "Choose one or more" in messages(each.info)
        assert first not in [shown.title for shown in panels(each)]
        assert figures(each)
