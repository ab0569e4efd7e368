"""Pages on real models, where tiny random ones can't show the fault."""

import pytest

from headscope.model.catalogue import BERT, CATALOGUE, GPT2

from pages import click, open_page, panel, panels, saved_rows, words

pytestmark = pytest.mark.pretrained
T5 = "google-t5/t5-small"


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


@pytest.mark.parametrize(("name", "site"), [*((name, "self") for name in CATALOGUE), (T5, "decoder"), (T5, "cross")])
def test_every_model_opens_on_a_head_with_a_clear_pattern(name, site):
    weights = panels(open_page("attention", model=name, site=site))[1].figure.values.nan_to_num()
    assert weights.amax(-1).mean() > 0.6
    assert len(weights.argmax(-1).unique()) > len(weights) / 2
