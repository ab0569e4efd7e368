"""Every page with every kind of model and awkward text, without a browser."""

import gc
import shutil
import weakref
from itertools import product

import plotly.graph_objects as go
import pytest

from headscope import Trace
from headscope.app_pages.menu import SETTINGS
from headscope.panels.codecs import FILE, TEXT
from headscope.ui import flags, server
from headscope.viz.charts import Chart, Heatmap

from pages import click, figures, hosting, messages, open_page, panels, saved_rows, widget, words

GOLD = "(S (NP (DT The) (NN cat)) (VP (VBD sat) (PP (IN on) (NP (PRP it)))))"
VIEWS = [
    ("attention", {}),
    ("attention", {"unit": "word", "reading": "scores", "special": "renormalised", "score": "induction", "mean": "1"}),
    ("attention", {"reading": "rollout", "score": "link", "token": "0"}),
    ("attention", {"reading": "norms", "score": "link", "overlay": "0.1,1.0"}),
    ("positions", {}),
    ("positions", {"positions": "sandbox", "width": "7", "base": "50"}),
    *(("residual", {"residual": section}) for section in ("norms", "writes", "cosines")),
    *(("block", {"step": step}) for step in ("X_mha", "X_norm_1", "X_ff", "X_add_2")),
    ("predictions", {}),
    ("why", {}),
    *(
        ("syntax", {"syntax": section, "gold": GOLD, "phrase": "NP:0-1"})
        for section in ("tree", "runners", "layers", "words", "induced", "arcs", "gold")
    ),
    *(("experiments", {"experiment": section}) for section in ("heads", "order")),
    ("experiments", {"experiment": "compare", "other": "The dog ran far."}),
    ("experiments", {"experiment": "compare", "other_model": "bundled"}),
    ("heads", {"corpus": "The cat sat.\nThe dog ran home, and the dog sat."}),
]


@pytest.fixture(autouse=True)
def host():
    with hosting():
        yield


def check_panels(app, model):
    """Each says how to read it, each chart is valid and names its axes, and each table says what it shows."""
    for panel in panels(app):
        assert panel.caption, panel.title
        if isinstance(panel.figure, Chart):
            layout = go.Figure(panel.figure.plotly()).layout
            assert all([panel.title, layout.xaxis.title.text, layout.yaxis.title.text, panel.provenance.measure])
        if panel.table and panel.provenance.model and not isinstance(panel.figure, Heatmap):
            first = saved_rows(panel)[0]
            assert (first["figure"], first["experiment"]) == (panel.title, panel.provenance.experiment)
            assert model in first["model"] or panel.title.startswith("B: ")


@pytest.mark.parametrize(
    ("family", "site"),
    [
        ("bert", "self"),
        ("bert-classifier", "self"),
        ("albert", "self"),
        ("gpt2", "self"),
        ("gemma3", "self"),
        ("modernbert", "self"),
        ("opt-narrow", "self"),
        ("neox", "self"),
        ("t5", "decoder"),
        ("marian", "cross"),
        ("bart", "self"),
    ],
)
def test_every_page_works_for_every_family(family, site, checkpoint):
    folder = str(checkpoint(family))
    flags.use(["--device=cpu", f"--allow={folder}"])
    given = {"model": folder, "site": site, "text": "The cat sat.", "target": "The dog ran home.", "ablate": "0.1"}
    for page, parameters in [
        *VIEWS,
        ("experiments", {"experiment": "patch", "other": "The sat cat."}),
        ("treebank", {}),
        ("treebank", {"treebank": "heads"}),
    ]:
        app = open_page(page, **given | parameters)
        assert not app.error, (page, parameters, messages(app.error))
        assert figures(app), (page, parameters)
        check_panels(app, folder)


@pytest.mark.parametrize(
    "text",
    ["Hi!", "café 東京 🙂 naïve <b>a</b> $x$ :red[q]", "The dog ran home. " * 100],
    ids=["short", "awkward", "long"],
)
def test_every_page_works_for_every_text(text):
    for page, parameters in VIEWS:
        app = open_page(page, text=text, **parameters)
        assert not app.error, (page, parameters, messages(app.error))
        assert figures(app), (page, parameters)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_a_click_hides_the_chosen_word(family, checkpoint, tiny):
    flags.use(["--device=cpu", f"--allow={checkpoint(family)}"])
    word = tiny(family).inputs.encode("The  lighthouse stood.").words[1]
    app = open_page(
        "predictions", model=str(checkpoint(family)), text="The  lighthouse stood.", position=str(word.end - 1)
    )
    click(app, "Hide this word")
    assert app.text_area[0].value == f"The  {tiny(family).tokenizer.mask_token} stood."
    assert "Hide this word" not in [button.label for button in app.button]


def test_an_empty_box_prompts_and_a_long_text_gives_both_counts():
    assert "Type a sentence" in messages(open_page("attention", text="  ").info)
    app = open_page("block", text="a " * 600)
    assert "602 tokens; the limit is 512" in messages(app.error)
    assert app.text_area[0].value == "a " * 600


@pytest.mark.parametrize(
    "name", [name for name, setting in SETTINGS.items() if setting.codec not in (TEXT, FILE) and "model" not in name]
)
def test_a_bad_parameter_gets_a_notice_and_a_default(name):
    app = open_page("predictions", **{name: "-1x"})
    assert f"{name}=-1x was replaced by the default" in messages(app.warning)


@pytest.mark.parametrize(
    "parameters",
    [
        {"layer": "99"},
        {"head": "8"},
        {"token": "400"},
        {"ablate": "40.0"},
        {"block": "400-1"},
        {"site": "cross"},
        {"nonsense": "1"},
    ],
)
def test_a_parameter_that_this_model_lacks_gets_a_notice(parameters):
    app = open_page("attention", **parameters)
    assert next(iter(parameters)) in messages(app.warning)
    assert figures(app)


def test_a_model_named_only_by_a_link_waits_for_a_click_but_not_after_a_reload(checkpoint, tmp_path):
    app = open_page("residual", model=shutil.copytree(checkpoint("llama"), tmp_path / "model"))
    assert not figures(app)
    click(app, "Load this model")
    assert figures(app)
    assert figures(open_page("residual", **app.query_params))


def test_a_failed_load_leaves_the_previous_model_usable(tmp_path):
    app = open_page("residual", model=str(tmp_path))
    click(app, "Load this model")
    assert "has no config.json. Still showing Headscope parser" in messages(app.error)
    assert figures(app)


def test_a_shared_server_opens_only_its_listed_models(checkpoint):
    flags.use(["--shared"])
    for name in str(checkpoint("bert")), "openai-community/gpt2":
        app = open_page("residual", model=name)
        assert "This server offers only" in messages(app.error)
        assert len(widget(app, "Model").options) == 1


def test_every_page_shares_one_trace_and_a_second_visit_runs_nothing(monkeypatch):
    open_page("attention", text="Only one pass, please.")
    views = [*VIEWS[:14], ("syntax", {}), ("syntax", {"syntax": "layers"})]
    for forbidden, (page, parameters) in product(["tracer.Tracer.trace", "transformer.Transformer.forward"], views):
        monkeypatch.setattr(f"headscope.model.{forbidden}", None)
        assert not open_page(page, text="Only one pass, please.", **parameters).error


def test_a_session_keeps_no_trace_that_the_cache_has_dropped():
    flags.use(["--device=cpu", "--memory=1235MB"])  # a cache of its own
    for page in "attention", "model", "block", "syntax", "residual", "why", "experiments":
        app = open_page(page, text="The owl hid in the barn.")
        kept = (entry.value for entry in server.scheduler().cache._entries.values())
        traces = [weakref.ref(each.attention) for each in kept if isinstance(each, Trace)]
        panels(app).clear()
        server.scheduler().cache.shrink(0)
        gc.collect()
        assert traces and all(trace() is None for trace in traces), page


def test_a_word_that_the_model_read_as_unknown_says_so(checkpoint):
    folder = checkpoint("bert-classifier")
    with hosting(models=[folder]):
        why = open_page("why", model=folder, text="The cat 😍")
        attention = open_page("attention", model=folder, text="The cat 😍", unit="word")
    assert [row["word"] for row in saved_rows(panels(why)[0])] == ["The", "cat", "😍 (unknown)"]
    assert figures(attention)[0].maps.keys[3].name == "😍 (unknown)"


@pytest.mark.parametrize(
    ("family", "text", "hinted"),
    [("bert", "The cat sat.", True), ("bert", "The [MASK] sat.", False), ("gpt2", "The cat sat.", False)],
)
def test_why_asks_for_a_hidden_word_only_where_the_model_sees_its_answer(family, text, hinted, checkpoint):
    with hosting(models=[checkpoint(family)]):
        assert ("Hide one" in words(open_page("why", model=checkpoint(family), text=text))) == hinted


def test_the_picker_names_narrow_weights():
    with hosting("--dtype=bfloat16"):
        assert "bfloat16" in widget(open_page("attention"), "Model").options[0]
