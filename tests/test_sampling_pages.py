"""Choosing the next token in the app: reshaping, drawing, clicking, sampled writing and a chat's turns."""

import json

import pytest
import torch
import transformers as hf
from thinking import thinking_copy

from headscope.model import generation, tracer
from headscope.panels.view import View

from pages import change, choose, click, hosting, messages, open_page, panel, panels, saved_rows, widget, words

TEXT = "The cat sat on the mat"
SAMPLED = {"sample": 1, "temperature": 0.8, "top_k": 40, "top_p": 0.9, "sample_seed": 1}
SETTINGS = {"temperature": 0.8, "top_k": 40, "top_p": 0.9, "seed": 1}
CHAT = {"chat": 1, "length": 4}


@pytest.fixture
def visit(checkpoint, tmp_path):
    folders = {family: str(checkpoint(family)) for family in ("gpt2", "chat", "t5")}
    folders["thinking"] = str(thinking_copy(checkpoint("chat"), tmp_path))
    with hosting(models=folders.values()):
        yield lambda family, page="predictions", **link: open_page(page, model=folders[family], **{"text": TEXT} | link)


def run_of(app):
    assert not [*app.error, *app.warning], messages([*app.error, *app.warning])
    return panels(app)[0].provenance.run


def ids_of(app):
    return run_of(app).output_encoding.ids


def reloaded(app, page="predictions"):
    return open_page(page, **app.query_params)


def slide(app, label, value):
    next(each for each in app.slider if each.label == label).set_value(value).run()
    assert not app.exception
    return app


def take(app, row):
    return change(app, panel(app, "Next token").picks(str(row)))


def test_the_chart_has_the_chances_of_transformers_before_and_after(visit, tiny):
    shown = panel(visit("gpt2", temperature=0.5, top_k=4, top_p=0.95), "Next token")
    logits = tiny("gpt2").run(TEXT).logits[-1:]
    warpers = hf.LogitsProcessorList(
        [hf.TemperatureLogitsWarper(0.5), hf.TopKLogitsWarper(4), hf.TopPLogitsWarper(0.95)]
    )
    before, top = logits[0].softmax(-1).topk(10)
    after = warpers(None, logits)[0].softmax(-1)
    rows = saved_rows(shown)
    assert [float(row["probability"]) for row in rows] == pytest.approx(
        [*before.tolist(), 1 - float(before.sum())], abs=1e-5
    )
    assert [float(row["chance of being drawn"]) for row in rows] == pytest.approx([*after[top].tolist(), 0], abs=1e-5)
    assert shown.figure.plotly()["data"][1]["text"].count("cut off") == 11 - after.count_nonzero()
    assert f"Only {after.count_nonzero()} of the {len(after):,} tokens" in shown.caption
    assert "temperature 0.5, top-k 4, top-p 0.95" in rows[0]["measure"]


@pytest.mark.parametrize(("family", "link"), [("gpt2", {}), ("chat", CHAT | SAMPLED)])
def test_a_slider_does_not_run_the_model(family, link, visit, monkeypatch):
    app = visit(family, **link)
    ids, chart, note = ids_of(app), panel(app, "Next token").table().rows, words(app)
    for module in generation, tracer:
        monkeypatch.setattr(module, "run_batch", None)
    slide(slide(app, "Temperature", 0.3), "Top-p", 0.5)
    for each in app, reloaded(app):
        assert (ids_of(each), words(each)) == (ids, note)
        assert panel(each, "Next token").table().rows != chart


@pytest.mark.parametrize(
    ("family", "link"),
    [
        ("gpt2", {}),
        ("gpt2", {"position": 2}),
        ("gpt2", {"text": "The 猫 sat", "position": 2}),  # inside a character
        ("chat", CHAT),
        ("chat", CHAT | SAMPLED),
        ("t5", {"length": 4, "position": 2}),
        ("t5", {"length": 4, "target": "The dog ran", "position": 1}),
    ],
)
def test_a_click_goes_on_with_that_very_token_and_can_be_undone(family, link, visit):
    app = visit(family, **link)
    first_link, ids, at = dict(app.query_params), ids_of(app), widget(app, "Predict after").value
    token = int(run_of(app).trace.logits[at].topk(4).indices[3])
    for each in take(app, 3), reloaded(app):
        assert ids_of(each)[: at + 2] == [*ids[: at + 1], token]
        assert widget(each, "Predict after").value == at + 1
        assert "chosen by hand" in words(each)
    assert ids_of(click(take(app, 0), "Undo"))[: at + 2] == [*ids[: at + 1], token]
    assert ids_of(click(app, "Undo")) == ids
    assert {name: app.query_params[name] for name in first_link} == first_link


def test_a_chats_prompt_takes_no_click(visit):
    app = visit("chat", **CHAT, position=1)
    assert panel(app, "Next token").picks is None
    assert "Draw a token" not in [each.label for each in app.button]


def test_each_draw_is_a_new_one_from_the_tokens_that_are_left(visit):
    app, drawn = visit("gpt2", top_k=3, temperature=5), []
    logits = run_of(app).trace.logits[-1]
    for seed in range(1, 6):
        drawn.append(ids_of(click(app, "Draw a token"))[-1])
        assert f"It was sampled (temperature 5, top-k 3, seed {seed})." in words(app)
        click(app, "Undo")
    assert len(set(drawn)) > 1
    assert set(drawn) <= set(logits.topk(3).indices.tolist())


def test_continue_samples_as_the_api_does_and_says_so(visit, tiny):
    def generated(count, seed):
        return tiny("gpt2").generate(TEXT, count, **SETTINGS | {"seed": seed})

    app = click(click(visit("gpt2", **SAMPLED), "Continue"), "Continue")
    assert run_of(app).text.rstrip("\ufffd") == TEXT + generated(32, 1)
    said = "sampled (temperature 0.8, top-k 40, top-p 0.9, seed 1)."
    moved = reloaded(slide(reloaded(app), "Temperature", 2.0))
    assert f"It was {said}" in words(moved)
    assert f"32 tokens were {said}" in panels(moved)[0].provenance.lines
    assert saved_rows(panels(moved)[0])[0]["writing"] == f"32 tokens were {said}"
    assert "You are watching something else" not in words(reloaded(app, "why"))
    assert run_of(click(app, "Draw again")).text.rstrip("\ufffd") == TEXT + generated(32, 2)
    assert run_of(click(app, "Remove it")).text == TEXT


def test_a_greedy_answer_is_not_said_to_be_sampled(visit):
    app = visit("chat", **CHAT | SAMPLED | {"sample": 0})
    assert "sampled" not in words(app)
    assert "writing" not in saved_rows(panels(app)[0])[0]


def test_a_chat_samples_and_takes_turns_whose_answers_stay(visit, tiny):
    def chat(*said, **settings):
        roles = ["user", "assistant"] * len(said)
        turns = [{"role": role, "content": each} for role, each in zip(roles, said, strict=False)]
        return tiny("chat").chat(turns, 4, **SETTINGS | settings)

    app = visit("chat", **CHAT | SAMPLED)
    first = chat(TEXT)
    answer = first.answer.strip()
    assert ids_of(app) == first.token_ids
    change(choose(app, "Reply", "Who sat?"), {View.length: 4})
    assert json.loads(app.query_params["turns"]) == [TEXT, answer]
    assert ids_of(app) == ids_of(reloaded(app)) == chat(TEXT, answer, "Who sat?", seed=2).token_ids
    assert panels(app)[0].provenance.text.startswith(f"{TEXT} → {answer} → Who sat? → ")
    assert ids_of(click(app, "Draw again")) == chat(TEXT, answer, "Who sat?", seed=3).token_ids
    assert run_of(click(app, "Take a turn back")).messages == (("user", TEXT),)


def test_taking_a_turn_back_brings_back_its_sampled_answer(visit):
    app = visit("chat", **CHAT | SAMPLED)
    before = ids_of(app)
    click(choose(app, "Reply", "Who sat?"), "Take a turn back")
    assert ids_of(change(app, {View.length: 4})) == before


def test_a_greedy_continuation_says_that_it_ignored_the_sliders_and_offers_to_obey_them(visit):
    sampled = ids_of(click(visit("gpt2", **SAMPLED), "Continue"))
    app = click(visit("gpt2", **SAMPLED | {"sample": 0}), "Continue")
    assert "whatever the temperature" in words(app)
    assert ids_of(app) != sampled
    assert ids_of(click(app, "Draw them at random")) == sampled


def test_the_caption_warns_where_a_click_would_replace_text(visit):
    assert "in place of the rest" in panel(visit("gpt2", position=1), "Next token").caption
    assert "in place of the rest" not in panel(visit("gpt2"), "Next token").caption


@pytest.mark.parametrize(
    ("page", "link"),
    [
        ("attention", {"ablate": "0.1"}),
        ("why", {"unit": "sentence"}),
        ("experiments", {"experiment": "compare", "other": "The dog sat on the mat"}),
        ("experiments", {"experiment": "patch", "other": "The dog sat on the mat"}),
    ],
)
def test_other_pages_read_the_earlier_turns_and_the_sampled_answer(page, link, visit):
    app = visit("chat", page, turns='["Hi there","The dog ran."]', begun=40, **CHAT | SAMPLED | link)
    run = run_of(app)
    assert "The dog ran." in run.model.tokenizer.decode(run.trace.token_ids)
    assert run.answer_ids[0] == 40
    assert "3 tokens were sampled" in panels(app)[0].provenance.writing


def test_a_templates_switch_is_set_in_the_app(visit):
    def prompt(app):
        return run_of(app).model.tokenizer.decode(run_of(app).prompt.ids)

    app = visit("thinking", **CHAT)
    assert "<think>" not in prompt(app)
    choose(app, "enable_thinking", (("enable_thinking", False),))
    assert app.query_params["template"] == "enable_thinking:0"
    assert "<think>" in prompt(reloaded(app))
    assert "enable_thinking=False" in panels(app)[0].provenance.writing


@pytest.mark.parametrize(
    "link",
    [
        {"temperature": "-1"},
        {"top_p": "2"},
        {"turns": '["Hi"]'},
        {"turns": r'["\ud800","Hi"]'},
        {"turns": '["Hi","Hello"]', "chat": 0},
        {"template": "enable_thinking:0"},
        {"begun": "999999"},
        {"chosen": "3-warm"},
    ],
)
def test_a_links_mistake_is_named(link, visit):
    app = visit("chat", **CHAT | link)
    assert f"The link's {next(iter(link))}=" in messages(app.warning)
    assert torch.isfinite(panels(app)[0].provenance.run.trace.logits).all()
