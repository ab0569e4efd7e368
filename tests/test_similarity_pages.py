"""Why are these two texts similar? The pages, without a browser."""

import re

import pytest
import torch
from embedders import PROMPTS, edit_json, old_style
from torch import nn

import headscope
from headscope.language import ENGLISH
from headscope.panels import Run, inputs
from headscope.panels.embedding import SIMILARITY
from headscope.panels.host import current_host

from pages import choose, click, go_to, hosting, messages, open_page, panel, panels, saved_rows, view_of, widget, words

A, B = "The cat sat on the mat.", "The dog ran on the mat."
TEXTS = {"text": A, "other": B}
BOX = "Text B, to compare with text A above"


@pytest.fixture(scope="module")
def folders(checkpoint, tmp_path_factory):
    options = {
        "mean": {},
        "prompted": {"whole": {"prompts": PROMPTS, "default_prompt_name": "query"}, "include_prompt": False},
        "linear": {"dense": nn.Identity},
        "tanh": {"dense": nn.Tanh},
        "cls": {"flags": ["cls_token"]},
        "unknown": {},
    }
    base = checkpoint("distilbert-bare")
    made = {name: old_style(base, tmp_path_factory.mktemp(name), **each) for name, each in options.items()}
    edit_json(made["unknown"] / "modules.json", lambda old: [*old, {"path": "3", "type": "own.Router"}])
    return {name: str(folder) for name, folder in (made | {"plain": base, "masked": checkpoint("bert")}).items()}


@pytest.fixture(autouse=True)
def host(folders):
    with hosting(models=folders.values()):
        yield


def cosine(folder, prompts=(None, None)):
    model = headscope.load(folder, device="cpu")
    return float(torch.cosine_similarity(*map(model.embed, (A, B), prompts), dim=0))


def shown_cosine(app):
    return float(panel(app, "Which words match which?").facts["Cosine of the two texts"])


def total(shown):
    return sum(float(row["share of the cosine"]) for row in saved_rows(shown))


@pytest.mark.parametrize("name", ["mean", "prompted", "linear", "plain"])
def test_the_cells_and_each_texts_words_sum_to_the_models_cosine(name, folders):
    app = open_page("predictions", model=folders[name], **TEXTS)
    expected = cosine(folders[name])
    assert shown_cosine(app) == pytest.approx(expected, abs=6e-4)
    for title in "Which words match which?", "What each word of A adds", "What each word of B adds":
        assert total(panel(app, title)) == pytest.approx(expected, abs=1e-4)
        assert B in panel(app, title).provenance.text
    assert ("files don't say how" in words(app)) == (name == "plain")
    assert "Pair" not in [each.label for each in app.button]


@pytest.mark.parametrize(("name", "reason"), [("tanh", "isn't linear"), ("cls", "from one token")])
def test_no_sum_is_claimed_where_there_is_none(name, reason, folders):
    app = open_page("predictions", model=folders[name], **TEXTS)
    assert shown_cosine(app) == pytest.approx(cosine(folders[name]), abs=6e-4)
    assert reason in panel(app, "Which words match which?").caption
    assert not any(each.title.startswith("What each word") for each in panels(app))


def test_a_word_of_many_tokens_does_not_lead_the_matches(folders):
    text = "The unrepairedness sat."
    trace = headscope.load(folders["mean"], device="cpu").run(text)
    assert len(trace.tokens) > 9
    rows = panel(open_page("predictions", model=folders["mean"], text=text, other=text), "The words that").figure.rows
    assert [value for _, value in rows] == pytest.approx([1] * 4)


def test_the_model_that_is_offered_for_chinese_goes_on_comparing(folders, monkeypatch):
    monkeypatch.setattr(inputs, "language_of", lambda model: ENGLISH)
    view = view_of(model=folders["mean"], text="我喜欢吃苹果。", other="股票今天大跌。")
    note = inputs.NOTES[0](Run.of_view(view, current_host().model(view.model)), view)
    assert view.change(note.buttons[0].changes)[SIMILARITY]


def test_each_text_may_have_its_own_prompt_and_a_link_keeps_that(folders):
    app = choose(open_page("predictions", model=folders["prompted"], **TEXTS), "Prompt", "query,document")
    app = open_page("predictions", **app.query_params)
    assert "“the fox:” before A, and “a dog:” before B" in words(app)
    expected = cosine(folders["prompted"], ("query", "document"))
    assert total(panel(app, "Which words match which?")) == pytest.approx(expected, abs=1e-5)


def test_the_ranking_the_banner_and_predictions_agree(folders):
    app = open_page("why", model=folders["mean"], **TEXTS)
    head, fall = panel(app, "The heads that matter most").figure.rows[0]
    before = cosine(folders["mean"])
    app = open_page("predictions", model=folders["mean"], ablate=head, **TEXTS)
    assert abs(fall) > 2e-3
    assert total(panel(app, "Which words match which?")) == pytest.approx(before - fall, abs=1e-4)
    for page in "predictions", "attention", "why":
        said = re.search(r"goes from (\S+) to (\S+), when the changed model reads A", words(go_to(app, page)))
        assert list(map(float, said.groups())) == pytest.approx([before, before - fall], abs=6e-4)


@pytest.mark.parametrize("name", ["prompted", "cls"])
def test_why_takes_out_each_word_of_both_texts(name, folders):
    app = open_page("why", model=folders[name], **TEXTS)
    model = headscope.load(folders[name], device="cpu")
    for letter, text, other in ("A", A, B), ("B", B, A):
        hidden = model.embed(text.removeprefix("The "))
        fall = cosine(folders[name]) - float(torch.cosine_similarity(hidden, model.embed(other), dim=0))
        assert panel(app, f"Which words of {letter}").table().rows[0][2] == pytest.approx(fall, abs=1e-5)


@pytest.mark.parametrize("section", ["patch", "circuit", "compare"])
def test_text_b_is_also_the_other_side_of_an_experiment(section, folders):
    app = open_page("experiments", model=folders["prompted"], experiment=section, **TEXTS)
    assert not app.error
    assert [each.value for each in app.text_area] == [A, B]
    assert any(PROMPTS["query"] + B in each.provenance.text for each in panels(app))
    if section == "patch":
        in_b = float(panel(app, "Patching by head").facts["In B"])
        assert in_b == pytest.approx(cosine(folders["prompted"]), abs=6e-4)


def test_a_sentence_goes_without_the_prompt_and_the_api_agrees(folders):
    app = open_page("why", model=folders["prompted"], text=f"{A} {B}", other=B, unit="sentence")
    model = headscope.load(folders["prompted"], device="cpu")
    whole, *rest = (
        float(torch.cosine_similarity(model.embed(each), model.embed(B), dim=0)) for each in (f"{A} {B}", B, A)
    )
    expected = pytest.approx([whole - each for each in rest], abs=1e-5)
    assert [row[2] for row in panel(app, "Which passages").table().rows] == expected
    trace = model.run(f"{PROMPTS['query']}{A} {B}")
    assert headscope.attribute(trace, headscope.similarity_measure(trace, B), unit="sentence").tolist() == expected


def test_a_tree_is_of_the_text_without_the_prompt(folders):
    app = open_page("syntax", model=folders["prompted"], **TEXTS)
    assert panel(app, "Induced from attention").provenance.text.replace(" .", ".") == A


@pytest.mark.parametrize("link", [{"text": "cat"}, {"block": "1-2"}, {"method": "integrated"}])
def test_why_fades_words_where_it_cannot_take_them_out(link, folders):
    app = open_page("why", model=folders["mean"], **TEXTS | link)
    assert not [*app.error, *app.warning]
    assert "[MASK]" in panels(app)[0].caption


def test_every_page_shows_the_cosine_and_leads_to_its_parts(folders):
    app = open_page("attention", model=folders["mean"], **TEXTS)
    assert panel(click(app, f"Cosine: {cosine(folders['mean']):.3f}"), "Which words match which?")


def test_an_empty_box_offers_an_example(folders):
    app = open_page("predictions", model=folders["mean"], text=A)
    assert "Type a second text" in messages(app.info)
    assert panel(click(app, "Try the example “The same meaning in other words”"), "The words that match best").figure


def test_a_pair_is_not_two_texts(folders):
    app = open_page("predictions", model=folders["mean"], text=A, pair=B)
    assert BOX not in [each.label for each in app.text_area]
    app = click(app, "Compare them as two texts")
    assert shown_cosine(app) == pytest.approx(cosine(folders["mean"]), abs=6e-4)


@pytest.mark.parametrize("long", ["text", "other"])
def test_a_text_that_the_library_would_cut_is_named_and_can_be_cut(long, folders):
    texts = TEXTS | {long: "The lazy dog jumps over Mary. " * 20}
    app = open_page("predictions", model=folders["prompted"], **texts)
    assert "would read only 64 tokens" in words(app)
    app = click(app, "Cut to 64 tokens")
    model = headscope.load(folders["prompted"], device="cpu")
    expected = float(torch.cosine_similarity(*map(model.embed, texts.values()), dim=0))
    assert total(panel(app, "Which words match which?")) == pytest.approx(expected, abs=1e-5)
    assert "would read only" not in words(app)


def test_an_unknown_module_is_named_and_the_pages_still_open(folders):
    app = open_page("attention", model=folders["unknown"], **TEXTS)
    assert "own.Router" in words(app)
    assert panels(app)
    assert not app.error


def test_a_masked_encoder_compares_only_when_asked(folders):
    app = open_page("why", model=folders["masked"], **TEXTS)
    assert "cosine" not in words(app)
    app = open_page("why", **click(app, "Compare two texts").query_params)
    assert widget(app, BOX).value == B
    assert "so we take the mean" in words(app)
    assert shown_cosine(app) == pytest.approx(cosine(folders["masked"]), abs=6e-4)
    assert "cosine" not in words(click(app, "Back to the model's own output"))
