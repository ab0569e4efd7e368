"""Pages on real models, where tiny random ones can't show the fault."""

import re
import time

import pytest

from headscope.model.catalogue import BERT, CATALOGUE, CHINESE_BERT, GPT2
from headscope.model.sites import Head
from headscope.panels.view import View

from pages import change, choose, click, go_to, messages, open_page, panel, panels, saved_rows, words

pytestmark = pytest.mark.pretrained
T5 = "google-t5/t5-small"
PRONOUNS = set("i me my you your he him his she her it its we us our they them their who whose which that".split())


def everything_said(app):
    return f"{words(app)} {messages([*app.error, *app.warning, *app.info])}"


def verb_and_subject(name):
    """The opening head's weight from the first sentence's verb to its subject, and back."""
    chart = panels(open_page("attention", model=name, unit="word"))[1].figure
    verb, subject = map(chart.x.labels.index, ("opened", "girl"))
    weights = chart.values.nan_to_num()
    return weights[verb, subject], weights[subject, verb]


def test_the_arithmetic_leads_from_pieces_to_the_number_on_the_lines():
    texts = {
        "text": "The unbelievable snowboarder thanked the zookeeper.",
        "pair": "She was overjoyed by the giraffes.",
    }
    tokens = panels(open_page("residual", model=BERT, **texts))[0].provenance.run.trace.tokens
    pins = {"token": tokens.index("She"), "key": tokens.index("snow")}
    app = open_page("attention", model=BERT, unit="word", special="renormalised", layer=6, head=2, **texts, **pins)
    arithmetic = panel(app, "Head 6.2: from “She” to “snowboarder”")
    values = {row["step"]: round(float(row["value"]), 4) for row in saved_rows(arithmetic)}
    assert (values["“She” to “snow”"], values["Renormalised"]) == (0.0021, 0.3279)


def test_what_t5_wrote_is_traced_even_an_unknown_token():
    app = open_page("residual", model=T5, text="translate English to French: The boy eats an egg.")
    run = panels(app)[0].provenance.run
    assert run.trace.encodings["decoder"].ids[1:] == list(run.write().ids)
    assert "<unk>" in words(app)


def test_t5s_row_for_a_word_is_the_one_that_writes_it():
    text = "translate English to German: I have read the red book."
    chart = panels(open_page("attention", model=T5, text=text, site="cross", layer=4, head=5))[1].figure
    (row,) = (at for at, label in enumerate(chart.y.labels) if label.endswith("→ Buch"))
    assert chart.x.labels[chart.values[row].argmax()] == "book"


def test_gpt2s_line_breaks_stay_its_own():
    app = click(open_page("predictions", model=GPT2, text="Thank you for reading."), "Continue")
    assert app.query_params["text"].startswith("Thank you for reading.\n\n")
    assert panels(app)[0].provenance.run.trace.token_ids[5:7] == [198, 198]


def test_gpt2s_first_token_does_not_flatten_the_word_order_maps():
    chart = panels(open_page("experiments", model=GPT2, experiment="order"))[0].figure
    assert chart.values.median() > chart.limits[1] / 8 < chart.values.max() / 40


@pytest.mark.parametrize(
    ("name", "site"),
    [*((name, "self") for name in CATALOGUE if CATALOGUE[name].language == "en"), (T5, "decoder"), (T5, "cross")],
)
def test_every_model_opens_on_a_head_that_links_verb_and_subject_or_has_a_clear_pattern(name, site):
    if site == "self" and max(verb_and_subject(name)) >= 0.4:
        return
    weights = panels(open_page("attention", model=name, site=site))[1].figure.values.nan_to_num()
    assert weights.amax(-1).mean() > 0.6
    assert len(weights.argmax(-1).unique()) > len(weights) / 2


@pytest.mark.parametrize("name", [BERT, GPT2])
def test_bert_and_gpt2_open_on_a_head_whose_verb_looks_at_its_subject(name):
    assert verb_and_subject(name)[0] > 0.45


def test_why_explains_what_gpt2_wrote_and_the_banner_follows_it():
    text = "When Anna and Peter went to the park, Peter gave the ball to"
    app = go_to(click(open_page("predictions", model=GPT2, text=text), "Continue"), "why")
    assert re.search("The model writes “Anna[^”]*”, and all of that is watched", words(app))
    app = change(app, {View.heads_off: (Head(10, 0), Head(9, 9), Head(9, 6))})
    assert "writes the same before and after: “Anna" in words(app)  # less likely, but still first
    was, now = re.search(r"The log P\(“Anna.*\) goes from (\S+) to (\S+)\. ", words(app)).groups()
    assert float(now) < float(was) - 0.5
    assert list(panel(app, "Which words made it say so?").facts.values()) == [now]


def test_why_watches_all_of_a_chats_answer():
    app = open_page("why", model="HuggingFaceTB/SmolLM2-135M-Instruct", chat=1, text="What is the capital of France?")
    assert re.search("The model writes “[^”]*Paris[^”]*”, and all of that is watched", words(app))


def test_why_gives_minilms_pair_no_similarity():
    texts = {"text": "A man is playing a guitar.", "pair": "The stock market fell."}
    app = open_page("why", model="sentence-transformers/all-MiniLM-L6-v2", **texts)
    assert "That isn't how similar two texts are." in words(app)
    assert not panel(app, "Which words do the output vectors depend on most?").facts
    assert not re.search(r"(?i)similar|1\.000", " ".join(f"{e.title} {e.facts} {e.caption}" for e in panels(app)))


def test_berts_examples_from_pronouns_to_nouns_start_from_pronouns():
    app = open_page("heads", model=BERT, atlas="classes", from_class="pronoun", to_class="noun", layer=3, head=10)
    app = click(app, "Scan 400 texts")
    deadline = time.monotonic() + 600
    while not panels(app) and time.monotonic() < deadline:
        time.sleep(1)
        app = go_to(app, "heads")
    assert "3.10" in dict(panel(app, "The heads that look from pronouns to nouns").figure.rows)
    links = panel(app, "Head 3.10's strongest links from pronouns to nouns").table().rows
    assert len(links) >= 5
    assert {word.lower() for _, word, *_ in links} <= PRONOUNS


def test_berts_guesses_are_for_the_word_just_hidden():
    app = open_page("predictions", model=BERT, text="The dog drank some water in the kitchen.")
    for at, title, guess in (2, "2, after “The”", "man"), (5, "5, after “some”", "coffee"):
        app = click(choose(app, "Predict at", at), "Hide this word")
        assert guess in dict(panel(app, f"Prediction for hidden word {title}").figure.rows)
    assert app.query_params["text"] == "The [MASK] drank some [MASK] in the kitchen."


def test_a_mask_does_not_make_a_chinese_text_english():
    app = open_page("predictions", model=CHINESE_BERT, text="今天很[MASK]。")
    assert "好" in dict(panels(app)[0].figure.rows)
    assert "reads Chinese" not in everything_said(app)
    assert "reads Chinese" in everything_said(open_page("predictions", model=CHINESE_BERT, text="It is [MASK]."))


@pytest.mark.parametrize("model", [BERT, GPT2])
def test_a_pretrained_models_probes_stand_beside_their_control(model):
    app = open_page("syntax", model=model, syntax="layers")
    own, control, *_ = panel(app, "Syntax by layer").figure.series
    assert own.values[6] > control.values[6] + 5
    assert len(panel(app, "At which layer").figure.series[0].values) == (13 if model == BERT else 12)
    assert ("come from the probe on layer 5" in panel(app, "At which layer").caption) == (model == GPT2)
    assert panel(app, "The usual tree, from layer 5" if model == GPT2 else "The finished tree")


def test_gpt2s_trailing_space_gets_a_hint_and_a_way_out():
    app = open_page("predictions", model=GPT2, text="Thank you very ")
    assert "ends in a space" in everything_said(app)
    app = click(app, "Remove the space")
    assert (app.query_params["text"], panels(app)[0].figure.rows[0][0]) == ("Thank you very", "much")
    assert "ends in a space" not in everything_said(app)
